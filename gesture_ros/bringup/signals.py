"""The signals that must be handled so that a process stops the robot before it exits."""

import signal

_FATAL_SIGNALS = (
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGABRT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGXCPU,
    signal.SIGVTALRM,
    signal.SIGPROF,
    signal.SIGIO,
    signal.SIGPWR,
    *range(signal.SIGRTMIN, signal.SIGRTMAX + 1),
)


def get_termination_signals() -> list[int]:
    """Return SIGINT, SIGTERM, and each other fatal signal that is not ignored or handled."""
    unhandled_signals = [
        number for number in _FATAL_SIGNALS if signal.getsignal(number) == signal.SIG_DFL
    ]
    return [signal.SIGINT, signal.SIGTERM, *unhandled_signals]

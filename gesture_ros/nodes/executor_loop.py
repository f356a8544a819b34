"""Spins nodes until a termination signal, and keeps the context valid for their cleanup."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from gesture_ros.bringup.signals import get_termination_signals
from gesture_ros.errors import GestureError

# These timeouts must be constant. rclpy iterates over the ready callbacks, but restarts whenever
# the timeout changes, which under load starves every subscription except the first.
_SPIN_TIMEOUT_SECONDS = 0.1
_WAIT_TIMEOUT_SECONDS = 0.01


class PeriodicTask(NamedTuple):
    period_seconds: float
    callback: Callable[[], None]


class ExecutorLoop:
    """Periodic tasks use the steady clock, so that a paused /clock cannot keep a robot moving."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._executor = SingleThreadedExecutor()

    def request_stop(self, *_: object) -> None:
        self.is_stopped = True

    def add_node(self, node: Node) -> None:
        self._executor.add_node(node)

    def spin(self, nodes: Sequence[Node], tasks: Sequence[PeriodicTask]) -> None:
        """Run each task immediately and then periodically, until `request_stop` is called."""
        for node in nodes:
            self.add_node(node)
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        for period_seconds, callback in tasks:
            callback()
            nodes[0].create_timer(period_seconds, callback, clock=steady_clock)
        while not self.is_stopped:
            self._executor.spin_once(_SPIN_TIMEOUT_SECONDS)

    def spin_once(self) -> None:
        """Run one callback, if any is ready."""
        self._executor.spin_once(0)

    def wait_until(
        self, timeout_seconds: float, condition: Callable[[], bool] = lambda: False
    ) -> bool:
        """Run callbacks until `condition` holds or the timeout expires. Return `condition()`."""
        deadline = time.monotonic() + timeout_seconds
        while not (self.is_stopped or condition()) and time.monotonic() < deadline:
            self._executor.spin_once(_WAIT_TIMEOUT_SECONDS)
        return condition()

    def close(self) -> None:
        for node in self._executor.get_nodes():
            self._executor.remove_node(node)
            node.destroy_node()
        self._executor.shutdown()


@contextmanager
def open_ros_session(arguments: Sequence[str] = ()) -> Iterator[ExecutorLoop]:
    try:
        # rclpy's signal handler would shut the context down before a stop command could be sent.
        rclpy.init(args=["gesture_ros", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise GestureError(f"cannot start ROS: {error}") from None
    executor_loop = ExecutorLoop()
    previous_handlers = {
        signal_number: signal.signal(signal_number, executor_loop.request_stop)
        for signal_number in get_termination_signals()
    }
    try:
        yield executor_loop
    finally:
        executor_loop.close()
        rclpy.try_shutdown()
        for signal_number, handler in previous_handlers.items():
            # Ignore the second SIGINT, which a launcher forwards after the terminal's.
            signal.signal(signal_number, signal.SIG_IGN if executor_loop.is_stopped else handler)

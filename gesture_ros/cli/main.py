"""The entry point of gesture-ros."""

import argparse
import importlib
import io
import sys
from collections.abc import Container, Sequence
from contextlib import nullcontext

from gesture_ros import __version__
from gesture_ros.cli.output import discard_output, ignore_broken_pipe
from gesture_ros.console import run_with_exit_status

# Each command is a module of this package that defines `add_arguments` and `run_command`.
_COMMAND_SUMMARIES = {
    "demo": "Play a synthetic hand through the ROS graph, and check the output.",
    "run": "Start the graph of incar.launch.py, without launch_ros.",
    "recognize": "Print the gestures in bags, videos, landmark files or a webcam. Needs no ROS.",
    "doctor": "Inspect the live graph or a bag, and print the matching launch command.",
    "record": "Prompt for gestures, and write a bag with annotations.",
    "teach": "Create a model pack from about five examples of each gesture.",
    "evaluate": "Score a model on annotated recordings, a data set or stored scores.",
    "benchmark": "Score a model pack on every real data set in GESTURE_DATA.",
    "describe": "Describe a model pack or an architecture.",
    "train": "Train a model pack from a recipe.",
    "reproduce": "Train recipes, and print the results of each on the official test split.",
    "import-checkpoint": "Convert the checkpoints of D'Eusanio et al. to a model pack.",
    "install-hand-model": "Download MediaPipe's hand model, which its later versions omit.",
}
# These can print indefinitely, so they exit when standard output is closed.
_STREAMING_COMMANDS = ("demo", "run", "recognize")


def main(argv: Sequence[str] | None = None) -> int:
    return run_with_exit_status(lambda: _dispatch_command(sys.argv[1:] if argv is None else argv))


def make_parser(command_names: Container[str] = _COMMAND_SUMMARIES) -> argparse.ArgumentParser:
    """List every command, but import and add the arguments of only `command_names`."""
    parser = argparse.ArgumentParser(
        "gesture-ros", description="Hand-gesture commands from a camera."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMAND_SUMMARIES.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in command_names:
            module = importlib.import_module(f"gesture_ros.cli.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(
                command=module.run_command, is_streaming=name in _STREAMING_COMMANDS
            )
    return parser


def _dispatch_command(argv: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file name may not be valid UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    # No top-level option takes a value, so the first positional argument is the command.
    positionals = [argument for argument in argv if not argument.startswith("-")]
    arguments = make_parser(positionals[:1]).parse_args(argv)

    import cv2

    # The images are small, and OpenCV's idle threads busy-wait.
    cv2.setNumThreads(1)
    try:
        with nullcontext() if arguments.is_streaming else ignore_broken_pipe():
            return int(arguments.command(arguments))
    except BrokenPipeError:
        # The reading process, such as `head`, has exited.
        discard_output(sys.stdout)
        return 0
    finally:
        _flush_stdout()


def _flush_stdout() -> None:
    """Flush before the interpreter exits, so that a write error sets the exit status."""
    try:
        sys.stdout.flush()
    except OSError as error:
        discard_output(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise

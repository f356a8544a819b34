"""The entry point of every node executable, which runs the module of the same name."""

from collections.abc import Sequence
from importlib import import_module

from gesture_ros.bringup.run_directory import terminate_with_launcher
from gesture_ros.console import EXIT_INTERRUPTED, run_with_exit_status


def main(executable: str, arguments: Sequence[str]) -> int:
    def run_executable() -> int:
        import cv2

        # The images are small, and OpenCV's idle worker threads busy-wait.
        cv2.setNumThreads(1)
        import_module(f"gesture_ros.nodes.{executable}").main(arguments)
        return 0

    terminate_with_launcher()
    exit_status = run_with_exit_status(run_executable)
    return 0 if exit_status == EXIT_INTERRUPTED else exit_status

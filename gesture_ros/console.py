"""Logging, error messages and exit statuses of every executable. Imports no dependencies."""

import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gesture_ros.errors import GestureError, is_out_of_space

EXIT_INTERRUPTED = 130
EXIT_USER_ERROR = 2
# Python exits with 1 on an uncaught exception, but here 1 means that a check failed.
EXIT_CRASH = os.EX_SOFTWARE
RESPAWN_SECONDS = 1.0

_TRAINING_PACKAGES = {"torch", "torchvision", "timm", "accelerate", "onnx", "tensorboard"}
_DISTRIBUTION_NAMES = {
    "cv2": "opencv-contrib-python",
    "yaml": "pyyaml",
    "PIL": "pillow",
    "ai_edge_litert": "ai-edge-litert",
}


def run_with_exit_status(program: Callable[[], int]) -> int:
    """Return the exit status of `program`. Print a user error as one line on standard error."""
    # Disable the log output of the native libraries.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # The arrays are small, and OpenBLAS's idle threads busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with _log_to_stderr():
            return program()
    except GestureError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = _format_missing_module_error(str(error.name))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception as error:
        if not (isinstance(error, OSError) and is_out_of_space(error)):
            traceback.print_exc()
            return EXIT_CRASH
        message = f"cannot write {error.filename or 'the output'}: {error.strerror}"
    print(f"gesture-ros: {message}", file=sys.stderr)
    return EXIT_USER_ERROR


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    """Write the package's log messages of level INFO and above to standard error."""
    logger = logging.getLogger("gesture_ros")
    handler = logging.StreamHandler(sys.stderr)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    # ONNX Runtime's quantiser adds a root handler, which would print each message again.
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


def should_end_launch(is_source: bool, status: int) -> bool:
    """Return whether a process's exit ends the launch. A respawn cannot fix a user error."""
    return is_source or status == EXIT_USER_ERROR


def _format_missing_module_error(module: str) -> str:
    package = module.partition(".")[0]
    if package in ("rclpy", "gesture_ros") or package.endswith(("_msgs", "_interfaces")):
        instruction = (
            "Build the package with colcon and source install/setup.bash, or use ./dev run"
        )
    elif package in _TRAINING_PACKAGES:
        instruction = (
            f"In the gesture_ros directory, run: {sys.executable} -m pip install '.[train]'"
        )
    else:
        instruction = (
            f"Run: {sys.executable} -m pip install {_DISTRIBUTION_NAMES.get(package, package)}"
        )
    return f"{sys.executable} cannot import {module}. {instruction}"

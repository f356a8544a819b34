"""gesture-ros install-hand-model"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from gesture_ros.errors import GestureError
from gesture_ros.files import replace_atomically
from gesture_ros.tracking.hand_model import (
    MEDIAPIPE_VERSION,
    get_installed_path,
    load_task,
    read_verified_task,
)

# The wheel is only unpacked, so this build works on every platform.
_PIP_DOWNLOAD_ARGUMENTS = (
    "-m",
    "pip",
    "download",
    f"mediapipe=={MEDIAPIPE_VERSION}",
    "--no-deps",
    "--only-binary",
    ":all:",
    "--python-version",
    "3.12",
    "--platform",
    "manylinux_2_28_x86_64",
    "--quiet",
    "--no-input",
    "--disable-pip-version-check",
    "--dest",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help=f"a wheel of mediapipe {MEDIAPIPE_VERSION}, or "
        "the file that this command wrote on another "
        "machine; without it, pip downloads the wheel unless the model is installed",
    )


def run_command(arguments: argparse.Namespace) -> int:
    if arguments.file is None:
        with suppress(GestureError):
            load_task()
            print("The hand model is already installed.")
            return 0
    task = read_verified_task(arguments.file) if arguments.file else _download_task()
    with replace_atomically(get_installed_path()) as temporary_path:
        temporary_path.write_bytes(task)
    print(f"Wrote {get_installed_path()}")
    return 0


def _download_task() -> bytes:
    with tempfile.TemporaryDirectory(prefix="gesture-ros-") as directory:
        result = subprocess.run(
            [sys.executable, *_PIP_DOWNLOAD_ARGUMENTS, directory],
            capture_output=True,
            text=True,
            check=False,
        )
        wheel_paths = list(Path(directory).glob("*.whl"))
        if result.returncode or not wheel_paths:
            reason = (result.stderr.strip().splitlines() or ["no wheel was downloaded"])[-1]
            raise GestureError(
                f"pip cannot fetch mediapipe {MEDIAPIPE_VERSION} "
                f"({reason.removeprefix('ERROR: ')}). "
                "Download its wheel on another machine, and run: "
                "gesture-ros install-hand-model WHEEL"
            )
        return read_verified_task(wheel_paths[0])

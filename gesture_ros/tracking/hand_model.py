"""Loads MediaPipe's hand model from a file, the mediapipe package or the user's data directory."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from gesture_ros.errors import GestureError

# The last MediaPipe release that includes the model.
MEDIAPIPE_VERSION = "0.10.21"
DETECTOR_FILENAME, LANDMARKER_FILENAME = "hand_detector.tflite", "hand_landmarks_detector.tflite"
_MAX_NETWORK_BYTES = 20_000_000
_INSTALL_HINT = "Run: gesture-ros install-hand-model"


class _NetworkFile(NamedTuple):
    task_path: str
    wheel_path: str
    sha256: str


_NETWORK_FILES = (
    _NetworkFile(
        task_path=DETECTOR_FILENAME,
        wheel_path="mediapipe/modules/palm_detection/palm_detection_full.tflite",
        sha256="1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
    ),
    _NetworkFile(
        task_path=LANDMARKER_FILENAME,
        wheel_path="mediapipe/modules/hand_landmark/hand_landmark_full.tflite",
        sha256="11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
    ),
)


def get_installed_path() -> Path:
    return user_data_path("gesture_ros") / "hand_landmarker.task"


def load_task(task_file: str = "") -> bytes:
    """Return the content of `task_file`, which is not verified, or else of the default model."""
    if task_file:
        if not Path(task_file).is_file():
            raise GestureError(f"hand_model: no such file: {task_file}")
        return Path(task_file).read_bytes()
    if bundled_task := read_bundled_task():
        return bundled_task
    if not get_installed_path().is_file():
        raise GestureError(f"MediaPipe's hand model is not installed. {_INSTALL_HINT}")
    try:
        return read_verified_task(get_installed_path())
    except GestureError as error:
        raise GestureError(f"{error}. {_INSTALL_HINT}") from None


@cache
def read_bundled_task() -> bytes | None:
    """Return the model of the installed mediapipe package, or None if it has none.

    The package is not imported: the import is slow, and later versions send telemetry to Google.
    """
    spec = find_spec("mediapipe")
    if spec is None or spec.origin is None:
        return None
    site_directory = Path(spec.origin).parents[1]
    paths = {network.task_path: site_directory / network.wheel_path for network in _NETWORK_FILES}
    if not all(path.is_file() for path in paths.values()):
        return None
    return _build_task({name: path.read_bytes() for name, path in paths.items()})


def read_verified_task(path: Path) -> bytes:
    """Build a task from the MediaPipe wheel or task file at `path`, verifying its checksums."""
    contents = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for network in _NETWORK_FILES:
                is_wheel = network.wheel_path in archive.namelist()
                with archive.open(network.wheel_path if is_wheel else network.task_path) as member:
                    content = member.read(_MAX_NETWORK_BYTES)
                if hashlib.sha256(content).hexdigest() != network.sha256:
                    raise GestureError(
                        f"{path}: the checksum of {network.task_path} does not match "
                        f"mediapipe {MEDIAPIPE_VERSION}"
                    )
                contents[network.task_path] = content
    except OSError as error:
        raise GestureError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise GestureError(
            f"{path} is not a complete wheel of mediapipe {MEDIAPIPE_VERSION} "
            "or a task file built from one"
        ) from None
    return _build_task(contents)


def _build_task(contents: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()

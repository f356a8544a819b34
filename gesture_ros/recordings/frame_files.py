"""Reads a clip that is stored as one image file per frame."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture, Stream
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.errors import GestureError
from gesture_ros.files import use_native_safe_path
from gesture_ros.recordings.bags.storage import sort_paths_naturally

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".npz", ".npy")


def list_frame_files(directory: Path) -> list[Path]:
    return [
        path for path in list_visible_entries(directory) if path.suffix.lower() in IMAGE_SUFFIXES
    ]


def list_visible_entries(directory: Path) -> list[Path]:
    """Return the entries in natural order, without hidden files and file manager metadata."""
    ignored_prefixes = (".", "__macosx", "thumbs.db", "desktop.ini")
    entries = (
        path for path in directory.iterdir() if not path.name.lower().startswith(ignored_prefixes)
    )
    return sort_paths_naturally(entries)


def read_frame_captures(files: Sequence[Path], stream: Stream, fps: float) -> Iterator[Capture]:
    pixel_scale = PixelScale()
    for index, path in enumerate(files):
        yield Capture(
            stream=stream,
            stamp=round(index / fps * NANOSECONDS_PER_SECOND),
            decode=partial(_read_frame, path),
            pixel_scale=pixel_scale,
        )


def _read_frame(path: Path) -> Array:
    if path.suffix.lower() in (".npz", ".npy"):
        try:
            archive = np.load(path)
            return np.asarray(archive if isinstance(archive, np.ndarray) else archive["arr_0"])
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise GestureError(f"cannot read {path}: {error}") from None
    with use_native_safe_path(path) as native_path:
        image = cv2.imread(str(native_path), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if image is None:
        raise GestureError(f"{path} is not a readable image")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image

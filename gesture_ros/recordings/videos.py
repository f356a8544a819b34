"""Video files and webcams.

Files are decoded with PyAV. OpenCV's reader ignores a file's colour matrix in some releases and
applies it in others, which changes the pixels that the networks receive.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.errors import GestureError
from gesture_ros.files import use_native_safe_path
from gesture_ros.imaging.decoding import MAX_PIXELS, validate_image_size
from gesture_ros.recordings.recording import Recording

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

_DEFAULT_FPS = 30.0


def is_device(source: str) -> bool:
    return source.isdecimal() or Path(source).is_char_device()


def open_video(source: str, fps: float | None = None) -> Recording:
    """Stamps come from the file, from `fps` if given, or from the system clock for a webcam."""
    with _open_webcam(source) if is_device(source) else _open_file(Path(source)):
        pass
    warnings: list[str] = []

    def read_captures() -> Iterator[Capture]:
        if is_device(source):
            frames = _read_webcam_frames(source)
        else:
            frames = read_video_frames(Path(source), fps, warnings)
        for stamp, bgr in frames:
            yield Capture("color", stamp, partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB))

    return Recording(("color",), read_captures, warnings)


def read_video_frames(
    path: Path, fps: float | None = None, warnings: list[str] | None = None
) -> Iterator[tuple[int, Array]]:
    """Yield the stamp and the BGR image of each frame."""
    with _open_file(path) as (container, stream):
        declared_fps = float(stream.average_rate or stream.guessed_rate or _DEFAULT_FPS)
        period = 1 / (fps or declared_fps)
        seconds, frame_count = -period, 0
        for frame in _decode_frames(container, stream):
            # AVI has no presentation times, and FFmpeg's guesses for B-frames are out of order.
            timestamp = frame.dts if container.format.name == "avi" else frame.pts
            frame_seconds = float((timestamp or 0) * (stream.time_base or 0))
            if not frame_count:
                width, height, quarter_turns = frame.width, frame.height, round(frame.rotation / 90)
                start_seconds = frame_seconds
            frame_count += 1
            # Phones record at a varying rate, and some files have no timestamps.
            stored_seconds = 0 if fps else frame_seconds - start_seconds
            seconds = stored_seconds if stored_seconds > max(seconds, 0) else seconds + period
            # The conversion applies the frame's colour matrix and range; BT.601 if it has no tag.
            bgr = frame.to_ndarray(width=width, height=height, format="bgr24")
            yield (
                round(seconds * NANOSECONDS_PER_SECOND),
                np.ascontiguousarray(np.rot90(bgr, quarter_turns)),
            )
        if not frame_count:
            raise GestureError(f"{path} holds no readable video frame")
        declared_count = stream.frames or (container.duration or 0) / 1e6 * declared_fps
        if warnings is not None and frame_count < 0.9 * declared_count:
            warnings.append(f"the video ends early, after {frame_count} frames")


def _decode_frames(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
    """Skip corrupt packets, and end where the container becomes unreadable."""
    from av import FFmpegError

    with suppress(FFmpegError):
        for packet in container.demux(stream):
            with suppress(FFmpegError):
                yield from stream.decode(packet)


@contextmanager
def _open_file(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    # The import is slow, and a graph with a camera driver does not need it.
    import av

    if not path.is_file():
        raise GestureError(f"no such file: {path}")
    unreadable_error = GestureError(f"{path} is not a bag, a landmark file or a readable video")
    # Before version 19, PyAV raises on metadata that is not UTF-8 unless it is told otherwise.
    options: dict[str, Any] = (
        {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    )
    # An absolute path cannot be mistaken for a URL.
    with use_native_safe_path(path) as native_path:
        try:
            container = av.open(str(native_path), "r", **options)
        except av.FFmpegError:
            raise unreadable_error from None
    with container:
        stream = next(iter(container.streams.video), None)
        if stream is None or stream.codec_context is None:
            raise unreadable_error
        validate_image_size(max(stream.codec_context.width, 1), max(stream.codec_context.height, 1))
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        yield container, stream


def _read_webcam_frames(source: str) -> Iterator[tuple[int, Array]]:
    with _open_webcam(source) as webcam:
        webcam.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        while (result := webcam.read())[0]:
            yield time.time_ns(), result[1]
    raise GestureError(f"webcam {source} stopped delivering frames")


@contextmanager
def _open_webcam(source: str) -> Iterator[cv2.VideoCapture]:
    webcam = cv2.VideoCapture(int(source)) if source.isdecimal() else cv2.VideoCapture(source)
    try:
        if not webcam.isOpened():
            raise GestureError(f"cannot open webcam {source}; is it plugged in, and not in use?")
        validate_image_size(
            max(int(webcam.get(cv2.CAP_PROP_FRAME_WIDTH)), 1),
            max(int(webcam.get(cv2.CAP_PROP_FRAME_HEIGHT)), 1),
        )
        yield webcam
    finally:
        webcam.release()

"""Shows debug images in a window, or writes them to a video file."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import cv2

from gesture_ros.arrays import Array
from gesture_ros.errors import DiskFullError, GestureError
from gesture_ros.files import create_atomically, require_unused_path, use_native_safe_path

_ESCAPE_KEY = 27
_QUIT_KEYS = (ord("q"), _ESCAPE_KEY)
_MIN_FREE_BYTES = 65536


class DebugDisplay:
    """The output of `--show` and `--overlay`. The video is finalised when `stack` closes."""

    def __init__(
        self, stack: ExitStack, *, video_path: Path | None, show_window: bool, frame_rate: int
    ) -> None:
        if show_window and not _has_display():
            raise GestureError("--show needs a display; without one, use --overlay out.mp4")
        if video_path is not None:
            require_unused_path(video_path)
        self._stack = stack
        self._video_path = video_path
        self._show_window = show_window
        self._frame_rate = frame_rate
        self._writer: cv2.VideoWriter | None = None
        self._frame_size = (0, 0)
        self._frame_count = 0

    def add_frame(self, rgb: Array) -> None:
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        if self._video_path is not None:
            if self._writer is None:
                height, width = bgr.shape[:2]
                self._frame_size = (width, height)
                self._writer = self._open_writer(self._video_path)
            # OpenCV silently drops frames of another size, which a second input may have.
            self._writer.write(cv2.resize(bgr, self._frame_size))
            self._frame_count += 1
        if self._show_window:
            cv2.imshow("gesture-ros", bgr)
            if cv2.waitKey(1) in _QUIT_KEYS:
                raise KeyboardInterrupt

    def _open_writer(self, video_path: Path) -> cv2.VideoWriter:
        with ExitStack() as stack:
            temporary_path = stack.enter_context(create_atomically(video_path))
            safe_path = stack.enter_context(use_native_safe_path(temporary_path))
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            writer = cv2.VideoWriter(str(safe_path), codec, self._frame_rate, self._frame_size)
            if not writer.isOpened():
                raise _make_write_error(video_path, "its name should end in .mp4")
            stack.callback(self._close_writer, writer, safe_path, video_path)
            self._stack.push(stack.pop_all())
        return writer

    def _close_writer(
        self, writer: cv2.VideoWriter, temporary_path: Path, video_path: Path
    ) -> None:
        """Release `writer` and count the stored frames, since OpenCV reports no write errors."""
        writer.release()
        capture = cv2.VideoCapture(str(temporary_path), cv2.CAP_FFMPEG)
        stored_count = 0
        while capture.grab():
            stored_count += 1
        capture.release()
        if stored_count < self._frame_count:
            cause = f"only {stored_count} of {self._frame_count} frames were stored"
            raise _make_write_error(video_path, cause)


def _has_display() -> bool:
    if sys.platform != "linux":
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _make_write_error(video_path: Path, cause: str) -> GestureError:
    # OpenCV does not expose errno, so the free space is the only evidence of a full disk.
    if shutil.disk_usage(video_path.parent).free < _MIN_FREE_BYTES:
        return DiskFullError(video_path)
    return GestureError(f"cannot write {video_path}; {cause}")

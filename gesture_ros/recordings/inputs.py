"""Opens an input of any supported format, and runs the pipeline on it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import Event, Gesture, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.errors import BadImageError, GestureError
from gesture_ros.imaging.conversion import validate_image
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import InputMessage, Pipeline, append_flush_frames
from gesture_ros.recordings.bags.camera import open_bag
from gesture_ros.recordings.bags.storage import is_bag
from gesture_ros.recordings.landmark_files import open_landmarks
from gesture_ros.recordings.landmark_tables import TABLE_SUFFIXES
from gesture_ros.recordings.landmark_zone import apply_zone
from gesture_ros.recordings.recording import Recording
from gesture_ros.recordings.videos import open_video
from gesture_ros.settings.parameters import Settings


@dataclass(frozen=True)
class FileFormat:
    """The frame rate and image size of a landmark file. `fps` also overrides a video's rate."""

    fps: float | None = None
    size: tuple[int, int] = (640, 480)


def open_input(name: str, settings: Settings, file_format: FileFormat | None = None) -> Recording:
    path, file_format = Path(name).expanduser(), file_format or FileFormat()
    if name.isdecimal() and not path.exists():
        return open_video(name)
    if not name or not path.exists():
        raise GestureError(f"no such file: {name}")
    if not os.access(path, os.R_OK):
        raise GestureError(f"cannot read {name}: permission denied")
    if is_bag(path):
        return open_bag(path, settings)
    if path.is_dir():
        raise GestureError(f"{name} is a directory, but contains no bag, video or landmark file")
    if path.suffix.lower() in TABLE_SUFFIXES:
        camera = Intrinsics.from_field_of_view(*file_format.size, settings.field_of_view)
        recording = open_landmarks(
            path, file_format.fps, camera, settings.mirror, settings.rotation
        )
        return apply_zone(recording, settings)
    return open_video(str(path.absolute()), file_format.fps)


class Playback:
    """One pass over a recording, from a clean state."""

    def __init__(
        self,
        recording: Recording,
        settings: Settings,
        pack: Pack,
        overlay: bool = False,
        hands: bool = False,
    ) -> None:
        self._recording = recording
        self._pipeline = Pipeline.from_settings(settings, pack, recording.topics, overlay, hands)
        self.modalities = self._pipeline.modalities
        self.first_stamp: int | None = None
        self.last_stamp = 0
        self.warnings: list[str] = []

    @property
    def seconds(self) -> float:
        return (self.last_stamp - (self.first_stamp or 0)) / NANOSECONDS_PER_SECOND

    def is_recorded(self, stamp: int) -> bool:
        """Return False for the stamps of the flush frames that follow the recording."""
        return stamp <= self.last_stamp

    def iterate_outputs(self, on_message: Callable[[Any], None] = lambda _: None) -> Iterator[Any]:
        """Yield the outputs of all stages. `warnings` is set when the input is exhausted.

        `on_message` receives every input and output; during the flush, only scores and gestures.
        """
        output_count = 0
        for _, output in self._pipeline.process_messages(
            append_flush_frames(self._read_inputs(on_message))
        ):
            if self.is_recorded(output.stamp):
                output_count += 1
            if self.is_recorded(output.stamp) or isinstance(output, Scores | Gesture):
                on_message(output)
            yield output
        if self.first_stamp is None:
            raise GestureError("it has no frames")
        if not output_count and self._pipeline.image_errors:
            raise GestureError("; ".join(self.warnings))

    def make_event(self, gesture: Gesture) -> Event:
        return Event.from_gesture(gesture, self.first_stamp or 0, self.last_stamp)

    def collect_events(self) -> list[Event]:
        return [
            self.make_event(output)
            for output in self.iterate_outputs()
            if isinstance(output, Gesture)
        ]

    def _read_inputs(self, on_message: Callable[[Any], None]) -> Iterator[InputMessage]:
        is_readable, image_error = False, None
        for message in self._recording.read_messages():
            if isinstance(message, Capture):
                message = replace(message, decode=_cache_decoder(message.decode))
            if not is_readable:
                image_error = _find_image_error(message)
                is_readable = image_error is None
            self.first_stamp = message.stamp if self.first_stamp is None else self.first_stamp
            self.last_stamp = max(self.last_stamp, message.stamp)
            on_message(message)
            yield message
        if image_error is not None:
            raise GestureError(f"no frame could be decoded: {image_error}")
        self.warnings = self._recording.warnings + self._pipeline.get_warnings()


def _cache_decoder(decode: Callable[[], Array]) -> Callable[[], Array]:
    """Memoize `decode`. Creating this closure per frame is much faster than functools.cache."""
    decoded: list[Array] = []

    def decode_once() -> Array:
        if not decoded:
            decoded.append(decode())
        return decoded[0]

    return decode_once


def _find_image_error(message: InputMessage) -> BadImageError | None:
    if isinstance(message, Capture):
        try:
            validate_image(message.stream, message.decode())
        except BadImageError as error:
            return error
    return None

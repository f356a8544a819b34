"""The input and output types of the vision stages. Stamps are header times in nanoseconds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, Protocol, TypeVar

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics
from gesture_ros.core.pixel_scale import PixelScale

NANOSECONDS_PER_SECOND = 1_000_000_000
# A lost track is published until this timeout, since its gesture may be classified after the loss.
LOST_TRACK_TIMEOUT_SECONDS = 2.0
# A track with a greater id is outside the zone, the range or `max_hands`, and can emit only the
# stop gesture. The fused scores of all such tracks are merged under this id.
STOP_ONLY_ID = 1_000_000_000

Stream = Literal["color", "depth", "infrared"]
STREAMS: tuple[Stream, ...] = ("color", "depth", "infrared")


class DetectionState(IntEnum):
    """A stage's detection result; BLIND means no usable input. Values match the ROS messages."""

    BLIND = 0
    NO_HAND = 1
    HAND = 2


class Side(IntEnum):
    UNKNOWN = 0
    LEFT = 1
    RIGHT = 2


@dataclass(frozen=True)
class Capture:
    """A camera image that is decoded lazily, so that a dropped frame has no decoding cost.

    `pixel_scale` is shared by a stream's captures. If it is None, the bit depth and the depth unit
    are estimated from this image alone.
    """

    stream: Stream
    stamp: int
    decode: Callable[[], Array]
    camera: Intrinsics | None = None
    frame_id: str = "camera"
    pixel_scale: PixelScale | None = None


@dataclass(frozen=True)
class Frame:
    """An upright, unmirrored image: uint8 RGB, uint8 grey, or float32 metres with 0 for a hole."""

    stream: Stream
    stamp: int
    image: Array
    camera: Intrinsics
    frame_id: str = "camera"


@dataclass(frozen=True)
class Patch:
    """A crop of a frame: its intrinsics, its `box` in the frame, and its `centre` in metres."""

    image: Array
    camera: Intrinsics
    box: Box
    centre: Array


@dataclass(frozen=True)
class HandCrop:
    """One hand's depth or normals. `patch` is None unless the hand is detected.

    `has_motion` indicates motion within the depth range, and `camera_moves` indicates ego-motion.
    """

    stamp: int
    visibility: DetectionState
    patch: Patch | None = None
    track_id: int = 0
    frame_id: str = "camera"
    is_too_close: bool = False
    track_ids: tuple[int, ...] = ()
    camera_moves: bool = False
    has_motion: bool = False


@dataclass(frozen=True)
class HandSkeleton:
    """MediaPipe's 21 landmarks, normalised to the image that `camera` describes."""

    stamp: int
    visibility: DetectionState
    landmarks: Array | None = None
    camera: Intrinsics | None = None
    source: str = ""
    side: Side = Side.UNKNOWN
    track_id: int = 0
    frame_id: str = "camera"
    track_ids: tuple[int, ...] = ()
    camera_moves: bool = False


class HandMessage(Protocol):
    """A per-hand message. `track_ids` lists its frame's tracks; it may be empty for one track."""

    @property
    def stamp(self) -> int: ...

    @property
    def track_id(self) -> int: ...

    @property
    def track_ids(self) -> tuple[int, ...]: ...


HandMessageT = TypeVar("HandMessageT", bound=HandMessage)


def is_stop_only(track_id: int) -> bool:
    return track_id >= STOP_ONLY_ID


def attach_track_ids(messages: Sequence[HandMessageT]) -> list[HandMessageT]:
    """Return one frame's `messages`, each with `track_ids` set to the ids of all of them."""
    track_ids = tuple(message.track_id for message in messages)
    return [replace(message, track_ids=track_ids) for message in messages]  # type: ignore[type-var]

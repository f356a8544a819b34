"""The output types of the recognition stages, and the names of the topics between stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, Side
from gesture_ros.core.rejection import RejectionReason

CROP_TOPIC = "hand/crop"
NORMALS_TOPIC = "hand/normals"
SKELETON_TOPIC = "hand/skeleton"
HANDS_TOPIC = "hands"
GESTURE_TOPIC = "gesture"
STATUS_TOPIC = "gesture/status"
ARM_SERVICE = "gesture/arm"
DISARM_TOPIC = "gesture/disarmed"
RENEW_TOPIC = "gesture/renew"
MODE_TOPIC = "commands/mode"
DEBUG_TOPIC = "gesture/debug_image"
FUSED_MODALITY = "fused"

Point = tuple[float, ...]


def get_scores_topic(modality: str) -> str:
    return f"probabilities/{modality}"


@dataclass(frozen=True)
class Scores:
    """One modality's class probabilities for one hand, in the window that ends at `stamp`.

    `window_state` is the detection state of the window, and `visibility` that of its last frame.
    `position` and `pose` describe the hand in that frame, in the upright orientation. Only fused
    scores set `is_armed` and `threshold`, which is that of their highest-scoring gesture.
    """

    stamp: int
    modality: str
    window_state: DetectionState
    visibility: DetectionState
    labels: tuple[str, ...]
    probabilities: Array
    onset: int
    side: Side = Side.UNKNOWN
    frame_id: str = "camera"
    track_id: int = 0
    track_ids: tuple[int, ...] = ()
    position: Array | None = None
    pose: str = NONE_LABEL
    threshold: float = 0.0
    is_armed: bool = False
    # By label, for fused scores. It is not serialised, so it is empty after transport by topic.
    rejection_reasons: Mapping[str, RejectionReason] = field(default_factory=dict)


@dataclass(frozen=True)
class Gesture:
    """A gesture event, as in msg/Gesture.msg. `stamp` and `start` are in nanoseconds."""

    stamp: int
    label: str
    class_id: int
    confidence: float
    start: int
    side: Side
    modalities: tuple[str, ...]
    frame_id: str = "camera"
    hand_id: int = 0
    position: Point = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Event:
    """A recognised gesture. `start` and `time` are in seconds; `hand` is left, right or unknown."""

    label: str
    confidence: float
    start: float
    time: float
    hand: str = "unknown"
    modalities: tuple[str, ...] = ()
    hand_id: int = 0

    @classmethod
    def from_gesture(cls, gesture: Gesture, first_stamp: int, last_stamp: int) -> "Event":
        """Clamp the gesture's stamps to `last_stamp`, and make them relative to `first_stamp`."""
        start, time = (
            (min(stamp, last_stamp) - first_stamp) / NANOSECONDS_PER_SECOND
            for stamp in (gesture.start, gesture.stamp)
        )
        return cls(
            label=gesture.label,
            confidence=gesture.confidence,
            start=max(start, 0.0),
            time=time,
            hand=gesture.side.name.lower(),
            modalities=gesture.modalities,
            hand_id=gesture.hand_id,
        )


@dataclass(frozen=True)
class Status:
    """The recogniser's status at one tick.

    `refused` is the label of a gesture that was recently rejected while disarmed, and `woken` is
    the stamp of the last wake gesture.
    """

    stamp: int
    visibility: DetectionState
    armed: bool
    needs_wake: bool
    branches: tuple[str, ...]
    frame_id: str = "camera"
    armed_seconds: float = 0.0
    refused: str = ""
    woken: int = 0


@dataclass(frozen=True)
class Ray:
    origin: Point
    direction: Point

    def at(self, metres: float) -> Point:
        """Return the point at a distance of `metres` from the origin."""
        return tuple(
            start + metres * step for start, step in zip(self.origin, self.direction, strict=True)
        )


@dataclass(frozen=True)
class Hand:
    """One hand at one tick, as msg/Hand.msg describes it. `orientation` is x, y, z, w."""

    id: int
    side: str
    pose: str
    position: Point
    orientation: Point = (0.0, 0.0, 0.0, 1.0)
    joints: tuple[Point, ...] = ()
    is_estimate: bool = False
    pointing: Ray | None = None
    pinch: float = 0.0
    dial: float = 0.0
    is_armed: bool = True
    gesture: str = ""
    progress: float = 0.0


@dataclass(frozen=True)
class Hands:
    stamp: int
    hands: tuple[Hand, ...]
    frame_id: str = "camera"

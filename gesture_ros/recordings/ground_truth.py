"""Reads a recording's ground truth, and the gesture events that were recorded with it."""

from pathlib import Path

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import GESTURE_TOPIC, Event, Gesture
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.errors import GestureError
from gesture_ros.pipeline.codec import MESSAGE_TYPE_PREFIX, decode_value
from gesture_ros.recordings.annotations import (
    Span,
    get_annotation_path,
    normalize_label,
    read_annotations,
)
from gesture_ros.recordings.bags.storage import Bag, is_bag

GROUND_TRUTH_TOPIC = "ground_truth"
_GESTURE_TYPE, _STRING_TYPE = MESSAGE_TYPE_PREFIX + "GestureStamped", "std_msgs/msg/String"


def has_ground_truth(path: Path, topic: str = GROUND_TRUTH_TOPIC) -> bool:
    return get_annotation_path(path).is_file() or (
        is_bag(path) and bool(_match_topics(Bag(path), topic))
    )


def read_ground_truth(
    path: Path, first_stamp: int, topic: str = GROUND_TRUTH_TOPIC, fps: float | None = None
) -> list[Span]:
    """Read the annotation file of `path`, or else `topic` in the bag."""
    if get_annotation_path(path).is_file():
        return read_annotations(get_annotation_path(path), fps)
    if not has_ground_truth(path, topic):
        raise GestureError(
            f"no annotations: write {get_annotation_path(path)}, or draft it with: "
            f"gesture-ros recognize --draft {path}"
        )
    bag = Bag(path)
    if bag.topics[_resolve_topic(bag, topic)] == _STRING_TYPE:
        return _read_string_spans(bag, _resolve_topic(bag, topic), first_stamp)
    return [
        Span(event.start, event.time, normalize_label(event.label))
        for event in read_recorded_events(bag, first_stamp, topic)
    ]


def read_recorded_events(bag: Bag, first_stamp: int, topic: str = GESTURE_TOPIC) -> list[Event]:
    if bag.topics[name := _resolve_topic(bag, topic)] != _GESTURE_TYPE:
        raise GestureError(f"{name} holds {bag.topics[name]}, not GestureStamped")
    values = (decode_value(message) for _, _, message in bag.read_messages([name]))
    return [
        Event.from_gesture(value, first_stamp, value.stamp)
        for value in values
        if isinstance(value, Gesture)
    ]


def _read_string_spans(bag: Bag, topic: str, first_stamp: int) -> list[Span]:
    """Convert String messages to spans: each label lasts until the next different one.

    A String has no header, so times are relative to the first image's log time.
    """
    origin_log_time = next(
        (log_time for _, log_time, _ in bag.read_messages(bag.image_topics)), first_stamp
    )
    spans, label, start = [], NONE_LABEL, 0.0
    for _, log_time, message in bag.read_messages([topic]):
        seconds = max(log_time - origin_log_time, 0) / NANOSECONDS_PER_SECOND
        new_label = normalize_label(message.data) or NONE_LABEL
        if new_label != label:
            spans.append(Span(start, seconds, label))
            label, start = new_label, seconds
    if label != NONE_LABEL:
        raise GestureError(f"{topic}: '{label}' never ends; publish 'none' after each gesture")
    return [span for span in spans if span.label != NONE_LABEL]


def _match_topics(bag: Bag, topic: str) -> list[str]:
    """Return the topics that match `topic`. A relative name matches in any namespace."""
    suffix = topic if topic.startswith("/") else f"/{topic}"
    names = [name for name in bag.topics if f"/{name}".endswith(suffix)]
    return [topic] if topic in bag.topics else names


def _resolve_topic(bag: Bag, topic: str) -> str:
    if len(names := _match_topics(bag, topic)) != 1:
        raise GestureError(
            f"needs one topic '{topic}', and the bag has {', '.join(names or bag.topics)}"
        )
    return names[0]

"""Reads the events that a live graph published, and their ground truth, from a bag."""

from pathlib import Path

from gesture_ros.core.messages import GESTURE_TOPIC
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.streams import RecordingResult, filter_enabled_spans
from gesture_ros.imaging.decoding import time_to_nanoseconds
from gesture_ros.pipeline.codec import MESSAGE_TYPE_PREFIX
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.recordings.ground_truth import read_ground_truth, read_recorded_events
from gesture_ros.settings.parameters import Settings


def read_recorded_result(
    path: Path, settings: Settings, truth_topic: str, gesture_topic: str = GESTURE_TOPIC
) -> RecordingResult:
    """Times count from the first image, or from the first status in a bag without images."""
    bag = Bag(path)
    first_stamp = last_stamp = 0
    for _, _, message in bag.read_messages(_select_clock_topics(bag)):
        stamp = time_to_nanoseconds(message.header.stamp)
        first_stamp, last_stamp = first_stamp or stamp, max(last_stamp, stamp)
    if not last_stamp:
        raise GestureError(
            f"{path}: the duration is unknown; record a camera topic or gesture/status too"
        )
    try:
        spans = read_ground_truth(path, first_stamp, truth_topic)
        events = read_recorded_events(bag, first_stamp, gesture_topic)
    except GestureError as error:
        raise GestureError(f"{path}: {error}") from None
    return RecordingResult(
        name=str(path),
        seconds=(last_stamp - first_stamp) / NANOSECONDS_PER_SECOND,
        spans=filter_enabled_spans(spans, settings),
        events=events,
        warnings=bag.warnings,
    )


def _select_clock_topics(bag: Bag) -> list[str]:
    types = bag.topics
    image_topics = [topic for topic in types if types[topic].endswith("Image")]
    status_type = MESSAGE_TYPE_PREFIX + "GestureStatus"
    return image_topics or [topic for topic in types if types[topic] == status_type]

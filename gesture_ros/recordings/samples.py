"""Short samples of camera topics, for `gesture-ros doctor`."""

from dataclasses import dataclass, field
from typing import Any

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.recordings.bags.camera import read_first_intrinsics
from gesture_ros.recordings.bags.realsense import read_depth_unit
from gesture_ros.recordings.bags.storage import Bag

_MAX_SAMPLE_BYTES = 300_000_000


@dataclass
class TopicSample:
    """One topic's messages, as (arrival stamp, message)."""

    reliability: str = ""
    has_info: bool = False
    messages: list[tuple[int, Any]] = field(default_factory=list)
    camera: Intrinsics | None = None
    depth_unit: float | None = None

    def add_message(self, arrival_stamp: int, message: Any) -> None:
        if len(self.messages) * len(message.data) < _MAX_SAMPLE_BYTES:
            self.messages.append((arrival_stamp, message))


def sample_bag(bag: Bag, seconds: float) -> dict[str, TopicSample]:
    image_topics = bag.image_topics
    cameras = {topic: read_first_intrinsics(bag, topic) for topic in image_topics}
    samples = {
        topic: TopicSample(
            has_info=bool(camera), camera=camera, depth_unit=read_depth_unit(bag, topic)
        )
        for topic, camera in cameras.items()
    }
    first_log_time = None
    for topic, log_time, message in bag.read_messages(image_topics):
        first_log_time = first_log_time or log_time
        if log_time - first_log_time > seconds * NANOSECONDS_PER_SECOND:
            break
        samples[topic].add_message(log_time, message)
    return samples

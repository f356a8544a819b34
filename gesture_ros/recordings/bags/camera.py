"""Opens the camera topics of a bag as a `Recording`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import Capture, HandSkeleton, Stream
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.errors import GestureError
from gesture_ros.imaging.conversion import standardize_image
from gesture_ros.imaging.decoding import get_declared_encoding, parse_camera_info
from gesture_ros.pipeline.codec import MESSAGE_TYPE_PREFIX, CaptureFactory, decode_value
from gesture_ros.pipeline.runner import InputMessage
from gesture_ros.recordings.bags.realsense import read_depth_unit, read_intrinsics
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.recordings.bags.topic_selection import select_camera_topics
from gesture_ros.recordings.landmark_zone import apply_zone
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.cameras import CAMERA_INFO_TYPE, get_camera_info_topic
from gesture_ros.settings.parameters import Settings


def read_image_encodings(bag: Bag) -> dict[str, str]:
    """Return the encoding of each image topic's first message."""
    first_messages = {topic: bag.read_first_message(topic) for topic in bag.image_topics}
    return {
        topic: get_declared_encoding(message)
        for topic, message in first_messages.items()
        if message is not None
    }


def read_first_intrinsics(bag: Bag, topic: str) -> Intrinsics | None:
    info_topic = get_camera_info_topic(topic)
    if bag.topics.get(info_topic) == CAMERA_INFO_TYPE and (
        camera_info := bag.read_first_message(info_topic)
    ):
        return parse_camera_info(camera_info)
    return read_intrinsics(bag, topic)


def open_bag(path: Path, settings: Settings) -> Recording:
    """A bag without images may hold the landmarks that `record --landmarks-only` stores."""
    bag = Bag(path)
    try:
        topic_by_stream = select_camera_topics(read_image_encodings(bag), settings)
    except GestureError as error:
        raise GestureError(f"{path}: {error}") from None
    if topic_by_stream:
        return Recording(
            tuple(topic_by_stream), lambda: _read_captures(bag, topic_by_stream), bag.warnings
        )
    skeleton_topics = [
        topic
        for topic, message_type in bag.topics.items()
        if message_type == MESSAGE_TYPE_PREFIX + "HandSkeleton"
    ]
    if len(skeleton_topics) != 1:
        raise GestureError(
            f"{path} has no camera topic; it has {', '.join(bag.topics) or 'no messages'}"
        )
    recording = Recording(
        (SKELETON_TOPIC,), lambda: _read_skeletons(bag, skeleton_topics), bag.warnings
    )
    return apply_zone(recording, settings)


def _read_skeletons(bag: Bag, topics: list[str]) -> Iterator[InputMessage]:
    values = (decode_value(message) for _, _, message in bag.read_messages(topics))
    return (value for value in values if isinstance(value, HandSkeleton))


def _read_captures(bag: Bag, topic_by_stream: dict[Stream, str]) -> Iterator[InputMessage]:
    factories = [
        (topic, CaptureFactory(stream, (message for _, _, message in bag.read_messages([topic]))))
        for stream, topic in topic_by_stream.items()
    ]
    info_topics = [
        get_camera_info_topic(topic)
        for topic in topic_by_stream.values()
        if bag.topics.get(get_camera_info_topic(topic)) == CAMERA_INFO_TYPE
    ]
    depth_unit = (
        read_depth_unit(bag, topic_by_stream["depth"]) if "depth" in topic_by_stream else None
    )
    for topic, factory in factories:
        # The first image is often recorded just before its CameraInfo.
        factory.camera = read_first_intrinsics(bag, topic)
    for topic, log_time, message in bag.read_messages([*topic_by_stream.values(), *info_topics]):
        for image_topic, factory in factories:
            if topic == image_topic:
                capture = factory.make_capture(message, log_time)
                if depth_unit and capture.stream == "depth":
                    capture = _apply_depth_unit(capture, depth_unit)
                yield capture
            elif topic == get_camera_info_topic(image_topic):
                factory.camera = parse_camera_info(message)


def _apply_depth_unit(capture: Capture, depth_unit: float) -> Capture:
    return replace(
        capture,
        decode=lambda: standardize_image(
            "depth", capture.decode(), depth_unit, capture.pixel_scale
        ),
        pixel_scale=PixelScale(is_metric=True),
    )

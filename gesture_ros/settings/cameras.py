"""Camera driver presets, and the ROS naming conventions for image topics."""

from collections.abc import Collection
from functools import cache

from gesture_ros.core.observations import Stream
from gesture_ros.settings.yaml_files import CONFIG_DIRECTORY, read_yaml

IMAGE_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE_TYPE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
# The image transports' topic suffixes, in order of preference.
TRANSPORTS = ("", "/compressedDepth", "/compressed", "/zstd", "/ffmpeg", "/foxglove")

_REALSENSE_VIEWER_IMAGE_SUFFIX = "/image/data"


@cache
def load_camera_presets() -> dict[str, dict[str, str]]:
    return read_yaml(CONFIG_DIRECTORY / "cameras.yaml")


def get_preset_topics(name: str) -> dict[str, str]:
    return {key: topic for key, topic in load_camera_presets()[name].items() if key != "driver"}


def find_matching_preset(*topics: str) -> str | None:
    """Return the name of the first preset that contains all `topics`, or None."""
    base_topics = set(map(strip_transport_suffix, topics))
    for name in load_camera_presets():
        if base_topics <= set(get_preset_topics(name).values()):
            return name
    return None


def strip_transport_suffix(topic: str) -> str:
    parent, separator, basename = topic.rpartition("/")
    return parent if parent and separator + basename in TRANSPORTS else topic


def list_transport_topics(topic: str, stream: Stream | None = None) -> list[str]:
    """Return the transport topics of `topic` that can carry `stream`, in order of preference.

    If `stream` is None, it is inferred from `topic`. Drivers advertise every transport, but publish
    no colour on /compressedDepth, and by default only 8 bits of depth on /compressed.
    """
    is_depth = stream == "depth" if stream else _is_depth_topic(topic)
    if is_depth:
        # Depth on /compressed is lossless only if the driver is configured for PNG.
        suffixes = [suffix for suffix in TRANSPORTS if suffix != "/compressed"] + ["/compressed"]
    else:
        suffixes = [suffix for suffix in TRANSPORTS if suffix != "/compressedDepth"]
    return [topic + suffix for suffix in suffixes]


def select_transport_topic(
    topic: str, stream: Stream | None, available_topics: Collection[str]
) -> str | None:
    """Return the preferred transport topic of `topic` among `available_topics`, or None."""
    candidates = list_transport_topics(topic, stream)
    return next((name for name in candidates if name in available_topics), None)


def get_camera_info_topic(topic: str) -> str:
    if topic.endswith(_REALSENSE_VIEWER_IMAGE_SUFFIX):
        return f"{topic.removesuffix(_REALSENSE_VIEWER_IMAGE_SUFFIX)}/info/camera_info"
    parent, separator, _ = strip_transport_suffix(topic).rpartition("/")
    return f"{parent}{separator}camera_info"


def _is_depth_topic(topic: str) -> bool:
    depth_topics = [preset.get("depth_topic") for preset in load_camera_presets().values()]
    return "depth" in topic.lower().replace("depthai", "") or topic in depth_topics

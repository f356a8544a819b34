"""The depth unit and intrinsics in a recording of the RealSense SDK or Viewer.

ROS 1 recordings hold typed messages. ROS 2 recordings hold options as strings, and those of
SDK 2.58 hold the intrinsics as a string too.
"""

import re
from contextlib import suppress
from types import SimpleNamespace

from gesture_ros.core.camera import Intrinsics
from gesture_ros.errors import GestureError
from gesture_ros.imaging.decoding import parse_camera_info
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.settings.cameras import CAMERA_INFO_TYPE

_IMAGE_TOPIC = re.compile(r"(?P<stream>(?P<sensor>.*)/[^/]+)/image/data(/\w+)?")
_STRING_TYPE = "std_msgs/msg/String"


def read_depth_unit(bag: Bag, image_topic: str) -> float | None:
    """Return the metres per depth unit of `image_topic`, or None if the bag omits them."""
    if not (match := _IMAGE_TOPIC.fullmatch(image_topic)):
        return None
    for topic in (f"{match['sensor']}/option/Depth{separator}Units/value" for separator in " _"):
        if topic in bag.topics and (message := bag.read_first_message(topic)):
            value = getattr(message, "data", None)
            try:
                unit = float(str(value))
            except ValueError:
                raise GestureError(f"{topic}: {value!r:.40} is not a number") from None
            if 0 < unit <= 1:
                return round(unit, 9)
    return None


def read_intrinsics(bag: Bag, image_topic: str) -> Intrinsics | None:
    """Return the intrinsics of `image_topic`, or None if they are missing or invalid."""
    if not (match := _IMAGE_TOPIC.fullmatch(image_topic)):
        return None
    for topic in (f"{match['stream']}{infix}/camera_info" for infix in ("/info", "/image", "")):
        if bag.topics.get(topic) in (CAMERA_INFO_TYPE, _STRING_TYPE) and (
            message := bag.read_first_message(topic)
        ):
            is_text = bag.topics[topic] == _STRING_TYPE
            return _parse_intrinsics(message.data) if is_text else parse_camera_info(message)
    return None


def _parse_intrinsics(text: str) -> Intrinsics | None:
    """`text` has the form `width=320;height=240;fx=228.5;ppx=159.5;…`."""
    fields = dict(re.findall(r"(\w+)=([^;]*)", text))
    with suppress(KeyError, ValueError):
        fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "ppx", "ppy"))
        width, height = int(fields["width"]), int(fields["height"])
        return parse_camera_info(
            SimpleNamespace(width=width, height=height, k=(fx, 0, cx, 0, fy, cy))
        )
    return None

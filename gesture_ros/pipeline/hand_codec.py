"""Conversion of `Hand` to and from its ROS message, and to JSON."""

from dataclasses import asdict
from typing import Any

from gesture_ros.core.messages import Hand, Hands, Point, Ray
from gesture_ros.core.observations import Side
from gesture_ros.pipeline.standard_codec import StandardMessageEncoder

_EMPTY_RAY = Ray((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
_JSON_FIELDS = ("id", "side", "pose", "position", "pointing", "pinch", "dial")


def encode_hand(encoder: StandardMessageEncoder, hand: Hand) -> Any:
    ray = hand.pointing or _EMPTY_RAY
    return encoder.types("gesture_ros/msg/Hand")(
        id=hand.id,
        side=int(Side[hand.side.upper()]),
        pose=hand.pose,
        palm=encoder.encode_pose(hand.position, hand.orientation),
        is_estimate=hand.is_estimate,
        joints=[encoder.encode_point(joint) for joint in hand.joints],
        is_pointing=hand.pointing is not None,
        pointing=encoder.types("gesture_ros/msg/Ray")(
            origin=encoder.encode_point(ray.origin),
            direction=encoder.encode_point(ray.direction, "Vector3"),
        ),
        pinch=float(hand.pinch),
        dial=float(hand.dial),
        is_armed=hand.is_armed,
        gesture=hand.gesture,
        progress=float(hand.progress),
    )


def decode_hands(message: Any, stamp: int, frame_id: str) -> Hands:
    return Hands(stamp, tuple(map(_decode_hand, message.hands)), frame_id)


def decode_point(message: Any) -> Point:
    """Return the components of a Point, Vector3 or Quaternion message."""
    return tuple(getattr(message, axis) for axis in "xyzw" if hasattr(message, axis))


def convert_hand_to_json(hand: Hand) -> dict[str, Any]:
    fields = asdict(hand)
    return {name: _round_floats(fields[name]) for name in _JSON_FIELDS}


def _decode_hand(message: Any) -> Hand:
    ray = Ray(decode_point(message.pointing.origin), decode_point(message.pointing.direction))
    return Hand(
        id=message.id,
        side=Side(message.side).name.lower(),
        pose=message.pose,
        position=decode_point(message.palm.position),
        orientation=decode_point(message.palm.orientation),
        joints=tuple(map(decode_point, message.joints)),
        is_estimate=message.is_estimate,
        pointing=ray if message.is_pointing else None,
        pinch=message.pinch,
        dial=message.dial,
        is_armed=message.is_armed,
        gesture=message.gesture,
        progress=message.progress,
    )


def _round_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _round_floats(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_round_floats(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value

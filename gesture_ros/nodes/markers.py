"""Converts hands to RViz markers and tf transforms."""

from collections import Counter
from typing import Any

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from gesture_ros.core.landmarks import BONES
from gesture_ros.core.messages import Hand, Hands
from gesture_ros.imaging.drawing import format_hand_caption, get_hand_color
from gesture_ros.nodes.interfaces import ENCODER

_RAY_LENGTH_METRES = 1.0
_LIFETIME_NANOSECONDS = 500_000_000
# The optical frame's y axis points down.
_LABEL_OFFSET_METRES = (0, -0.16, 0)
_IDENTITY_QUATERNION = (0, 0, 0, 1)


def build_hand_markers(hands: Hands) -> MarkerArray:
    header = ENCODER.encode_header(hands.stamp, hands.frame_id)
    markers = [marker for hand in hands.hands for marker in _build_markers(hand, header)]
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])


def build_hand_transforms(hands: Hands, namespace: str) -> list[TransformStamped]:
    """Frames are named by side and not by hand id, because tf never removes a frame."""
    prefix = f"{namespace.strip('/')}/".lstrip("/")
    side_counts: Counter[str] = Counter()
    transforms = []
    for hand in hands.hands:
        side_counts[hand.side] += 1
        child_frame = f"{prefix}{hand.side}_hand"
        if side_counts[hand.side] > 1:
            child_frame += f"_{side_counts[hand.side]}"
        transform = Transform(
            translation=ENCODER.encode_point(hand.position, "Vector3"),
            rotation=ENCODER.encode_point(hand.orientation, "Quaternion"),
        )
        header = ENCODER.encode_header(hands.stamp, hands.frame_id)
        transforms.append(
            TransformStamped(header=header, child_frame_id=child_frame, transform=transform)
        )
    return transforms


def _build_markers(hand: Hand, header: Header) -> list[Marker]:
    red, green, blue = (channel / 255 for channel in get_hand_color(hand))

    def make_marker(name: str, marker_type: int, scale: tuple[float, ...], **fields: Any) -> Marker:
        marker = Marker(
            header=header,
            ns=name,
            id=hand.id,
            type=marker_type,
            scale=ENCODER.encode_point(scale, "Vector3"),
            color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
            **fields,
        )
        marker.lifetime.nanosec = _LIFETIME_NANOSECONDS
        return marker

    palm_pose = ENCODER.encode_pose(hand.position, hand.orientation)
    label_position = np.add(hand.position, _LABEL_OFFSET_METRES)
    label_pose = ENCODER.encode_pose(label_position, _IDENTITY_QUATERNION)
    caption = format_hand_caption(hand)
    markers = [
        make_marker("palm", Marker.SPHERE, scale=(0.07, 0.06, 0.015), pose=palm_pose),
        make_marker(
            "label", Marker.TEXT_VIEW_FACING, scale=(0, 0, 0.03), pose=label_pose, text=caption
        ),
    ]
    if hand.joints:
        points = [ENCODER.encode_point(hand.joints[joint]) for bone in BONES for joint in bone]
        markers.append(make_marker("bones", Marker.LINE_LIST, scale=(0.008, 0, 0), points=points))
    if ray := hand.pointing:
        points = [ENCODER.encode_point(ray.at(distance)) for distance in (0, _RAY_LENGTH_METRES)]
        markers.append(
            make_marker("pointing", Marker.ARROW, scale=(0.006, 0.02, 0.04), points=points)
        )
    return markers

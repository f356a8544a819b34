"""Draws hands and text on an image."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import BONES, X, Y, Z
from gesture_ros.core.messages import Hand, Point

Color = tuple[int, ...]

TEXT_COLOR, PANEL_COLOR = (235, 238, 242), (24, 27, 33)
_HAND_COLORS = ((70, 200, 140), (90, 170, 255), (250, 190, 70), (230, 120, 200), (170, 150, 255))
_MAX_RAY_METRES = 0.25
_DIAL_RADIUS_PIXELS = 24
_LABEL_FONT_SCALE = 0.65


def get_hand_color(hand: Hand) -> Color:
    return _HAND_COLORS[hand.id % len(_HAND_COLORS)]


def format_hand_caption(hand: Hand) -> str:
    return f"{hand.id} {hand.pose}".removesuffix(f" {NONE_LABEL}")


def draw_text(
    image: Array, text: str, x: int, y: int, size: float = 0.5, color: Color = TEXT_COLOR
) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_DUPLEX, size, color, 1, cv2.LINE_AA)


def draw_hand(image: Array, camera: Intrinsics, to_view: Array, hand: Hand) -> None:
    """Draw the bones, id, pose, pointing ray and dial of `hand`.

    Right-multiplying by `to_view` transforms the hand's points to the frame of `camera`.
    """

    def project_to_pixels(points: Sequence[Point]) -> Array:
        view_points = np.array(points) @ to_view
        view_points[:, Z] = np.maximum(view_points[:, Z], 0.05)
        pixels = np.stack(camera.project_points(view_points), axis=1)
        return np.asarray(pixels.clip(-9999, 9999).round(), np.int32)

    color, joints = get_hand_color(hand), project_to_pixels(hand.joints or [hand.position])
    if hand.joints:
        cv2.polylines(image, list(joints[np.array(BONES)]), False, color, 2, cv2.LINE_AA)
    for joint in joints.tolist():
        cv2.circle(image, joint, 3, TEXT_COLOR, -1, cv2.LINE_AA)
    if ray := hand.pointing:
        length = min(_MAX_RAY_METRES, ray.origin[Z] / 3)
        start, end = project_to_pixels([ray.at(0), ray.at(length)]).tolist()
        cv2.arrowedLine(image, start, end, color, 2, cv2.LINE_AA, tipLength=0.12)
    x = int(np.clip(joints[:, X].min(), 4, max(camera.width - 170, 4)))
    y = int(np.clip(joints[:, Y].max() + 30, 24, max(camera.height - 66, 24)))
    _draw_label(image, format_hand_caption(hand), x, y, color)
    if hand.dial:
        _draw_dial(image, hand.dial, x + _DIAL_RADIUS_PIXELS, y + 12 + _DIAL_RADIUS_PIXELS, color)


def _draw_label(image: Array, text: str, x: int, y: int, color: Color) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_DUPLEX, _LABEL_FONT_SCALE, 1)
    cv2.rectangle(image, (x - 4, y - height - 5), (x + width + 4, y + 7), PANEL_COLOR, -1)
    draw_text(image, text, x, y, _LABEL_FONT_SCALE, color)


def _draw_dial(image: Array, angle: float, x: int, y: int, color: Color) -> None:
    """Draw a dial centred on (`x`, `y`). `angle` is in radians, and increases clockwise."""
    cv2.circle(image, (x, y), _DIAL_RADIUS_PIXELS, PANEL_COLOR, -1, cv2.LINE_AA)
    cv2.circle(image, (x, y), _DIAL_RADIUS_PIXELS, color, 2, cv2.LINE_AA)
    tip = (
        round(x + _DIAL_RADIUS_PIXELS * math.sin(angle)),
        round(y - _DIAL_RADIUS_PIXELS * math.cos(angle)),
    )
    cv2.line(image, (x, y), tip, TEXT_COLOR, 2, cv2.LINE_AA)
    _draw_label(image, f"{angle / math.tau:+.1f} turns", x + _DIAL_RADIUS_PIXELS + 10, y + 6, color)

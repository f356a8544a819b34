"""Image quality checks, and the messages that all commands and diagnostics use for them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics, Zone
from gesture_ros.core.landmarks import (
    FINGER_MCPS,
    FINGER_TIPS,
    MIDDLE_MCP,
    WRIST,
    compute_palm_length,
)
from gesture_ros.core.observations import Frame
from gesture_ros.imaging.conversion import (
    compute_median_depth,
    compute_nearest_depth,
    estimate_depth_scale_error,
    is_dark,
    resize_image,
)
from gesture_ros.imaging.frame_difference import compute_change_mask

TOO_CLOSE_MESSAGE = "something is too close for the depth camera"

_GRID_WIDTH = 160
_MIN_PEAK_BRIGHTNESS = 40
_BRIGHTNESS_CHANGE_THRESHOLD = 25
_DEPTH_CHANGE_FRACTION = 0.08
_MIN_MOVING_CELL_COUNT = 6
_MIN_MOTION_EXTENT_FRACTION = 0.1
_MIN_PALM_PIXELS = 12
# A palm that is foreshortened below this fraction has no reliable direction in the image.
_MIN_PROJECTED_PALM_FRACTION = 0.7
_MIN_PERSISTENT_FRACTION = 0.6
# Hands also point sideways in upright images: in a swipe, in a thumbs-up or at rest. A rotation is
# therefore reported only if nearly all checks agree, and many of them are conclusive: they show an
# extended finger close to an image axis.
_DIRECTION_SUBJECT = "hand direction"
_MIN_DIRECTION_FRACTION = 0.95
_MIN_CONCLUSIVE_COUNT = 60
_MAX_AXIS_ERROR_DEGREES = 25
# The minimum ratio of a fingertip's distance from the wrist to its MCP joint's.
_MIN_EXTENSION_RATIO = 1.4


@dataclass(frozen=True)
class QualityCheck:
    """The result of one check of `subject`. `issue` identifies the failure; empty on a pass."""

    subject: str
    issue: str = ""
    message: str = ""
    is_conclusive: bool = True


def describe_black_image(stream: str) -> str:
    return f"the {stream} image is black"


def describe_out_of_range(metres: float, zone: Zone, subject: str = "the nearest object") -> str:
    return f"{subject} is {metres:.1f} m away, beyond max_range ({zone.far:g} m)"


def describe_depth_unit_error(depth: Array, zone: Zone, depth_scale: float) -> str:
    """Return a message if `depth` indicates an incorrect `depth_scale`, else an empty string."""
    if 0 < compute_median_depth(depth) < zone.near / 2 or (
        compute_nearest_depth(depth) > zone.far and estimate_depth_scale_error(depth) != 1
    ):
        return (
            f"no depth is near the range of {zone.near} to {zone.far} m; if the scene is, "
            f"depth_scale ({depth_scale} m per unit) is wrong"
        )
    return ""


class PersistentIssues:
    """Accumulates checks, and reports the issues that occur in most checks of their subject."""

    def __init__(self, checks: Iterable[QualityCheck] = ()) -> None:
        self._check_counts = Counter[str]()
        # The keys are (subject, issue).
        self._issue_counts = Counter[tuple[str, str]]()
        self._conclusive_counts = Counter[tuple[str, str]]()
        self._messages: dict[tuple[str, str], str] = {}
        for check in checks:
            self.add_check(check)

    def add_check(self, check: QualityCheck) -> None:
        self._check_counts[check.subject] += 1
        if not check.issue:
            return
        key = (check.subject, check.issue)
        self._issue_counts[key] += 1
        self._messages[key] = check.message
        if check.is_conclusive:
            self._conclusive_counts[key] += 1

    def get_messages(self) -> list[str]:
        """Return at most one message per subject, and one for all range issues together."""
        messages = {
            issue if issue == "range" else subject: self._messages[subject, issue]
            for subject, issue in sorted(self._issue_counts)
            if self._is_persistent(subject, issue)
        }
        return list(dict.fromkeys(messages.values()))

    def _is_persistent(self, subject: str, issue: str) -> bool:
        fraction = self._issue_counts[subject, issue] / self._check_counts[subject]
        if subject != _DIRECTION_SUBJECT:
            return fraction >= _MIN_PERSISTENT_FRACTION
        conclusive_count = self._conclusive_counts[subject, issue]
        return fraction >= _MIN_DIRECTION_FRACTION and conclusive_count >= _MIN_CONCLUSIVE_COUNT


class FrameQualityChecker:
    """Checks frames sampled a few tenths of a second apart, and the motion between them."""

    def __init__(self, zone: Zone, depth_scale: float) -> None:
        self._zone, self._depth_scale = zone, depth_scale
        self._previous_grids: dict[str, Array] = {}

    def check_frame(self, frame: Frame) -> Iterator[QualityCheck]:
        stream, grid = frame.stream, _downsample_frame(frame)
        previous_grid = self._previous_grids.get(stream, grid)
        self._previous_grids[stream] = grid
        is_depth = stream == "depth"
        check = self._check_depth(frame.image) if is_depth else _check_brightness(frame, grid)
        yield check
        if previous_grid.shape != grid.shape or check.issue not in ("", "range"):
            return
        threshold = _DEPTH_CHANGE_FRACTION * grid if is_depth else _BRIGHTNESS_CHANGE_THRESHOLD
        change_mask = compute_change_mask(grid, previous_grid, threshold)
        change_mask &= (grid > 0) & (previous_grid > 0)
        kernel = np.ones((2, 2))
        motion_mask = cv2.morphologyEx(change_mask.view(np.uint8), cv2.MORPH_OPEN, kernel) > 0
        if motion_mask.sum() >= _MIN_MOVING_CELL_COUNT:
            yield self._check_motion(stream, motion_mask, np.minimum(grid, previous_grid))

    def _check_depth(self, depth: Array) -> QualityCheck:
        if not depth.any():
            return QualityCheck("depth", "empty", "the depth image is empty")
        if message := describe_depth_unit_error(depth, self._zone, self._depth_scale):
            return QualityCheck("depth", "unit", message)
        if (nearest_depth := compute_nearest_depth(depth)) > self._zone.far:
            return QualityCheck("depth", "range", describe_out_of_range(nearest_depth, self._zone))
        return QualityCheck("depth")

    def _check_motion(self, stream: str, motion_mask: Array, min_grid: Array) -> QualityCheck:
        """Check the position and size of `motion_mask`. `min_grid` is used only for depth."""
        subject = f"{stream} motion"
        height, width = motion_mask.shape
        zone_box = self._zone.to_pixel_box(width, height)
        zone_mask = zone_box.crop_image(motion_mask)
        if zone_mask.sum() < _MIN_MOVING_CELL_COUNT:
            return QualityCheck(subject, "zone", "what moves is outside the interaction zone")
        if stream == "depth":
            distance = float(np.percentile(min_grid[motion_mask], 10))
            if distance > self._zone.far:
                message = describe_out_of_range(distance, self._zone, subject="what moves")
                return QualityCheck(subject, "range", message)
            return QualityCheck(subject)
        _, _, motion_width, motion_height = cv2.boundingRect(zone_mask.view(np.uint8))
        min_extent = _MIN_MOTION_EXTENT_FRACTION * max(zone_box.width, zone_box.height)
        if max(motion_width, motion_height) < min_extent:
            message = "what moves is small in the picture; come nearer, or narrow the zone"
            return QualityCheck(subject, "small", message)
        return QualityCheck(subject)


def check_hand_landmarks(
    landmarks: Array, camera: Intrinsics, rotation: int, mirror: bool
) -> Iterator[QualityCheck]:
    """Check the hand's size and direction. `rotation` and `mirror` are already applied."""
    pixels = landmarks * (camera.width, camera.height, camera.width)
    palm_pixels = float(compute_palm_length(pixels))
    if palm_pixels < _MIN_PALM_PIXELS:
        message = f"the hand is too small, with a palm of {palm_pixels:.0f} pixels; come nearer"
        yield QualityCheck("hand size", "small", message)
    else:
        yield QualityCheck("hand size")

    dx, dy, _ = pixels[MIDDLE_MCP] - pixels[WRIST]
    if np.hypot(dx, dy) < _MIN_PROJECTED_PALM_FRACTION * palm_pixels:
        return
    degrees = float(np.degrees(np.arctan2(dx if mirror else -dx, -dy)))
    nearest_axis_degrees = round(degrees / 90) * 90
    correction_degrees = nearest_axis_degrees % 360
    if correction_degrees == 0:
        yield QualityCheck(_DIRECTION_SUBJECT)
        return
    distances = np.linalg.norm(pixels - pixels[WRIST], axis=1)
    is_extended = bool(
        (distances[FINGER_TIPS] > _MIN_EXTENSION_RATIO * distances[FINGER_MCPS]).any()
    )
    if correction_degrees == 180:
        direction, orientation = "down", "upside down"
    else:
        direction, orientation = "to the side", "sideways"
    yield QualityCheck(
        subject=_DIRECTION_SUBJECT,
        issue=f"turned {correction_degrees}",
        message=(
            f"the hand points {direction}; if the image is {orientation}, "
            f"set rotation to {(rotation + correction_degrees) % 360}"
        ),
        is_conclusive=is_extended
        and abs(degrees - nearest_axis_degrees) <= _MAX_AXIS_ERROR_DEGREES,
    )


def _check_brightness(frame: Frame, grid: Array) -> QualityCheck:
    if is_dark(frame.image):
        return QualityCheck(frame.stream, "black", describe_black_image(frame.stream))
    if np.percentile(grid, 99) < _MIN_PEAK_BRIGHTNESS:
        return QualityCheck(frame.stream, "dark", f"the {frame.stream} image is dark; add light")
    return QualityCheck(frame.stream)


def _downsample_frame(frame: Frame) -> Array:
    """Return depth in metres or brightness, on a grid of at most `_GRID_WIDTH` columns."""
    width = min(_GRID_WIDTH, frame.camera.width)
    height = max(round(frame.camera.height * width / frame.camera.width), 1)
    if frame.stream == "depth":
        return cv2.resize(frame.image, (width, height), interpolation=cv2.INTER_NEAREST)
    return np.asarray(np.atleast_3d(resize_image(frame.image, width, height)).mean(axis=2))

"""The angle through which the index fingertip has circled."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import INDEX_TIP, WRIST, XY, compute_palm_length
from gesture_ros.tracking.hand_geometry import compute_fingertip_distances

_MIN_STEP_PALMS = 0.18
# A larger change of heading is a reversal. After a tracking gap it may be an unobserved arc.
_MAX_HEADING_CHANGE, _MAX_HEADING_CHANGE_AFTER_GAP = math.radians(120), math.radians(170)
_MIN_RADIUS_PALMS = 0.5
_MIN_INDEX_EXTENSION_PALMS = 0.45
_MAX_OFFSET_RADII = 2.6
_CIRCLE_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 20, 90
# The dial resets unless its angle changes by `_MIN_ANGLE_CHANGE` within `_TIMEOUT_SECONDS`.
_TIMEOUT_SECONDS = 1.5
_MIN_ANGLE_CHANGE = math.radians(40)


class _StartCriterion(NamedTuple):
    """The limits within which a fingertip path starts the dial.

    The axis ratio is the path's minor axis over its major axis. The wrist ratio is the radius of
    the wrist's path over that of the fingertip's.
    """

    min_angle: float
    min_seconds: float
    max_seconds: float
    min_axis_ratio: float
    max_wrist_ratio: float


# The finger circles around a nearly stationary wrist, which is rare in incidental motion.
_FINGER_START = _StartCriterion(math.radians(300), 0.0, 3.0, 0.35, 0.5)
# The whole arm circles. That is common in signing, so it must be longer and more regular.
_ARM_START = _StartCriterion(math.radians(720), 1.5, 6.0, 0.65, math.inf)
# While the person's other hand moves, this is the only criterion.
_TWO_HAND_START = _StartCriterion(math.radians(720), 1.0, 6.0, 0.5, 0.5)


class _Sample(NamedTuple):
    """`index_extension` is how far the index finger extends past the last two, in palm lengths."""

    seconds: float
    tip: Array
    wrist: Array
    heading_change: float
    index_extension: float


class Dial:
    """Integrates the changes of the fingertip's heading, so the circle's centre may drift.

    `angle` is 0 until the path meets a `_StartCriterion`, and then includes that path's angle.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Set `angle` to 0 and discard the path, so that a new start is required."""
        self.angle = 0.0
        self._is_active = self._has_gap = False
        self._last_change_seconds, self._last_change_angle = -math.inf, 0.0
        self._path: deque[_Sample] = deque(maxlen=_MAX_SAMPLE_COUNT)
        self._heading: float | None = None

    def update_angle(
        self, seconds: float, rays: Array | None, is_other_hand_moving: bool = False
    ) -> float:
        """Return `angle`. `rays` are the upright landmarks, or None if their motion is unknown."""
        if self._is_active and seconds - self._last_change_seconds > _TIMEOUT_SECONDS:
            self.reset()
        if rays is None:
            self._has_gap = True
            return self.angle
        tip, palm_size = rays[INDEX_TIP, XY], float(compute_palm_length(rays))
        if self._path and math.dist(tip, self._path[-1].tip) < _MIN_STEP_PALMS * palm_size:
            return self.angle
        index, _, ring, little = compute_fingertip_distances(rays)
        heading_change, index_extension = self._update_heading(tip), index - (ring + little) / 2
        self._path.append(_Sample(seconds, tip, rays[WRIST, XY], heading_change, index_extension))
        if self._is_active:
            self._integrate_sample(self._path[-1])
        else:
            criteria = [_TWO_HAND_START] if is_other_hand_moving else [_FINGER_START, _ARM_START]
            self._detect_start(seconds, palm_size, criteria)
        return self.angle

    def _update_heading(self, tip: Array) -> float:
        """Return the change of heading, or 0 for a reversal, which also cancels a pending start."""
        previous_heading, self._heading = self._heading, None
        max_change = _MAX_HEADING_CHANGE_AFTER_GAP if self._has_gap else _MAX_HEADING_CHANGE
        self._has_gap = False
        if not self._path:
            return 0.0
        dx, dy = tip - self._path[-1].tip
        # Clockwise for the user is counter-clockwise in the image, where y points down.
        self._heading = math.atan2(-dy, dx)
        if previous_heading is None:
            return 0.0
        change = math.remainder(self._heading - previous_heading, math.tau)
        if abs(change) <= max_change:
            return change
        while not self._is_active and len(self._path) > 1:
            self._path.popleft()
        return 0.0

    def _integrate_sample(self, sample: _Sample) -> None:
        tips = np.array([previous.tip for previous in self._path])[-_CIRCLE_SAMPLE_COUNT:-1]
        # A hand that opens or leaves the circle does not change the angle.
        offset = math.dist(sample.tip, tips.mean(axis=0))
        index_extension = max(sample.index_extension, self._path[-2].index_extension)
        if (
            offset < _MAX_OFFSET_RADII * _compute_radius(tips)
            and index_extension > _MIN_INDEX_EXTENSION_PALMS / 2
        ):
            self.angle += sample.heading_change
        if abs(self.angle - self._last_change_angle) > _MIN_ANGLE_CHANGE:
            self._last_change_seconds, self._last_change_angle = sample.seconds, self.angle

    def _detect_start(
        self, seconds: float, palm_size: float, criteria: Sequence[_StartCriterion]
    ) -> None:
        newest_first = list(reversed(self._path))
        angles = np.cumsum([sample.heading_change for sample in newest_first])
        for criterion in criteria:
            if not (indices := np.flatnonzero(np.abs(angles) >= criterion.min_angle)).size:
                continue
            circle = newest_first[: indices[0] + 2]
            duration = seconds - newest_first[indices[0]].seconds
            if criterion.min_seconds <= duration < criterion.max_seconds and _has_start_shape(
                circle, criterion, palm_size
            ):
                self._is_active, self.angle = True, float(angles[indices[0]])
                self._last_change_seconds, self._last_change_angle = seconds, self.angle
                self._path = deque(reversed(circle), _MAX_SAMPLE_COUNT)
                return


def _has_start_shape(
    circle: Sequence[_Sample], criterion: _StartCriterion, palm_size: float
) -> bool:
    tips = np.array([sample.tip for sample in circle])
    minor_axis, major_axis = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(tips.T, bias=True))))
    radius = _compute_radius(tips)
    wrist_radius = _compute_radius(np.array([sample.wrist for sample in circle]))
    return bool(
        radius > _MIN_RADIUS_PALMS * palm_size
        and minor_axis > criterion.min_axis_ratio * major_axis
        and wrist_radius < criterion.max_wrist_ratio * radius
        and np.median([sample.index_extension for sample in circle]) > _MIN_INDEX_EXTENSION_PALMS
    )


def _compute_radius(points: Array) -> float:
    """Return the root-mean-square distance of `points` from their mean."""
    return math.sqrt(points.var(axis=0).sum())

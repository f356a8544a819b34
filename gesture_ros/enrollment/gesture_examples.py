"""One annotated gesture as motion rows, and the properties inferred from its geometry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import (
    ALL_TIPS,
    INDEX_MCP,
    LITTLE_MCP,
    MIDDLE_MCP,
    MIDDLE_TIP,
    WRIST,
    XY,
    X,
    Y,
    Z,
)
from gesture_ros.core.motion_segments import find_motion_bounds
from gesture_ros.core.track_columns import ROW_LOG_SIZE_COLUMN, ROW_X_COLUMN, ROW_XY, ROW_Y_COLUMN
from gesture_ros.datasets.examples import Example
from gesture_ros.enrollment.dataset import ExampleKey
from gesture_ros.enrollment.stroke_order import reverse_second_stroke
from gesture_ros.packs.motion import (
    MIN_FIGURE_WIDTH_PALMS,
    POSE_SECONDS,
    build_motion_rows,
    compute_drawn_path,
    compute_palm_path,
    compute_path_width,
    extract_joints,
    is_stationary,
)

_MIN_HOLD_FRACTION = 0.55
_MIN_HOLD_SECONDS = 0.7
_HOLD_STRICTNESS = 1.5
_MIN_RAISE_PALMS = 0.3
_MIN_SHAPE_CHANGE_PALMS = 0.45
_JITTER_PALMS = 0.06
_MIN_SWEEP_PALMS = 0.8
_MIN_SWEEP_ASPECT_RATIO = 1.6
_MIN_ARM_MOTION_PALMS = 1.2
_MIN_ROTATION_RADIANS = 0.7
_MIN_CIRCULARITY = 0.8
_MIN_CIRCLE_RADIANS = 5
# A signal whose total variation exceeds this multiple of its range oscillates.
_MAX_VARIATION_RATIO = 3.2
_MIN_DIRECTION_AGREEMENT = 0.75


def extract_motion_rows(example: Example, ticks: Array) -> Array:
    """Return a motion row for each of `ticks` at which a hand is detected."""
    ticks = ticks[(ticks >= 0) & (ticks < len(example.frame_indices))]
    ticks = ticks[example.frame_indices[ticks] >= 0]
    frames = example.read_frames(example.frame_indices[ticks])
    return build_motion_rows(frames, example.track[ticks])


@dataclass(frozen=True, eq=False)
class GestureExample:
    """The motion rows of one annotated span, sampled at `rate` Hz."""

    key: ExampleKey
    rows: Array
    rate: int

    @cached_property
    def stroke_rows(self) -> Array:
        """The rows without the stationary parts before and after the movement."""
        fingertips = (
            compute_palm_path(self.rows)[:, None] + extract_joints(self.rows)[:, ALL_TIPS, XY]
        )
        step_lengths = np.linalg.norm(np.diff(fingertips, axis=0), axis=2).mean(axis=1)
        first, last = find_motion_bounds(
            np.maximum(step_lengths - _JITTER_PALMS, 1e-3), start_fraction=0.02, end_fraction=0.98
        )
        return self.rows[max(first - 1, 0) : last + 3]

    @cached_property
    def pose_rows(self) -> Array:
        """The longest hold, preferring one whose hand shape differs from the initial shape."""
        row_count = len(self.rows)
        if not self._holds:
            return self.rows[row_count // 3 : 2 * row_count // 3 + 1]
        longest_hold = self._holds[0]
        if len(longest_hold) > 0.8 * row_count:
            return longest_hold
        return next(filter(self._has_shape_changed, self._holds), longest_hold)

    @property
    def is_pose(self) -> bool:
        """Whether most rows are one hold that is not just the pause after a stroke."""
        if not self._holds:
            return False
        hold = self._holds[0]
        if len(hold) > 0.9 * len(self.rows):
            return True
        if len(hold) < max(_MIN_HOLD_FRACTION * len(self.rows), _MIN_HOLD_SECONDS * self.rate):
            return False
        offset = hold[:, ROW_XY].mean(axis=0) - self.rows[0, ROW_XY]
        dx, dy = offset / np.exp(hold[0, ROW_LOG_SIZE_COLUMN])
        is_raised = -dy > max(abs(dx), _MIN_RAISE_PALMS)
        return bool(self._has_shape_changed(hold) or is_raised)

    def compute_direction_signs(self) -> Array:
        """Return 1, -1 or 0 (absent) for the horizontal sweep, the circle and each rotation."""
        rows = self.stroke_rows
        path = compute_palm_path(rows) + extract_joints(rows)[:, MIDDLE_TIP, XY]
        rotation_signs = [
            0.0 if self.has_arm_motion else _compute_excursion_sign(angles, _MIN_ROTATION_RADIANS)
            for angles in _compute_hand_angles(rows)
        ]
        return np.array([_compute_sweep_sign(path), _compute_circle_sign(path), *rotation_signs])

    @property
    def has_arm_motion(self) -> bool:
        """Whether the palm translates, as opposed to wrist or finger motion alone."""
        extent = np.ptp(compute_palm_path(self.stroke_rows), axis=0).max()
        return bool(extent > _MIN_ARM_MOTION_PALMS)

    @property
    def is_figure(self) -> bool:
        """Whether the drawn path is two-dimensional rather than a line."""
        return compute_path_width(self.stroke_rows) > MIN_FIGURE_WIDTH_PALMS

    @cached_property
    def stroke_order_variants(self) -> list[GestureExample]:
        """The example with its second stroke reversed, if it has two crossing strokes."""
        rows = reverse_second_stroke(self.stroke_rows, compute_drawn_path(self.stroke_rows))
        return [] if rows is None else [replace(self, rows=rows)]

    @cached_property
    def perpendicular_variants(self) -> list[GestureExample]:
        """The example with its palm path rotated by 90 degrees in each direction."""
        variants = []
        for sign in (1, -1):
            rows = self.stroke_rows.copy()
            rows[:, ROW_X_COLUMN] = sign * self.stroke_rows[:, ROW_Y_COLUMN]
            rows[:, ROW_Y_COLUMN] = -sign * self.stroke_rows[:, ROW_X_COLUMN]
            variants.append(replace(self, rows=rows))
        return variants

    @cached_property
    def _holds(self) -> list[Array]:
        """The runs of rows in which the hand is stationary, longest first."""
        window_length = max(round(0.8 * POSE_SECONDS * self.rate), 2)
        holds = []
        start = 0
        while start + window_length <= len(self.rows):
            stop = start + window_length
            while stop <= len(self.rows) and is_stationary(
                self.rows[stop - window_length : stop], self.rate, _HOLD_STRICTNESS
            ):
                stop += 1
            if stop > start + window_length:
                holds.append(self.rows[start : stop - 1])
            start = max(start + 1, stop - window_length + 1)
        return sorted(holds, key=len, reverse=True)

    def _has_shape_changed(self, hold: Array) -> bool:
        """Compare `hold` with the first row, at the two fingertips that moved farthest."""
        offsets = extract_joints(np.median(hold, axis=0) - self.rows[0])[ALL_TIPS, XY]
        return bool(np.sort(np.linalg.norm(offsets, axis=1))[-2:].mean() > _MIN_SHAPE_CHANGE_PALMS)


def are_pose_examples(examples: Sequence[GestureExample]) -> bool:
    return bool(np.mean([example.is_pose for example in examples]) > 0.5)


def have_consistent_direction(examples: Sequence[GestureExample]) -> bool:
    """Return whether `examples` agree on a direction that mirroring would reverse."""
    mean_signs = np.mean([example.compute_direction_signs() for example in examples], axis=0)
    return bool(np.abs(mean_signs).max() >= _MIN_DIRECTION_AGREEMENT)


def _compute_sweep_sign(path: Array) -> float:
    width, height = np.ptp(path, axis=0)
    if width <= _MIN_SWEEP_ASPECT_RATIO * height:
        return 0.0
    return _compute_excursion_sign(path[:, X], _MIN_SWEEP_PALMS)


def _compute_circle_sign(path: Array) -> float:
    steps = np.diff(path, axis=0)
    radii = path[1:] - path.mean(axis=0)
    signed_area = (radii[:, X] * steps[:, Y] - radii[:, Y] * steps[:, X]).sum()
    max_area = np.linalg.norm(radii, axis=1) @ np.linalg.norm(steps, axis=1)
    is_circle = (
        abs(signed_area) > _MIN_CIRCULARITY * max_area
        and np.ptp(_compute_unwrapped_angles(radii)) > _MIN_CIRCLE_RADIANS
        and np.ptp(path, axis=0).min() > _MIN_SWEEP_PALMS / 2
    )
    return float(np.sign(signed_area)) if is_circle else 0.0


def _compute_hand_angles(rows: Array) -> list[Array]:
    """Return two angles about the optical axis, and one about the hand's longitudinal axis."""
    joints = extract_joints(rows)
    longitudinal = joints[:, MIDDLE_MCP] - joints[:, WRIST]
    lateral = joints[:, LITTLE_MCP] - joints[:, INDEX_MCP]
    projections = (longitudinal[:, XY], lateral[:, XY], lateral[:, [X, Z]])
    return [_compute_unwrapped_angles(vectors) for vectors in projections]


def _compute_unwrapped_angles(vectors: Array) -> Array:
    return np.asarray(np.unwrap(np.angle(vectors @ [1, 1j])))


def _compute_excursion_sign(values: Array, min_range: float) -> float:
    """Return the sign of the largest excursion, or 0 if `values` oscillate or barely change."""
    value_range = np.ptp(values)
    total_variation = np.abs(np.diff(values)).sum()
    if value_range <= min_range or total_variation >= _MAX_VARIATION_RATIO * value_range:
        return 0.0
    excursions = values - values[0]
    return float(np.sign(excursions[np.abs(excursions).argmax()]))

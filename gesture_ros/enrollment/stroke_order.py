"""Reverses the second stroke of a figure with two crossing strokes, such as an X."""

import numpy as np

from gesture_ros.arrays import Array

_MIN_LOOP_FRACTION = 0.3
# Excludes the shallow crossings of a stroke that retraces itself.
_MIN_CROSSING_SINE = 0.6
_TRANSITION_ROW_COUNT = 6


def reverse_second_stroke(rows: Array, path: Array) -> Array | None:
    """Return `rows` with the second stroke reversed, or None if `path` has no crossing strokes.

    `path` has one 2D point per row.
    """
    points = path @ np.array([1, 1j])
    crossing = _find_crossing(points)
    if crossing is None:
        return None
    first_step, second_step = crossing
    first_stroke = rows[_find_stroke(points, first_step, start=0, stop=second_step)]
    second_stroke = rows[_find_stroke(points, second_step, start=first_step, stop=len(points))]
    if min(len(first_stroke), len(second_stroke)) < 2:
        return None
    transition = np.linspace(first_stroke[-1], second_stroke[-1], _TRANSITION_ROW_COUNT)[1:-1]
    return np.concatenate([first_stroke, transition, second_stroke[::-1]], dtype=np.float32)


def _find_crossing(points: Array) -> tuple[int, int] | None:
    """Return the indices of the two intersecting steps that enclose the longest loop."""
    steps = np.diff(points)
    # Cross products: the side of step i on which step j starts and ends.
    start_sides = (steps.conj()[:, None] * (points[:-1] - points[:-1, None])).imag
    end_sides = (steps.conj()[:, None] * (points[1:] - points[:-1, None])).imag
    straddles = start_sides * end_sides < 0
    is_steep = np.abs(np.sin(np.angle(steps[:, None] * steps.conj()))) > _MIN_CROSSING_SINE
    arc_lengths = np.cumsum(np.abs(steps))
    is_crossing = straddles & straddles.T & is_steep
    loop_lengths = np.where(is_crossing, arc_lengths - arc_lengths[:, None], 0)
    if loop_lengths.max() <= _MIN_LOOP_FRACTION * arc_lengths[-1]:
        return None
    return divmod(int(loop_lengths.argmax()), len(steps))


def _find_stroke(points: Array, step_index: int, start: int, stop: int) -> slice:
    """Return the range between the extrema of `points[start:stop]` along the step's direction."""
    direction = points[min(step_index + 2, len(points) - 1)] - points[max(step_index - 1, 0)]
    projections = (points * direction.conjugate()).real
    first = start + int(projections[start : step_index + 1].argmin())
    last = step_index + int(projections[step_index:stop].argmax())
    return slice(first, last + 1)

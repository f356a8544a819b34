"""Animates a stroke path with random timing: wind-up, stroke, pause, return and repetition."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gesture_ros.core.landmarks import WRIST, X
from gesture_ros.packs.labels import get_return_stroke
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import make_rotation_matrix
from gesture_ros.synthesis.motion import FPS, Motion, apply_smoothstep
from gesture_ros.synthesis.scripts import SETTLING_SECONDS
from gesture_ros.synthesis.strokes import Stroke

_SUBTHRESHOLD_METRES = 0.03
# A wide sweep is this long, and its fingertips outrun the wrist by this much. An equally fast
# return after a pause is then labelled as the opposite stroke.
_MIN_SWEEP_METRES = 0.42
_MIN_FLIP_METRES = 0.13
_IMMEDIATE_RETURN_SECONDS = 0.17
_UNTRACKED_RETURN_PROBABILITY = 0.2


class _StrokeTimeline:
    """Keyframes of progress along a stroke. One stroke takes about `stroke_seconds`."""

    def __init__(self, stroke_seconds: float, rng: Generator) -> None:
        self._stroke_seconds = stroke_seconds
        self._rng = rng
        self._times = [0.0]
        self._progress = [0.0]
        self._spans: list[Span] = []
        self._return_intervals: list[int] = []

    def add_pause(self, min_seconds: float, max_seconds: float) -> None:
        self._add_keyframe(self._rng.uniform(min_seconds, max_seconds), self._progress[-1])

    def add_wind_up(self) -> None:
        self._progress[0] = self._rng.uniform(0.15, 0.55)
        self._add_keyframe(self._rng.uniform(0.3, 0.7), progress=0)

    def add_stroke(self, label: str, progress: float) -> None:
        self._add_keyframe(self._stroke_seconds * self._rng.uniform(0.85, 1.15), progress)
        self._spans.append(Span(self._times[-2], self._times[-1] + SETTLING_SECONDS, label))

    def add_follow_through(self) -> None:
        self._add_keyframe(self._rng.uniform(0.3, 0.8), progress=1 + self._rng.uniform(0.03, 0.22))

    def add_return(self, max_pause_seconds: float, progress: float) -> None:
        self.add_pause(0.03, max_pause_seconds)
        is_immediate = self._times[-1] - self._times[-2] < _IMMEDIATE_RETURN_SECONDS
        seconds = self._stroke_seconds * self._rng.uniform(1, 1.48) ** 2
        self._return_intervals.append(len(self._times) - 1)
        self._add_keyframe(min(seconds, max(self._stroke_seconds, 1.1)), progress)
        if is_immediate:
            # The stroke is indistinguishable from the start of a wave until the hand stops.
            end = self._times[-1] + _IMMEDIATE_RETURN_SECONDS
            self._spans[-1] = replace(self._spans[-1], end=end)

    def build_motion(self, stroke: Stroke) -> Motion:
        keyframe_indices = np.arange(len(self._times))
        positions = np.interp(np.arange(0, self._times[-1], 1 / FPS), self._times, keyframe_indices)
        intervals = np.floor(positions)
        # Hands usually accelerate faster than they decelerate.
        fractions = 1 - (1 - positions % 1) ** self._rng.uniform(0.8, 1.7)
        progress = np.interp(
            intervals + apply_smoothstep(fractions), keyframe_indices, self._progress
        )
        tracked = np.full(len(progress), True)
        if self._rng.random() < _UNTRACKED_RETURN_PROBABILITY:
            tracked = ~np.isin(intervals, self._return_intervals)
        return Motion(stroke.get_joints(progress), tracked, tuple(self._spans)).recenter()

    def _add_keyframe(self, seconds: float, progress: float) -> None:
        self._times.append(self._times[-1] + seconds)
        self._progress.append(progress)


def animate_stroke(stroke: Stroke, repeat_count: int, rng: Generator) -> Motion:
    """Perform `stroke` `repeat_count` times. Only clearly intentional returns get a span."""
    length = stroke.length
    is_single = repeat_count == 1
    is_horizontal = stroke.label.endswith(("left", "right"))
    wrist_travel = abs(stroke.displacements[WRIST, X])
    is_sweep = is_horizontal and length > max(_MIN_SWEEP_METRES, wrist_travel + _MIN_FLIP_METRES)
    seconds = rng.uniform(0.13, 0.45) + 0.5 * length * rng.random()
    if rng.random() < (0.4 if is_single else 0.15):
        max_seconds = min(length / stroke.min_speed, 2.1 if is_single else 0.9)
        seconds = max(seconds, max_seconds * rng.uniform(0.4, 1))
    timeline = _StrokeTimeline(seconds, rng)
    if is_horizontal and is_single and not is_sweep and rng.random() < min(1.6 * length, 0.35):
        return _animate_arc_stroke(stroke, timeline, rng)

    if rng.random() < 0.3:
        timeline.add_wind_up()
    timeline.add_pause(0.03, 0.35)
    is_swipe = stroke.label.startswith(("swipe", "two_fingers")) and "forward" not in stroke.label
    alternation_probability = 0.0
    if is_sweep:
        alternation_probability = 0.45
    elif is_swipe and not is_single:
        alternation_probability = 0.25
    if rng.random() < alternation_probability:
        for index in range(max(repeat_count, 2)):
            if index % 2:
                timeline.add_stroke(get_return_stroke(stroke.label), progress=0)
            else:
                timeline.add_stroke(stroke.label, progress=1)
            timeline.add_pause(0.7 if is_sweep else 1.7, 2.2)
        return timeline.build_motion(stroke)

    for _ in range(repeat_count - 1):
        timeline.add_stroke(stroke.label, progress=1)
        timeline.add_return(max_pause_seconds=rng.choice([0.25, 0.5]), progress=0)
        timeline.add_pause(0.3, 0.9)
    timeline.add_stroke(stroke.label, progress=1)
    if rng.random() < (0.6 if stroke.label == "swipe_up" else 0.15):
        timeline.add_follow_through()
    if rng.random() < 0.4:
        timeline.add_pause(0.03, 0.5)
    else:
        max_pause_seconds = rng.choice([0.25, 0.5 if is_sweep else 1.3])
        timeline.add_return(max_pause_seconds, progress=rng.choice([0, rng.uniform(0, 0.5)]))
        timeline.add_pause(0.05, 0.4)
    return timeline.build_motion(stroke)


def make_subthreshold_motion(stroke: Stroke, rng: Generator) -> Motion:
    """Return a negative sample: part of `stroke`, too short or too slow to be intentional."""
    seconds = rng.uniform(0.3, 3)
    length = rng.uniform(0.4, 1) * max(_SUBTHRESHOLD_METRES, 0.5 * stroke.min_speed * seconds)
    fraction = min(length / stroke.length, 1)
    start = rng.uniform(0, 1 - fraction)
    timeline = _StrokeTimeline(seconds, rng)
    timeline.add_pause(0.03, 0.6)
    timeline.add_stroke(stroke.label, progress=fraction)
    timeline.add_pause(0.3, 0.8)
    partial_stroke = Stroke(stroke.label, lambda progress: stroke.get_joints(start + progress))
    return replace(timeline.build_motion(partial_stroke), spans=())


def _animate_arc_stroke(stroke: Stroke, timeline: _StrokeTimeline, rng: Generator) -> Motion:
    """Raise, sweep and lower the hand in one arc, which is tracked only near its apex."""
    timeline.add_pause(0.15, 0.35)
    timeline.add_stroke(stroke.label, progress=1)
    timeline.add_pause(0.15, 0.35)
    motion = timeline.build_motion(stroke)
    arc_positions = np.linspace(-1, 1, len(motion.joints))
    if rng.random() >= 0.7:
        # The hand stays raised at the end.
        arc_positions = arc_positions.clip(max=0)
    drop_fractions = np.abs(arc_positions) ** rng.uniform(2, 4)
    motion = motion.translate(
        drop_fractions[:, None, None] * np.array([0, rng.uniform(0.12, 0.3), 0.04])
    )
    # The hand pitches forward as it drops.
    rotations = make_rotation_matrix(roll=0, pitch=drop_fractions * rng.uniform(0, 70), yaw=0)
    wrists = motion.joints[:, WRIST, None]
    joints = (motion.joints - wrists) @ rotations.transpose(0, 2, 1) + wrists
    return Motion(joints, tracked=drop_fractions < rng.uniform(0.15, 0.8), spans=motion.spans)

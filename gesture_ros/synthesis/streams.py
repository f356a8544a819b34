"""Composes continuous streams of gestures, rests, idle motion and false starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import MIDDLE_MCP, MIDDLE_TIP, WRIST, Y, compute_palm_centre
from gesture_ros.packs.labels import (
    CONTINUOUS_GESTURES,
    HELD_POSES,
    NVGESTURE_LABELS,
    RESTING_POSES,
    get_return_stroke,
)
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.synthesis import idle
from gesture_ros.synthesis.augmentation import (
    add_pose_jitter,
    augment_motion,
    extend_pose,
    interpolate_motions,
    perturb_placement,
    randomize_subject_and_camera,
    shorten_pose,
)
from gesture_ros.synthesis.demo import join_with_lowered_hand
from gesture_ros.synthesis.entrances import add_entry_and_exit
from gesture_ros.synthesis.motion import FPS, Motion, concatenate_motions, make_transition
from gesture_ros.synthesis.pose_sampling import HandShapes
from gesture_ros.synthesis.scripts import make_scripted_gesture
from gesture_ros.synthesis.series import join_rapidly
from gesture_ros.synthesis.shape_index import HandShapeIndex
from gesture_ros.synthesis.stationary_gestures import (
    is_stroke_label,
    sample_raised_palm,
    sample_stationary_gesture,
)
from gesture_ros.synthesis.stroke_paths import sample_stroke
from gesture_ros.synthesis.stroke_timing import animate_stroke, make_subthreshold_motion
from gesture_ros.synthesis.strokes import sample_recorded_stroke
from gesture_ros.synthesis.thumbs import sample_mistracked_thumb_up

# Sampled uniformly. Swipes and waves vary most between people, so they are listed more often.
_WEIGHTED_LABELS = [
    *NVGESTURE_LABELS,
    *(label for label in NVGESTURE_LABELS * 3 if label.startswith(("swipe", "shake"))),
    *(label for label in NVGESTURE_LABELS if label.startswith("two_fingers_")),
    *["swipe_up"] * 2,
    "thumb_down",
]
# These gestures start from a hand shape that is also a pose class.
_POSE_START_PREFIXES = ("two_fingers_", "click", "rotate")
# A subthreshold two-finger swipe is the pose `two_fingers`, so it is not a negative sample.
_SUBTHRESHOLD_LABELS = [
    label
    for label in _WEIGHTED_LABELS
    if is_stroke_label(label) and not label.startswith("two_fingers")
]
_SERIES_PROBABILITY = 0.3
_RAPID_SERIES_PROBABILITY = 0.1
_EXCERPT_PROBABILITY = 0.16
_MISTRACKED_THUMB_PROBABILITY = 0.3
_MIN_OPEN_EXTENSION_RATIO = 1.7
_MIN_SWIPE_METRES = 0.06
_MIN_RAISE_METRES = 0.07

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class MotionLibrary:
    """Recorded motion to sample from. Each inner sequence is a source; sources are equiprobable.

    `gestures` and `strokes` (the main stroke of each swipe) are keyed by label. `excerpts` are
    gestures with their recorded surroundings.
    """

    gestures: Mapping[str, Sequence[Sequence[Motion]]] = field(default_factory=dict)
    strokes: Mapping[str, Sequence[Motion]] = field(default_factory=dict)
    rest_motions: Sequence[Motion] = ()
    negatives: Sequence[Sequence[Motion]] = ()
    excerpts: Sequence[Sequence[Motion]] = ()
    shapes: HandShapes = field(default_factory=dict)
    shape_index: HandShapeIndex | None = None


class StreamComposer:
    """Composes the stream of one simulated subject, with a random rest pose and camera pose."""

    def __init__(self, library: MotionLibrary, rng: Generator) -> None:
        self._library = library
        self._rng = rng
        self._rest_pose = self._sample_rest_pose()

    def compose_stream(self, min_seconds: float, gesture_probability: float) -> Motion:
        rng = self._rng
        segments = [self._sample_rest()] if rng.random() < 0.7 else []
        while sum(segment.duration for segment in segments) < min_seconds:
            if rng.random() < 0.25:
                self._rest_pose = self._sample_rest_pose()
            if self._library.excerpts and rng.random() < _EXCERPT_PROBABILITY:
                new_segments = [self._sample_excerpt()]
            elif rng.random() < gesture_probability:
                new_segments = self._sample_gesture_series()
            else:
                new_segments = [self._sample_negative()]
            for segment in self._add_rests(new_segments):
                if segments:
                    segments.append(self._sample_transition(segments[-1], segment))
                segments.append(segment)
        segments.append(segments[-1].hold_frame(-1, 0.5))
        return randomize_subject_and_camera(concatenate_motions(segments), rng)

    def _sample_transition(self, before: Motion, after: Motion) -> Motion:
        rng = self._rng
        tracked_fraction = float(rng.choice([0, rng.random(), 1]))
        motion = make_transition(before, after, rng.uniform(0.3, 1.1), tracked_fraction)
        endpoints = np.stack([before.joints[-1], after.joints[0]])
        is_long = (
            np.linalg.norm(np.diff(compute_palm_centre(endpoints), axis=0)) > _MIN_SWIPE_METRES
        )
        if is_long and before.tracked[-1] and after.tracked[0] and all(map(_is_open, endpoints)):
            # An open hand that crosses the image is indistinguishable from a swipe.
            motion = replace(
                motion, spans=(Span(motion.duration / 2, motion.duration, IGNORE_LABEL),)
            )
        if motion.tracked.all() and motion.duration > 0.25 and rng.random() < 0.06:
            # Simulate an identity switch: a short dropout, then a jump in position.
            return replace(motion, tracked=~motion.tracked).slice_frames(0, int(rng.integers(1, 8)))
        return motion

    def _sample_rest_pose(self) -> Motion | None:
        """Return a hand on the wheel or in the lap, or None if it rests in the gesture area."""
        rng = self._rng
        random_value = rng.random()
        if random_value < 0.25:
            return replace(idle.sample_wheel_grip(rng), tracked=np.full(2, rng.random() < 0.4))
        if random_value < 0.65:
            return replace(idle.sample_lap_rest(rng), tracked=np.full(2, False))
        return None

    def _sample_rest(self) -> Motion:
        rng = self._rng
        seconds = rng.uniform(0.1, 1.2)
        if self._rest_pose is not None:
            if rng.random() < 0.1:
                seconds += 3
            return self._rest_pose.hold_frame(0, seconds)
        if self._library.rest_motions and rng.random() < 0.4:
            motion = self._choose_item(self._library.rest_motions)
            phases = np.arange(round(seconds * FPS) + 1) * rng.uniform(0.02, 0.1)
            return motion.sample_frames(np.abs(np.sin(phases)) * (len(motion.joints) - 1))
        motion = idle.make_static_motion(idle.sample_idle_pose(rng), seconds).translate(
            rng.normal(0, 0.04, 3)
        )
        return self._project_shapes(motion, probability=0.5)

    def _project_shapes(self, motion: Motion, probability: float) -> Motion:
        """With `probability`, project the scripted `motion` onto recorded hand shapes."""
        if self._library.shape_index and self._rng.random() < probability:
            return self._library.shape_index.project_motion(motion, self._rng)
        return motion

    def _add_rests(self, segments: list[Motion]) -> list[Motion]:
        rng = self._rng
        if rng.random() < (0.6 if self._rest_pose is None else 0.2):
            return self._add_endpoint_holds(segments)
        first = segments[0]
        rests_out_of_view = self._rest_pose is not None and not self._rest_pose.tracked[0]
        lacks_entry = len(segments) == 1 and first.tracked.all() and not _has_entry_and_exit(first)
        if rests_out_of_view and lacks_entry and rng.random() < 0.75:
            segments = [self._project_shapes(add_entry_and_exit(first, rng), probability=0.3)]
        return [*segments, self._sample_rest()]

    def _add_endpoint_holds(self, segments: list[Motion]) -> list[Motion]:
        """Hold the first frame before `segments`, and the last frame after them."""
        first = segments[0]
        label = first.spans[0].label if first.spans else ""
        # An excerpt may start in an ignored pose, which must not be held as a negative sample.
        if label in HELD_POSES or any(span.label == IGNORE_LABEL for span in first.spans):
            return [*segments, self._sample_rest()]
        # A segment with untracked frames usually includes the hand's entry.
        before = first.hold_frame(0, self._rng.uniform(0.2, 2 if first.tracked.all() else 0.4))
        after = segments[-1].hold_frame(-1, self._rng.uniform(0.3, 1.6))
        if label.startswith(_POSE_START_PREFIXES) and before.duration > 0.5:
            # A long hold of the start shape is indistinguishable from the pose class.
            before = replace(before, spans=(Span(0.4, before.duration - 0.2, IGNORE_LABEL),))
        return [before, *segments, after]

    def _sample_excerpt(self) -> Motion:
        excerpt = self._choose_item(self._choose_item(self._library.excerpts))
        return augment_motion(excerpt.scale_relative_depth(self._rng.uniform(0.9, 1.4)), self._rng)

    def _sample_rapid_series(self, label: str) -> Motion:
        """Sample one gesture up to three times, or the gesture and its opposite."""
        labels = [label] * int(self._rng.integers(2, 4))
        if self._rng.random() < 0.3:
            labels = [label, get_return_stroke(label)]
        gestures = [self._sample_gesture(label)]
        for next_label in labels[1:]:
            is_exact_repeat = next_label == label and self._rng.random() < 0.5
            gestures.append(gestures[-1] if is_exact_repeat else self._sample_gesture(next_label))
        return join_rapidly(gestures, self._rng)

    def _sample_gesture_series(self) -> list[Motion]:
        """Sample one gesture, or a series of it and its opposite, about one second apart."""
        rng = self._rng
        label = self._choose_item(_WEIGHTED_LABELS)
        count = int(rng.integers(2, 4)) if rng.random() < _SERIES_PROBABILITY else 1
        if label in (*HELD_POSES, *CONTINUOUS_GESTURES):
            count = 1
        elif rng.random() < _RAPID_SERIES_PROBABILITY:
            return [self._sample_rapid_series(label)]
        # No recorded `swipe_up` is a scoop, and many are needed to separate scoops from `pull_in`.
        if is_stroke_label(label) and rng.random() < (0.75 if label == "swipe_up" else 0.45):
            return [self._sample_stroke_motion(label, count)]
        gesture = self._sample_gesture(label)
        segments = [gesture]
        for _ in range(count - 1):
            if rng.random() < 0.4:
                label = get_return_stroke(label)
            is_exact_repeat = label == gesture.spans[0].label and rng.random() < 0.5
            if not is_exact_repeat:
                gesture = self._sample_gesture(label)
            segments += [self._sample_series_gap(segments[-1], gesture), gesture]
        return segments

    def _sample_series_gap(self, before: Motion, after: Motion) -> Motion:
        """Sample an untracked dip of the hand between two gestures, or a rest."""
        progress = np.linspace(0, 1, self._rng.integers(6, 36))
        if self._rng.random() >= 0.65:
            return self._sample_rest()
        weights = progress[:, None, None]
        joints = before.joints[-1] * (1 - weights) + after.joints[0] * weights
        joints[..., Y] += 0.2 * np.sin(np.pi * progress[:, None])
        return Motion.from_joints(joints, tracked=False)

    def _sample_stroke_motion(self, label: str, repeat_count: int) -> Motion:
        rng = self._rng
        recorded_strokes = self._library.strokes.get(label)
        if recorded_strokes and rng.random() < (0.12 if label == "swipe_up" else 0.3):
            stroke = sample_recorded_stroke(self._choose_item(recorded_strokes), rng)
            motion = animate_stroke(stroke, repeat_count, rng)
        else:
            stroke = sample_stroke(label, self._library.shapes, rng)
            motion = self._project_shapes(
                animate_stroke(stroke, repeat_count, rng), probability=0.8
            )
        return perturb_placement(motion, rng)

    def _sample_gesture(self, label: str) -> Motion:
        rng, library = self._rng, self._library
        sources = library.gestures.get(label)
        if (
            library.shape_index
            and label == "thumb_up"
            and rng.random() < _MISTRACKED_THUMB_PROBABILITY
        ):
            motion = sample_mistracked_thumb_up(library.shape_index, rng)
        elif sources and rng.random() < _get_recorded_probability(label):
            source = self._choose_item(sources)
            motion = self._choose_item(source)
            if label not in HELD_POSES and rng.random() < 0.7:
                motion = interpolate_motions(motion, self._choose_item(source), rng)
            # Trackers underestimate relative depth by an unknown factor.
            motion = motion.scale_relative_depth(rng.uniform(0.9, 1.4))
        elif rng.random() < (0.85 if sources and is_stroke_label(label) else 0.15):
            motion = self._project_shapes(make_scripted_gesture(label, rng), probability=0.3)
        elif is_stroke_label(label):
            return self._sample_stroke_motion(label, repeat_count=1)
        else:
            motion = sample_stationary_gesture(label, library.shapes, rng)
            motion = self._project_shapes(motion, probability=0.4)
        if label in HELD_POSES:
            extra_seconds = rng.uniform(0.5, 4.5) if rng.random() < 0.2 else rng.uniform(0, 0.3)
            motion = extend_pose(motion, extra_seconds)
            if rng.random() < 0.35:
                motion = shorten_pose(motion, max_seconds=rng.uniform(0.75, 1.3))
            motion = add_pose_jitter(motion, rng)
        return augment_motion(motion, rng)

    def _sample_negative(self) -> Motion:
        rng, library = self._rng, self._library
        random_value = rng.random()
        if random_value < 0.7 and library.negatives:
            motion = self._choose_item(self._choose_item(library.negatives))
            if any(span.label in RESTING_POSES for span in motion.spans):
                motion = add_pose_jitter(motion, rng)
            return augment_motion(motion.scale_relative_depth(rng.uniform(0.9, 1.4)), rng)
        if random_value < 0.74 and library.gestures:
            label = self._choose_item(
                [label for label in library.gestures if label not in HELD_POSES]
            )
            motion = self._choose_item(library.gestures[label][0])
            return self._make_false_start(augment_motion(motion, rng))
        if 0.74 < random_value < 0.82:
            stroke = sample_stroke(self._choose_item(_SUBTHRESHOLD_LABELS), library.shapes, rng)
            return self._project_shapes(make_subthreshold_motion(stroke, rng), probability=0.8)
        if random_value > 0.95:
            return sample_raised_palm(library.shapes, rng)
        return self._project_shapes(idle.sample_idle_motion(rng), probability=0.5)

    def _make_false_start(self, gesture: Motion) -> Motion:
        """Play `gesture` up to about the start of its span, pause, and play it in reverse."""
        span = gesture.spans[0]
        reversal_frame = FPS * (span.start + self._rng.uniform(0, 0.1) * (span.end - span.start))
        frames = np.arange(int(reversal_frame) + 1, dtype=float)
        pause_frames = np.full(self._rng.integers(8), frames[-1])
        return gesture.sample_frames(np.concatenate([frames, pause_frames, frames[::-1]]))

    def _choose_item(self, items: Sequence[_Item]) -> _Item:
        return items[int(self._rng.integers(len(items)))]


def compose_canonical_stream(min_seconds: float, rng: Generator) -> Motion:
    """Compose unaugmented gestures as the docs show them, so that a model scores them highly."""
    gestures: list[Motion] = []
    while sum(gesture.duration + 2 for gesture in gestures) < min_seconds:
        label = str(rng.choice([*_WEIGHTED_LABELS, *HELD_POSES]))
        gesture = make_scripted_gesture(label, rng)
        if label in HELD_POSES:
            gesture = extend_pose(gesture, extra_seconds=rng.uniform(0, 2) ** 2)
        gestures.append(gesture)
    stream = join_with_lowered_hand(gestures, rng.uniform(0.1, 0.9))
    return stream.translate(rng.normal([0, 0, 0.1], [0.06, 0.03, 0.04]))


def _get_recorded_probability(label: str) -> float:
    """Return the probability of sampling a recorded gesture rather than a scripted one."""
    if is_stroke_label(label):
        return 0.76
    return 0.45 if label == "shake_hand" else 0.68


def _has_entry_and_exit(motion: Motion) -> bool:
    """Return whether `motion` starts and ends well below its highest point."""
    if any(span.label.endswith("_up") for span in motion.spans):
        return False
    y = compute_palm_centre(motion.joints)[:, Y]
    return bool(y[[0, -1]].min() - y.min() > _MIN_RAISE_METRES)


def _is_open(joints: Array) -> bool:
    tip_distance, knuckle_distance = np.linalg.norm(
        joints[[MIDDLE_TIP, MIDDLE_MCP]] - joints[WRIST], axis=1
    )
    return bool(tip_distance > _MIN_OPEN_EXTENSION_RATIO * knuckle_distance)

"""The untimed path of a stroke, and its extraction from recorded swipes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import LEADING_TIPS, XY, compute_palm_centre
from gesture_ros.synthesis.motion import FPS, Motion
from gesture_ros.synthesis.scripts import DIRECTIONS

_MAX_STROKE_FRAMES = 20
_MIN_STROKE_METRES = 0.08
_ENTRY_FRAMES = 3


@dataclass(frozen=True)
class Stroke:
    """`get_joints` maps an array of progress values, from 0 to 1, to joints."""

    label: str
    get_joints: Callable[[Array], Array]

    @property
    def displacements(self) -> Array:
        """The vector from start to end of each joint."""
        start, end = self.get_joints(np.array([0.0, 1.0]))
        return np.asarray(end - start)

    @property
    def length(self) -> float:
        """The distance that the leading fingertips travel, in metres."""
        return float(np.linalg.norm(self.displacements[LEADING_TIPS].mean(axis=0)))

    @property
    def min_speed(self) -> float:
        """The slowest intentional stroke in m/s. Idle motion is faster in depth than sideways."""
        return 0.16 if self.label.endswith(("forward", "in")) else 0.09


def has_directional_motion(gesture: Motion) -> bool:
    """Return False if `gesture` is directional and its tracked frames lack that motion."""
    label = gesture.spans[0].label
    direction = DIRECTIONS.get(label.rpartition("_")[2])
    if direction is None or label.startswith("thumb"):
        return True
    positions = gesture.joints[gesture.tracked][:, LEADING_TIPS, XY].mean(axis=1) @ direction
    return compute_max_increase(positions[_ENTRY_FRAMES:]) > _MIN_STROKE_METRES / 2


def compute_max_increase(values: Array) -> float:
    """Return the maximum of `values[j] - values[i]` for i <= j."""
    return float((values - np.minimum.accumulate(values)).max(initial=0))


def extract_main_stroke(swipe: Motion) -> Motion | None:
    """Return the longest fingertip travel in the direction of `swipe`, or None if too short."""
    span = swipe.spans[0]
    direction = DIRECTIONS.get(span.label.rpartition("_")[2])
    if direction is None or not span.label.startswith(("swipe", "two_fingers")):
        return None
    fingertips = swipe.joints[:, LEADING_TIPS, XY].mean(axis=1)
    positions = np.where(swipe.tracked, fingertips @ direction, np.nan)
    frames = np.arange(len(positions))
    # Exclude the hand's entry and exit.
    positions[(frames < (span.start + 0.1) * FPS) | (frames > (span.end - 0.1) * FPS)] = np.nan
    frame_gaps = frames - frames[:, None]
    distances = np.nan_to_num(positions - positions[:, None])
    distances[(frame_gaps <= 2) | (frame_gaps > _MAX_STROKE_FRAMES)] = 0
    start, end = np.unravel_index(distances.argmax(), distances.shape)
    if distances[start, end] < _MIN_STROKE_METRES:
        return None
    return replace(swipe.sample_frames(np.arange(start, end + 1, dtype=float)), spans=swipe.spans)


def sample_recorded_stroke(motion: Motion, rng: Generator) -> Stroke:
    """Replay `motion`, or translate a short part of it along a line as an arm swipe does."""
    label = motion.spans[0].label
    last_frame = len(motion.joints) - 1
    if rng.random() < 0.5:
        start_frame = rng.uniform(0, 0.3) * last_frame

        def replay_joints(progress: Array) -> Array:
            return motion.sample_frames(
                start_frame + progress.clip(0, 1) * (last_frame - start_frame)
            ).joints

        return Stroke(label, replay_joints)

    start_fraction, length_fraction = rng.uniform(0.1, 0.6), rng.uniform(0, 0.4)
    x, y = DIRECTIONS[label.rpartition("_")[2]]
    displacement = (np.array([x, y, 0]) + rng.normal(0, 0.15, 3)) * rng.uniform(0.06, 0.3)

    def translate_joints(progress: Array) -> Array:
        fractions = start_fraction + progress.clip(0, 1) * length_fraction
        joints = motion.sample_frames(fractions * last_frame).joints
        offsets = progress[:, None] * displacement - compute_palm_centre(joints)
        return np.asarray(joints + offsets[:, None])

    return Stroke(label, translate_joints)

"""Rapid series of recorded gestures, without the hand's entry and exit between them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gesture_ros.core.landmarks import LEADING_TIPS, XY
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.motion import FPS, Motion, concatenate_motions, make_transition

# Limits the influence of the hand's entry and of tracker jumps.
_MAX_STEP_METRES = 0.03


def find_core_start(gesture: Motion, frame_count: int) -> int:
    """Return the start of the `frame_count` frames with the most fingertip motion in the span."""
    span = gesture.spans[0]
    fingertips = gesture.joints[:, LEADING_TIPS, XY].mean(axis=1)
    steps = np.linalg.norm(np.gradient(fingertips, axis=0), axis=1).clip(max=_MAX_STEP_METRES)
    times = np.arange(len(steps)) / FPS
    steps[~gesture.tracked | (times < span.start) | (times > span.end)] = 0
    # The window's taper centres it on the motion.
    window = np.sqrt(np.hanning(min(frame_count, len(steps))))
    return int(np.convolve(steps, window, mode="valid").argmax())


def join_rapidly(gestures: Sequence[Motion], rng: Generator) -> Motion:
    """Join the cores of `gestures` at about one a second, with short or untracked transitions."""
    seconds = rng.uniform(0.85, 1.35)
    is_transition_tracked = rng.random() < 0.5
    segments: list[Motion] = []
    for gesture in gestures:
        frame_count = round(FPS * seconds * rng.uniform(0.9, 1.1))
        core = gesture.slice_frames(find_core_start(gesture, frame_count), frame_count)
        core = replace(core, spans=(Span(0, 0.95 * core.duration, gesture.spans[0].label),))
        if segments:
            gap = make_transition(segments[-1], core, speed=rng.uniform(0.7, 3))
            segments.append(
                gap if is_transition_tracked else Motion.from_joints(gap.joints, tracked=False)
            )
        segments.append(core)
    return concatenate_motions(segments)

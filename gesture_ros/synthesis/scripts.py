"""The default gestures as keyframe animations of the hand model. They use no recorded data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import Pose
from gesture_ros.synthesis.motion import Keyframe, Motion, animate_poses

OPEN_POSE = Pose(curls=(0.03, 0.03, 0.03, 0.03))
SPREAD_POSE = OPEN_POSE.replace(thumb=0.05, spread=0.9)
FIST_POSE = Pose(curls=(1, 1, 1, 1), thumb=0.95, spread=0.1)
RELAXED_POSE = Pose(curls=(0.3, 0.38, 0.44, 0.48), thumb=0.55, pitch=30)
ONE_FINGER_POSE = FIST_POSE.replace(curls=(0, 1, 1, 1))
FINGER_PAIR_POSE = FIST_POSE.replace(curls=(0, 0, 1, 1), spread=0)
STATIC_POSES = {
    "one_finger": ONE_FINGER_POSE,
    "two_fingers": FINGER_PAIR_POSE.replace(spread=1.3),
    "three_fingers": FIST_POSE.replace(curls=(0, 0, 0, 1), spread=1.1),
    "thumb_up": FIST_POSE.replace(thumb=0, roll=-78, pitch=75),
    "thumb_down": FIST_POSE.replace(thumb=0, roll=85, pitch=40),
    "ok": SPREAD_POSE.replace(curls=(0.62, 0.08, 0.03, 0), thumb=0.68, yaw=-25),
}
DIRECTIONS = {"left": (1, 0), "right": (-1, 0), "up": (0, -1), "down": (0, 1)}
# A swipe's span ends this long after its stroke, once it is distinguishable from a wave.
SETTLING_SECONDS = 0.38

# Maps the progress of a stroke, from 0 to 1, to a pose.
_PosePath = Callable[[float], Pose]


class Script(NamedTuple):
    start_pose: Pose
    gesture_keyframes: list[Keyframe]
    trailing_keyframes: list[Keyframe]


def make_scripted_gesture(label: str, rng: Generator) -> Motion:
    """Return one instance of the gesture `label` at the default hand position, with its span."""
    script = SCRIPTS[label](rng)
    keyframes = script.gesture_keyframes + script.trailing_keyframes
    times = np.cumsum([seconds for seconds, _ in keyframes]).tolist()
    if label in STATIC_POSES:
        span = Span(times[1], times[-1], label)
    elif label.startswith(("swipe", "two_fingers")) and label.rpartition("_")[2] in DIRECTIONS:
        span = Span(times[0], times[1] + SETTLING_SECONDS, label)
    else:
        span = Span(0, times[len(script.gesture_keyframes) - 1], label)
    return replace(animate_poses(script.start_pose, keyframes).recenter(), spans=(span,))


def _sample_swipe(pose: Pose, direction: str, rng: Generator) -> Script:
    """Sample an optional wind-up, a stroke, a pause, and a return no faster than the stroke."""
    sample_path = _sample_flick_path if rng.random() < 0.3 else _sample_sweep_path
    get_pose = sample_path(pose, *DIRECTIONS[direction], rng)
    start, end = get_pose(0), get_pose(1)
    wind_up_fraction = rng.uniform(0.1, 0.4)
    wind_up_pose = get_pose(-wind_up_fraction) if rng.random() < 0.3 else start
    stroke_seconds = rng.uniform(0.2, 0.55)
    pause_seconds = rng.choice([rng.uniform(0.03, 0.3), rng.uniform(0.3, 1.1)])
    return_keyframe = (stroke_seconds * rng.uniform(1, 2.4), start)
    stroke = [(rng.uniform(0.2, 0.4), wind_up_pose), (stroke_seconds, end)]
    if pause_seconds < 0.3:
        return Script(start, [*stroke, (pause_seconds, end), return_keyframe], [(0.1, start)])
    return Script(start, [*stroke, (0.35, end)], [(pause_seconds - 0.3, end), return_keyframe])


def _sample_sweep_path(pose: Pose, x: int, y: int, rng: Generator) -> _PosePath:
    """Sample a stroke from the elbow in the direction (`x`, `y`)."""
    distance = rng.uniform(0.09, 0.3 if x else 0.22)
    tilt = rng.uniform(0, 40)
    pose = pose.rotate(yaw=rng.uniform(-85, 15) * abs(x), pitch=rng.uniform(-5, 40 if x else 25))
    # The wrist flexes further in a downward stroke than it extends in an upward one.
    pitch = tilt * (1.5 if y > 0 else 0.5) * y

    def get_pose(progress: float) -> Pose:
        translated_pose = pose.translate(x * distance * progress, y * distance * progress)
        return translated_pose.rotate(roll=x * tilt * progress, pitch=pitch * progress)

    return get_pose


def _sample_flick_path(pose: Pose, x: int, y: int, rng: Generator) -> _PosePath:
    """Sample a stroke from the wrist that starts with the fingers pointing at the camera."""
    pitch = rng.uniform(50, 85) * (x + y)
    distance = rng.uniform(0, 0.07)
    pose = pose.replace(
        pitch=rng.uniform(65, 95), roll=rng.uniform(-95, -65) * abs(x), thumb=rng.uniform(0, 0.5)
    )

    def get_pose(progress: float) -> Pose:
        translated_pose = pose.translate(x * distance * progress, y * distance * progress)
        return translated_pose.rotate(pitch=pitch * progress)

    return get_pose


def _sample_static_gesture(pose: Pose, rng: Generator) -> Script:
    """Sample a static pose, which may form while the hand is still moving into position."""
    pose = pose.rotate(*rng.normal(0, [8, 12, 10]))
    start_pose = (
        pose.replace(curls=FIST_POSE.curls, thumb=FIST_POSE.thumb)
        if rng.random() < 0.7
        else RELAXED_POSE
    )
    offset = rng.normal([0, 0, 0.05], [0.04, 0.09, 0.08])
    if rng.random() >= 0.5:
        offset = np.zeros(3)
    arrival_seconds = rng.uniform(0.2, 0.5)
    keyframes = [
        (rng.uniform(0.2, 0.4), pose.translate(*0.7 * offset)),
        (arrival_seconds, pose),
        (1 - arrival_seconds, pose),
    ]
    return Script(start_pose.translate(*offset), keyframes, [(rng.uniform(0.05, 0.6), pose)])


def _make_fixed_sampler(*keyframes: Keyframe) -> Callable[[Generator], Script]:
    """Return a sampler of a constant script. The first keyframe holds the start pose."""
    _, start_pose = keyframes[0]
    _, end_pose = keyframes[-1]
    return lambda _: Script(start_pose, [*keyframes, (0.3, end_pose)], [(0.1, end_pose)])


def _make_circle_keyframes(direction_sign: int) -> list[Keyframe]:
    angles = direction_sign * np.linspace(0, 4 * np.pi, 25)
    pose = FINGER_PAIR_POSE.replace(pitch=45)
    return [
        (0.066, pose.rotate(roll=28 * x, pitch=25 * y).translate(0.02 * x, 0.02 * y))
        for x, y in zip(-np.sin(angles), -np.cos(angles), strict=True)
    ]


_PALM_UP = OPEN_POSE.replace(pitch=80, roll=180)
_PALM_DOWN = OPEN_POSE.replace(pitch=78)
_BECKON_OPEN = OPEN_POSE.replace(pitch=70, roll=170)
_BECKON_CURLED = _BECKON_OPEN.replace(curls=(0.7, 0.7, 0.7, 0.7))
_BACKHAND = OPEN_POSE.replace(yaw=170, pitch=20)
_WAVE_LEFT = SPREAD_POSE.rotate(roll=22)
_WAVE_RIGHT = SPREAD_POSE.rotate(roll=-22)

SCRIPTS: dict[str, Callable[[Generator], Script]] = {
    **{
        f"swipe_{direction}": partial(_sample_swipe, OPEN_POSE, direction)
        for direction in DIRECTIONS
    },
    **{
        f"two_fingers_{direction}": partial(_sample_swipe, FINGER_PAIR_POSE, direction)
        for direction in DIRECTIONS
    },
    **{label: partial(_sample_static_gesture, pose) for label, pose in STATIC_POSES.items()},
    "click": _make_fixed_sampler(
        (0.4, ONE_FINGER_POSE),
        (0.25, ONE_FINGER_POSE.replace(curls=(0.4, 1, 1, 1), pitch=40)),
        (0.25, ONE_FINGER_POSE),
    ),
    "beckon": _make_fixed_sampler(
        (0.2, _BECKON_OPEN), *[(0.25, _BECKON_CURLED), (0.25, _BECKON_OPEN)] * 2
    ),
    "open_hand": _make_fixed_sampler((0.5, FIST_POSE), (0.25, SPREAD_POSE), (0.3, SPREAD_POSE)),
    "shake_hand": _make_fixed_sampler(
        (0.1, SPREAD_POSE), *[(0.18, _WAVE_LEFT), (0.18, _WAVE_RIGHT)] * 3
    ),
    "push_up": _make_fixed_sampler((0.4, _PALM_UP), (0.5, _PALM_UP.translate(y=-0.17))),
    "push_down": _make_fixed_sampler((0.4, _PALM_DOWN), (0.5, _PALM_DOWN.translate(y=0.17))),
    "push_forward": _make_fixed_sampler((0.4, OPEN_POSE), (0.45, OPEN_POSE.translate(z=-0.17))),
    "pull_in": _make_fixed_sampler(
        (0.4, _BACKHAND), (0.5, _BACKHAND.translate(z=0.17).rotate(pitch=-20))
    ),
    "rotate_cw": _make_fixed_sampler(*_make_circle_keyframes(1)),
    "rotate_ccw": _make_fixed_sampler(*_make_circle_keyframes(-1)),
    "two_fingers_forward": _make_fixed_sampler(
        (0.4, FINGER_PAIR_POSE.replace(pitch=45)),
        (0.4, FINGER_PAIR_POSE.replace(pitch=65).translate(z=-0.13)),
    ),
    "close_twice": _make_fixed_sampler(
        (0.25, SPREAD_POSE), (0.25, FIST_POSE), (0.25, SPREAD_POSE), (0.25, FIST_POSE)
    ),
}

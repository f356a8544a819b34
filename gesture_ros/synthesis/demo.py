"""Scripted demo motion, and its rendering by a simulated depth and colour camera."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import JOINT_COUNT, WRIST
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.imaging.shading import shade_depth
from gesture_ros.recordings.recording import Recording
from gesture_ros.synthesis.hand import compute_joints
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import (
    DEFAULT_HAND_POSITION,
    FPS,
    Motion,
    concatenate_motions,
    make_transition,
)
from gesture_ros.synthesis.renderer import draw_forearm, draw_hand
from gesture_ros.synthesis.scene import draw_wall
from gesture_ros.synthesis.scripts import (
    ONE_FINGER_POSE,
    RELAXED_POSE,
    SPREAD_POSE,
    STATIC_POSES,
    make_scripted_gesture,
)
from gesture_ros.synthesis.sensor import make_empty_depth_buffer

DEMO_GESTURES = ("swipe_left", "thumb_up", "swipe_right", "two_fingers", "rotate_cw")
CAMERA = Intrinsics.from_field_of_view(320, 240, 70)
START_STAMP = 1000 * NANOSECONDS_PER_SECOND
_ELBOW_POSITION = DEFAULT_HAND_POSITION + np.array([-0.06, 0.32, 0.2])
_WALL_METRES = 1.5


def make_scripted_motion(
    labels: Sequence[str] = DEMO_GESTURES, seed: int = 0, rest_seconds: float = 0.8
) -> Motion:
    rng = np.random.default_rng(seed)
    return join_with_lowered_hand(
        [make_scripted_gesture(label, rng) for label in labels], rest_seconds
    )


def join_with_lowered_hand(gestures: Sequence[Motion], rest_seconds: float = 0.8) -> Motion:
    """Concatenate `gestures`, with the hand resting below the image before and after each."""
    lowered_hand = make_static_motion(RELAXED_POSE.replace(pitch=60), rest_seconds).translate(
        np.array([0, 0.42, 0.06])
    )
    segments = [lowered_hand]
    for gesture in gestures:
        for segment in (gesture, lowered_hand):
            segments += [make_transition(segments[-1], segment, speed=0.9), segment]
    return concatenate_motions(segments)


def make_dial_motion(*segments: tuple[float, float]) -> Motion:
    """Return a circling index finger. Each segment is (seconds, clockwise revolutions)."""
    times, revolutions = np.cumsum([(0, 0), *segments], axis=0).T
    angles = 2 * np.pi * np.interp(np.arange(0, times[-1], 1 / FPS), times, revolutions)
    poses = [
        ONE_FINGER_POSE.replace(pitch=30)
        .rotate(roll=14 * x, pitch=12 * y)
        .translate(0.025 * x, 0.025 * y)
        for x, y in zip(-np.sin(angles), -np.cos(angles), strict=True)
    ]
    return Motion.from_joints(
        compute_joints(np.array([pose.to_vector() for pose in poses]))
    ).recenter()


def make_control_demo_motions() -> tuple[Motion, Motion]:
    """Return a right hand that shows `ok`, a dial and `thumb_up`, and a left that shows `palm`."""
    segments = [make_static_motion(STATIC_POSES["ok"], 1.8)]
    for segment in (
        make_dial_motion((0.3, 0), (2.4, 2), (0.3, 0)),
        make_static_motion(STATIC_POSES["thumb_up"], 4.6),
    ):
        segments += [make_transition(segments[-1], segment, speed=0.5), segment]
    right_hand = join_with_lowered_hand([concatenate_motions(segments)], rest_seconds=0.4)
    palm = join_with_lowered_hand([make_static_motion(SPREAD_POSE, 1.0)], rest_seconds=0.1)
    delay = palm.sample_frames(np.zeros(len(right_hand.joints) - len(palm.joints) - FPS // 2))
    left_hand = Motion.from_joints(concatenate_motions([delay, palm]).joints * (-1, 1, 1))
    return right_hand.translate(np.array([-0.13, 0, 0.06])), left_hand.translate(
        np.array([0.18, 0, 0.1])
    )


def render_hand(joints: Array, camera: Intrinsics = CAMERA) -> Array:
    """Return the depth image of one or more hands in metres, with 0 for background pixels."""
    depth = make_empty_depth_buffer(camera)
    for hand in joints.reshape(-1, JOINT_COUNT, 3):
        draw_hand(depth, camera, hand, girth=1.1)
        draw_forearm(
            depth, camera, hand, elbow=_ELBOW_POSITION + 0.4 * (hand[WRIST] - DEFAULT_HAND_POSITION)
        )
    return np.nan_to_num(depth, posinf=0)


def render_recording(
    motion: Motion, camera: Intrinsics = CAMERA, other_motions: Sequence[Motion] = ()
) -> Recording:
    """Render `motion` and any other hands in front of a wall, as 16-bit depth and as colour."""
    wall = make_empty_depth_buffer(camera)
    draw_wall(wall, camera, _WALL_METRES)

    @lru_cache(maxsize=4)
    def render_foreground(frame: int) -> Array:
        joints = [
            hand.joints[min(frame, len(hand.joints) - 1)] for hand in (motion, *other_motions)
        ]
        return render_hand(np.array(joints), camera)

    def render_depth(frame: int) -> Array:
        foreground = render_foreground(frame)
        return np.asarray(np.where(foreground > 0, foreground, wall) * 1000).astype(np.uint16)

    def render_color(frame: int) -> Array:
        return shade_depth(render_foreground(frame), camera)

    def read_captures() -> Iterator[Capture]:
        for frame in range(len(motion.joints)):
            stamp = START_STAMP + frame * NANOSECONDS_PER_SECOND // FPS
            yield Capture("depth", stamp, partial(render_depth, frame), camera)
            yield Capture("color", stamp, partial(render_color, frame), camera)

    return Recording(("color", "depth"), read_captures)

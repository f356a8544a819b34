"""The legs of a standing person who kicks: a negative sample for the depth models."""

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.synthesis.motion import FPS
from gesture_ros.synthesis.renderer import draw_spheres

_BONE_METRES = 0.43
_HIP_OFFSETS = np.array([[-0.09, 0.55, 0], [0.09, 0.55, 0]])
_DOWN = np.array([0, 1, 0])
_FORWARD = np.array([0, 0, -1])
# The thigh, the shin and the foot: the radius at the start and at the end.
_RADII = ((0.085, 0.06), (0.06, 0.042), (0.045, 0.035))


def sample_kicks(frame_count: int, chest: Array, rng: Generator) -> Array:
    """Return the hip, knee, ankle and toe of both legs, with shape (frames, 2, 4, 3)."""
    times = np.arange(frame_count) / FPS
    joints = np.zeros((frame_count, 2, 4, 3))
    for side, x_sign in enumerate((-1, 1)):
        angles = np.zeros(frame_count)
        directions = np.tile(_FORWARD, (frame_count, 1)).astype(float)
        for start in np.arange(2.5 * side + 0.5, times[-1], 5):
            phases = (times - start) / rng.uniform(0.7, 1.8)
            is_kicking = (phases > 0) & (phases < 1)
            angles[is_kicking] = rng.uniform(0.6, 1.65) * np.sin(np.pi * phases[is_kicking]) ** 2
            azimuth = rng.uniform(-0.2, 1.7)
            directions[is_kicking] = x_sign * np.sin(azimuth), 0, -np.cos(azimuth)
        shin_angles = angles - rng.uniform(0, 0.8) * np.sin(2 * angles).clip(0)
        joints[:, side] = (chest + _HIP_OFFSETS[side])[None, None]
        bones = ((angles, _BONE_METRES), (shin_angles, _BONE_METRES), (shin_angles + 1.2, 0.18))
        for index, (bone_angles, length) in enumerate(bones, start=1):
            axes = np.outer(np.cos(bone_angles), _DOWN) + np.sin(bone_angles)[:, None] * directions
            joints[:, side, index] = joints[:, side, index - 1] + length * axes
    return joints


def draw_legs(image: Array, camera: Intrinsics, joints: Array) -> None:
    """Draw one frame of `sample_kicks`."""
    for leg in joints:
        for start, end, radii in zip(leg, leg[1:], _RADII, strict=False):
            draw_spheres(image, camera, np.linspace(start, end, 9), np.linspace(*radii, 9))

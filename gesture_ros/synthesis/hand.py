"""A kinematic model of a right hand, in the camera frame: x right, y down, z forward, in metres."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import INDEX_MCP, LITTLE_MCP, MIDDLE_MCP, WRIST, X, Y

# Upright, with the palm toward the camera and the wrist at the origin; index finger first.
_KNUCKLE_POSITIONS = np.array([[26, -86, 0], [4, -89, 0], [-15, -83, 0], [-32, -72, 0]]) / 1000
_PHALANX_LENGTHS = np.array([[39, 23, 20], [44, 27, 21], [41, 25, 20], [32, 19, 18]]) / 1000
_MAX_CURL_ANGLES = np.radians([80, 180, 235])
_MAX_SPREAD_ANGLES = np.radians([16, 0, -12, -27])
_THUMB_EXTENDED = np.array([[28, -18, -8], [57, -38, -14], [82, -52, -17], [106, -58, -16]]) / 1000
_THUMB_ADDUCTED = np.array([[27, -18, -9], [47, -44, -17], [55, -72, -21], [59, -96, -23]]) / 1000
_THUMB_TUCKED = np.array([[26, -18, -12], [38, -44, -30], [24, -66, -46], [0, -73, -50]]) / 1000


class PoseColumn:
    """The columns of a pose vector."""

    CURLS = slice(0, 4)
    THUMB, SPREAD, ROLL, PITCH, YAW, X, Y = range(4, 11)
    ANGLES = slice(6, 9)
    POSITION = slice(9, 12)


@dataclass(frozen=True)
class Pose:
    """`curls` and `spread` range from 0 to 1, and `thumb` from extended (0) to tucked in (1).

    Angles are in degrees: `roll` tilts the fingers toward +x, `pitch` tilts them toward the camera,
    and `yaw` rotates the hand about its long axis. `position` is that of the wrist.
    """

    curls: tuple[float, ...] = (0, 0, 0, 0)
    thumb: float = 0.3
    spread: float = 0.3
    roll: float = 0
    pitch: float = 10
    yaw: float = 0
    position: tuple[float, ...] = (0, 0, 0)

    def replace(
        self,
        *,
        curls: Iterable[float] | None = None,
        thumb: float | None = None,
        spread: float | None = None,
        roll: float | None = None,
        pitch: float | None = None,
        yaw: float | None = None,
        position: Iterable[float] | None = None,
    ) -> Pose:
        """Return a copy with the given fields replaced."""
        return Pose(
            curls=self.curls if curls is None else tuple(curls),
            thumb=self.thumb if thumb is None else thumb,
            spread=self.spread if spread is None else spread,
            roll=self.roll if roll is None else roll,
            pitch=self.pitch if pitch is None else pitch,
            yaw=self.yaw if yaw is None else yaw,
            position=self.position if position is None else tuple(position),
        )

    def translate(self, x: float = 0, y: float = 0, z: float = 0) -> Pose:
        return self.replace(position=np.add(self.position, (x, y, z)))

    def rotate(self, roll: float = 0, pitch: float = 0, yaw: float = 0) -> Pose:
        return self.replace(roll=self.roll + roll, pitch=self.pitch + pitch, yaw=self.yaw + yaw)

    def to_vector(self) -> Array:
        """Return the fields in the order of `PoseColumn`."""
        angles = (self.roll, self.pitch, self.yaw)
        return np.array([*self.curls, self.thumb, self.spread, *angles, *self.position], float)


def make_rotation_matrix(roll: ArrayLike, pitch: ArrayLike, yaw: ArrayLike) -> Array:
    """Return the matrices that apply `yaw`, then `pitch`, then `roll`. Angles are in degrees."""
    angles = np.stack(np.broadcast_arrays(yaw, pitch, roll), axis=-1)
    matrices = Rotation.from_euler("yxz", angles.reshape(-1, 3), degrees=True).as_matrix()
    return np.asarray(matrices.reshape(*angles.shape, 3))


def normalize_hand_shape(joints: Array) -> Array:
    """Convert a hand that faces the camera to an upright right hand with its wrist at 0."""
    shape = joints - joints[WRIST]
    roll = np.degrees(np.arctan2(shape[MIDDLE_MCP, X], -shape[MIDDLE_MCP, Y]))
    shape = shape @ make_rotation_matrix(roll, pitch=0, yaw=0)
    handedness_sign = np.sign(shape[INDEX_MCP, X] - shape[LITTLE_MCP, X])
    return np.asarray(shape * (handedness_sign, 1, 1))


def randomize_proportions(joints: Array, rng: Generator) -> Array:
    """Apply random finger lengths and palm dimensions, the same in every frame."""
    length_scales = np.exp(rng.normal(0, 0.05) + rng.normal(0, 0.03, (5, 1, 1)))
    digits = joints[:, WRIST + 1 :].reshape(-1, 5, 4, 3)
    bases = digits[:, :, :1]
    middle_knuckles = joints[:, MIDDLE_MCP, None]
    pivots = middle_knuckles[:, None]
    digits = pivots + (bases - pivots) * rng.normal(1, 0.07) + (digits - bases) * length_scales
    wrists = middle_knuckles + (joints[:, WRIST, None] - middle_knuckles) * rng.normal(1, 0.05)
    return np.concatenate([wrists, digits.reshape(-1, 20, 3)], axis=1)


def compute_joints(poses: Array, shape: Array | None = None) -> Array:
    """Return the 21 joints for each pose vector. `shape` overrides the modelled hand shape."""
    rotations = make_rotation_matrix(*poses[:, PoseColumn.ANGLES].T)
    local_joints = _compute_local_joints(poses) if shape is None else shape
    return np.asarray(
        local_joints @ rotations.transpose(0, 2, 1) + poses[:, None, PoseColumn.POSITION]
    )


def _compute_local_joints(poses: Array) -> Array:
    curl = np.clip(poses[:, PoseColumn.CURLS, None], -0.05, 1) * _MAX_CURL_ANGLES
    spread = (poses[:, PoseColumn.SPREAD, None] * _MAX_SPREAD_ANGLES)[..., None]
    directions = [np.sin(spread) * np.cos(curl), -np.cos(spread) * np.cos(curl), -np.sin(curl)]
    offsets = np.cumsum(np.stack(directions, axis=-1) * _PHALANX_LENGTHS[..., None], axis=2)
    fingers = np.pad(offsets, ((0, 0), (0, 0), (1, 0), (0, 0))) + _KNUCKLE_POSITIONS[:, None]
    thumb_phase = np.clip(poses[:, PoseColumn.THUMB, None, None], 0, 1) * 2
    thumb = _THUMB_EXTENDED + np.minimum(thumb_phase, 1) * (_THUMB_ADDUCTED - _THUMB_EXTENDED)
    thumb += np.maximum(thumb_phase - 1, 0) * (_THUMB_TUCKED - _THUMB_ADDUCTED)
    wrist = np.zeros((len(poses), 1, 3))
    return np.concatenate([wrist, thumb, fingers.reshape(-1, 16, 3)], axis=1)

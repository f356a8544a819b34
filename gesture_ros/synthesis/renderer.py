"""Rasterizes hands, arms and objects into a depth buffer, as chains of spheres."""

from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import (
    INDEX_MCP,
    JOINT_COUNT,
    LITTLE_MCP,
    MIDDLE_MCP,
    RING_MCP,
    THUMB_CMC,
    THUMB_IP,
    THUMB_MCP,
    THUMB_TIP,
    WRIST,
    Z,
)

EMPTY_DEPTH = np.float32(np.inf)
_NEAR_PLANE_METRES = 0.08


class _Bone(NamedTuple):
    start_joint: int
    end_joint: int
    start_radius_mm: float
    end_radius_mm: float
    sphere_count: int


_FINGER_GIRTHS = {INDEX_MCP: 1.0, MIDDLE_MCP: 1.0, RING_MCP: 0.96, LITTLE_MCP: 0.88}
_DIGIT_BONES = [
    *(
        bone
        for knuckle, girth in _FINGER_GIRTHS.items()
        for bone in (
            _Bone(knuckle, knuckle + 1, 11 * girth, 9.3 * girth, sphere_count=6),
            _Bone(knuckle + 1, knuckle + 2, 9.3 * girth, 8.3 * girth, sphere_count=4),
            _Bone(knuckle + 2, knuckle + 3, 8.3 * girth, 7.3 * girth, sphere_count=4),
        )
    ),
    _Bone(THUMB_MCP, THUMB_IP, 13, 10.5, sphere_count=5),
    _Bone(THUMB_IP, THUMB_TIP, 10.5, 8.5, sphere_count=5),
]
_PALM_BONES = [
    _Bone(WRIST, THUMB_CMC, 19, 18, sphere_count=3),
    _Bone(THUMB_CMC, THUMB_MCP, 18, 13, sphere_count=5),
    *(_Bone(WRIST, knuckle, 19, 12.5, sphere_count=9) for knuckle in _FINGER_GIRTHS),
    _Bone(THUMB_CMC, INDEX_MCP, 16, 11, sphere_count=7),
    _Bone(THUMB_MCP, INDEX_MCP, 10, 9, sphere_count=5),
]


def _build_sphere_chain(bones: list[_Bone]) -> tuple[Array, Array]:
    """Return each sphere's joint weights and its radius in metres."""
    one_hot = np.eye(JOINT_COUNT)
    weights = []
    radii_mm = []
    for bone in bones:
        fractions = np.arange(1, bone.sphere_count + 1) / bone.sphere_count
        weights.append(
            np.outer(1 - fractions, one_hot[bone.start_joint])
            + np.outer(fractions, one_hot[bone.end_joint])
        )
        radii_mm.append(
            bone.start_radius_mm + fractions * (bone.end_radius_mm - bone.start_radius_mm)
        )
    return np.concatenate(weights), np.concatenate(radii_mm) / 1000


_HAND_CHAINS = (_build_sphere_chain(_DIGIT_BONES), _build_sphere_chain(_PALM_BONES))
_FOREARM_FRACTIONS = np.linspace(0, 1, 16) ** 1.2


def draw_hand(depth: Array, camera: Intrinsics, joints: Array, girth: float = 1.0) -> None:
    for weights, radii in _HAND_CHAINS:
        draw_spheres(depth, camera, weights @ joints, radii * girth)


def draw_forearm(
    depth: Array, camera: Intrinsics, joints: Array, elbow: Array, girth: float = 1.0
) -> None:
    """Draw a forearm toward `elbow`, biased to the hand's axis to limit the wrist angle."""
    wrist = joints[WRIST]
    direction = _normalize_vector(
        _normalize_vector(elbow - wrist) + 0.45 * _normalize_vector(wrist - joints[MIDDLE_MCP])
    )
    centers = wrist + (0.008 + 0.26 * _FOREARM_FRACTIONS[:, None]) * direction
    draw_spheres(depth, camera, centers, (0.023 + 0.016 * _FOREARM_FRACTIONS) * girth)


def draw_spheres(depth: Array, camera: Intrinsics, centers: Array, radii: Array) -> None:
    """Draw spheres into `depth` in place, with a depth test. Background is `EMPTY_DEPTH`."""
    is_in_front = centers[:, Z] - radii > _NEAR_PLANE_METRES
    centers = centers[is_in_front].astype(np.float32)
    radii = radii[is_in_front].astype(np.float32)
    columns, rows = camera.project_points(centers)
    pixel_radii = radii * camera.fx / centers[:, Z]
    is_visible = np.abs(columns - camera.width / 2) < camera.width / 2 + pixel_radii
    is_visible &= np.abs(rows - camera.height / 2) < camera.height / 2 + pixel_radii
    if not is_visible.any():
        return

    half_size = int(pixel_radii[is_visible].max()) + 1
    offsets = np.arange(-half_size, half_size + 1, dtype=np.float32)
    z, radii = centers[is_visible, Z, None], radii[is_visible, None]
    columns, rows = columns[is_visible, None], rows[is_visible, None]
    x, y = np.rint(columns) + offsets, np.rint(rows) + offsets
    dx_squared = ((x - columns) * z / camera.fx) ** 2
    dy_squared = ((y - rows) * z / camera.fy) ** 2
    dx_squared[(x < 0) | (x >= camera.width)] = np.inf
    dy_squared[(y < 0) | (y >= camera.height)] = np.inf
    dz_squared = (radii * radii - dy_squared)[:, :, None] - dx_squared[:, None, :]
    is_hit = dz_squared > 0
    indices = (y.astype(np.int32) * camera.width)[:, :, None] + x.astype(np.int32)[:, None, :]
    surface = np.broadcast_to(z[:, :, None], is_hit.shape)[is_hit] - np.sqrt(dz_squared[is_hit])
    np.minimum.at(depth.reshape(-1), indices[is_hit], surface.astype(np.float32, copy=False))


def _normalize_vector(vector: Array) -> Array:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-6))

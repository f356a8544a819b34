"""The camera's pose in the robot's frames, and the intersection of a ray with the floor."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from gesture_ros.arrays import Array
from gesture_ros.commands.command_map import CameraMount
from gesture_ros.core.messages import Point, Ray

_TRANSFORM_TIMEOUT_SECONDS = 1.0
# UTM and Earth-centred frames stay below this.
_MAX_TRANSLATION_METRES = 1e8
_QUATERNION_NORM_RANGE = (0.5, 2.0)
# A ray with a smaller downward component is treated as parallel to the floor.
_MIN_DESCENT = 1e-6
# An optical frame has z forward and y down; a body frame has x forward and z up.
_OPTICAL_TO_BODY = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True)
class _Transform:
    parent: str
    matrix: Array
    expiry_time: float


class TransformTree:
    """The newest transform of each frame. A `mount` overrides the camera's transform."""

    def __init__(self, mount: CameraMount | None = None) -> None:
        self._transforms: dict[str, _Transform] = {}
        self._mount = mount

    def set_transform(
        self, parent: str, child: str, translation: Point, quaternion: Point, now: float | None
    ) -> None:
        """The transform is static if `now` is None. Non-finite or out-of-range ones are ignored."""
        min_norm, max_norm = _QUATERNION_NORM_RANGE
        if (
            math.hypot(*translation) <= _MAX_TRANSLATION_METRES
            and min_norm <= math.hypot(*quaternion) <= max_norm
        ):
            expiry_time = math.inf if now is None else now + _TRANSFORM_TIMEOUT_SECONDS
            matrix = _make_matrix(Rotation.from_quat(quaternion), translation)
            self._transforms[child] = _Transform(parent, matrix, expiry_time)

    def get_camera_pose(self, target_frame: str, camera_frame: str, now: float) -> Array | None:
        """Return the 4x4 pose in `target_frame`, or None if no current transforms connect them."""
        offset = np.eye(4)
        if mount := self._mount:
            rotation = Rotation.from_euler("xyz", mount.degrees, degrees=True) * _OPTICAL_TO_BODY
            camera_frame, offset = mount.frame, _make_matrix(rotation, mount.position)
        camera_poses = self._get_poses_in_ancestors(camera_frame, now)
        target_poses = self._get_poses_in_ancestors(target_frame, now)
        ancestor = next((frame for frame in camera_poses if frame in target_poses), None)
        if ancestor is None:
            return None
        return np.asarray(np.linalg.inv(target_poses[ancestor]) @ camera_poses[ancestor] @ offset)

    def _get_poses_in_ancestors(self, frame: str, now: float) -> dict[str, Array]:
        poses = {frame: np.eye(4)}
        while transform := self._transforms.get(frame):
            if now >= transform.expiry_time or transform.parent in poses:
                break
            poses[transform.parent], frame = transform.matrix @ poses[frame], transform.parent
        return poses


def intersect_floor(ray: Ray, camera_pose: Array) -> Array | None:
    """Return x and y on the plane z = 0, or None unless `ray` descends to it."""
    origin = camera_pose[:3] @ (*ray.origin, 1)
    direction = camera_pose[:3] @ (*ray.direction, 0)
    if not (origin[2] > 0 and direction[2] < -_MIN_DESCENT):
        return None
    return np.asarray((origin - direction * origin[2] / direction[2])[:2])


def _make_matrix(rotation: Rotation, translation: Point) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), translation
    return matrix

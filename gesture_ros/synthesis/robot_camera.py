"""Renders a person in a room from a robot's camera, with optional ego-motion."""

from collections.abc import Iterator
from enum import Enum
from functools import lru_cache, partial

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import X, Z
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.imaging.shading import shade_depth
from gesture_ros.recordings.recording import Recording
from gesture_ros.synthesis.hand import make_rotation_matrix
from gesture_ros.synthesis.motion import DEFAULT_HAND_POSITION, FPS, Motion, apply_smoothstep
from gesture_ros.synthesis.renderer import draw_forearm, draw_hand
from gesture_ros.synthesis.scene import draw_person, draw_wall
from gesture_ros.synthesis.sensor import DepthSensor, make_empty_depth_buffer

# In metres, relative to the hand.
_CHEST_OFFSET = np.array([0.2, 0.05, 0.3])
_ELBOW_OFFSET = np.array([-0.04, 0.3, 0.2])
_WALL_OFFSET = 1.5


class EgoMotion(str, Enum):
    STILL = "still"
    PAN = "pan"
    APPROACH = "approach"
    SHAKE = "shake"


def render_person_recording(
    motion: Motion, distance: float, ego_motion: EgoMotion, camera: Intrinsics, seed: int = 0
) -> Recording:
    """Render depth and colour of a person whose hand performs `motion`, `distance` metres away."""
    rng = np.random.default_rng(seed)
    hand_position = np.array([0, 0, distance])
    sensor = DepthSensor(camera, rng)
    ego_speed = rng.uniform(0.7, 1.4)

    @lru_cache(maxsize=2)
    def render_buffers(frame: int) -> tuple[Array, Array]:
        """Return the depth of the whole scene, and that of the unoccluded arm alone."""
        camera_rotation, camera_z = _get_camera_pose(ego_motion, ego_speed * frame / FPS, distance)

        def to_camera_frame(points: Array) -> Array:
            return np.asarray((points + hand_position - (0, 0, camera_z)) @ camera_rotation.T)

        joints = to_camera_frame(motion.joints[frame] - DEFAULT_HAND_POSITION)
        arm = make_empty_depth_buffer(camera)
        draw_hand(arm, camera, joints, girth=1.1)
        draw_forearm(arm, camera, joints, to_camera_frame(_ELBOW_OFFSET))
        scene = arm.copy()
        draw_person(scene, camera, to_camera_frame(_CHEST_OFFSET))
        draw_wall(scene, camera, distance + _WALL_OFFSET - camera_z, float(camera_rotation[X, Z]))
        return scene, np.where(arm <= scene, np.nan_to_num(arm, posinf=0), np.float32(0))

    def render_depth(frame: int) -> Array:
        scene, _ = render_buffers(frame)
        return sensor.measure_depth(scene)

    def render_color(frame: int) -> Array:
        _, arm = render_buffers(frame)
        return shade_depth(arm, camera)

    def read_captures() -> Iterator[Capture]:
        for frame in range(0, len(motion.joints), 2):
            stamp = frame * NANOSECONDS_PER_SECOND // FPS
            yield Capture("depth", stamp, partial(render_depth, frame), camera)
            yield Capture("color", stamp, partial(render_color, frame), camera)

    return Recording(("color", "depth"), read_captures)


def _get_camera_pose(ego_motion: EgoMotion, seconds: float, distance: float) -> tuple[Array, float]:
    """Return the camera's rotation and z. Pans and approaches stop and return, like gestures."""
    ramp = np.asarray(np.interp(seconds % 5, [1.2, 1.8, 3.4, 4.2], [0, 1, 1, 0]))
    progress = float(apply_smoothstep(ramp))
    if ego_motion == EgoMotion.PAN:
        return make_rotation_matrix(
            roll=0, pitch=0, yaw=progress * np.degrees(0.25 / distance)
        ), 0.0
    if ego_motion == EgoMotion.SHAKE:
        return make_rotation_matrix(*(2 * np.sin(seconds * np.array([11, 17, 14])))), 0.0
    if ego_motion == EgoMotion.APPROACH:
        return np.eye(3), 0.3 * progress
    return np.eye(3), 0.0

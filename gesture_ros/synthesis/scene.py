"""Random scenes around a moving hand, rendered through a simulated depth sensor."""

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import WRIST, Z, compute_palm_centre
from gesture_ros.synthesis.arms import ArmMotion
from gesture_ros.synthesis.hand import make_rotation_matrix
from gesture_ros.synthesis.legs import draw_legs, sample_kicks
from gesture_ros.synthesis.motion import Motion, sample_smooth_noise
from gesture_ros.synthesis.renderer import draw_forearm, draw_hand, draw_spheres
from gesture_ros.synthesis.sensor import DEFAULT_RANGE_METRES, DepthSensor, make_empty_depth_buffer


def draw_wall(depth: Array, camera: Intrinsics, distance: float, slant: float = 0.0) -> None:
    rays = (np.arange(camera.width) - camera.cx) / camera.fx
    np.minimum(depth, (distance / (1 + slant * rays)).astype(np.float32), out=depth)


def draw_person(depth: Array, camera: Intrinsics, chest: Array) -> None:
    torso = [(x, y, 0.11) for x in (-0.09, 0, 0.09) for y in (0, 0.1, 0.2, 0.3)]
    draw_spheres(depth, camera, chest + torso, np.full(len(torso), 0.12))
    head = chest + np.array([(0, -0.15, 0.1), (0, -0.23, 0.07), (0, -0.27, 0.08)])
    draw_spheres(depth, camera, head, np.array([0.06, 0.08, 0.085]))


def draw_wheel(depth: Array, camera: Intrinsics, center: Array, yaw: float) -> None:
    angles = np.linspace(0, 2 * np.pi, 110)
    rim = 0.17 * np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=1)
    rim = center + rim @ make_rotation_matrix(roll=0, pitch=20, yaw=yaw).T
    draw_spheres(depth, camera, rim, np.full(len(rim), 0.016))


class Scene:
    """A random cabin or room around `motion`. In a hard negative, an object replaces the hand."""

    def __init__(
        self, motion: Motion, camera: Intrinsics, rng: Generator, is_hard_negative: bool = False
    ) -> None:
        self._motion = motion
        self._camera = camera
        centers = compute_palm_centre(motion.joints)
        origin = np.median(centers[motion.tracked] if motion.tracked.any() else centers, axis=0)
        elbow = origin + rng.uniform([-0.2, 0.12, 0.1], [0.06, 0.32, 0.32])
        self._elbows = elbow + 0.35 * (centers - origin)
        self._elbows += sample_smooth_noise(rng, len(centers), (3,), interval=2.0) * 0.03
        self._hand_girth = rng.uniform(0.92, 1.3)
        self._forearm_girth = 0.9 * self._hand_girth * rng.choice([1, 1, rng.uniform(1, 1.5)])
        self._object_spheres = _sample_object_spheres(rng) if is_hard_negative else None
        self._object_has_forearm = rng.random() < 0.6
        self._background = _sample_background(camera, origin, rng)
        # Some sensors have a range that ends just behind the hand.
        max_range = DEFAULT_RANGE_METRES
        if rng.random() < 0.35:
            max_range = origin[Z] + rng.uniform(0.15, 0.4)
        self._sensor = DepthSensor(camera, rng, max_range)

    def render_depth(self, frame: int) -> Array:
        """Return the depth image of `frame`, in 16-bit millimetres."""
        image = self._background.copy()
        joints = self._motion.joints[frame]
        if self._object_spheres is None:
            draw_hand(image, self._camera, joints, self._hand_girth)
        else:
            offsets, radii = self._object_spheres
            draw_spheres(image, self._camera, joints[WRIST] + offsets, radii)
        if self._object_spheres is None or self._object_has_forearm:
            draw_forearm(image, self._camera, joints, self._elbows[frame], self._forearm_girth)
        return self._sensor.measure_depth(image)


class BodyScene:
    """A distant standing person, in front of a wall or with the background removed."""

    def __init__(
        self, arm: ArmMotion, camera: Intrinsics, rng: Generator, *, has_kicks: bool = False
    ) -> None:
        self._arm = arm
        self._camera = camera
        self._girth = rng.uniform(1, 1.7)
        self._background = make_empty_depth_buffer(camera)
        chest = arm.shoulders.mean(axis=0) * (0, 1, 1)
        draw_person(self._background, camera, chest + (0, 0.06, -0.1))
        self._legs = sample_kicks(len(arm.shoulders), chest, rng) if has_kicks else None
        draw_person(self._background, camera, chest + (0, 0.2 if has_kicks else 0.45, -0.08))
        if rng.random() < 0.5:
            draw_wall(self._background, camera, chest[Z] + rng.uniform(0.4, 2))
        self._sensor = DepthSensor(camera, rng)

    def render_depth(self, frame: int) -> Array:
        """Return the depth image of `frame`, in 16-bit millimetres."""
        image = self._background.copy()
        self._draw_arm(image, frame, x_sign=1)
        self._draw_arm(image, frame if self._arm.is_two_handed[frame] else 0, x_sign=-1)
        if self._legs is not None:
            draw_legs(image, self._camera, self._legs[frame])
        return self._sensor.measure_depth(image)

    def _draw_arm(self, image: Array, frame: int, x_sign: int) -> None:
        mirror = np.array([x_sign, 1, 1])
        joints = self._arm.hand.joints[frame] * mirror
        elbow = self._arm.elbows[frame] * mirror
        shoulder = self._arm.shoulders[frame] * mirror
        draw_hand(image, self._camera, joints, self._girth)
        fractions = np.linspace(0, 1, 10)
        for start, end, radii in (
            (joints[WRIST], elbow, 0.025 + 0.014 * fractions),
            (elbow, shoulder, 0.04 + 0.012 * fractions),
        ):
            centers = start + fractions[:, None] * (end - start)
            draw_spheres(image, self._camera, centers, radii * self._girth**0.6)


def _sample_background(camera: Intrinsics, hand_position: Array, rng: Generator) -> Array:
    depth = make_empty_depth_buffer(camera)
    if rng.random() < 0.4:
        distance = hand_position[Z] + rng.uniform(0.35, 1.5)
        draw_wall(depth, camera, distance, slant=rng.uniform(-0.3, 0.3))
    if rng.random() < 0.4:
        draw_person(depth, camera, hand_position + rng.uniform([0, 0, 0.22], [0.25, 0.2, 0.45]))
    if rng.random() < 0.25:
        center = hand_position + rng.uniform([0.25, 0.05, -0.12], [0.4, 0.3, 0.05])
        draw_wheel(depth, camera, center, yaw=rng.uniform(-50, 10))
    return depth


def _sample_object_spheres(rng: Generator) -> tuple[Array, Array]:
    """Return the sphere offsets and radii of an object such as a head, a bottle or a phone."""
    object_type = ("ball", "cylinder", "slab")[rng.integers(3)]
    if object_type == "ball":
        return np.array([[0, -0.04, 0], [0, -0.07, 0]]), np.full(2, rng.uniform(0.045, 0.09))
    if object_type == "cylinder":
        column_count, radius = 1, rng.uniform(0.025, 0.05)
    else:
        column_count, radius = int(rng.integers(5, 10)), 0.012
    heights = np.linspace(0, -rng.uniform(0.07, 0.2), 14)
    grid = np.array(
        [
            (0.012 * (column - column_count / 2), y, 0)
            for column in range(column_count)
            for y in heights
        ]
    )
    return grid @ make_rotation_matrix(*rng.normal(0, 25, 3)).T, np.full(len(grid), radius)

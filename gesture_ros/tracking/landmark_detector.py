"""Detects a hand in a search region, or regresses its landmarks at a predicted position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics
from gesture_ros.core.landmarks import (
    MIDDLE_MCP,
    PALM_LENGTH_METRES,
    WRIST,
    XY,
    Z,
    compute_palm_centre,
    estimate_metric_joints,
)
from gesture_ros.core.observations import Side
from gesture_ros.tracking.hand_model import load_task
from gesture_ros.tracking.hand_networks import (
    DETECTOR_PIXELS,
    LANDMARKER_PIXELS,
    HandNetworks,
    RotatedRegion,
    compute_landmark_region,
)
from gesture_ros.tracking.search_regions import SearchRegion

_ARM_LENGTH_PALMS, _ARM_RADIUS_METRES = 2.0, PALM_LENGTH_METRES
_SAME_HAND_METRES = 0.5 * PALM_LENGTH_METRES
# Distances from the centre of a region of interest (ROI), as fractions of its size.
_MAX_JOINT_OFFSET, _MIN_ROI_SEPARATION = 0.45, 0.3
_TRUNCATED_ROI_SCALE = 1.25
_MAX_PALM_CANDIDATES = 2
# The square root of 2, rounded up.
_DIAGONAL_RATIO = 1.42
_MIN_CROP_PIXELS = 4


@dataclass(frozen=True)
class Detection:
    """`landmarks` are normalised to the full image of `region.camera`."""

    landmarks: Array
    side: Side
    region: SearchRegion

    @cached_property
    def joints(self) -> Array:
        return estimate_metric_joints(self.landmarks, self.region.camera)

    @cached_property
    def centre(self) -> Array:
        return compute_palm_centre(self.joints)

    @property
    def is_from_depth(self) -> bool:
        return self.region.source == "depth"

    def compute_lateral_distance(self, point: Array) -> float:
        """Return the metres from the palm to `point` in the xy plane, at the smaller depth."""
        ray_distance = np.linalg.norm(self.centre / self.centre[Z] - point / point[Z])
        return float(ray_distance * min(point[Z], self.centre[Z]))

    def compute_joint_distances(self, other: Detection) -> Array:
        """Return the lateral distance between each joint and the same joint of `other`."""
        rays, other_rays = (hand.joints[:, XY] / hand.joints[:, Z, None] for hand in (self, other))
        ray_distances = np.linalg.norm(rays - other_rays, axis=1)
        return np.asarray(ray_distances * min(self.centre[Z], other.centre[Z]))

    def is_same_hand(self, other: Detection) -> bool:
        return bool(self.compute_joint_distances(other).mean() < _SAME_HAND_METRES)

    def overlaps_arm_of(self, other: Detection) -> bool:
        wrist, middle_mcp = other.joints[WRIST, XY], other.joints[MIDDLE_MCP, XY]
        arm_points = wrist + np.linspace(-1, _ARM_LENGTH_PALMS, 8)[:, None] * (wrist - middle_mcp)
        position = self.centre[XY] * other.centre[Z] / self.centre[Z]
        return bool(np.linalg.norm(arm_points - position, axis=1).min() < _ARM_RADIUS_METRES)


class LandmarkDetector:
    """It is stateless, so all tracks share one instance. It never returns an `excluded` hand."""

    def __init__(self, min_confidence: float, task_file: str = "") -> None:
        self._networks = HandNetworks(load_task(task_file))
        self._min_confidence = min_confidence

    def detect_hand(
        self, region: SearchRegion, excluded: Sequence[Detection] = ()
    ) -> Detection | None:
        """Run palm detection in `region`, and return the landmarks of the best valid palm."""
        image = region.crop_image(region.box, DETECTOR_PIXELS)
        scale = region.box.width / image.shape[1]
        origin = (region.box.left, region.box.top)
        palm_rois = (
            RotatedRegion(palm.centre * scale + origin, palm.size * scale, palm.up)
            for palm in self._networks.detect_palms(image, self._min_confidence)
        )
        excluded_rois = [_compute_roi(region.camera, other.joints) for other in excluded]
        candidate_rois = (
            roi
            for roi in palm_rois
            if all(_compute_separation(roi, other) > _MIN_ROI_SEPARATION for other in excluded_rois)
        )
        for roi in islice(candidate_rois, _MAX_PALM_CANDIDATES):
            detection = self._run_landmarker(region, roi)
            if detection and not any(
                detection.is_same_hand(other) or detection.overlaps_arm_of(other)
                for other in excluded
            ):
                return detection
        return None

    def regress_landmarks(
        self, region: SearchRegion, predicted_joints: Array, excluded: Sequence[Detection]
    ) -> Detection | None:
        """Return the hand at `predicted_joints`, given in metres, without palm detection."""
        roi = _compute_roi(region.camera, predicted_joints)
        detection = self._run_landmarker(region, roi)
        if detection and _is_truncated(detection, roi):
            # The network underestimates a truncated hand's size, so the ROI would stay too small.
            refined_roi = _compute_roi(region.camera, detection.joints)
            size = _TRUNCATED_ROI_SCALE * max(refined_roi.size, roi.size)
            detection = self._run_landmarker(region, refined_roi._replace(size=size)) or detection
        if detection and any(map(detection.is_same_hand, excluded)):
            return None
        return detection

    def _run_landmarker(self, region: SearchRegion, roi: RotatedRegion) -> Detection | None:
        width, height = region.camera.width, region.camera.height
        radius = roi.size * _DIAGONAL_RATIO / 2
        min_corner = np.clip(roi.centre - radius, 0, (width, height)).astype(int)
        max_corner = np.clip(roi.centre + radius + 1, 0, (width, height)).astype(int)
        box = Box(*min_corner.tolist(), *(max_corner - min_corner).tolist())
        if min(box.width, box.height) < _MIN_CROP_PIXELS:
            return None
        image = region.crop_image(box, LANDMARKER_PIXELS * max(box.width, box.height) / roi.size)
        scale = box.width / image.shape[1]
        local_roi = RotatedRegion((roi.centre - min_corner) / scale, roi.size / scale, roi.up)
        prediction = self._networks.regress_landmarks(image, local_roi)
        if prediction.presence < self._min_confidence:
            return None
        landmarks = (prediction.pixels * scale + (*min_corner, 0)) / (width, height, width)
        return Detection(landmarks, prediction.side, region)


def _compute_roi(camera: Intrinsics, joints: Array) -> RotatedRegion:
    return compute_landmark_region(np.column_stack(camera.project_points(joints)) + 0.5)


def _is_truncated(detection: Detection, roi: RotatedRegion) -> bool:
    camera = detection.region.camera
    offsets = detection.landmarks[:, XY] * (camera.width, camera.height) - roi.centre
    return bool(np.linalg.norm(offsets, axis=1).max() > _MAX_JOINT_OFFSET * roi.size)


def _compute_separation(first: RotatedRegion, second: RotatedRegion) -> float:
    """Return the distance between the centres, as a fraction of the larger size."""
    return float(np.linalg.norm(first.centre - second.centre)) / max(first.size, second.size, 1)

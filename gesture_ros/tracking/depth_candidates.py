"""Extracts hand candidates from the foreground of a depth image."""

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import X, Y, Z
from gesture_ros.tracking.background_model import KERNEL_3X3, apply_morphological_opening
from gesture_ros.tracking.depth_grid import DepthGrid
from gesture_ros.tracking.depth_tracks import HandCandidate, compute_distance_along_arm

_MIN_SURFACE_SQUARE_METRES = 8e-4
_MIN_MOVING_SQUARE_METRES = 5e-4
_DISCONTINUITY_METRES = 0.04
_HAND_LENGTH_METRES = 0.14
_HAND_RADIUS_METRES = 0.11
# A plane fills the whole disc of `_HAND_RADIUS_METRES`; a hand with its wrist fills about half.
_MAX_HAND_SQUARE_METRES = 0.03
_MAX_SURFACE_COUNT = 6
# Both arms and the body form one surface, so a second hand must be this far from the first.
_MIN_HAND_SEPARATION_METRES = 0.25
_EXTREMITY_RADIUS_METRES, _EXTREMITY_TOLERANCE_METRES = 0.08, 0.015


class CandidateExtractor:
    """Finds the hand-sized extremities of foreground surfaces, at most two per surface."""

    def __init__(self, grid: DepthGrid, max_hands: int) -> None:
        self._grid = grid
        self._max_hands = max_hands

    def extract_candidates(
        self,
        depth: Array,
        *,
        valid_mask: Array,
        foreground_mask: Array,
        motion_mask: Array,
        prefer_nearest: bool,
    ) -> tuple[list[HandCandidate], Array]:
        """Return the candidates, and the mask of the surfaces that contain foreground.

        Surfaces are ranked by their depth if `prefer_nearest` is true, and otherwise by their area.
        """
        seed_mask = apply_morphological_opening(foreground_mask & valid_mask)
        if not seed_mask.any():
            return [], seed_mask
        label_count, labels = _label_surfaces(depth, valid_mask)
        seed_indices = np.flatnonzero(seed_mask & (labels > 0))
        seed_labels = labels.ravel()[seed_indices]
        seed_points = self._grid.unproject_points(depth, seed_indices)
        seed_areas = self._grid.compute_pixel_areas(seed_points)
        surface_areas = np.bincount(seed_labels, seed_areas, label_count)
        moving_areas = np.where(motion_mask.ravel()[seed_indices], seed_areas, 0)
        large_labels = np.flatnonzero(surface_areas > _MIN_SURFACE_SQUARE_METRES)
        if prefer_nearest:
            sort_keys = np.array(
                [seed_points[seed_labels == label, Z].min() for label in large_labels]
            )
        else:
            sort_keys = -surface_areas[large_labels]
        # Small surfaces stay in the mask, since a finger in front of its palm is one.
        surface_mask = (surface_areas > 0).take(labels)
        surface_points = self._grid.unproject_points(depth, np.flatnonzero(surface_mask))
        candidates = []
        for label in large_labels[np.argsort(sort_keys)[:_MAX_SURFACE_COUNT]]:
            has_label = seed_labels == label
            candidates += self._find_surface_candidates(
                seed_points.compress(has_label, axis=0), moving_areas[has_label], surface_points
            )
        return candidates, cv2.dilate(surface_mask.view(np.uint8), KERNEL_3X3).view(bool)

    def _find_surface_candidates(
        self, seed_points: Array, moving_areas: Array, surface_points: Array
    ) -> list[HandCandidate]:
        """`moving_areas` has the area of each of `seed_points`, or 0 where it is not moving."""
        first_tip = _find_tip(seed_points)
        first_distances = _compute_distances(seed_points, first_tip)
        extremities = [(first_tip, moving_areas)]
        second_tip = self._find_second_tip(seed_points, first_distances)
        if second_tip is not None:
            is_nearer_first = _compute_distances(seed_points, second_tip) > first_distances
            extremities = [
                (first_tip, moving_areas[is_nearer_first]),
                (second_tip, moving_areas[~is_nearer_first]),
            ]
        return [
            HandCandidate(centre, is_moving=areas.sum() > _MIN_MOVING_SQUARE_METRES)
            for tip, areas in extremities
            if (centre := self._estimate_hand_centre(tip, surface_points)) is not None
        ]

    def _find_second_tip(self, points: Array, first_tip_distances: Array) -> Array | None:
        if self._max_hands < 2:
            return None
        distant_points = points.compress(first_tip_distances > _MIN_HAND_SEPARATION_METRES, axis=0)
        if self._grid.compute_pixel_areas(distant_points).sum() <= _MIN_SURFACE_SQUARE_METRES:
            return None
        tip = _find_tip(distant_points)
        # A point on the first arm is not a local extremum: its neighbours lead to the first hand.
        is_neighbour = _compute_distances(points, tip) < _EXTREMITY_RADIUS_METRES
        offset = compute_distance_along_arm(_find_tip(points.compress(is_neighbour, axis=0)) - tip)
        return tip if offset > -_EXTREMITY_TOLERANCE_METRES else None

    def _estimate_hand_centre(self, tip: Array, points: Array) -> Array | None:
        """Run two mean-shift steps from `tip`. Return None if the area there exceeds a hand's."""
        centre = tip
        for radius in (_HAND_LENGTH_METRES, _HAND_RADIUS_METRES):
            neighbours = points.compress(_compute_distances(points, centre) < radius, axis=0)
            if not len(neighbours):
                return None
            centre = np.einsum("ij->j", neighbours) / len(neighbours)
        area = self._grid.compute_pixel_areas(neighbours).sum()
        return centre if area < _MAX_HAND_SQUARE_METRES else None


def _compute_distances(points: Array, origin: Array) -> Array:
    """Operates on columns, which is several times faster than `norm` on an axis of length 3."""
    x, y, z = (points[:, axis] - origin[axis] for axis in (X, Y, Z))
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def _find_tip(points: Array) -> Array:
    """Return the point at the 2nd percentile along the arm, which is robust to outliers."""
    rank = len(points) // 50
    return np.asarray(points[np.argpartition(compute_distance_along_arm(points), rank)[rank]])


def _label_surfaces(depth: Array, valid_mask: Array) -> tuple[int, Array]:
    """Label connected surfaces. Only a discontinuity's far side is removed, to keep the fingers."""
    min_depth = cv2.erode(np.where(valid_mask, depth, np.float32(100)), KERNEL_3X3)
    is_continuous = depth < min_depth * np.float32(1.02) + np.float32(_DISCONTINUITY_METRES)
    return cv2.connectedComponents((valid_mask & is_continuous).view(np.uint8), connectivity=4)

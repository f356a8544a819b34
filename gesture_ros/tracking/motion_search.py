"""Proposes search regions for new hands, from the motion outside the tracked hands."""

from collections.abc import Collection, Sequence

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics, Zone
from gesture_ros.core.landmarks import INDEX_MCP, LITTLE_MCP, MIDDLE_MCP, THUMB_MCP, WRIST
from gesture_ros.core.observations import Frame, Patch
from gesture_ros.imaging.conversion import THUMBNAIL_PIXELS
from gesture_ros.imaging.frame_difference import compute_change_mask
from gesture_ros.tracking.background_model import apply_morphological_opening
from gesture_ros.tracking.hand_locator import CROP_METRES
from gesture_ros.tracking.search_regions import (
    SearchRegion,
    make_box_region,
    make_full_frame_region,
)

_INTENSITY_THRESHOLD = 12
_MIN_MOVING_PIXELS = 25
_DILATION_KERNEL = np.ones((5, 5), np.uint8)
_HAND_MASK_SCALE, _ARM_MASK_SCALE = 1.7, 1.35
_ARM_MASK_LENGTH_PALMS = 2.5
_PALM_OUTLINE_JOINTS = [WRIST, THUMB_MCP, INDEX_MCP, LITTLE_MCP]
# Motion persists for this long, so that a hand is still found just after it has stopped.
_MOTION_HOLD_TICKS = 6
# A searched area is excluded for this long, since a search costs as much as tracking a hand.
_COOLDOWN_TICKS = 4
# A token bucket limits the searches. The rate is lower with depth: the locator finds most hands.
_TOKENS_PER_TICK, _TOKENS_PER_TICK_WITH_DEPTH = 0.5, 0.25
_MAX_TOKENS = 3.0
# A region's size, as a fraction of the image's longer side.
_MIN_REGION_FRACTION, _MAX_REGION_FRACTION = 0.5, 0.7


class MotionSearch:
    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self.reset()

    def reset(self) -> None:
        self._previous_grey: Array = np.zeros((0, 0), np.uint8)
        self._motion_ticks: Array = np.zeros((0, 0), np.uint8)
        self._cooldown_ticks: Array = np.zeros((0, 0), np.uint8)
        self._tokens = _MAX_TOKENS

    def update_motion(
        self, thumbnail: Frame, hand_joints: Sequence[Array], patches: Collection[Patch]
    ) -> None:
        """Advance by one tick, ignoring the motion at `hand_joints` and `patches`."""
        grey = cv2.blur(thumbnail.image, (3, 3))
        if grey.shape != self._previous_grey.shape:
            self._previous_grey = grey
            self._motion_ticks = np.zeros_like(grey)
            self._cooldown_ticks = np.zeros_like(grey)
        for remaining_ticks in (self._motion_ticks, self._cooldown_ticks):
            remaining_ticks -= remaining_ticks > 0
        change_mask = compute_change_mask(grey, self._previous_grey, _INTENSITY_THRESHOLD)
        self._motion_ticks[apply_morphological_opening(change_mask)] = _MOTION_HOLD_TICKS
        self._previous_grey = grey
        refill = _TOKENS_PER_TICK_WITH_DEPTH if patches else _TOKENS_PER_TICK
        self._tokens = min(self._tokens + refill, _MAX_TOKENS)
        for joints in hand_joints:
            palm_outline = joints[_PALM_OUTLINE_JOINTS]
            elbow_offset = _ARM_MASK_LENGTH_PALMS * (joints[WRIST] - joints[MIDDLE_MCP]) * (1, 1, 0)
            arm_outline = np.concatenate([palm_outline, palm_outline + elbow_offset])
            self._clear_convex_hull(joints, thumbnail.camera, _HAND_MASK_SCALE)
            self._clear_convex_hull(arm_outline, thumbnail.camera, _ARM_MASK_SCALE)
        for patch in patches:
            box = thumbnail.camera.project_square(patch.centre, CROP_METRES)
            rectangle = (box.left, box.top, box.width, box.height)
            cv2.rectangle(self._motion_ticks, rectangle, (0,), cv2.FILLED)

    def propose_search_region(self, frame: Frame) -> SearchRegion | None:
        """Return the top of the largest moving component, since a gesturing hand is raised."""
        height, width = self._previous_grey.shape
        zone_box = self._zone.to_pixel_box(width, height)
        motion_mask = zone_box.crop_image((self._motion_ticks > 0) & (self._cooldown_ticks == 0))
        if self._tokens < 1 or np.count_nonzero(motion_mask) < _MIN_MOVING_PIXELS:
            return None
        label_count, labels, statistics, _ = cv2.connectedComponentsWithStats(
            cv2.dilate(motion_mask.view(np.uint8), _DILATION_KERNEL)
        )
        areas = np.bincount(labels[motion_mask].astype(np.intp), minlength=label_count)
        largest_label = areas.argmax()
        if areas[largest_label] < _MIN_MOVING_PIXELS:
            return None
        self._tokens -= 1
        _, top, component_width, component_height, _ = statistics[largest_label].tolist()
        min_size = _MIN_REGION_FRACTION * THUMBNAIL_PIXELS
        size = round(max(1.5 * min(component_width, component_height), min_size))
        if size > _MAX_REGION_FRACTION * THUMBNAIL_PIXELS:
            self._cooldown_ticks[:] = _COOLDOWN_TICKS
            return make_full_frame_region(frame, self._zone)
        rows, columns = np.nonzero(labels[top : top + size // 2] == largest_label)
        row = zone_box.top + top + int(rows.mean())
        column = zone_box.left + int(np.median(columns))
        radius = size // 3
        self._cooldown_ticks[
            max(row - radius, 0) : row + radius, max(column - radius, 0) : column + radius
        ] = _COOLDOWN_TICKS
        scale = frame.camera.width / width
        box_size = max(round(size * scale), 2)
        box = Box(
            left=round((column - size / 2) * scale),
            top=round((row - size / 2) * scale),
            width=box_size,
            height=box_size,
        )
        return make_box_region(frame, box)

    def _clear_convex_hull(self, points: Array, camera: Intrinsics, scale: float) -> None:
        """Clear the motion in the convex hull of the projected `points`, enlarged by `scale`."""
        pixels = np.stack(camera.project_points(points), axis=1)
        centre = pixels.mean(axis=0)
        hull = cv2.convexHull((centre + scale * (pixels - centre)).astype(np.int32))
        cv2.fillConvexPoly(self._motion_ticks, hull, (0,))

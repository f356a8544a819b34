"""Locates and crops the hands in depth frames."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics, Zone
from gesture_ros.core.landmarks import Z
from gesture_ros.core.observations import DetectionState, Frame, HandCrop, Patch, attach_track_ids
from gesture_ros.imaging.conversion import resize_depth
from gesture_ros.tracking.background_model import BackgroundModel, apply_morphological_opening
from gesture_ros.tracking.depth_candidates import CandidateExtractor
from gesture_ros.tracking.depth_ego_motion import DepthEgoMotionDetector
from gesture_ros.tracking.depth_grid import DepthGrid
from gesture_ros.tracking.depth_tracks import DepthTrackManager

CROP_METRES = 0.28
CROP_PIXELS = 96
CROP_HALF_DEPTH_METRES = 0.14


class HandLocator:
    """Tracks the extremities of the objects that move in the zone, also after they stop."""

    # `_initialize_state` creates these from the first frame.
    _grid: DepthGrid
    _background_model: BackgroundModel
    _candidate_extractor: CandidateExtractor
    _ego_motion_detector: DepthEgoMotionDetector

    def __init__(self, zone: Zone, rate: float, max_hands: int = 1, first_id: int = 0) -> None:
        self._zone = zone
        self._rate = rate
        self._max_hands = max_hands
        self._track_manager = DepthTrackManager(max_hands, rate, first_id)
        self._camera: Intrinsics | None = None
        self._is_camera_moving = False

    def reset(self) -> None:
        self._camera = None

    def locate_hands(self, frame: Frame) -> list[HandCrop]:
        """Return one crop per track, and at least one. Only a detected hand's crop has a patch."""
        if frame.camera != self._camera:
            self._initialize_state(frame)
        depth = self._grid.downsample_depth(frame.image)
        foreground_mask, motion_mask = self._background_model.segment_foreground(depth)
        valid_mask = self._grid.zone_mask & (depth > self._zone.near) & (depth < self._zone.far)
        if self._is_camera_moving:
            # The background model is invalid, but the stop gesture must still be detected.
            foreground_mask = motion_mask = valid_mask
        motion_mask = apply_morphological_opening(motion_mask)
        candidates, surface_mask = self._candidate_extractor.extract_candidates(
            depth,
            valid_mask=valid_mask,
            foreground_mask=foreground_mask,
            motion_mask=motion_mask,
            prefer_nearest=self._is_camera_moving,
        )
        self._track_manager.update_tracks(candidates)
        centres = self._track_manager.centres
        hand_pixel_count = surface_mask.sum() if centres else 0
        is_too_close = self._ego_motion_detector.is_too_close(depth, hand_pixel_count)
        self._is_camera_moving = self._ego_motion_detector.detect_motion(depth, centres)
        self._update_background(depth, surface_mask, [] if is_too_close else centres)
        is_blind = is_too_close or not depth.any()
        empty_crop = HandCrop(
            stamp=frame.stamp,
            visibility=DetectionState.BLIND if is_blind else DetectionState.NO_HAND,
            frame_id=frame.frame_id,
            is_too_close=is_too_close,
            camera_moves=self._is_camera_moving,
            has_motion=bool((motion_mask & valid_mask).any()),
        )
        crops = []
        for track in self._track_manager.tracks:
            crop = replace(empty_crop, track_id=track.id)
            if track.centre is not None and not is_too_close:
                patch = self._extract_patch(frame, surface_mask, track.centre)
                crop = replace(crop, visibility=DetectionState.HAND, patch=patch)
            crops.append(crop)
        return attach_track_ids(crops)

    def _initialize_state(self, frame: Frame) -> None:
        self._camera = frame.camera
        self._grid = grid = DepthGrid(frame.camera, self._zone)
        self._background_model = BackgroundModel(grid.downsample_depth(frame.image), self._rate)
        self._candidate_extractor = CandidateExtractor(grid, self._max_hands)
        self._ego_motion_detector = DepthEgoMotionDetector(grid, self._zone.far, self._rate)
        self._track_manager.reset()
        self._is_camera_moving = False

    def _update_background(
        self, depth: Array, surface_mask: Array, hand_centres: list[Array]
    ) -> None:
        """Absorb the static pixels, except those of the hands at `hand_centres`."""
        if self._is_camera_moving:
            self._background_model = BackgroundModel(depth, self._rate)
        crop_masks = [self._make_crop_mask(depth, centre) for centre in hand_centres]
        self._background_model.absorb_static_pixels(
            excluded_mask=surface_mask & np.any(crop_masks, axis=0) if crop_masks else None
        )

    def _extract_patch(self, frame: Frame, surface_mask: Array, centre: Array) -> Patch:
        camera, grid_camera = frame.camera, self._grid.camera
        box = camera.project_square(centre, CROP_METRES)
        depth = box.crop_image(frame.image)
        rows = np.arange(box.top, box.top + box.height) * grid_camera.height // camera.height
        columns = np.arange(box.left, box.left + box.width) * grid_camera.width // camera.width
        mask = surface_mask.take(columns, axis=1, mode="clip").take(rows, axis=0, mode="clip")
        depth = np.where(mask & (np.abs(depth - centre[Z]) < CROP_HALF_DEPTH_METRES), depth, 0)
        return Patch(
            image=resize_depth(depth, CROP_PIXELS, CROP_PIXELS),
            camera=camera.crop_to_box(box, CROP_PIXELS, CROP_PIXELS),
            box=box,
            centre=centre,
        )

    def _make_crop_mask(self, depth: Array, centre: Array) -> Array:
        """Return a mask of the grid pixels inside the crop volume around `centre`."""
        box = self._grid.camera.project_square(centre, CROP_METRES)
        box_mask = np.zeros(depth.shape, bool)
        bottom, right = max(box.top + box.height, 0), max(box.left + box.width, 0)
        box_mask[max(box.top, 0) : bottom, max(box.left, 0) : right] = True
        return np.asarray(box_mask & (np.abs(depth - centre[Z]) < CROP_HALF_DEPTH_METRES))

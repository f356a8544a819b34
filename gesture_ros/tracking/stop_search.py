"""Tracks the hands that the zone, the range or `max_hands` excludes, for the stop gesture.

These trackers read the primary trackers' results and never modify their state.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gesture_ros.core.camera import Zone
from gesture_ros.core.landmarks import Z
from gesture_ros.core.observations import (
    LOST_TRACK_TIMEOUT_SECONDS,
    NANOSECONDS_PER_SECOND,
    STOP_ONLY_ID,
    DetectionState,
    Frame,
    HandCrop,
    HandSkeleton,
)
from gesture_ros.tracking.hand_locator import CROP_METRES, HandLocator
from gesture_ros.tracking.landmark_detector import Detection, LandmarkDetector
from gesture_ros.tracking.landmark_tracker import LandmarkTracker

_MAX_LANDMARK_TRACKS = 4
_MAX_DEPTH_TRACKS = 2
# Depth is searched to this distance, or to this multiple of `max_range` if that is greater.
_MIN_SEARCH_METRES, _SEARCH_RANGE_FACTOR = 3.0, 1.5
# A hand nearer than this may be inside the depth sensor's minimum range.
_SENSOR_MINIMUM_METRES = 0.5


class StopLocator:
    """Crops the hands in the whole depth image that the primary locator does not."""

    def __init__(self, zone: Zone, rate: int, max_hands: int) -> None:
        search_zone = Zone(near=0.0, far=max(_MIN_SEARCH_METRES, _SEARCH_RANGE_FACTOR * zone.far))
        # It also tracks the primary locator's hands. Depth tracks have even ids.
        self._locator = HandLocator(
            search_zone, rate, max_hands + _MAX_DEPTH_TRACKS, first_id=STOP_ONLY_ID + 2
        )

    def reset(self) -> None:
        self._locator.reset()

    def locate_hands(self, frame: Frame, primary_crops: Sequence[HandCrop]) -> list[HandCrop]:
        """Return the crops whose centre lies in none of `primary_crops`."""
        centres = [crop.patch.centre for crop in primary_crops if crop.patch]
        return [
            crop
            for crop in self._locator.locate_hands(frame)
            if crop.patch
            and all(
                np.linalg.norm(crop.patch.centre - centre) > CROP_METRES / 2 for centre in centres
            )
        ]


class _SecondaryTracker(LandmarkTracker):
    """With depth, it ignores a stationary hand as `primary` does, such as one on a wheel."""

    def __init__(
        self,
        primary: LandmarkTracker,
        sources: Sequence[str],
        detector: LandmarkDetector,
        rate: int,
    ) -> None:
        super().__init__(
            sources,
            Zone(),
            detector,
            max_hands=_MAX_LANDMARK_TRACKS,
            rate=rate,
            first_id=STOP_ONLY_ID + 1,
        )
        self._primary = primary

    def accepts_hand(self, detection: Detection) -> bool:
        """Reject a hand that depth can measure and that `primary` could track itself."""
        primary = self._primary
        is_measurable = primary.has_depth and detection.centre[Z] > _SENSOR_MINIMUM_METRES
        return not is_measurable or primary.is_full or not primary.accepts_hand(detection)

    def _should_search_full_frame(self, thumbnail: Frame) -> bool:
        return not self._primary.has_depth and super()._should_search_full_frame(thumbnail)


class StopTracker:
    """Finds the landmarks of the hands that the primary tracker does not publish."""

    def __init__(
        self,
        primary: LandmarkTracker,
        sources: Sequence[str],
        detector: LandmarkDetector,
        rate: int,
    ) -> None:
        self._primary = primary
        self._secondary = _SecondaryTracker(primary, sources, detector, rate)
        self._detection_stamps: dict[int, int] = {}

    @property
    def is_idle(self) -> bool:
        return self._secondary.is_idle

    def reset(self) -> None:
        self._secondary.reset()
        self._detection_stamps.clear()

    def track_hands(
        self,
        stamp: int,
        frame_id: str,
        crops: Sequence[HandCrop],
        frames: Mapping[str, Frame],
    ) -> list[HandSkeleton]:
        """Return a skeleton for each of `crops`, and for each track that has not timed out."""
        # A hand beyond the depth sensor's limits moves only in `frames`, so always search them.
        crops = [replace(crop, has_motion=True) for crop in crops]
        skeletons = self._secondary.track_hands(
            stamp, frame_id, crops, frames, self._primary.published_detections
        )
        detected_ids = [crop.track_id for crop in crops]
        detected_ids += [
            skeleton.track_id
            for skeleton in skeletons
            if skeleton.visibility == DetectionState.HAND
        ]
        self._detection_stamps = {
            track_id: detection_stamp
            for track_id, detection_stamp in self._detection_stamps.items()
            if stamp - detection_stamp <= LOST_TRACK_TIMEOUT_SECONDS * NANOSECONDS_PER_SECOND
        } | dict.fromkeys(detected_ids, stamp)
        return [skeleton for skeleton in skeletons if skeleton.track_id in self._detection_stamps]

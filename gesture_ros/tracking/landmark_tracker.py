"""Tracks each hand's landmarks in colour, infrared or shaded depth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count

from gesture_ros.core.camera import Zone
from gesture_ros.core.landmarks import Z, compute_palm_centre
from gesture_ros.core.observations import (
    LOST_TRACK_TIMEOUT_SECONDS,
    DetectionState,
    Frame,
    HandCrop,
    HandSkeleton,
    Patch,
    attach_track_ids,
)
from gesture_ros.imaging.conversion import is_dark, make_thumbnail
from gesture_ros.imaging.image_quality import describe_black_image
from gesture_ros.tracking.color_ego_motion import ColorEgoMotionDetector
from gesture_ros.tracking.full_frame_scheduler import FullFrameScheduler
from gesture_ros.tracking.hand_track import HandTrack
from gesture_ros.tracking.landmark_detector import Detection, LandmarkDetector
from gesture_ros.tracking.motion_search import MotionSearch
from gesture_ros.tracking.search_regions import make_full_frame_region
from gesture_ros.tracking.track_search import find_tracked_hand, list_search_regions

# The hysteresis of the association between a track and a crop.
_ASSOCIATION_METRES, _DISSOCIATION_METRES = 0.12, 0.2
_PREEMPTION_TIMEOUT_SECONDS = 0.5
# A hand lost for at most this long is probably mid-stroke, so all its regions are searched.
_EXHAUSTIVE_SEARCH_TICKS = 4


class LandmarkTracker:
    """Searches the locator's crops, and the camera image for the hands that the locator misses.

    A track takes the id of its crop, so that the fusion stage can join the modalities.
    """

    def __init__(
        self,
        sources: Sequence[str],
        zone: Zone,
        detector: LandmarkDetector,
        max_hands: int,
        rate: int,
        first_id: int = 1,
    ) -> None:
        self.published_detections: list[Detection] = []
        self.has_depth = False
        self._sources = sources
        self._zone = zone
        self._detector = detector
        self._max_hands = max_hands
        self._rate = rate
        # Even ids are reserved for the locator.
        self._ids = count(first_id, 2)
        self._tracks: list[HandTrack] = []
        self._patches: dict[int, Patch] = {}
        self._excluded: Sequence[Detection] = ()
        self._dark_streams: set[str] = set()
        self._full_frame_scheduler = FullFrameScheduler(zone)
        self._motion_search = MotionSearch(zone)
        self._ego_motion_detector = ColorEgoMotionDetector()

    @property
    def is_hand_detected(self) -> bool:
        return any(track.detection for track in self._tracks)

    @property
    def is_idle(self) -> bool:
        """Whether there is no depth and no hand, and the image has been static for a second."""
        is_static = self._full_frame_scheduler.unchanged_ticks > self._rate
        return is_static and not (self.has_depth or self.is_hand_detected)

    @property
    def is_full(self) -> bool:
        return len(self.published_detections) >= self._max_hands

    def get_warnings(self) -> list[str]:
        return [
            f"{describe_black_image(stream)}; continuing without it"
            for stream in sorted(self._dark_streams)
        ]

    def reset(self) -> None:
        self._tracks.clear()
        self._full_frame_scheduler.reset_reference_frame()
        self._motion_search.reset()

    def track_hands(
        self,
        stamp: int,
        frame_id: str,
        crops: Sequence[HandCrop],
        frames: Mapping[str, Frame],
        excluded: Sequence[Detection] = (),
    ) -> list[HandSkeleton]:
        """Return 1 to `max_hands` skeletons. The hands in `excluded` belong to another tracker."""
        usable_frames = {name: frame for name, frame in frames.items() if not is_dark(frame.image)}
        self._dark_streams = (self._dark_streams | frames.keys()) - usable_frames.keys()
        self._excluded = excluded
        self.has_depth = any(crop.visibility != DetectionState.BLIND for crop in crops)
        self._patches = {crop.track_id: crop.patch for crop in crops if crop.patch}
        self._dissociate_distant_crops()
        for crop in crops:
            self._associate_crop(crop)

        frame = next((usable_frames[name] for name in self._sources if name in usable_frames), None)
        should_search = not self.has_depth or any(crop.has_motion for crop in crops)
        needs_thumbnail = should_search or any(
            track.last_detection and track.id not in self._patches for track in self._tracks
        )
        thumbnail = make_thumbnail(frame) if frame and needs_thumbnail else None
        for track in sorted(self._tracks, key=lambda track: track.detection is None):
            self._update_track(track, usable_frames, thumbnail)
        if frame is None:
            self._full_frame_scheduler.reset_reference_frame()
        elif should_search and thumbnail:
            self._search_for_new_hand(frame, thumbnail)
        for track in self._tracks:
            if track.detection and any(map(track.detection.is_same_hand, excluded)):
                track.record_miss()
        self._prune_tracks([crop.track_id for crop in crops])

        is_camera_moving = any(crop.camera_moves for crop in crops)
        if thumbnail is not None and not self.has_depth:
            landmarks = [detection.landmarks for detection in self._get_detections()]
            is_camera_moving = self._ego_motion_detector.detect_motion(thumbnail.image, *landmarks)
        tracks = sorted(self._tracks, key=self._compute_rank)[: self._max_hands]
        self.published_detections = [track.detection for track in tracks if track.detection]
        return attach_track_ids(
            [
                self._build_skeleton(track, stamp, frame_id, usable_frames, is_camera_moving)
                for track in tracks
            ]
        )

    def accepts_hand(self, detection: Detection) -> bool:
        """Return whether `detection` is in the zone and, with depth, within the range."""
        zone = self._zone
        x, y, _ = compute_palm_centre(detection.landmarks)
        # A zone edge on the image border is no limit, since landmarks can lie outside the image.
        is_in_rectangle = (
            (zone.left <= x or zone.left == 0)
            and (x <= zone.right or zone.right == 1)
            and (zone.top <= y or zone.top == 0)
            and (y <= zone.bottom or zone.bottom == 1)
        )
        is_in_range = not self.has_depth or zone.near < detection.centre[Z] < zone.far
        return bool(is_in_rectangle and is_in_range)

    def _dissociate_distant_crops(self) -> None:
        for track in self._tracks:
            detection, patch = track.detection, self._patches.get(track.id)
            # The crop is more reliable for a fast hand, and a detection in depth derives from it.
            if not detection or not patch or detection.is_from_depth or track.is_fast:
                continue
            if detection.compute_lateral_distance(patch.centre) > _DISSOCIATION_METRES:
                track.id = next(self._ids)

    def _associate_crop(self, crop: HandCrop) -> None:
        """Ensure that one track has the id of `crop`, preferably one whose hand is at the crop."""
        crop_track = next((track for track in self._tracks if track.id == crop.track_id), None)
        if crop.patch and not (crop_track and crop_track.detection):
            for track in self._tracks:
                if track.detection is None or track.id in self._patches:
                    continue
                distance = track.detection.compute_lateral_distance(crop.patch.centre)
                if distance < _ASSOCIATION_METRES:
                    if crop_track:
                        self._tracks.remove(crop_track)
                    track.id = crop.track_id
                    return
        if crop_track is None:
            self._tracks.append(HandTrack(crop.track_id, self._zone))

    def _update_track(
        self, track: HandTrack, frames: Mapping[str, Frame], thumbnail: Frame | None
    ) -> None:
        patch, last_detection = self._patches.get(track.id), track.last_detection
        track.stationary_ticks += 1
        if track.detection is None:
            track.missed_ticks += 1
        regions = list_search_regions(track, patch, frames, self._sources)
        track.is_too_far = patch is not None and not regions
        if thumbnail is not None and patch is None and last_detection:
            track.motion_history.add_frame(thumbnail.image)
        else:
            track.motion_history.reset()
        if not regions:
            track.record_miss()
            track.change_detector.reset()
            return
        has_changed = track.change_detector.should_run_inference(
            patch=patch,
            frame=thumbnail,
            has_hand=track.detection is not None or patch is None,
            landmarks=last_detection.landmarks if last_detection else None,
            is_stationary=track.is_stationary,
        )
        if patch and not (last_detection and track.missed_ticks <= _EXHAUSTIVE_SEARCH_TICKS):
            regions = track.select_search_regions(regions, has_changed)
        elif not has_changed:
            regions = []
        if not regions:
            return
        excluded = [*self._get_detections(except_track=track), *self._excluded]
        detection = find_tracked_hand(self._detector, track, regions, patch, excluded)
        if detection and (patch or self._is_continuation(track, detection)):
            track.record_detection(detection, patch)
            return
        track.record_miss()
        if detection:
            self._assign_detection(detection)

    def _is_continuation(self, track: HandTrack, detection: Detection) -> bool:
        is_accepted = self.accepts_hand(detection)
        return is_accepted and track.motion_history.is_connected_to(detection.landmarks)

    def _search_for_new_hand(self, frame: Frame, thumbnail: Frame) -> None:
        # Shaded depth has many false positives, which must not mask a hand in the camera image.
        own_hands = [hand for hand in self._get_detections() if not hand.is_from_depth]
        known_hands = own_hands + [hand for hand in self._excluded if not hand.is_from_depth]
        self._motion_search.update_motion(
            thumbnail, [hand.joints for hand in known_hands], self._patches.values()
        )
        if len(own_hands) >= self._max_hands and not self._has_preemptible_track():
            return
        regions = []
        if self._should_search_full_frame(thumbnail):
            regions.append(make_full_frame_region(frame, self._zone))
        motion_region = self._motion_search.propose_search_region(frame)
        if motion_region and not (regions and motion_region.is_full_frame):
            regions.append(motion_region)
        for region in regions:
            if detection := self._detector.detect_hand(region, known_hands):
                self._assign_detection(detection)
                if len(self._get_detections()) < self._max_hands:
                    self._full_frame_scheduler.request_search()
                return

    def _should_search_full_frame(self, thumbnail: Frame) -> bool:
        return self._full_frame_scheduler.should_search(
            thumbnail, has_hand=self.is_hand_detected, has_patches=bool(self._patches)
        )

    def _assign_detection(self, detection: Detection) -> None:
        """Assign `detection` to a matching track without a camera detection, or to a new track."""
        if not self.accepts_hand(detection):
            return
        for track in self._tracks:
            if not track.has_camera_detection and self._matches_track(track, detection):
                break
        else:
            track = HandTrack(next(self._ids), self._zone)
            self._tracks.append(track)
        track.record_detection(detection, self._patches.get(track.id))

    def _matches_track(self, track: HandTrack, detection: Detection) -> bool:
        if patch := self._patches.get(track.id):
            return detection.compute_lateral_distance(patch.centre) < _DISSOCIATION_METRES
        if track.last_detection is None:
            return not self.has_depth
        history = track.motion_history
        return history.has_detection and history.is_connected_to(detection.landmarks)

    def _prune_tracks(self, crop_ids: Sequence[int]) -> None:
        """Remove expired and surplus tracks. One remains, since each tick needs a message."""
        timeout_ticks = LOST_TRACK_TIMEOUT_SECONDS * self._rate
        ranked_tracks = sorted(self._tracks, key=self._compute_rank)
        for index, track in reversed(list(enumerate(ranked_tracks))):
            is_expired = not track.last_detection or track.missed_ticks > timeout_ticks
            is_surplus = index >= self._max_hands and not (track.detection and track.is_tentative)
            if (is_expired or is_surplus) and track.id not in crop_ids and len(self._tracks) > 1:
                self._tracks.remove(track)
        if not self._tracks:
            self._tracks.append(HandTrack(next(self._ids), self._zone))

    def _compute_rank(self, track: HandTrack) -> tuple[int, ...]:
        """Return a sort key that is smallest for the track with the highest priority."""
        has_no_patch = track.id not in self._patches
        return (
            track.detection is None,
            has_no_patch and track.is_tentative,
            track.has_depth_detection,
            has_no_patch,
            track.missed_ticks,
            track.stationary_ticks,
        )

    def _has_preemptible_track(self) -> bool:
        """Return whether a moving hand would replace a stationary one."""
        timeout_ticks = _PREEMPTION_TIMEOUT_SECONDS * self._rate
        return any(
            track.detection
            and track.id not in self._patches
            and track.stationary_ticks > timeout_ticks
            for track in self._tracks
        )

    def _get_detections(self, except_track: HandTrack | None = None) -> list[Detection]:
        return [
            track.detection
            for track in self._tracks
            if track.detection and track is not except_track
        ]

    def _build_skeleton(
        self,
        track: HandTrack,
        stamp: int,
        frame_id: str,
        frames: Mapping[str, Frame],
        is_camera_moving: bool,
    ) -> HandSkeleton:
        if track.detection is None:
            has_input = bool(frames) or (self.has_depth and "depth" in self._sources)
            is_blind = track.is_too_far or not has_input
            return HandSkeleton(
                stamp=stamp,
                visibility=DetectionState.BLIND if is_blind else DetectionState.NO_HAND,
                track_id=track.id,
                frame_id=frame_id,
                camera_moves=is_camera_moving,
            )
        region = track.detection.region
        return HandSkeleton(
            stamp=stamp,
            visibility=DetectionState.HAND,
            landmarks=track.detection.landmarks,
            camera=region.camera,
            source=region.source,
            side=track.detection.side,
            track_id=track.id,
            frame_id=frames[region.source].frame_id if region.source in frames else frame_id,
            camera_moves=is_camera_moving,
        )

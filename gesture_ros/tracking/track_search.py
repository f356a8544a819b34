"""Selects the regions in which to search for an existing track's hand, and searches them."""

from collections.abc import Mapping, Sequence

from gesture_ros.core.observations import Frame, Patch
from gesture_ros.tracking.hand_track import HandTrack
from gesture_ros.tracking.landmark_detector import Detection, LandmarkDetector
from gesture_ros.tracking.search_regions import (
    SearchRegion,
    make_depth_guided_region,
    make_fallback_region,
    make_region_around_joints,
    make_shaded_depth_region,
)

# A lost hand's position is predicted for this many ticks.
_MAX_PREDICTION_TICKS = 2
# For a slow hand in shaded depth, the camera images have priority once per this many detections.
_CAMERA_RETRY_INTERVAL = 4


def list_search_regions(
    track: HandTrack, patch: Patch | None, frames: Mapping[str, Frame], sources: Sequence[str]
) -> list[SearchRegion]:
    """Return the regions by priority. Shaded depth is last, unless it is tracking a slow hand."""
    recent_detection = track.last_detection
    if recent_detection and (
        track.missed_ticks > _MAX_PREDICTION_TICKS or recent_detection.region.source not in frames
    ):
        recent_detection = None
    if patch is None:
        if recent_detection is None:
            return []
        frame = frames[recent_detection.region.source]
        return [make_region_around_joints(frame, recent_detection.joints)]
    camera_frames = [frames[source] for source in sources if source in frames]
    regions = [make_depth_guided_region(frame, patch) for frame in camera_frames]
    if camera_frames and not (track.detection or recent_detection):
        regions.append(make_fallback_region(camera_frames[0], patch))
    if "depth" in sources and (depth_region := make_shaded_depth_region(patch)):
        is_retry_due = track.detection_count % _CAMERA_RETRY_INTERVAL == 0
        if track.has_depth_detection and not track.is_very_fast and not is_retry_due:
            regions.insert(0, depth_region)
        else:
            regions.append(depth_region)
    return regions


def find_tracked_hand(
    detector: LandmarkDetector,
    track: HandTrack,
    regions: Sequence[SearchRegion],
    patch: Patch | None,
    excluded: Sequence[Detection],
) -> Detection | None:
    """Try the predicted position first, since palm detection costs twice as much."""
    if track.has_camera_detection:
        excluded = [detection for detection in excluded if not detection.is_from_depth]
    if track.last_detection and track.missed_ticks <= _MAX_PREDICTION_TICKS:
        predicted_joints = track.predict_joints(track.last_detection, patch)
        for region in {region.source: region for region in regions}.values():
            if detection := detector.regress_landmarks(region, predicted_joints, excluded):
                return detection
    for region in regions:
        if detection := detector.detect_hand(region, excluded):
            return detection
    return None

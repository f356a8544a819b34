"""Detects each hand's landmarks in colour, infrared or shaded depth images."""

from collections.abc import Mapping
from dataclasses import replace

from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.hand_groups import HandGroup, HandGrouper
from gesture_ros.core.messages import CROP_TOPIC, SKELETON_TOPIC
from gesture_ros.core.observations import (
    Capture,
    DetectionState,
    Frame,
    HandCrop,
    HandSkeleton,
    attach_track_ids,
    is_stop_only,
)
from gesture_ros.core.ticks import FrameDecimator, TickSynchronizer, stamp_to_tick
from gesture_ros.errors import BadImageError
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs
from gesture_ros.tracking.landmark_detector import LandmarkDetector
from gesture_ros.tracking.landmark_tracker import LandmarkTracker
from gesture_ros.tracking.stop_search import StopTracker

_SYNCHRONIZATION_TIMEOUT_SECONDS = 0.12

_Input = Capture | HandGroup[HandCrop]


class SkeletonStage(Stage):
    def __init__(self, settings: Settings, rate: int, has_stop_search: bool = False) -> None:
        self._settings = settings
        self._rate = rate
        source = settings.skeleton_source
        self._sources = ("color", "infrared", "depth") if source == "auto" else (source,)
        detector = LandmarkDetector(settings.tracker_confidence, settings.hand_model)
        self._tracker = LandmarkTracker(
            self._sources, settings.zone, detector, settings.max_hands, rate
        )
        self._stop_tracker = (
            StopTracker(self._tracker, self._sources, detector, rate) if has_stop_search else None
        )
        self._crop_grouper: HandGrouper[HandCrop] = HandGrouper()
        self._synchronizer: TickSynchronizer[_Input] = TickSynchronizer(
            rate, _SYNCHRONIZATION_TIMEOUT_SECONDS
        )
        self._decimator = FrameDecimator(rate)
        self._decode_errors: dict[str, str] = {}
        self._idle_skeletons: list[HandSkeleton] = []

    def process_message(self, topic: str, message: Capture | HandCrop, now: float) -> StageOutputs:
        if not isinstance(message, HandCrop):
            self._synchronizer.add_item(topic, message, now)
        elif group := self._crop_grouper.add_message(message):
            self._synchronizer.add_item(topic, group, now)
        return self.poll_outputs(now)

    def poll_outputs(self, now: float) -> StageOutputs:
        return [
            (SKELETON_TOPIC, skeleton)
            for tick, inputs in self._synchronizer.pop_ready_ticks(now)
            for skeleton in self._process_tick(tick, inputs)
        ]

    def _process_tick(self, tick: int, inputs: Mapping[str, _Input]) -> list[HandSkeleton]:
        # A slower stream's input may be held over from an earlier tick.
        current = {
            topic: message
            for topic, message in inputs.items()
            if stamp_to_tick(message.stamp, self._rate) == tick
        }
        reference = current.get(CROP_TOPIC) or next(iter(current.values()))
        if not self._decimator.accept_frame(reference.stamp):
            return []
        idle_skeletons, self._idle_skeletons = self._idle_skeletons, []
        if self._decimator.has_time_jump:
            self._tracker.reset()
            if self._stop_tracker:
                self._stop_tracker.reset()
        elif idle_skeletons and self._decimator.elapsed_ticks == 1:
            # While the scene is empty, every second image is not decoded.
            return [replace(skeleton, stamp=reference.stamp) for skeleton in idle_skeletons]
        group = inputs.get(CROP_TOPIC)
        all_crops = list(group.hands.values()) if isinstance(group, HandGroup) else []
        frame_id = (
            reference.first_message if isinstance(reference, HandGroup) else reference
        ).frame_id
        return self._track_hands(reference.stamp, frame_id, all_crops, current)

    def _track_hands(
        self, stamp: int, frame_id: str, all_crops: list[HandCrop], inputs: Mapping[str, _Input]
    ) -> list[HandSkeleton]:
        stop_crops = [crop for crop in all_crops if is_stop_only(crop.track_id)]
        crops = [crop for crop in all_crops if not is_stop_only(crop.track_id)]
        has_depth = bool(crops) and "depth" in self._sources
        # If depth shows that the zone is empty, only the stop search needs the other images.
        is_zone_empty = (
            has_depth
            and not self._tracker.is_hand_detected
            and all(
                crop.visibility == DetectionState.NO_HAND and not crop.has_motion for crop in crops
            )
        )
        frames = {} if is_zone_empty and not self._stop_tracker else self._decode_frames(inputs)
        if not (frames or has_depth):
            return []
        skeletons = self._tracker.track_hands(
            stamp, frame_id, crops, {} if is_zone_empty else frames
        )
        is_idle = self._tracker.is_idle and not crops
        if self._stop_tracker:
            stop_skeletons = self._stop_tracker.track_hands(stamp, frame_id, stop_crops, frames)
            skeletons = attach_track_ids(skeletons + stop_skeletons)
            is_idle = is_idle and self._stop_tracker.is_idle
        self._idle_skeletons = skeletons if is_idle else []
        return skeletons

    def get_warnings(self) -> list[str]:
        lagging = [
            f"{name} is silent or lags; going on without it"
            for name in self._synchronizer.lagging_streams
        ]
        return [*self._decode_errors.values(), *sorted(lagging), *self._tracker.get_warnings()]

    def _decode_frames(self, inputs: Mapping[str, _Input]) -> dict[str, Frame]:
        frames = {}
        for name, capture in inputs.items():
            if isinstance(capture, HandGroup):
                continue
            try:
                frames[name] = decode_frame(capture, self._settings)
                self._decode_errors.pop(name, None)
            except BadImageError as error:
                self._decode_errors[name] = f"dropping {name} frames: {error}"
        return frames

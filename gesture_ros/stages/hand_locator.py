"""Converts depth frames to a crop of each hand."""

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.messages import CROP_TOPIC
from gesture_ros.core.observations import Capture, attach_track_ids
from gesture_ros.core.ticks import FrameDecimator
from gesture_ros.imaging.conversion import compute_nearest_depth
from gesture_ros.imaging.image_quality import (
    TOO_CLOSE_MESSAGE,
    describe_depth_unit_error,
    describe_out_of_range,
)
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs
from gesture_ros.tracking.hand_locator import HandLocator
from gesture_ros.tracking.stop_search import StopLocator


class LocatorStage(Stage):
    def __init__(self, settings: Settings, rate: int, has_stop_search: bool = False) -> None:
        self._settings = settings
        self._decimator = FrameDecimator(rate)
        self._locator = HandLocator(settings.zone, rate, settings.max_hands)
        self._stop_locator = (
            StopLocator(settings.zone, rate, settings.max_hands) if has_stop_search else None
        )
        self._last_depth: Array | None = None
        self._is_too_close = False

    def process_message(self, topic: str, message: Capture, now: float) -> StageOutputs:
        if not self._decimator.accept_frame(message.stamp):
            return []
        if self._decimator.has_time_jump:
            self._locator.reset()
            if self._stop_locator:
                self._stop_locator.reset()
        frame = decode_frame(message, self._settings)
        crops = self._locator.locate_hands(frame)
        if self._stop_locator:
            crops = attach_track_ids(crops + self._stop_locator.locate_hands(frame, crops))
        self._last_depth, self._is_too_close = frame.image, crops[0].is_too_close
        return [(CROP_TOPIC, crop) for crop in crops]

    def get_warnings(self) -> list[str]:
        if self._is_too_close:
            return [f"{TOO_CLOSE_MESSAGE}; colour carries on"]
        if self._last_depth is None or not self._last_depth.any():
            return []
        nearest_depth, zone = compute_nearest_depth(self._last_depth), self._settings.zone
        if message := describe_depth_unit_error(self._last_depth, zone, self._settings.depth_scale):
            return [message]
        if nearest_depth > 2 * zone.far:
            return [
                f"{describe_out_of_range(nearest_depth, zone)}; "
                "come nearer, or raise it, as params_file:=robot does"
            ]
        return []

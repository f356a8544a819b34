"""Resamples one hand's messages in one modality to exactly one observation per tick."""

from dataclasses import replace

from gesture_ros.classification.preprocessing import (
    FullFramePreprocessor,
    Observation,
    decode_frame,
    preprocess_crop,
    preprocess_skeleton,
)
from gesture_ros.core.observations import Capture, DetectionState, HandCrop, HandSkeleton
from gesture_ros.core.ticks import HOLD_SECONDS, FrameDecimator
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.settings.parameters import Settings


class ObservationSampler:
    def __init__(
        self, modality: str, preprocessing: Preprocessing, settings: Settings, rate: int
    ) -> None:
        self._modality = modality
        self._preprocessing = preprocessing
        self._settings = settings
        self._max_hold_ticks = round(HOLD_SECONDS * rate)
        self._decimator = FrameDecimator(rate)
        self._frame_preprocessor = FullFramePreprocessor(modality, preprocessing)
        self._last_observation = Observation(DetectionState.BLIND)

    def sample_observations(self, message: Capture | HandCrop | HandSkeleton) -> list[Observation]:
        """Return one observation for each tick since the previous accepted message.

        A gap of up to `HOLD_SECONDS` repeats the previous observation; a longer gap is BLIND.
        """
        if not self._decimator.accept_frame(message.stamp):
            return []
        if self._decimator.has_time_jump:
            self._frame_preprocessor = FullFramePreprocessor(self._modality, self._preprocessing)
        observation = self._preprocess_message(message)
        previous, self._last_observation = self._last_observation, observation
        # The buffered motion may be ego-motion, so the classifier must discard its window.
        has_ego_motion = not isinstance(message, Capture) and message.camera_moves
        has_track_changed = observation.track_id != previous.track_id
        if self._decimator.has_time_jump or has_ego_motion or has_track_changed:
            return [replace(observation, is_restart=True)]
        gap_ticks = self._decimator.elapsed_ticks - 1
        padding = (
            previous if gap_ticks <= self._max_hold_ticks else Observation(DetectionState.BLIND)
        )
        return [padding] * gap_ticks + [observation]

    def _preprocess_message(self, message: Capture | HandCrop | HandSkeleton) -> Observation:
        if isinstance(message, HandSkeleton):
            return preprocess_skeleton(message)
        if isinstance(message, Capture):
            return self._frame_preprocessor.preprocess_frame(decode_frame(message, self._settings))
        if self._preprocessing.region == "frame":
            return self._frame_preprocessor.preprocess_frame(message)
        if message.camera_moves and message.patch:
            return Observation(DetectionState.NO_HAND, track_id=message.track_id)
        return preprocess_crop(message, self._preprocessing)

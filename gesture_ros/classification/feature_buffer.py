"""The sliding window of one hand in one modality."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.core.landmarks import ALL_TIPS, XY
from gesture_ros.core.observations import DetectionState, Side
from gesture_ros.core.track_columns import LOG_SIZE_COLUMN, POSITION, PRESENCE_COLUMN, TRACK_WIDTH
from gesture_ros.packs.model import RecurrentState

# The window is BLIND only after this long without usable input, since a depth image without a
# background is empty whenever the hand briefly leaves it.
BLIND_TIMEOUT_SECONDS = 0.8
# The number of detections in the window that its state needs to be HAND.
MIN_HAND_TICKS = 3
_MIN_SPEED_PALMS_PER_SECOND = 1.2
# A longer pause separates two motion segments.
_MAX_PAUSE_SECONDS = 0.2
# A gesture's score peaks within this time after its motion ends.
_MAX_SCORE_LATENCY_SECONDS = 0.9
# The step length assigned to a first detection, and to motion in a full frame.
_DEFAULT_STEP_PALMS = 1.0


def compute_sample_indices(length: int, count: int) -> Array:
    """Return `count` evenly spaced indices into `length` ticks, including the first and last."""
    return np.asarray(np.linspace(0, length - 1, count).round(), np.int64)


@dataclass
class _MotionSegment:
    """A run of moving ticks. Ages count ticks back from the newest."""

    start_age: int
    end_age: int
    path_length: float = 0.0


class FeatureBuffer:
    """Caches the features of the last `ticks` frames, so that each frame is encoded once."""

    def __init__(self, ticks: int, width: int, rate: int) -> None:
        self._rate = rate
        self.features = np.zeros((ticks, width), np.float32)
        self.track = np.zeros((ticks, TRACK_WIDTH), np.float32)
        self.network_state = RecurrentState()
        self._visibilities: deque[DetectionState] = deque(maxlen=ticks)
        self._sides: deque[Side] = deque(maxlen=ticks)
        self._step_lengths: deque[float] = deque(maxlen=ticks)
        self._last_detection: Observation | None = None

    def clear(self) -> None:
        """Discard everything except the handedness history, since the hand is unchanged."""
        self.features[:] = self.track[:] = 0
        self.network_state = RecurrentState()
        self._visibilities.clear()
        self._step_lengths.clear()
        self._last_detection = None

    def append(self, observation: Observation, features: Array | None) -> None:
        self.features[:-1], self.track[:-1] = self.features[1:], self.track[1:]
        self.features[-1] = 0 if features is None else features
        self.track[-1] = observation.track_row
        self.network_state.pending_tick_count += 1
        self._visibilities.append(observation.visibility)
        self._sides.append(observation.side)
        if observation.visibility == DetectionState.HAND and observation.frame is not None:
            self._step_lengths.append(_compute_step_length(self._last_detection, observation))
            self._last_detection = observation
        else:
            self._step_lengths.append(0.0)

    def get_detection_state(self) -> DetectionState:
        recent_states = list(self._visibilities)[-round(BLIND_TIMEOUT_SECONDS * self._rate) :]
        if all(state == DetectionState.BLIND for state in recent_states):
            return DetectionState.BLIND
        has_hand = self._visibilities.count(DetectionState.HAND) >= MIN_HAND_TICKS
        return DetectionState.HAND if has_hand else DetectionState.NO_HAND

    def get_side(self) -> Side:
        """Return the majority handedness of the window; on a tie, the oldest known one."""
        right_count, left_count = self._sides.count(Side.RIGHT), self._sides.count(Side.LEFT)
        if right_count != left_count:
            return Side.RIGHT if right_count > left_count else Side.LEFT
        return next((side for side in self._sides if side != Side.UNKNOWN), Side.UNKNOWN)

    def get_presence_mask(self, tick_count: int) -> Array:
        """Return whether each of the last `tick_count` ticks has a frame."""
        return self.track[-tick_count:, PRESENCE_COLUMN] > 0

    def compute_displacement(self, tick_count: int) -> float:
        """Return the palm's net displacement over the last `tick_count` ticks, in palm lengths."""
        rows = self.track[-tick_count:][self.get_presence_mask(tick_count)]
        return _compute_palm_distance(rows[0], rows[-1]) if len(rows) else 0.0

    def get_ticks_since_onset(self) -> int:
        """Return the age of the onset of the recent motion segment with the longest path.

        If no segment is recent, the newest one is used; if there is none, the whole window.
        """
        segments = self._find_motion_segments()
        if not segments:
            return len(self._step_lengths) - 1
        max_end_age = _MAX_SCORE_LATENCY_SECONDS * self._rate
        gesture_segment = max(
            (segment for segment in segments if segment.end_age < max_end_age),
            key=lambda segment: (segment.path_length, segment.start_age),
            default=segments[0],
        )
        return gesture_segment.start_age + 1

    def _find_motion_segments(self) -> list[_MotionSegment]:
        """Return the window's motion segments, newest first."""
        segments: list[_MotionSegment] = []
        max_gap_ticks = _MAX_PAUSE_SECONDS * self._rate + 1
        for age, step_length in enumerate(reversed(self._step_lengths)):
            if step_length * self._rate < _MIN_SPEED_PALMS_PER_SECOND:
                continue
            if not segments or age - segments[-1].start_age > max_gap_ticks:
                segments.append(_MotionSegment(start_age=age, end_age=age))
            segments[-1].start_age = age
            segments[-1].path_length += step_length
        return segments


def _compute_step_length(previous: Observation | None, current: Observation) -> float:
    """Return the motion of the palm and the fingertips between two detections, in palm lengths."""
    if previous is None or not current.track_row[POSITION].any():
        return _DEFAULT_STEP_PALMS
    step_length = _compute_palm_distance(previous.track_row, current.track_row)
    if previous.frame is not None and current.frame is not None and current.frame.ndim == 2:
        step_length += float(np.abs(current.frame - previous.frame)[ALL_TIPS, XY].max()) / 2
    return step_length


def _compute_palm_distance(start_row: Array, end_row: Array) -> float:
    """Return the distance between two track rows, in palm lengths."""
    dx, dy, log_size_change = (end_row[POSITION] - start_row[POSITION]).tolist()
    lateral_distance = np.hypot(dx, dy) / np.exp(end_row[LOG_SIZE_COLUMN])
    return float(np.hypot(lateral_distance, 2 * log_size_change))

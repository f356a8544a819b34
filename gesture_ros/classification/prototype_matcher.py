"""Detects enrolled gestures in one hand's stream, by cosine similarity to their prototypes."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.packs.manifest import Manifest
from gesture_ros.packs.motion import (
    MIN_FIGURE_WIDTH_PALMS,
    POSE_SECONDS,
    MotionEncoder,
    build_motion_rows,
    compute_path_width,
    is_stationary,
)
from gesture_ros.packs.prototypes import Prototypes

# The durations of the candidate segments, each of which ends at the current tick.
SEGMENT_DURATIONS_SECONDS = (0.6, 0.9, 1.35, 2.0, 3.0)
MIN_DETECTION_COUNT = 4
# The accepted range of a segment's duration divided by its prototype's.
_MIN_DURATION_RATIO, _MAX_DURATION_RATIO = 0.4, 2.4
# The maximum ratio does not apply to a segment up to this duration.
_SHORT_SEGMENT_SECONDS = 0.9
# The best match is emitted after this timeout without a better one, or when the hand stops.
_MATCH_TIMEOUT_SECONDS = 0.7
_STOP_WINDOW_SECONDS = 0.4
_STOP_STRICTNESS = 3
_DURATION_BONUS_WEIGHT = 0.3
# The interval after a match that is excluded from segments, since it holds the return stroke.
_RETURN_STROKE_SECONDS = 0.5
_MIN_POSE_DETECTION_FRACTION = 0.8
# Hysteresis: a matched pose keeps this score above this margin, so that it is emitted only once.
_HYSTERESIS_SCORE, _HYSTERESIS_MARGIN = 0.25, -0.2


def merge_match_scores(probabilities: Array, matches: Array, none_index: int) -> Array:
    """Insert `matches`, taking probability mass from `none` first and then from other labels."""
    unmatched = np.where(matches > 0, 0, probabilities)
    unmatched[none_index] = 0
    unmatched *= min(max(1 - matches.sum(), 0) / max(unmatched.sum(), 1e-9), 1)
    unmatched[none_index] = max(1 - unmatched.sum() - matches.sum(), 0)
    return np.asarray(unmatched + matches, probabilities.dtype)


@dataclass(frozen=True)
class _Match:
    """A segment and its closest stroke prototype. A positive `margin` is above the threshold."""

    prototype_index: int
    margin: float
    start_tick: int
    end_tick: int

    @property
    def priority(self) -> float:
        """The margin, plus a bonus for the duration of a segment that is above the threshold."""
        if self.margin <= 0:
            return self.margin
        return self.margin + _DURATION_BONUS_WEIGHT * math.log(self.end_tick - self.start_tick + 1)


class PrototypeMatcher:
    """Scores a stroke as a pulse after its best match, and a pose for as long as it is held."""

    def __init__(self, encoder: MotionEncoder, prototypes: Prototypes, manifest: Manifest) -> None:
        self._encoder = encoder
        self._rate = manifest.rate
        self._label_count = len(manifest.labels)
        self.none_index = manifest.labels.index(NONE_LABEL)
        self._poses = prototypes[prototypes.seconds == 0]
        self._strokes = prototypes[prototypes.seconds > 0]
        self._pulse_ticks = max(round(manifest.timing.debounce * manifest.rate), 1) + 1
        # Every match exceeds the pack's thresholds; a higher threshold requires a larger margin.
        self._min_score = max([manifest.default_threshold, *manifest.thresholds.values()])
        # The tick and the motion row of each recent detection.
        self._detections = deque[tuple[int, Array]](
            maxlen=round(SEGMENT_DURATIONS_SECONDS[-1] * self._rate)
        )
        self._tick = 0
        self.clear()

    def clear(self) -> None:
        self._detections.clear()
        self._pending_match: _Match | None = None
        self._emitted_match: _Match | None = None
        self._pulse_end_tick = 0
        self._min_start_tick = 0
        self._held_pose_class: int | None = None
        self._ongoing_stroke_class: int | None = None

    def score_observation(self, observation: Observation) -> Array:
        """Advance by one tick, and return each label's score."""
        self._tick += 1
        if observation.is_restart:
            self.clear()
        has_hand = observation.frame is not None
        if observation.frame is not None:
            row = build_motion_rows(observation.frame, observation.track_row)
            self._detections.append((self._tick, row))
        if len(self._strokes.classes):
            self._update_pending_match(self._find_best_match() if has_hand else None)
            self._emit_pending_match()
        scores = np.zeros(self._label_count, np.float32)
        if match := self._get_active_match():
            scores[self._get_stroke_class(match)] = self._convert_margin_to_score(match.margin)
        elif has_hand and len(self._poses.classes):
            self._write_pose_score(scores)
        return scores

    def get_ticks_since_onset(self) -> int | None:
        """Return the age of the start of the stroke whose pulse is active, if there is one."""
        match = self._get_active_match()
        return self._tick - match.start_tick if match else None

    def _get_active_match(self) -> _Match | None:
        return self._emitted_match if self._tick < self._pulse_end_tick else None

    def _get_stroke_class(self, match: _Match) -> int:
        return int(self._strokes.classes[match.prototype_index])

    def _convert_margin_to_score(self, margin: float) -> float:
        return self._min_score + (1 - self._min_score) * float(np.clip(margin, 0.01, 1))

    def _get_recent_segment(self, seconds: float, min_start_tick: int = 0) -> tuple[int, Array]:
        """Return the first tick and the motion rows of the detections in the last `seconds`."""
        min_start_tick = max(min_start_tick, self._tick - round(seconds * self._rate) + 1)
        detections = [(tick, row) for tick, row in self._detections if tick >= min_start_tick]
        start_tick = min((tick for tick, _ in detections), default=self._tick)
        return start_tick, np.array([row for _, row in detections])

    def _write_pose_score(self, scores: Array) -> None:
        _, rows = self._get_recent_segment(POSE_SECONDS)
        min_row_count = _MIN_POSE_DETECTION_FRACTION * round(POSE_SECONDS * self._rate)
        is_held = len(rows) >= min_row_count and is_stationary(rows, self._rate)
        if not is_held and self._held_pose_class is None:
            return
        margins = self._poses.compute_margins(self._encoder.embed_motion(rows))
        if is_held and margins.max() > 0:
            self._held_pose_class = int(self._poses.classes[margins.argmax()])
            scores[self._held_pose_class] = self._convert_margin_to_score(margins.max())
        elif (margins[self._poses.classes == self._held_pose_class] > _HYSTERESIS_MARGIN).any():
            scores[self._held_pose_class] = _HYSTERESIS_SCORE
        else:
            self._held_pose_class = None

    def _update_pending_match(self, match: _Match | None) -> None:
        min_priority = self._pending_match.priority if self._pending_match else 0
        if (
            match
            and match.margin > 0
            and self._get_stroke_class(match) == self._ongoing_stroke_class
        ):
            # A periodic gesture that continues, such as a wave, is emitted only once.
            self._min_start_tick = self._tick
        elif match and match.priority > min_priority:
            self._pending_match, self._ongoing_stroke_class = match, None
        elif match or self._has_hand_stopped():
            self._ongoing_stroke_class = None

    def _emit_pending_match(self) -> None:
        """Start the pending match's pulse, if its timeout has expired or the hand has stopped."""
        match = self._pending_match
        if match is None:
            return
        elapsed_seconds = (self._tick - match.end_tick) / self._rate
        if elapsed_seconds < _MATCH_TIMEOUT_SECONDS and not self._has_hand_stopped():
            return
        if not self._strokes.is_opposite[match.prototype_index]:
            self._emitted_match = match
            self._pulse_end_tick = self._tick + self._pulse_ticks
            self._ongoing_stroke_class = self._get_stroke_class(match)
        self._min_start_tick = match.end_tick + round(_RETURN_STROKE_SECONDS * self._rate)
        self._pending_match = None

    def _has_hand_stopped(self) -> bool:
        """Return whether the hand is lost or stationary for `_STOP_WINDOW_SECONDS`."""
        _, rows = self._get_recent_segment(_STOP_WINDOW_SECONDS)
        if len(rows) == 0:
            return True
        return len(rows) > 2 and is_stationary(rows, self._rate, strictness=_STOP_STRICTNESS)

    def _find_best_match(self) -> _Match | None:
        """Return the candidate segment with the highest priority, or None if none is eligible."""
        segments = dict(
            self._get_recent_segment(seconds, self._min_start_tick)
            for seconds in SEGMENT_DURATIONS_SECONDS
        )
        matches = (self._match_segment(start_tick, rows) for start_tick, rows in segments.items())
        return max(filter(None, matches), key=lambda match: match.priority, default=None)

    def _match_segment(self, start_tick: int, rows: Array) -> _Match | None:
        strokes = self._strokes
        duration = (self._tick - start_tick + 1) / self._rate
        max_durations = np.maximum(_MAX_DURATION_RATIO * strokes.seconds, _SHORT_SEGMENT_SECONDS)
        is_eligible = (duration >= _MIN_DURATION_RATIO * strokes.seconds) & (
            duration <= max_durations
        )
        if len(rows) < MIN_DETECTION_COUNT or not is_eligible.any():
            return None
        if strokes.is_figure.any() and compute_path_width(rows) < MIN_FIGURE_WIDTH_PALMS:
            is_eligible &= ~strokes.is_figure
        if not is_eligible.any() or is_stationary(rows, self._rate, strictness=_STOP_STRICTNESS):
            return None
        margins = strokes.compute_margins(self._encoder.embed_motion(rows))
        margins = np.where(is_eligible, margins, -np.inf)
        return _Match(
            prototype_index=int(margins.argmax()),
            margin=float(margins.max()),
            start_tick=start_tick,
            end_tick=self._tick,
        )

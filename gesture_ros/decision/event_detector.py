"""Converts one hand's stream of fused scores to one event per gesture."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.rejection import RejectionReason
from gesture_ros.packs.manifest import Manifest

_RELEASE_SCORE = 0.2
# After a matched stroke, the networks' detections are attributed to that stroke for this long.
_MATCH_SUPPRESSION_SECONDS = 1.3


class Detection(NamedTuple):
    class_id: int
    confidence: float


class DetectorResult(NamedTuple):
    """One tick's event, if any, and the reasons of the rejected candidates by label."""

    detection: Detection | None
    rejection_reasons: dict[str, RejectionReason]


class _DelayedDetection(NamedTuple):
    due_tick: float
    detection: Detection


@dataclass
class _Latch:
    detection_tick: int
    low_tick_count: int = 0


class EventDetector:
    """Detects a label whose score stays at or over its threshold for the debounce time.

    The label is then latched until its score has stayed low for the release time.
    """

    def __init__(self, manifest: Manifest) -> None:
        self._labels = manifest.labels
        self._timing = timing = manifest.timing
        self._rate = rate = manifest.rate
        self._configs = [manifest.get_label_config(label) for label in manifest.labels]
        self._pair_cooldowns = {label: manifest.get_cooldowns(label) for label in manifest.labels}
        self._debounce_ticks = max(round(timing.debounce * rate), 1)
        release_seconds = [
            timing.release if config.kind == "stroke" else timing.held_release
            for config in self._configs
        ]
        self._release_ticks = [max(round(rate * seconds), 1) for seconds in release_seconds]
        self._candidate_id = -1
        self._candidate_scores: list[float] = []
        self._latches: dict[int, _Latch] = {}
        self._cooldown_end_tick = -math.inf
        self._pair_cooldown_end_ticks: dict[str, float] = {}
        self._match_suppression_end_tick = -math.inf
        self._delayed: list[_DelayedDetection] = []
        self.select_gestures()

    def select_gestures(
        self, configured_gestures: Collection[str] = (), stop_gesture: str = ""
    ) -> None:
        """Enable the resting poses in `configured_gestures`; `stop_gesture` has no cooldown."""
        self._stop_gesture = stop_gesture
        self._is_enabled = np.array(
            [
                label != NONE_LABEL
                and (config.kind != "resting_pose" or label in configured_gestures)
                for label, config in zip(self._labels, self._configs, strict=True)
            ]
        )

    def detect_event(
        self, tick: int, probabilities: Array, thresholds: Array, pose: str = NONE_LABEL
    ) -> DetectorResult:
        """Process one tick. `pose` is the single-frame pose, whose label is not released."""
        self._release_latches(tick, probabilities, pose)
        reasons = {
            self._labels[class_id]: RejectionReason.OUTSCORED
            if self._is_enabled[class_id]
            else RejectionReason.DISABLED
            for class_id in np.flatnonzero(probabilities >= thresholds).tolist()
            if self._labels[class_id] != NONE_LABEL
        }
        enabled_scores = np.where(self._is_enabled, probabilities, 0)
        class_id = int(enabled_scores.argmax())
        score, detection = float(enabled_scores[class_id]), None
        if score < thresholds[class_id]:
            self._candidate_scores = []
        elif isinstance(result := self._confirm_candidate(tick, class_id, score), Detection):
            detection = result
        else:
            reasons[self._labels[class_id]] = result
        detection = self._schedule_detection(tick, detection, reasons)
        for delayed in self._delayed:
            reasons[self._labels[delayed.detection.class_id]] = RejectionReason.DELAYED
        if detection:
            reasons.pop(self._labels[detection.class_id], None)
        return DetectorResult(detection, reasons)

    def _release_latches(self, tick: int, probabilities: Array, pose: str) -> None:
        for class_id, latch in list(self._latches.items()):
            is_low = probabilities[class_id] < _RELEASE_SCORE and self._labels[class_id] != pose
            latch.low_tick_count = latch.low_tick_count + 1 if is_low else 0
            has_cooled_down = tick - latch.detection_tick >= self._timing.cooldown * self._rate
            if has_cooled_down and latch.low_tick_count >= self._release_ticks[class_id]:
                del self._latches[class_id]

    def _confirm_candidate(
        self, tick: int, class_id: int, score: float
    ) -> Detection | RejectionReason:
        """Apply the latch, the cooldowns and the debounce to a `score` over its threshold."""
        if reason := self._get_blocking_reason(tick, class_id):
            self._candidate_scores = []
            return reason
        if class_id != self._candidate_id:
            self._candidate_id, self._candidate_scores = class_id, []
        self._candidate_scores.append(score)
        if len(self._candidate_scores) < self._debounce_ticks:
            return RejectionReason.DEBOUNCE
        confidence = sum(self._candidate_scores) / len(self._candidate_scores)
        self._candidate_scores = []
        self._latches[class_id] = _Latch(tick)
        label, config = self._labels[class_id], self._configs[class_id]
        # Many strokes start from a resting pose, so it has no cooldown.
        if config.kind != "resting_pose" and not (config.matched and config.kind == "pose"):
            self._cooldown_end_tick = tick + self._timing.cooldown * self._rate
        end_tick = self._pair_cooldown_end_ticks.get(label, -math.inf)
        if tick < end_tick and label != self._stop_gesture:
            return RejectionReason.PAIR_COOLDOWN
        self._pair_cooldown_end_ticks = {
            next_label: tick + seconds * self._rate
            for next_label, seconds in self._pair_cooldowns[label].items()
        }
        return Detection(class_id, confidence)

    def _get_blocking_reason(self, tick: int, class_id: int) -> RejectionReason | None:
        if class_id in self._latches:
            return RejectionReason.NOT_RELEASED
        # The prototype matcher applies its own cooldown.
        if self._configs[class_id].matched or self._labels[class_id] == self._stop_gesture:
            return None
        if tick < self._cooldown_end_tick or (self._timing.one_at_a_time and self._latches):
            return RejectionReason.COOLDOWN
        return None

    def _schedule_detection(
        self, tick: int, detection: Detection | None, reasons: dict[str, RejectionReason]
    ) -> Detection | None:
        """Queue `detection` for its label's delay, and return the detection that is due.

        A matched label or the stop is due at once and clears the queue. Each discarded label is
        added to `reasons`.
        """
        if detection:
            label, config = self._labels[detection.class_id], self._configs[detection.class_id]
            if config.matched or label == self._stop_gesture:
                reason = RejectionReason.MATCHED_GESTURE
                if label == self._stop_gesture:
                    reason = RejectionReason.STOP_ACTIVE
                for delayed in self._delayed:
                    reasons[self._labels[delayed.detection.class_id]] = reason
                self._delayed = []
                self._match_suppression_end_tick = tick
                if config.matched and config.kind == "stroke":
                    self._match_suppression_end_tick += _MATCH_SUPPRESSION_SECONDS * self._rate
                return detection
            if tick < self._match_suppression_end_tick:
                reasons[label] = RejectionReason.MATCHED_GESTURE
            else:
                self._delayed.append(_DelayedDetection(tick + config.delay * self._rate, detection))
        if self._delayed and self._delayed[0].due_tick <= tick:
            return self._delayed.pop(0).detection
        return None

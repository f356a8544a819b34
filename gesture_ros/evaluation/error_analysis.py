"""Determines the cause of a miss or a false event."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gesture_ros.core.messages import Event, Scores
from gesture_ros.core.observations import DetectionState
from gesture_ros.core.rejection import RejectionReason, select_reason
from gesture_ros.decision.no_event_diagnostics import (
    Rejection,
    describe_detection_rate,
    get_enabled_label_mask,
)
from gesture_ros.decision.thresholds import get_threshold
from gesture_ros.evaluation.matching import EventMatches, MatchCriteria
from gesture_ros.evaluation.trace import TraceExcerpt
from gesture_ros.imaging.image_quality import PersistentIssues
from gesture_ros.packs.manifest import Manifest
from gesture_ros.recordings.annotations import Span
from gesture_ros.settings.parameters import Settings

_NEARBY_SECONDS = 2.0
# The time that a hand takes to enter or leave the view.
_TRANSITION_SECONDS = 0.7
_MIN_DETECTION_RATE = 0.6
_MIN_COMPETING_SCORE = 0.3
# All other reasons are counted under the name "held back".
_REJECTION_CAUSE_NAMES = {
    RejectionReason.DEBOUNCE: "too brief",
    RejectionReason.NOT_ARMED: "not armed",
    RejectionReason.TWO_HANDS: "both hands moved",
}


@dataclass(frozen=True)
class ErrorCause:
    """Errors are grouped by `name`. The scores of `competing_label` are plotted too."""

    name: str
    message: str
    competing_label: str = ""


def infer_cause_from_matches(
    span: Span | None, event: Event | None, matches: EventMatches, criteria: MatchCriteria
) -> ErrorCause | None:
    """Return the cause if it follows from the annotations and events, without any scores."""
    if span and event:
        message = f"{event.label} was emitted during {span.label}"
        return ErrorCause("wrong label", message, event.label)
    if event in matches.duplicates:
        return ErrorCause("repeat", "an event for this gesture had already been emitted")
    for miss in [span] if span else matches.misses:
        for insertion in [event] if event else matches.insertions:
            time = criteria.get_event_time(insertion)
            seconds_early, seconds_late = miss.start - time, time - miss.end
            is_near = max(seconds_early, seconds_late - criteria.late) < _NEARBY_SECONDS
            if is_near and insertion.label == miss.label:
                if seconds_early > 0:
                    offset = f"{seconds_early:.1f} s before its start"
                else:
                    offset = f"{seconds_late:.1f} s after its end"
                message = f"{miss.label} is annotated nearby, but was emitted {offset}"
                return ErrorCause("out of time", message)
    return None


class ErrorAnalyzer:
    """Determines causes from the trace of the run that emitted `events`."""

    def __init__(self, settings: Settings, manifest: Manifest, events: Sequence[Event]) -> None:
        self._settings = settings
        self._manifest = manifest
        self._events = events

    def get_threshold(self, label: str, excerpt: TraceExcerpt, fused: Scores) -> float:
        """Return the threshold at the tick of `fused`, which depends on the fused modalities."""
        states = {
            scores.modality: scores.window_state
            for scores in excerpt.get_modality_scores()
            if scores.stamp <= fused.stamp
        }
        modalities = [name for name, state in states.items() if state != DetectionState.BLIND]
        return get_threshold(label, modalities, self._settings, self._manifest)

    def explain_miss(self, span: Span, excerpt: TraceExcerpt) -> ErrorCause:
        """`excerpt` must cover the interval in which an event would have been a hit."""
        if not excerpt.get_fused_scores():
            return ErrorCause("no frames", "the recording has no usable frames here")
        cause = self._find_miss_cause(span, excerpt)
        image_issues = PersistentIssues(excerpt.get_quality_checks()).get_messages()
        return replace(cause, message="; ".join([cause.message, *image_issues]))

    def explain_insertion(
        self, event: Event, excerpt: TraceExcerpt, spans: Sequence[Span]
    ) -> ErrorCause:
        gesture_ends = [(span.end, span.label) for span in spans]
        gesture_ends += [(other.time, other.label) for other in self._events]
        for time, label in gesture_ends:
            elapsed = event.time - time
            is_return = self._manifest.get_label_config(label).return_stroke == event.label
            if is_return and 0 < elapsed < _NEARBY_SECONDS + _TRANSITION_SECONDS:
                message = f"it came {elapsed:.1f} s after {label}, and may be its return stroke"
                return ErrorCause("return stroke", message, label)
        score_text = f"it scored {event.confidence:.2f}"
        for name, verb, start in (
            ("hand leaving", "left", event.time),
            ("hand arriving", "entered", event.time - 2 * _TRANSITION_SECONDS),
        ):
            transition = excerpt.slice_interval(start, start + _TRANSITION_SECONDS)
            rate = _compute_detection_rate(transition, default=1, hand_id=event.hand_id)
            if rate < _MIN_DETECTION_RATE:
                return ErrorCause(name, f"{score_text} as the hand {verb} the view")
        return ErrorCause("other motion", f"{score_text} where no gesture is annotated")

    def _find_miss_cause(self, span: Span, excerpt: TraceExcerpt) -> ErrorCause:
        label, fused_scores = span.label, excerpt.get_fused_scores()
        peak_time, peak = find_peak_score(fused_scores, label)
        threshold = self.get_threshold(label, excerpt, peak)
        reason = select_reason(
            scores.rejection_reasons.get(label)
            for _, scores in fused_scores
            if scores.track_id == peak.track_id
        )
        rejection = Rejection.from_scores(label, peak, threshold, self._manifest)
        message = replace(rejection, reason=reason).format_message(self._settings)
        if rejection.score >= threshold:
            return self._describe_rejection(reason, message, span, peak_time)

        if all(scores.visibility == DetectionState.BLIND for _, scores in fused_scores):
            return ErrorCause("blind", "no modality had a usable image")
        detection_rate = _compute_detection_rate(
            excerpt.slice_interval(span.start, span.end),
            default=_compute_detection_rate(excerpt, default=0),
        )
        if detection_rate < _MIN_DETECTION_RATE:
            rate_text = describe_detection_rate(detection_rate)
            return ErrorCause(
                name="hand lost" if detection_rate else "no hand",
                message=f"{rate_text}; {message}" if rejection.score else rate_text,
            )

        peaks = _find_modality_peaks(excerpt, label, peak.track_id)
        competing_label, competing_score = self._find_competing_label(label, excerpt)
        if max(peaks.values(), default=0) >= threshold:
            peak_list = ", ".join(f"{name} {peaks[name]:.2f}" for name in sorted(peaks))
            return ErrorCause("modalities disagree", f"{message} ({peak_list})", competing_label)
        if competing_label and competing_score > rejection.score:
            message += f"; {competing_label} scored {competing_score:.2f}"
            return ErrorCause("looked like another", message, competing_label)
        return ErrorCause("low score", message, competing_label)

    def _describe_rejection(
        self, reason: RejectionReason | None, message: str, span: Span, peak_time: float
    ) -> ErrorCause:
        if reason in _REJECTION_CAUSE_NAMES:
            return ErrorCause(_REJECTION_CAUSE_NAMES[reason], message)
        for event in reversed(self._events):
            if span.start - _NEARBY_SECONDS < event.time <= peak_time:
                message += f"; {event.label} was emitted {peak_time - event.time:.1f} s earlier"
                return ErrorCause("held back", message, event.label)
        return ErrorCause("held back", message)

    def _find_competing_label(self, label: str, excerpt: TraceExcerpt) -> tuple[str, float]:
        """Return the best other label, or "" under `_MIN_COMPETING_SCORE`, and its peak score."""
        labels = self._manifest.labels
        is_enabled = get_enabled_label_mask(self._settings, self._manifest)
        is_candidate = is_enabled & (np.array(labels) != label)
        probabilities = np.array([scores.probabilities for _, scores in excerpt.get_fused_scores()])
        candidate_scores = np.where(is_candidate, probabilities, 0)
        score = float(candidate_scores.max())
        if score < _MIN_COMPETING_SCORE:
            return "", score
        return labels[int(candidate_scores.argmax()) % len(labels)], score


def get_label_score(scores: Scores, label: str) -> float:
    return float(scores.probabilities[scores.labels.index(label)])


def rank_hands_by_score(excerpt: TraceExcerpt, label: str) -> list[int]:
    """Return the ids of the detected hands, by descending peak score for `label`."""
    with_hand = [
        scores
        for _, scores in excerpt.get_fused_scores()
        if scores.window_state == DetectionState.HAND
    ]
    with_hand.sort(key=lambda scores: -get_label_score(scores, label))
    return list(dict.fromkeys(scores.track_id for scores in with_hand))


def find_peak_score(
    timed_scores: Sequence[tuple[float, Scores]], label: str
) -> tuple[float, Scores]:
    """Return the (time, scores) item in which `label` scores highest."""
    return max(timed_scores, key=lambda item: get_label_score(item[1], label))


def _find_modality_peaks(excerpt: TraceExcerpt, label: str, hand_id: int) -> dict[str, float]:
    peaks: dict[str, float] = defaultdict(float)
    for scores in excerpt.get_modality_scores():
        if scores.track_id == hand_id:
            peaks[scores.modality] = max(peaks[scores.modality], get_label_score(scores, label))
    return peaks


def _compute_detection_rate(
    excerpt: TraceExcerpt, default: float, hand_id: int | None = None
) -> float:
    """Return the fraction of ticks with `hand_id` (None: any hand), or `default` without ticks."""
    fused_scores = excerpt.get_fused_scores()
    if not fused_scores:
        return default
    detection_times = {
        time
        for time, scores in fused_scores
        if scores.visibility == DetectionState.HAND and hand_id in (None, scores.track_id)
    }
    return len(detection_times) / len({time for time, _ in fused_scores})

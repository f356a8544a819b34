"""The misses and false events of a recording, each with its cause and figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from gesture_ros.core.messages import Event
from gesture_ros.evaluation.error_analysis import (
    ErrorAnalyzer,
    ErrorCause,
    infer_cause_from_matches,
    rank_hands_by_score,
)
from gesture_ros.evaluation.error_figures import (
    HandStrip,
    ScorePanel,
    build_hand_strip,
    build_score_panel,
)
from gesture_ros.evaluation.matching import EventMatches, MatchCriteria
from gesture_ros.evaluation.trace import TraceExcerpt
from gesture_ros.recordings.annotations import Span

_MARGIN_SECONDS = 0.5
_BEFORE_EVENT_SECONDS = 2.5
_AFTER_EVENT_SECONDS = 1.5
_MAX_HAND_COUNT = 3
_UNEXPLAINED_MISS = ErrorCause("no event", "no event was emitted")
_UNEXPLAINED_INSERTION = ErrorCause("unprompted", "no gesture is annotated here")


@dataclass(frozen=True)
class ErrorExplanation:
    """A missed `span`, a false `event`, or both. The figures cover `start` to `end`.

    `is_miss` is false if `event` is a substitution in a span that also has a hit.
    """

    span: Span | None
    event: Event | None
    is_miss: bool
    cause: ErrorCause
    start: float = 0.0
    end: float = 0.0
    strip: HandStrip | None = None
    panels: Sequence[ScorePanel] = ()

    @property
    def time(self) -> float:
        if self.event:
            return self.event.time
        return self.span.start if self.span else 0.0

    @property
    def label(self) -> str:
        if self.span:
            return self.span.label
        return self.event.label if self.event else ""


def list_errors(matches: EventMatches, criteria: MatchCriteria) -> list[ErrorExplanation]:
    """Return the errors in time order, with the causes that follow from `matches` alone."""
    errors = []
    for span, event, is_miss in _iterate_errors(matches):
        default_cause = _UNEXPLAINED_INSERTION if event else _UNEXPLAINED_MISS
        cause = infer_cause_from_matches(span, event, matches, criteria) or default_cause
        errors.append(ErrorExplanation(span, event, is_miss, cause))
    return sorted(errors, key=lambda error: error.time)


def explain_errors(
    matches: EventMatches,
    criteria: MatchCriteria,
    analyzer: ErrorAnalyzer,
    read_excerpt: Callable[[float, float], TraceExcerpt],
) -> list[ErrorExplanation]:
    """Return the errors with the causes and figures derived from `read_excerpt(start, end)`."""
    spans = [*matches.misses, *(span for span, _ in matches.hits)]
    explanations = []
    for error in list_errors(matches, criteria):
        span, event, cause = error.span, error.event, error.cause
        if span:
            start, end = span.start - _MARGIN_SECONDS, span.end + criteria.late + _MARGIN_SECONDS
        else:
            start, end = error.time - _BEFORE_EVENT_SECONDS, error.time + _AFTER_EVENT_SECONDS
        excerpt = read_excerpt(max(start, 0), max(end, error.time + _MARGIN_SECONDS))
        if span and cause is _UNEXPLAINED_MISS:
            # Exclude the scores of the next gesture.
            later_starts = [other.start for other in spans if other.start >= span.end]
            deadline = min([span.end + criteria.late, *later_starts])
            cause = analyzer.explain_miss(span, excerpt.slice_interval(span.start, deadline))
        elif event and cause is _UNEXPLAINED_INSERTION:
            cause = analyzer.explain_insertion(event, excerpt, spans)
        hand_ids = rank_hands_by_score(excerpt, error.label)[:_MAX_HAND_COUNT]
        panels = [
            build_score_panel(excerpt, label, hand_id, analyzer, show_hand_id=len(hand_ids) > 1)
            for hand_id in hand_ids
            for label in dict.fromkeys(filter(None, (error.label, cause.competing_label)))
        ]
        explanations.append(
            replace(
                error,
                cause=cause,
                start=excerpt.start,
                end=excerpt.end,
                strip=build_hand_strip(excerpt),
                panels=panels,
            )
        )
    return explanations


def _iterate_errors(matches: EventMatches) -> Iterator[tuple[Span | None, Event | None, bool]]:
    """Yield (span, event, is_miss). A miss and its first substitution are one error."""
    remaining_misses = {id(span): span for span in matches.misses}
    for span, event in matches.substitutions:
        yield span, event, remaining_misses.pop(id(span), None) is not None
    for span in remaining_misses.values():
        yield span, None, True
    for event in matches.duplicates + matches.insertions:
        yield None, event, False

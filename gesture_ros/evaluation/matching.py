"""Matches emitted events to annotated gestures."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import Event
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span


@dataclass
class EventMatches:
    """A duplicate repeats a hit, a substitution has the wrong label, an insertion has no span."""

    hits: list[tuple[Span, Event]] = field(default_factory=list)
    misses: list[Span] = field(default_factory=list)
    duplicates: list[Event] = field(default_factory=list)
    substitutions: list[tuple[Span, Event]] = field(default_factory=list)
    insertions: list[Event] = field(default_factory=list)

    @property
    def false_events(self) -> list[Event]:
        return [*self.duplicates, *(event for _, event in self.substitutions), *self.insertions]


@dataclass(frozen=True)
class MatchCriteria:
    """The conditions under which an event is a hit.

    Its time must lie between the gesture's start and `late` seconds after its end. With `by_start`,
    as in SFINGE 3D, its estimated start must lie in the gesture or up to `late` seconds before.
    Events in the first `skip` seconds of a recording are ignored.
    """

    late: float = 1.0
    skip: float = 0.0
    by_start: bool = False

    def get_event_time(self, event: Event) -> float:
        return event.start + self.late if self.by_start else event.time


def match_events(
    spans: Sequence[Span], events: Sequence[Event], criteria: MatchCriteria | None = None
) -> EventMatches:
    """Match each event to the earliest unmatched span of its label that contains it."""
    criteria = criteria or MatchCriteria()
    # Of spans with equal starts, the first one listed is the last in this order.
    sorted_spans = sorted(
        (span for span in reversed(spans) if span.label != NONE_LABEL), key=lambda span: span.start
    )
    pending_spans = deque(sorted_spans)
    active_spans: list[Span] = []
    matched_span_ids: set[int] = set()
    matches = EventMatches()
    scored_events = [event for event in events if event.time >= criteria.skip]
    for event in sorted(scored_events, key=criteria.get_event_time):
        time = criteria.get_event_time(event)
        while pending_spans and pending_spans[0].start <= time:
            active_spans.append(pending_spans.popleft())
        active_spans = [span for span in active_spans if time <= span.end + criteria.late]
        candidates = [span for span in active_spans if span.label == event.label]
        if span := next((span for span in candidates if id(span) not in matched_span_ids), None):
            matched_span_ids.add(id(span))
            matches.hits.append((span, event))
        elif candidates:
            matches.duplicates.append(event)
        elif not active_spans:
            matches.insertions.append(event)
        elif active_spans[-1].label != IGNORE_LABEL:
            matches.substitutions.append((active_spans[-1], event))
    matches.misses = [
        span
        for span in sorted_spans
        if span.label != IGNORE_LABEL and id(span) not in matched_span_ids
    ]
    return matches

"""The benchmark's metrics. Each is a ratio of two sums over clips."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from gesture_ros.core.messages import Event
from gesture_ros.evaluation.matching import EventMatches

Unit = Literal["fraction", "per_hour", "count"]


@dataclass(frozen=True)
class ClipResult:
    """`negative_seconds` is the time in which any event counts as an insertion."""

    subject: str
    events: Sequence[Event]
    matches: EventMatches
    negative_seconds: float

    @property
    def gesture_count(self) -> int:
        return len(self.matches.hits) + len(self.matches.misses)


@dataclass(frozen=True)
class Metric:
    """`count_clip` returns one clip's numerator and denominator."""

    name: str
    count_clip: Callable[[ClipResult], tuple[float, float]]
    unit: Unit = "fraction"
    is_higher_better: bool = True


def _count_correct_clip(result: ClipResult) -> tuple[float, float]:
    if not result.gesture_count:
        return 0, 0
    return int(not result.matches.misses and not result.matches.false_events), 1


def _count_wrong_label(result: ClipResult) -> tuple[float, float]:
    if not result.gesture_count:
        return 0, 0
    return int(bool(result.matches.substitutions)), 1


def _count_quiet_clip(labels: Collection[str], result: ClipResult) -> tuple[float, float]:
    if result.gesture_count:
        return 0, 0
    return int(any(not labels or event.label in labels for event in result.matches.false_events)), 1


def _count_hits(labels: Collection[str], result: ClipResult) -> tuple[float, float]:
    hit_count = sum(not labels or span.label in labels for span, _ in result.matches.hits)
    miss_count = sum(not labels or span.label in labels for span in result.matches.misses)
    return hit_count, hit_count + miss_count


def _count_f1(result: ClipResult) -> tuple[float, float]:
    matches = result.matches
    error_count = len(matches.misses) + len(matches.false_events)
    return 2 * len(matches.hits), 2 * len(matches.hits) + error_count


def _count_insertions(result: ClipResult) -> tuple[float, float]:
    return len(result.matches.insertions), result.negative_seconds / 3600


def _count_false_events(result: ClipResult) -> tuple[float, float]:
    return len(result.matches.false_events), 1


def create_recall_metric(name: str, labels: Collection[str] = ()) -> Metric:
    """Create the recall of the gestures with these `labels`, or of all gestures."""
    return Metric(name, partial(_count_hits, labels))


def create_quiet_clip_metric(name: str, labels: Collection[str] = ()) -> Metric:
    """Create the fraction of clips without a gesture that give one of `labels`, or any event."""
    return Metric(name, partial(_count_quiet_clip, labels), is_higher_better=False)


RECALL = create_recall_metric("recall")
F1 = Metric("f1", _count_f1)
CORRECT_CLIPS = Metric("correct", _count_correct_clip)
WRONG_LABEL = Metric("wrong_label", _count_wrong_label, is_higher_better=False)
QUIET_CLIPS_WITH_EVENT = create_quiet_clip_metric("quiet_clips_with_event")
EVENTS_PER_HOUR = Metric("false_events", _count_insertions, "per_hour", is_higher_better=False)
OTHER_EVENTS = Metric("other_events", _count_false_events, "count", is_higher_better=False)

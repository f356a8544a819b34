"""The metrics of an evaluation on continuous recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from rapidfuzz.distance import Levenshtein

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import Event
from gesture_ros.evaluation.matching import EventMatches, MatchCriteria, match_events
from gesture_ros.evaluation.report_tables import Report
from gesture_ros.evaluation.statistics import (
    estimate_f1_score,
    estimate_hourly_rate,
    estimate_median,
    estimate_proportion,
)
from gesture_ros.evaluation.streams import RecordingResult
from gesture_ros.evaluation.thresholds import select_threshold
from gesture_ros.packs.labels import get_return_stroke
from gesture_ros.recordings.annotations import IGNORE_LABEL


def build_event_report(results: Sequence[RecordingResult], criteria: MatchCriteria) -> Report:
    all_matches = [match_events(result.spans, result.events, criteria) for result in results]
    overall = _summarize_events([(result, result.events) for result in results], criteria)
    modality_keys = {key for result in results for key in result.events_by_modalities}
    summaries_by_modalities = {}
    for key in sorted(modality_keys, key=lambda key: (key.count("+"), key)):
        runs = [
            (result, result.events_by_modalities[key])
            for result in results
            if key in result.events_by_modalities
        ]
        summaries_by_modalities[key] = _summarize_events(runs, criteria)
    sweep = []
    for threshold in results[0].events_by_threshold:
        runs = [(result, result.events_by_threshold[threshold]) for result in results]
        sweep.append({"threshold": threshold, **_summarize_events(runs, criteria)})
    modality_count = max((len(key.split("+")) for key in modality_keys), default=1)
    return {
        "kind": "events",
        "rule": asdict(criteria),
        "overall": overall | _compute_detailed_metrics(all_matches),
        "classes": _compute_class_metrics(all_matches),
        "modalities": summaries_by_modalities,
        "sweep": sweep,
        "suggested_threshold": _suggest_threshold(sweep, modality_count),
        "confusion": _build_confusion_matrix(all_matches),
        "recordings": [
            _describe_recording(result, matches)
            for result, matches in zip(results, all_matches, strict=True)
        ],
    }


def _summarize_events(
    runs: Sequence[tuple[RecordingResult, list[Event]]], criteria: MatchCriteria
) -> Report:
    """Score each list of events against the annotations of its recording."""
    all_matches = [match_events(result.spans, events, criteria) for result, events in runs]
    seconds = sum(_compute_scored_seconds(result, criteria) for result, _ in runs)
    false_event_count = sum(len(matches.false_events) for matches in all_matches)
    metrics = _compute_detection_metrics(
        hit_count=sum(len(matches.hits) for matches in all_matches),
        false_event_count=false_event_count,
        miss_count=sum(len(matches.misses) for matches in all_matches),
    )
    return metrics | {
        "seconds": seconds,
        "false_per_hour": asdict(estimate_hourly_rate(false_event_count, seconds)),
        "by_recording": _count_recording_outcomes(all_matches),
    }


def _compute_scored_seconds(result: RecordingResult, criteria: MatchCriteria) -> float:
    """Return the duration without the skipped start and the ignored spans."""
    ignored_spans = [span for span in result.spans if span.label == IGNORE_LABEL]
    scored_seconds, resume_time = 0.0, criteria.skip
    for span in sorted(ignored_spans, key=lambda span: span.start):
        scored_seconds += max(span.start - resume_time, 0)
        resume_time = max(resume_time, span.end + criteria.late)
    return scored_seconds + max(result.seconds - resume_time, 0)


def _compute_detection_metrics(hit_count: int, false_event_count: int, miss_count: int) -> Report:
    return {
        "gestures": hit_count + miss_count,
        "hits": hit_count,
        "false_events": false_event_count,
        "precision": asdict(estimate_proportion(hit_count, hit_count + false_event_count)),
        "recall": asdict(estimate_proportion(hit_count, hit_count + miss_count)),
        "f1": asdict(estimate_f1_score(hit_count, false_event_count, miss_count)),
    }


def _count_recording_outcomes(all_matches: Sequence[EventMatches]) -> dict[str, int]:
    """Count whole recordings, which is the metric for data sets of short clips."""
    positives = [matches for matches in all_matches if matches.hits or matches.misses]
    negatives = [matches for matches in all_matches if not (matches.hits or matches.misses)]
    return {
        "with_gestures": len(positives),
        "exactly_right": sum(not (matches.misses or matches.false_events) for matches in positives),
        "with_wrong_label": sum(bool(matches.substitutions) for matches in positives),
        "without_gestures": len(negatives),
        "firing_without_gestures": sum(bool(matches.false_events) for matches in negatives),
    }


def _compute_detailed_metrics(all_matches: Sequence[EventMatches]) -> Report:
    hits = [pair for matches in all_matches for pair in matches.hits]
    substitutions = [pair for matches in all_matches for pair in matches.substitutions]
    gesture_count = len(hits) + sum(len(matches.misses) for matches in all_matches)
    edit_count = sum(map(_compute_edit_distance, all_matches))
    accuracy = estimate_proportion(max(gesture_count - edit_count, 0), gesture_count)
    start_delay = estimate_median([event.time - span.start for span, event in hits])
    end_delay = estimate_median([event.time - span.end for span, event in hits])
    return {
        "repeats": sum(len(matches.duplicates) for matches in all_matches),
        "wrong_label": len(substitutions),
        "opposite": sum(
            event.label == get_return_stroke(span.label) for span, event in substitutions
        ),
        "unprompted": sum(len(matches.insertions) for matches in all_matches),
        "recordings_with_false_events": sum(bool(matches.false_events) for matches in all_matches),
        "delay_from_start": asdict(start_delay),
        "delay_from_end": asdict(end_delay),
        "levenshtein_accuracy": asdict(accuracy),
    }


def _compute_edit_distance(matches: EventMatches) -> int:
    """Return the Levenshtein distance between the annotated and the emitted label sequence."""
    spans = [*matches.misses, *(span for span, _ in matches.hits)]
    events = [*matches.false_events, *(event for _, event in matches.hits)]
    return Levenshtein.distance(
        [span.label for span in sorted(spans, key=lambda span: span.start)],
        [event.label for event in sorted(events, key=lambda event: event.time)],
    )


def _compute_class_metrics(all_matches: Sequence[EventMatches]) -> Report:
    hits = Counter(span.label for matches in all_matches for span, _ in matches.hits)
    false_events = Counter(event.label for matches in all_matches for event in matches.false_events)
    misses = Counter(span.label for matches in all_matches for span in matches.misses)
    return {
        label: _compute_detection_metrics(hits[label], false_events[label], misses[label])
        for label in sorted(hits + false_events + misses)
    }


def _suggest_threshold(sweep: Sequence[Report], modality_count: int) -> float | None:
    """Return None if no gesture is annotated, since the highest threshold would always win."""
    if not sweep or not sweep[0]["gestures"]:
        return None
    counts = {row["threshold"]: (row["hits"], row["false_events"]) for row in sweep}
    return select_threshold(counts, modality_count)


def _build_confusion_matrix(all_matches: Sequence[EventMatches]) -> Report:
    """Rows are annotated labels, and columns are emitted labels."""
    counts = Counter[tuple[str, str]]()
    for matches in all_matches:
        substituted_spans = {span for span, _ in matches.substitutions}
        for span, event in matches.hits + matches.substitutions:
            counts[span.label, event.label] += 1
        for span in matches.misses:
            if span not in substituted_spans:
                counts[span.label, NONE_LABEL] += 1
        for event in matches.insertions + matches.duplicates:
            counts[NONE_LABEL, event.label] += 1
    labels = [*sorted({label for pair in counts for label in pair} - {NONE_LABEL}), NONE_LABEL]
    return {
        "labels": labels,
        "counts": [[counts[row, column] for column in labels] for row in labels],
    }


def _describe_recording(result: RecordingResult, matches: EventMatches) -> Report:
    missed_spans = set(matches.misses)
    events = [asdict(event) | {"hit": True} for _, event in matches.hits]
    events += [asdict(event) | {"hit": False} for event in matches.false_events]
    return {
        "name": result.name,
        "seconds": result.seconds,
        "warnings": result.warnings,
        "spans": [
            asdict(span) | {"missed": span in missed_spans}
            for span in result.spans
            if span.label != NONE_LABEL
        ],
        "events": sorted(events, key=lambda event: event["time"]),
    }

"""Compares the reports of two packs or settings on the same recordings."""

from collections import Counter
from collections.abc import Iterator

from scipy import stats

from gesture_ros.evaluation.report_tables import Report

_SAME_EVENT_TOLERANCE_SECONDS = 1.0


def compare_reports(first: Report, second: Report) -> Report:
    """Return `second`, the errors that only one report has, and a sign test for each error type."""
    first_errors = list(_find_exclusive_errors(first, second))
    second_errors = list(_find_exclusive_errors(second, first))
    first_counts = Counter(error["kind"] for error in first_errors)
    second_counts = Counter(error["kind"] for error in second_errors)
    return {
        "second": second,
        "only": {"first": first_errors, "second": second_errors},
        "p_values": {
            error_type: _compute_sign_test(first_counts[error_type], second_counts[error_type])
            for error_type in ("miss", "false")
        },
    }


def _find_exclusive_errors(report: Report, other_report: Report) -> Iterator[Report]:
    pairs = zip(report["recordings"], other_report["recordings"], strict=True)
    for index, (recording, other) in enumerate(pairs):
        for span in _find_exclusive_misses(recording, other):
            yield _make_error(index, "miss", span["label"], span["start"])
        for event in _find_exclusive_false_events(recording, other):
            yield _make_error(index, "false", event["label"], event["time"])


def _find_exclusive_misses(recording: Report, other: Report) -> Iterator[Report]:
    """Yield the misses that are hits in `other`, which excludes gestures disabled there."""
    other_hits = {
        (span["start"], span["end"], span["label"]) for span in other["spans"] if not span["missed"]
    }
    for span in recording["spans"]:
        if span["missed"] and (span["start"], span["end"], span["label"]) in other_hits:
            yield span


def _find_exclusive_false_events(recording: Report, other: Report) -> Iterator[Report]:
    unpaired_events = [event for event in other["events"] if not event["hit"]]
    for event in recording["events"]:
        if event["hit"]:
            continue
        for candidate in unpaired_events:
            is_near = abs(candidate["time"] - event["time"]) <= _SAME_EVENT_TOLERANCE_SECONDS
            if is_near and candidate["label"] == event["label"]:
                unpaired_events.remove(candidate)
                break
        else:
            yield event


def _make_error(recording_index: int, error_type: str, label: str, time: float) -> Report:
    return {"recording": recording_index, "kind": error_type, "label": label, "time": time}


def _compute_sign_test(first_count: int, second_count: int) -> float:
    """Return the two-sided p-value for the hypothesis that both error rates are equal."""
    total = first_count + second_count
    return float(stats.binomtest(first_count, total).pvalue) if total else 1.0

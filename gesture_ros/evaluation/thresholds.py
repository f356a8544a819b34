"""Selects a base threshold from the hits and false events at each value of a sweep."""

from collections.abc import Mapping

SWEEP_THRESHOLDS = (0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
# The cost of one false event, in missed gestures.
_FALSE_EVENT_COST = 2


def get_candidate_thresholds(modality_count: int) -> tuple[float, ...]:
    """Return the thresholds that one modality cannot reach while the others score 0."""
    return tuple(
        threshold for threshold in SWEEP_THRESHOLDS if threshold > 1 / max(modality_count, 2)
    )


def select_threshold(counts: Mapping[float, tuple[int, int]], modality_count: int) -> float:
    """Return the median of the best candidates. `counts` has hits and false events by threshold."""
    gains = {
        threshold: counts[threshold][0] - _FALSE_EVENT_COST * counts[threshold][1]
        for threshold in get_candidate_thresholds(modality_count)
    }
    best_thresholds = [threshold for threshold in gains if gains[threshold] == max(gains.values())]
    return best_thresholds[len(best_thresholds) // 2]

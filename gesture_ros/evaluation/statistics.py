"""Point estimates with 95 % confidence intervals."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy import stats

_CONFIDENCE_LEVEL = 0.95
_SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class Estimate:
    """A field is None if the sample is too small to estimate it."""

    value: float | None
    low: float | None = None
    high: float | None = None


def estimate_proportion(count: int, total: int) -> Estimate:
    """Return `count / total` with its Wilson score interval."""
    if not total:
        return Estimate(None)
    low, high = stats.binomtest(count, total).proportion_ci(_CONFIDENCE_LEVEL, method="wilson")
    return Estimate(count / total, float(low), float(high))


def estimate_f1_score(hit_count: int, false_event_count: int, miss_count: int) -> Estimate:
    """Return F1 = 2J / (1 + J), with the interval transformed from that of the Jaccard index J."""
    jaccard = estimate_proportion(hit_count, hit_count + false_event_count + miss_count)
    return Estimate(
        *(None if value is None else 2 * value / (1 + value) for value in astuple(jaccard))
    )


def estimate_hourly_rate(count: int, seconds: float) -> Estimate:
    """Return the events per hour, with the exact one-sided Poisson upper bound."""
    if seconds <= 0:
        return Estimate(None)
    max_count = float(stats.gamma.ppf(_CONFIDENCE_LEVEL, count + 1))
    return Estimate(
        value=count * _SECONDS_PER_HOUR / seconds, high=max_count * _SECONDS_PER_HOUR / seconds
    )


def estimate_median(values: Sequence[float]) -> Estimate:
    """Return the median, with an interval from order statistics if there are at least 6 values."""
    if not values:
        return Estimate(None)
    median = float(np.median(values))
    rank = int(stats.binom.ppf((1 - _CONFIDENCE_LEVEL) / 2, len(values), 0.5))
    if rank < 1:
        return Estimate(median)
    sorted_values = sorted(values)
    return Estimate(median, sorted_values[rank - 1], sorted_values[-rank])

"""95 % confidence intervals of the benchmark's metrics, clustered by person."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import stats

from gesture_ros.benchmark.metrics import ClipResult, Metric
from gesture_ros.benchmark.table import Measurement

_RESAMPLE_COUNT = 2000
_QUANTILES = (0.025, 0.975)


def measure_metric(metric: Metric, results: Sequence[ClipResult]) -> Measurement:
    """Return the metric with an interval that covers both sampling units, people and events.

    The bootstrap over people alone is too narrow for a few people, or where none made an error.
    """
    counts_by_subject = defaultdict(list)
    for result in results:
        counts_by_subject[result.subject].append(metric.count_clip(result))
    counts = np.array([np.sum(rows, axis=0) for rows in counts_by_subject.values()], float)
    counts = counts[counts[:, 1] > 0]
    numerator, denominator = counts.sum(axis=0)
    if metric.unit == "fraction":
        low, high = stats.binomtest(round(numerator), round(denominator)).proportion_ci(
            method="wilson"
        )
    else:
        low, high = stats.gamma.ppf(_QUANTILES, [numerator, numerator + 1]) / denominator
    indices = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLE_COUNT, len(counts)))
    numerators, denominators = counts[indices].sum(axis=1).T
    bootstrap_low, bootstrap_high = np.quantile(numerators / denominators, _QUANTILES)
    scale = denominator if metric.unit == "count" else 1
    return Measurement(
        value=round(scale * numerator / denominator, 4),
        low=round(scale * np.fmin(low, bootstrap_low) if numerator else 0, 4),
        high=round(scale * max(high, bootstrap_high), 4),
    )

import pytest

from gesture_ros.benchmark import metrics
from gesture_ros.benchmark.intervals import measure_metric
from gesture_ros.benchmark.metrics import ClipResult
from gesture_ros.benchmark.sets import select_sets
from gesture_ros.benchmark.table import BenchmarkRow, BenchmarkTable, Measurement
from gesture_ros.core.messages import Event
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.matching import match_events
from gesture_ros.recordings.annotations import Span


def create_result(expected_label, *event_labels, subject="a", negative_seconds=0):
    spans = [Span(0, 2, expected_label)] if expected_label else []
    events = [Event(label, 1, 0, 1) for label in event_labels]
    return ClipResult(subject, events, match_events(spans, events), negative_seconds)


RESULTS = [
    create_result("ok", "ok"),
    create_result("ok", "ok", "click"),
    create_result("swipe_left", "swipe_right"),
    create_result("swipe_left"),
    create_result(None, "swipe_up", negative_seconds=900),
    create_result(None, "open_hand", negative_seconds=900),
]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (metrics.CORRECT_CLIPS, 1 / 4),
        (metrics.WRONG_LABEL, 2 / 4),
        (metrics.RECALL, 2 / 4),
        (metrics.create_recall_metric("swipes", ["swipe_left"]), 0),
        (metrics.F1, 4 / 10),
        (metrics.QUIET_CLIPS_WITH_EVENT, 1),
        (metrics.create_quiet_clip_metric("with_swipe", ["swipe_up"]), 1 / 2),
        (metrics.EVENTS_PER_HOUR, 4),
        (metrics.OTHER_EVENTS, 4),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_metric_values(metric, expected):
    measurement = measure_metric(metric, RESULTS)
    assert measurement.value == pytest.approx(expected)
    assert measurement.low <= measurement.value <= measurement.high


def test_an_event_in_an_ignored_span_does_not_count_against_a_quiet_clip():
    assert metrics.QUIET_CLIPS_WITH_EVENT.count_clip(create_result("ignore", "ok")) == (0, 1)


def test_interval_widens_when_the_errors_belong_to_few_people():
    def measure_width(get_subject):
        results = [
            create_result("ok", *["ok"][: index % 2], subject=get_subject(index))
            for index in range(400)
        ]
        measurement = measure_metric(metrics.RECALL, results)
        return measurement.high - measurement.low

    assert measure_width(lambda index: index % 6) > 3 * measure_width(lambda index: index // 80)


def test_selection_score_counts_each_source_once():
    def create_row(source, value, is_higher_better=True):
        measurement = Measurement(value=value, low=0, high=1)
        return BenchmarkRow(
            set_name=source,
            source=source,
            metric="recall",
            unit="fraction",
            is_higher_better=is_higher_better,
            at_fixed_rate=measurement,
            at_pack_threshold=measurement,
            delay=None,
        )

    rows = [*[create_row("a", 0.9)] * 3, create_row("b", 0.5), create_row("b", 0, False)]
    table = BenchmarkTable(split="test", max_false_per_hour=1, fixed_rate_threshold=0.5, rows=rows)
    assert table.compute_selection_score() == pytest.approx((0.7 + 0.5) / 2)


def test_a_set_without_a_test_split_is_refused():
    with pytest.raises(GestureError, match="the test split has no set signing"):
        select_sets(["signing"], "test")

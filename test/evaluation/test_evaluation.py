"""Event matching, metrics and the evaluate command."""

import json

import pytest

from gesture_ros.core.messages import Event, Gesture
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Side
from gesture_ros.evaluation.event_report import build_event_report
from gesture_ros.evaluation.matching import MatchCriteria, match_events
from gesture_ros.evaluation.statistics import (
    Estimate,
    estimate_hourly_rate,
    estimate_median,
    estimate_proportion,
)
from gesture_ros.evaluation.streams import RecordingResult
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.bags.writer import create_bag
from gesture_ros.synthesis.demo import START_STAMP, make_scripted_motion
from support import PERFORMED_LABELS, filter_stream, require_dataset, write_bag


def compute_overall_metrics(seconds, spans, timed_labels):
    events = [Event(label, 0.9, time - 1, time) for label, time in timed_labels]
    result = RecordingResult("recording", seconds, spans, events)
    return build_event_report([result], MatchCriteria())["overall"]


def seconds_to_stamp(seconds):
    return START_STAMP + seconds * NANOSECONDS_PER_SECOND


def make_gesture(label, start, end):
    return Gesture(
        stamp=seconds_to_stamp(end),
        label=label,
        class_id=0,
        confidence=1.0,
        start=seconds_to_stamp(start),
        side=Side.RIGHT,
        modalities=(),
    )


def test_overall_metrics_match_a_hand_computed_example():
    spans = [Span(1, 2, "a"), Span(5, 6, "b"), Span(10, 11, "a"), Span(20, 29, "ignore")]
    timed_labels = [("a", 1.5), ("a", 2.9), ("a", 5.5), ("b", 15), ("a", 11.5), ("b", 25)]
    overall = compute_overall_metrics(46, spans, timed_labels)
    expected_counts = {"hits": 2, "gestures": 3, "repeats": 1, "wrong_label": 1, "unprompted": 1}
    expected_values = {
        "precision": 2 / 5,
        "recall": 2 / 3,
        "f1": 0.5,
        "false_per_hour": 300,
        "delay_from_start": 1,
        "delay_from_end": 0,
        "levenshtein_accuracy": 0,
    }
    assert {key: overall[key] for key in expected_counts} == expected_counts
    assert {key: overall[key]["value"] for key in expected_values} == pytest.approx(expected_values)


def test_levenshtein_accuracy_counts_edits_of_whole_labels():
    spans = [Span(5 * i, 5 * i + 1, f"label_{letter}") for i, letter in enumerate("kitten")]
    timed_labels = [(f"label_{letter}", 5 * i + 1) for i, letter in enumerate("sitting")]
    overall = compute_overall_metrics(40, spans, timed_labels)
    assert overall["levenshtein_accuracy"]["value"] == 1 - 3 / 6


def test_match_criteria_by_start_and_skip():
    spans, late_events = [Span(1, 2, "a")], [Event("a", 1, 1.9, 4)]
    assert not match_events(spans, late_events).hits
    assert match_events(spans, late_events, MatchCriteria(by_start=True)).hits
    assert not match_events([], [Event("a", 1, 0, 0.5)], MatchCriteria(skip=1)).false_events


def test_confidence_intervals_match_published_tables():
    assert estimate_hourly_rate(0, 3600).high == pytest.approx(2.996, abs=1e-3)
    proportion = estimate_proportion(8, 10)
    assert (proportion.low, proportion.high) == pytest.approx((0.490, 0.943), abs=1e-3)
    assert estimate_median(range(1, 21)) == Estimate(10.5, 6, 15)
    assert estimate_median(range(1, 7)) == Estimate(3.5, 1, 6)
    assert estimate_median(range(1, 6)) == Estimate(3)


@pytest.mark.slow
def test_evaluate_is_independent_of_the_job_count_and_sets_the_exit_status(run_cli, tmp_path):
    spans = make_scripted_motion(PERFORMED_LABELS).spans
    write_bag(tmp_path / "fully_annotated", spans=spans)
    write_bag(tmp_path / "half_annotated", filter_stream("depth"), spans[:1])
    command = ["evaluate", tmp_path, "--json"]
    status, serial_output, _ = run_cli(*command, "--jobs", 1, "--min-f1", 0.79)
    report = json.loads(serial_output)
    assert (status, report["overall"]["hits"], report["overall"]["false_events"]) == (0, 3, 1)
    assert len(report["modalities"]) == 7
    assert report["modalities"]["depth+normals+skeleton"]["hits"] == 3
    status, parallel_output, _ = run_cli(*command, "--jobs", 2, "--max-false-per-hour", 10)
    assert (status, parallel_output) == (1, serial_output)


@pytest.mark.slow
@pytest.mark.parametrize("truth_type", ["GestureStamped", "String"])
def test_recorded_events_are_scored_against_a_ground_truth_topic(run_cli, tmp_path, truth_type):
    with create_bag(tmp_path / "bag") as bag:
        for frame in filter_stream("depth")[::30]:
            bag.write_input(frame)
        if truth_type == "String":
            for seconds, text in ((1, "OK"), (3, "none")):
                message = bag.encoder.types("std_msgs/msg/String")(text)
                bag.write_message("/ground_truth", seconds_to_stamp(seconds), message)
        else:
            message = bag.encoder.encode_value(make_gesture("ok", 1, 3))
            bag.write_message("/ground_truth", START_STAMP, message)
        for gesture in (make_gesture("ok", 1, 2), make_gesture("click", 5, 6)):
            bag.write_message("/car/gesture", gesture.stamp, bag.encoder.encode_value(gesture))
    _, output, _ = run_cli("evaluate", tmp_path / "bag", "--recorded", "--json")
    overall = json.loads(output)["overall"]
    assert (overall["hits"], overall["unprompted"]) == (1, 1)
    assert overall["delay_from_end"]["value"] == -1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spans", "expected_message"),
    [
        (None, "no annotations"),
        ([Span(0, 1, "swipe_lfet")], "swipe_lfet"),
        ([Span(90, 120, "ok")], "seconds from"),
    ],
)
def test_invalid_annotations_are_rejected(run_cli, tmp_path, spans, expected_message):
    bag_path = write_bag(tmp_path / "bag", filter_stream("depth")[:9], spans)
    status, _, error_output = run_cli("evaluate", bag_path)
    assert status == 2
    assert expected_message in error_output


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--pictures"], "--html"),
        (["--compare", "treshold=1"], "treshold"),
        (["--compare", "gestures=wave"], "has no wave"),
        (["--compare", "threshold=1", "--recorded"], "--recorded"),
    ],
)
def test_invalid_options_are_rejected_before_the_input_is_read(run_cli, options, expected_message):
    status, _, error_output = run_cli("evaluate", "nonexistent", *options)
    assert (status, error_output.count("\n")) == (2, 1)
    assert expected_message in error_output


@pytest.mark.parametrize(
    ("dataset_name", "color_modality", "expected_counts"),
    [("Nvgestures", "color", [407, 400]), ("Briareo", "rgb", [279, 278])],
)
def test_published_scores_give_the_published_accuracy(
    run_cli, dataset_name, color_modality, expected_counts
):
    directory = require_dataset("softmax") / dataset_name
    _, output, _ = run_cli("evaluate", "--scores", directory, "--json")
    correct_counts = {
        frozenset(row["modalities"]): row["right"] for row in json.loads(output)["combinations"]
    }
    subsets = [{color_modality, "depth", "ir", "normal"}, {"depth", "normal"}]
    assert len(correct_counts) == 31
    assert [correct_counts[frozenset(subset)] for subset in subsets] == expected_counts


def test_score_files_with_the_same_name_in_two_directories_are_fused(run_cli, tmp_path):
    for view, scores in (("front", "0.9,0.1\n0.6,0.4"), ("top", "0.4,0.6\n0.1,0.9")):
        directory = tmp_path / view / "scores"
        directory.mkdir(parents=True)
        (directory / "original.csv").write_text("0\n1")
        (directory / "skeleton.csv").write_text(scores)
    _, output, _ = run_cli("evaluate", "--scores", *tmp_path.glob("*/scores"), "--json")
    assert [row["right"] for row in json.loads(output)["combinations"]] == [1, 1, 2]

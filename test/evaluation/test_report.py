"""The HTML report, its figures, and the comparison of two runs."""

import json
import re
from dataclasses import replace

import pytest

from gesture_ros.core.messages import Event
from gesture_ros.evaluation.comparison import compare_reports
from gesture_ros.evaluation.event_report import build_event_report
from gesture_ros.evaluation.html_report import render_html_report
from gesture_ros.evaluation.matching import MatchCriteria
from gesture_ros.evaluation.overview_figures import (
    ROW_WIDTH,
    build_timeline,
    build_tradeoff_plot,
    format_clock_time,
)
from gesture_ros.evaluation.streams import RecordingResult
from gesture_ros.evaluation.thresholds import SWEEP_THRESHOLDS
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.annotations import Span, get_annotation_path, write_annotations
from gesture_ros.synthesis.demo import make_scripted_motion
from support import PERFORMED_LABELS, render_swipe, write_bag, write_landmarks


def build_report(seconds, spans, events, name="recording", **fields):
    result = RecordingResult(name, seconds, spans, events, **fields)
    return build_event_report([result], MatchCriteria())


def test_page_is_self_contained_and_escapes_text():
    page = render_html_report(build_report(9, [Span(1, 2, "<b>")], [], name="<script>"))
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<b>", "http", "src="))


def test_timeline_of_one_hour_wraps_without_overlapping_labels():
    spans = [Span(start, start + 1, "swipe_left") for start in range(0, 3000, 7)]
    report = build_report(3600, [*spans, Span(3200, 3500, "ignore")], [Event("ok", 1, 3599, 3600)])
    rows = build_timeline(report["recordings"][0])
    markers = [marker for row in rows for marker in row.spans + row.events]
    assert len(rows) == 12
    assert all(marker.x + marker.width <= ROW_WIDTH + 2 for marker in markers)
    assert sum(marker.has_label for marker in rows[0].spans) == 1
    assert [row.spans[0].status for row in rows[-2:]] == ["ignore", "ignore"]


def test_clock_time_carries_into_minutes_and_hours():
    assert format_clock_time(59.96) == "1:00.0"
    assert format_clock_time(3725, digits=0) == "1:02:05"


def test_tradeoff_plot_has_the_sweep_and_the_operating_point():
    hit, false_event = Event("swipe_left", 1, 2, 3), Event("ok", 1, 9, 10)
    sweep = {
        threshold: [hit, false_event] if threshold < 0.9 else [] for threshold in SWEEP_THRESHOLDS
    }
    report = build_report(360, [Span(2, 3, "swipe_left")], [hit], events_by_threshold=sweep)
    plot = build_tradeoff_plot([report])
    assert (plot["x_ticks"][-1], plot["y_ticks"][-1]) == (10, 100)
    (curve,) = plot["curves"]
    labeled_points = [(point["x"], point["y"]) for point in curve["points"] if point["has_label"]]
    assert labeled_points == [(640, 260), (0, 0)]
    assert curve["operating_point"] == (0, 260)


def test_comparison_lists_only_the_unpaired_errors():
    spans = [Span(start, start + 1, "a") for start in range(0, 60, 10)]
    hits = [Event("a", 1, span.start, span.end) for span in spans]
    false_event = Event("b", 1, 69, 70)
    second_events = [*hits, replace(false_event, time=70.2), replace(false_event, time=80)]
    comparison = compare_reports(
        build_report(90, spans, [false_event]), build_report(90, spans, second_events)
    )
    assert [error["kind"] for error in comparison["only"]["first"]] == ["miss"] * 6
    assert [error["time"] for error in comparison["only"]["second"]] == [80]
    assert comparison["p_values"] == pytest.approx({"miss": 2 / 2**6, "false": 1})


@pytest.mark.slow
def test_page_explains_errors_and_compares_two_runs(run_installed_cli, tmp_path):
    motion = make_scripted_motion(PERFORMED_LABELS)
    input_path = write_landmarks(tmp_path / "<i>hand.csv", motion)
    write_annotations(get_annotation_path(input_path), motion.spans[:1])
    page_path = tmp_path / "page.html"
    options = ["--set", "gesture_thresholds=swipe_left=1", "--compare", "gesture_thresholds="]
    status, output, _ = run_installed_cli(
        "evaluate", input_path, "--html", page_path, "--json", *options
    )
    report, page = json.loads(output), page_path.read_text()
    assert (status, report["setup"]["pack"]) == (0, "incar")
    assert report["setup"]["changed"] == {"gesture_thresholds": "swipe_left=1.0"}
    assert [report["overall"]["hits"], report["comparison"]["second"]["overall"]["hits"]] == [0, 1]
    for expected in ("missed swipe_left", "false two_fingers", "threshold of 1.00", "not in B"):
        assert expected in page
    assert page.count('class="curve skeleton"') >= 2
    assert page.count('class="bones') >= 5
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))
    assert not any(text in page for text in ("<i>", "<script", "http", "data:"))


@pytest.mark.slow
def test_page_contains_camera_images_only_on_request(run_cli, tmp_path):
    bag_path = write_bag(tmp_path / "bag", render_swipe(), [Span(0.5, 2, "click")])
    pages = {}
    for name, options in (("default", []), ("with_images", ["--pictures"])):
        assert run_cli("evaluate", bag_path, "--html", tmp_path / name, *options)[0] == 0
        pages[name] = (tmp_path / name).read_text()
    assert "data:image" not in pages["default"]
    assert "data:image/jpeg" in pages["with_images"]
    for modality in Pack.open("incar").manifest.modalities:
        assert f'class="curve {modality}"' in pages["default"]
    assert 'class="outline' in pages["default"]

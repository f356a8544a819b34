"""Packs that commit 8112022 trained and taught on synthetic hands, and its events for them."""

import json
from pathlib import Path

import pytest

from gesture_ros.recordings.annotations import write_annotations
from gesture_ros.synthesis.demo import make_scripted_motion
from support import write_landmarks

pytestmark = pytest.mark.slow

SAMPLES_DIRECTORY = Path(__file__).with_name("format_1")
EXPECTED_EVENTS = json.loads((SAMPLES_DIRECTORY / "events.json").read_text())


def recognize_events(run_cli, pack):
    _, lines, _ = run_cli(
        "recognize", SAMPLES_DIRECTORY / "hand.csv", "--fps", 15, "--json", "--model", pack
    )
    return [
        [event["label"], event["time"], event["confidence"]]
        for event in map(json.loads, lines.splitlines())
    ]


@pytest.mark.parametrize("name", EXPECTED_EVENTS)
def test_a_released_pack_gives_the_same_events(run_installed_cli, name):
    expected = [
        [label, time, pytest.approx(score, abs=0.002)]
        for label, time, score in EXPECTED_EVENTS[name]
    ]
    assert recognize_events(run_installed_cli, SAMPLES_DIRECTORY / name) == expected


def test_a_released_pack_can_be_taught_again(run_installed_cli, tmp_path):
    motion = make_scripted_motion(["close_twice"] * 4)
    write_annotations(tmp_path / "more.labels.csv", motion.spans)
    examples = write_landmarks(tmp_path / "more.csv", motion)
    assert (
        run_installed_cli(
            "teach", examples, "--model", SAMPLES_DIRECTORY / "taught", "-o", tmp_path / "new"
        )[0]
        == 0
    )
    labels = [label for label, *_ in recognize_events(run_installed_cli, tmp_path / "new")]
    assert labels == [label for label, *_ in EXPECTED_EVENTS["taught"]]

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from gesture_ros.recordings.annotations import read_annotations
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.synthesis.demo import make_scripted_motion
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.scripts import RELAXED_POSE
from support import PERFORMED_LABELS, render_frames, write_bag

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("options", [[], ["--landmarks-only"]])
def test_record_trims_to_the_motion_and_evaluate_reads_it(run_cli, tmp_path, options):
    source_bag, bag = write_bag(tmp_path / "camera"), tmp_path / "recording"
    timing_options = ["--repeats", 1, "--countdown", 0.3, "--seconds", 3.6]
    status, _, prompts = run_cli(
        "record",
        bag,
        f"bag:={source_bag}",
        "--gestures",
        ",".join(PERFORMED_LABELS),
        *timing_options,
        *options,
    )
    spans = read_annotations(tmp_path / "recording.csv")
    assert (status, [span.label for span in spans]) == (0, PERFORMED_LABELS)
    assert "Next: two_fingers" in prompts
    for span, expected in zip(spans, make_scripted_motion(PERFORMED_LABELS).spans, strict=True):
        # The recorded span includes raising the hand, which the ground truth excludes.
        assert expected.start - 1.5 < span.start < expected.start < span.end
    assert any("compressed" in topic for topic in Bag(bag).topics) != bool(options)
    assert json.loads(run_cli("evaluate", bag, "--json")[1])["overall"]["hits"] == 2


def test_record_warns_when_no_hand_is_detected(run_cli, tmp_path):
    source_bag = write_bag(
        tmp_path / "camera",
        render_frames(make_static_motion(RELAXED_POSE, 3).translate(np.array([0, 2, 0]))),
    )
    status, output, prompts = run_cli(
        "record",
        tmp_path / "recording",
        f"bag:={source_bag}",
        "--gestures",
        "wave",
        "--countdown",
        1,
        "--seconds",
        1,
    )
    assert (status, "No moving hand" in prompts, "with 0 gestures" in output) == (0, True, True)


def test_sigint_keeps_completed_examples(tmp_path):
    options = ["--gestures", "swipe_left", "--countdown", "0.3", "--seconds", "3.6"]
    command = [
        sys.executable,
        "-m",
        "gesture_ros",
        "record",
        tmp_path / "recording",
        "camera:=demo",
        *options,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        next(line for line in recorder.stderr if "Rest" in line)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(20) == 0
    assert read_annotations(tmp_path / "recording.csv")[0].label == "swipe_left"
    assert Bag(tmp_path / "recording").warnings == []


def test_record_prompts_for_a_different_variation_each_time(run_installed_cli, tmp_path):
    source_bag = write_bag(tmp_path / "camera")
    options = ["--gestures", "next", "--repeats", 2, "--countdown", 0.3, "--seconds", 3.6]
    _, _, prompts = run_installed_cli(
        "record", tmp_path / "recording", f"bag:={source_bag}", *options
    )
    assert "Next: next, as you usually would" in prompts
    assert "Next: next, quicker" in prompts

import json
import shutil
import subprocess
import sys

import cv2
import pytest

from gesture_ros.datasets.nvgesture import read_nvgesture
from gesture_ros.recordings.annotations import read_annotations
from gesture_ros.synthesis.demo import make_scripted_motion
from support import PERFORMED_LABELS, edit_stream, require_dataset, write_bag, write_landmarks


@pytest.mark.slow
def test_a_real_thumb_up_gives_one_event_and_a_static_open_hand_gives_none(run_cli):
    videos = [
        require_dataset("webcam_videos") / name for name in ("thumb_up.mp4", "open_hand_held.mp4")
    ]
    status, output, _ = run_cli("recognize", *videos, "--json")
    (event,) = map(json.loads, output.splitlines())
    assert status == 0
    assert list(event) == ["input", "label", "confidence", "start", "time", "hand_id"]
    assert (event["input"], event["label"]) == (str(videos[0]), "thumb_up")
    assert 0.5 < event["start"] < event["time"] < 4


@pytest.mark.slow
def test_the_25_real_recordings_as_bags(run_cli, tmp_path):
    for clip in read_nvgesture(
        require_dataset("nvgesture"), trimmed=False, skip_missing=True
    ).clips:
        recording, spans = clip.load()
        write_bag(tmp_path / spans[0].label, recording.read_messages(), spans)
    status, output, _ = run_cli("evaluate", tmp_path, "--skip", "1", "--json")
    shutil.rmtree(tmp_path)
    overall = json.loads(output)["overall"]
    assert (status, overall["gestures"]) == (0, 25)
    assert overall["hits"] >= 23
    assert overall["false_events"] <= 2


@pytest.mark.slow
def test_a_landmark_file_with_a_draft_and_an_overlay(run_cli, tmp_path):
    path = write_landmarks(tmp_path / "hand.csv", make_scripted_motion(PERFORMED_LABELS))
    assert run_cli("recognize", path, "--draft", "--overlay", tmp_path / "out.mp4")[0] == 0
    assert [
        span.label for span in read_annotations(tmp_path / "hand.labels.csv")
    ] == PERFORMED_LABELS
    assert cv2.VideoCapture(str(tmp_path / "out.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 100
    assert "swipe_right" in run_cli("recognize", path, "--mirror")[1]
    for option in (["--draft"], ["--overlay", tmp_path / "out.mp4"]):
        assert "already exists" in run_cli("recognize", path, *option)[2]


@pytest.mark.parametrize(
    "name", ["absent.mp4", "junk.mp4", "junk.mcap", "junk.db3", "junk.bag", "junk.csv", "empty"]
)
def test_an_invalid_input_gives_one_line_and_the_next_is_still_read(run_cli, tmp_path, name):
    if name.startswith("junk"):
        (tmp_path / name).write_bytes(b"junk" * 100)
    (tmp_path / "empty").mkdir()
    valid_path = write_landmarks(tmp_path / "good.csv", make_scripted_motion(PERFORMED_LABELS[:1]))
    status, output, errors = run_cli("recognize", tmp_path / name, valid_path)
    assert (status, errors.count("\n")) == (2, 1)
    assert (tmp_path / name).name in errors
    assert "swipe_left" in output


@pytest.mark.parametrize(
    ("module", "command"),
    [
        ("torch", ["train", "incar"]),
        ("ai_edge_litert", ["recognize", "VIDEO"]),
        ("cv2", ["describe"]),
    ],
)
@pytest.mark.slow
def test_a_missing_package_names_the_interpreter_and_the_fix(tmp_path, module, command):
    command = [
        str(write_bag(tmp_path / "bag")) if argument == "VIDEO" else argument
        for argument in command
    ]
    program = (
        f"import sys; sys.modules['{module}'] = None; from "
        "gesture_ros.cli.main import main; sys.exit(main())"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, *command], capture_output=True, text=True
    )
    assert result.returncode == 2
    assert f"{sys.executable} cannot import {module}" in result.stderr
    assert "pip install" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_doctor_reads_a_bag_and_corrects_the_depth_unit(run_cli, tmp_path):
    status, output, _ = run_cli(
        "doctor", write_bag(tmp_path / "bag", edit_stream("depth", lambda depth: depth * 10))
    )
    assert status == 0
    assert "depth, 16uc1, 320x240, median 15.00 m, 30 Hz" in output
    assert "A hand is seen by: skeleton, depth, normals" in output
    assert output.rstrip().endswith("depth_scale:=0.0001")

import re
from dataclasses import replace

import numpy as np
import pytest

from gesture_ros.core.observations import DetectionState, HandSkeleton
from gesture_ros.decision.no_event_diagnostics import NoEventDiagnostics
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.landmark_files import orient_skeleton
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA, make_scripted_motion
from gesture_ros.synthesis.sensor import project_visible_landmarks
from support import (
    edit_stream,
    filter_stream,
    render_empty_scene,
    render_swipe,
    write_bag,
    write_landmarks,
)

UNREACHABLE_THRESHOLD_OPTIONS = ["--set", "threshold=1"]


def diagnose_image_issue(messages, **overrides):
    diagnostics = NoEventDiagnostics(load_settings(overrides), Pack.open("incar").manifest)
    for message in messages:
        diagnostics.add_message(message)
    return diagnostics.get_findings().get("picture", "")


@pytest.mark.slow
def test_recognize_names_the_best_rejected_label(run_installed_cli, tmp_path):
    hand = write_landmarks(tmp_path / "hand.csv", make_scripted_motion(["swipe_left"]))
    status, output, errors = run_installed_cli("recognize", hand, *UNREACHABLE_THRESHOLD_OPTIONS)
    assert (status, output, errors.count("\n")) == (0, "", 2)
    assert re.search(r"no gesture in [\d.]+ s\. A hand was seen \d\d% of the time\.\n", errors)
    assert re.search(r"rejected: swipe_left scored [\d.]+, under its threshold of 1.00", errors)
    assert (
        "gestures does not list it"
        in run_installed_cli("recognize", hand, "--set", "gestures=ok")[2]
    )
    assert run_installed_cli("recognize", hand)[2] == ""


@pytest.mark.slow
def test_recognize_and_doctor_report_the_same_issue_for_dark_images(run_installed_cli, tmp_path):
    dark_frames = edit_stream(
        "color", lambda image: image // 8, filter_stream("color", render_empty_scene())
    )
    bag = write_bag(tmp_path / "bag", dark_frames)
    diagnosis = re.search(
        r"No hand was seen; the color image is \w+.*", run_installed_cli("recognize", bag)[2]
    )
    assert diagnosis[0] in run_installed_cli("doctor", bag)[1]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_rotated_hand_reports_the_correct_rotation(run_cli, tmp_path, rotation, mirror):
    hand = write_landmarks(tmp_path / "hand.csv", make_scripted_motion(["two_fingers"]))
    options = [
        "--set",
        f"rotation={rotation}",
        "--set",
        f"mirror={mirror}",
        *UNREACHABLE_THRESHOLD_OPTIONS,
    ]
    assert "set rotation to 0" in run_cli("recognize", hand, *options)[2]


@pytest.mark.parametrize(
    ("pose", "sideways_count", "upright_count"),
    [("thumb_up", 200, 0), ("two_fingers", 20, 0), ("two_fingers", 150, 50)],
)
def test_a_sideways_gesture_is_not_reported_as_a_rotation(pose, sideways_count, upright_count):
    landmarks = project_visible_landmarks(make_scripted_motion([pose]), CAMERA)
    hand = HandSkeleton(0, DetectionState.HAND, landmarks[len(landmarks) // 2], CAMERA)
    for rotation in (0, 90, 180, 270):
        rotated_hand = orient_skeleton(hand, rotation, mirror=False)
        assert diagnose_image_issue([rotated_hand] * sideways_count + [hand] * upright_count) == ""


def test_a_hand_in_every_row_gives_a_full_detection_rate(run_cli, tmp_path):
    path = write_landmarks(tmp_path / "hand.csv", make_scripted_motion(["two_fingers"]))
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *[rows[len(rows) // 2]] * 60]))
    assert "seen 100% of the time" in run_cli("recognize", path, *UNREACHABLE_THRESHOLD_OPTIONS)[2]


@pytest.mark.slow
def test_each_image_issue_is_reported_and_a_valid_image_has_none():
    def shrink_image(image):
        result = np.full_like(image, 128)
        result[:24, :32] = image[::10, ::10]
        return result

    def add_near_table(depth):
        depth += 1000
        depth[-30:] = 600
        return depth

    def diagnose_edited_stream(stream, edit):
        return diagnose_image_issue(
            edit_stream(stream, edit, filter_stream(stream, render_swipe()))
        )

    assert diagnose_image_issue(filter_stream("color", render_swipe())) == ""
    assert "is dark" in diagnose_edited_stream("color", lambda image: image // 8)
    assert "is black" in diagnose_edited_stream("color", np.zeros_like)
    assert "small in the picture" in diagnose_edited_stream("color", shrink_image)
    assert "is empty" in diagnose_edited_stream("depth", np.zeros_like)
    assert "beyond max_range (1.2 m)" in diagnose_edited_stream("depth", lambda depth: depth + 1000)
    assert "what moves is 1." in diagnose_edited_stream("depth", add_near_table)
    assert "outside the interaction zone" in diagnose_image_issue(render_swipe(), zone_bottom=0.02)


def test_a_hand_of_few_pixels_is_too_small():
    landmarks = project_visible_landmarks(make_scripted_motion(["two_fingers"]), CAMERA)
    hand = HandSkeleton(0, DetectionState.HAND, landmarks[len(landmarks) // 2], CAMERA)
    assert diagnose_image_issue([hand]) == ""
    assert "too small" in diagnose_image_issue([replace(hand, camera=CAMERA.scale_to_size(40, 30))])


@pytest.mark.parametrize(
    "text",
    [
        "rotation:",
        "/**: {ros__parameters: [a]}",
        "/**: {ros__parameters: {1: 2}}",
        "fusion: {ros__parameters: {true: 2}}",
        "1: 2",
    ],
)
def test_a_malformed_parameter_file_is_rejected_in_one_line(run_cli, tmp_path, text):
    (tmp_path / "parameters.yaml").write_text(text)
    hand = write_landmarks(tmp_path / "hand.csv", make_scripted_motion([]))
    status, _, errors = run_cli("recognize", hand, "--params-file", tmp_path / "parameters.yaml")
    assert (status, errors.count("\n")) == (2, 1)

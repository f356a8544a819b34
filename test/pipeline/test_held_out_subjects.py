"""The default pack, at its default thresholds, on held-out subjects and synthetic tracks."""

import json

import numpy as np
import pytest

from gesture_ros.decision.thresholds import get_threshold
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import FileFormat, Playback, open_input
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA, make_scripted_motion
from gesture_ros.synthesis.motion import animate_poses
from gesture_ros.synthesis.scripts import OPEN_POSE
from gesture_ros.synthesis.sensor import project_visible_landmarks
from support import require_dataset

JESTER_FORMAT = FileFormat(12, (176, 100))


def recognize_recording(recording, **settings):
    return [
        event.label
        for event in Playback(
            recording, load_settings(settings), Pack.open("incar")
        ).collect_events()
    ]


def make_tracked_recording(motion):
    landmarks = project_visible_landmarks(motion, CAMERA)
    return make_landmark_recording(np.arange(len(landmarks)) / 30, landmarks, CAMERA)


@pytest.mark.parametrize(
    ("name", "file_format", "accepted_sequences"),
    [
        ("three_swipes", FileFormat(), [["swipe_left"] * 3]),
        ("thumb_held", FileFormat(15, (640, 360)), [["thumb_up"]]),
        ("arm_swipes", FileFormat(15, (530, 292)), [["swipe_right", "swipe_left", "swipe_right"]]),
        ("slow_swipe", FileFormat(10), [["swipe_left"]]),
        ("swipe_up", JESTER_FORMAT, [["swipe_up"], ["push_up"]]),
        ("raised_palm", JESTER_FORMAT, [[]]),
        ("drumming", JESTER_FORMAT, [[]]),
    ],
)
def test_motion_that_the_first_release_misclassified(name, file_format, accepted_sequences):
    path = require_dataset("faults") / "motion" / f"{name}.csv"
    assert (
        recognize_recording(open_input(str(path), load_settings(), file_format))
        in accepted_sequences
    )


def test_the_pull_threshold_is_higher_without_a_depth_modality():
    def get_default_threshold(modalities, label):
        return get_threshold(label, modalities, load_settings(), Pack.open("incar").manifest)

    assert get_default_threshold(["skeleton"], "pull_in") > get_default_threshold(
        ["skeleton"], "swipe_left"
    )
    assert get_default_threshold(["depth", "skeleton"], "pull_in") == get_default_threshold(
        ["depth", "skeleton"], "click"
    )


def test_a_palm_is_an_event_only_when_it_is_selected():
    recording = open_input(
        str(require_dataset("faults") / "motion/raised_palm.csv"), load_settings(), JESTER_FORMAT
    )
    assert recognize_recording(recording, gestures="palm,swipe_up") == ["palm"]


@pytest.mark.parametrize(
    "labels",
    [["swipe_left"] * 3, ["swipe_right", "swipe_left"], ["click"] * 3, ["thumb_down", "thumb_up"]],
    ids=" ".join,
)
def test_synthetic_gestures_a_second_apart_are_all_counted(labels):
    assert (
        recognize_recording(
            make_tracked_recording(make_scripted_motion(labels, seed=2, rest_seconds=0.05))
        )
        == labels
    )


@pytest.mark.parametrize(
    ("displacement", "seconds", "expected"),
    [
        ((0.09, 0, 0), 0.7, ["swipe_left"]),
        ((0, 0.09, 0), 0.6, ["swipe_down"]),
        ((-0.26, 0, 0), 0.9, ["swipe_right"]),
        ((0.025, 0, 0), 0.5, []),
        ((0.09, 0, 0), 3.0, []),
        ((0, 0, -0.1), 2.5, []),
    ],
)
def test_a_small_or_slow_synthetic_swipe_counts_and_a_drift_does_not(
    displacement, seconds, expected
):
    start_pose = OPEN_POSE.translate(0.03, 0.05, 0.5)
    keyframes = [
        (1.5, start_pose),
        (seconds, start_pose.translate(*displacement)),
        (1.5, start_pose.translate(*displacement)),
    ]
    assert (
        recognize_recording(make_tracked_recording(animate_poses(start_pose, keyframes)))
        == expected
    )


def test_a_return_stroke_is_suppressed_unless_it_is_the_stop_gesture():
    start_pose = OPEN_POSE.translate(-0.12, 0.08, 0.5)
    end_pose = start_pose.translate(x=0.24)
    keyframes = [
        (1.5, start_pose),
        (0.35, end_pose),
        (1.1, end_pose),
        (0.4, start_pose),
        (1.5, start_pose),
    ]
    recording = make_tracked_recording(animate_poses(start_pose, keyframes))
    assert recognize_recording(recording) == ["swipe_left"]
    assert recognize_recording(recording, stop_gesture="swipe_right") == [
        "swipe_left",
        "swipe_right",
    ]


@pytest.mark.slow
def test_held_out_webcam_subjects(run_installed_cli):
    require_dataset("webcam_people")
    _, report, _ = run_installed_cli(
        "evaluate",
        "--dataset",
        "webcam-people",
        "webcam_people",
        "--split",
        "validation",
        "--option",
        "labels=[ok, thumb_down, shake_hand, fist]",
        "--json",
    )
    counts = json.loads(report)["overall"]["by_recording"]
    assert counts["exactly_right"] >= 0.75 * counts["with_gestures"] > 60
    assert counts["firing_without_gestures"] <= 1 < counts["without_gestures"]

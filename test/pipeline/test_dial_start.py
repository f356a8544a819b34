"""The dial requires a deliberate start, and the two-hand veto suppresses it."""

import json

import numpy as np
import pytest

from gesture_ros.core.landmarks import joints_to_landmarks
from gesture_ros.core.messages import FUSED_MODALITY, Hands, Scores
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA, make_dial_motion
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import FPS
from gesture_ros.synthesis.scripts import FIST_POSE, ONE_FINGER_POSE
from support import require_dataset


def make_circular_offsets(turn_count, radius):
    """Return offsets in metres, at one clockwise turn per second."""
    angles = 2 * np.pi * np.arange(round(turn_count * FPS)) / FPS
    return radius * np.stack([-np.sin(angles), -np.cos(angles), 0 * angles], axis=-1)[:, None]


def make_finger_circles(turn_count):
    return make_dial_motion((turn_count, turn_count)).joints


def make_arm_circles(turn_count):
    return make_static_motion(ONE_FINGER_POSE, 0.1).joints[0] + make_circular_offsets(
        turn_count, 0.06
    )


def make_other_hand(seconds, x, radius):
    return (
        make_static_motion(FIST_POSE, 0.1).joints[0]
        + make_circular_offsets(seconds, radius)
        + (x, 0, 0)
    )


def run_pipeline(*joint_sequences):
    """Return the first hand and its fused scores, at each tick."""
    landmarks = joints_to_landmarks(np.stack(joint_sequences, axis=1), CAMERA)
    recording = make_landmark_recording(np.arange(len(landmarks)) / FPS, landmarks, CAMERA)
    outputs = list(
        Playback(recording, load_settings(), Pack.open("incar"), hands=True).iterate_outputs()
    )
    fused = {
        output.stamp: output
        for output in outputs
        if isinstance(output, Scores) and (output.modality, output.track_id) == (FUSED_MODALITY, 0)
    }
    return [
        (hand, fused[output.stamp])
        for output in outputs
        if isinstance(output, Hands)
        for hand in output.hands
        if hand.id == 0
    ]


def measure_peak_turns(*joint_sequences):
    return max(abs(hand.dial) for hand, _ in run_pipeline(*joint_sequences)) / (2 * np.pi)


@pytest.mark.parametrize(
    ("make_circles", "turn_count", "expected"),
    [
        (make_finger_circles, 0.7, 0),
        (make_finger_circles, 1.5, 1.5),
        (make_arm_circles, 1.5, 0),
        (make_arm_circles, 3, 3),
    ],
)
def test_start_requires_one_finger_circle_or_two_arm_circles(make_circles, turn_count, expected):
    assert measure_peak_turns(make_circles(turn_count)) == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    ("make_circles", "turn_count", "other_radius", "expected"),
    [
        (make_finger_circles, 1.5, 0, 1.5),
        (make_finger_circles, 1.5, 0.06, 0),
        (make_finger_circles, 3, 0.06, 3),
        (make_arm_circles, 3, 0.06, 0),
    ],
)
def test_start_requires_two_finger_circles_while_the_other_hand_moves(
    make_circles, turn_count, other_radius, expected
):
    other_hand = make_other_hand(turn_count, 0.4, other_radius)
    peak_turns = measure_peak_turns(make_circles(turn_count), other_hand)
    assert peak_turns == pytest.approx(expected, rel=0.2)


def test_two_hand_veto_resets_an_active_dial_and_disarms_the_values():
    other_hand = make_other_hand(5, 0.4, 0)
    other_hand[2 * FPS :] = make_other_hand(3, 0.12, 0.06)
    ticks = run_pipeline(make_finger_circles(5), other_hand)
    assert max(hand.dial for hand, _ in ticks) > 2 * np.pi
    assert {(hand.dial, hand.is_armed) for hand, fused in ticks if fused.threshold > 1} == {
        (0, False)
    }
    assert all(hand.is_armed for hand, fused in ticks if fused.threshold <= 1)


@pytest.mark.slow
def test_real_signing_does_not_start_the_dial(run_installed_cli, tmp_path):
    input_path, output_path = (
        require_dataset("faults") / "motion/dial_signing.csv",
        tmp_path / "hands.jsonl",
    )
    status, _, _ = run_installed_cli(
        "recognize", input_path, "--size", "640x400", "--hands", output_path
    )
    ticks = [json.loads(line) for line in output_path.read_text().splitlines()]
    assert (status, {hand["dial"] for tick in ticks for hand in tick["hands"]}) == (0, {0})

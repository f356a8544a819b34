"""The hands' poses and values, from rendered frames through the real tracker."""

import json
import statistics
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gesture_ros import Recognizer
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import compute_palm_centre
from gesture_ros.core.messages import Gesture, Hands
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import (
    CAMERA,
    join_with_lowered_hand,
    make_dial_motion,
    make_scripted_motion,
)
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import animate_poses
from gesture_ros.synthesis.robot_camera import EgoMotion, render_person_recording
from gesture_ros.synthesis.scripts import (
    FIST_POSE,
    ONE_FINGER_POSE,
    OPEN_POSE,
    SPREAD_POSE,
    STATIC_POSES,
)
from gesture_ros.synthesis.sensor import project_visible_landmarks
from gesture_ros.tracking.hand_geometry import compute_pointing_direction
from support import edit_stream, filter_stream, render_frames, replace_image, write_landmarks

POINTING_POSE = ONE_FINGER_POSE.replace(pitch=35, roll=50)
POINTING_MOTION = animate_poses(
    POINTING_POSE.translate(y=0.2), [(0.4, POINTING_POSE), (0.8, POINTING_POSE)]
).recenter()
POINTING_MOTION = POINTING_MOTION.translate(np.array([0.08, -0.05, 0.05]))


@cache
def render_pointing_frames():
    return render_frames(POINTING_MOTION)


def recognize_last_hand(frames, **settings):
    recognizer = Recognizer(**settings)
    for frame in frames:
        recognizer.feed(frame.stamp / 1e9, **{frame.stream: frame.decode()})
    (hand,) = recognizer.hands
    return hand


def recognize_hands(motion, noise=0.0):
    landmarks = project_visible_landmarks(motion, CAMERA)
    landmarks += np.random.default_rng(0).normal(0, noise, landmarks.shape)
    recording = make_landmark_recording(np.arange(len(landmarks)) / 30, landmarks, CAMERA)
    playback = Playback(recording, load_settings(), Pack.open("incar"), hands=True)
    ticks = (
        output
        for output in playback.iterate_outputs()
        if isinstance(output, Hands) and output.stamp <= playback.last_stamp
    )
    return [hand for tick in ticks for hand in tick.hands]


def compute_angle_degrees(first, second):
    return np.degrees(np.arccos(np.dot(first, second)))


@pytest.mark.parametrize("parallax", [0, 14])
@pytest.mark.slow
def test_with_depth_the_position_and_the_ray_are_measured(parallax):
    hand = recognize_last_hand(
        edit_stream("color", lambda rgb: np.roll(rgb, parallax, 1), render_pointing_frames())
    )
    assert (hand.is_estimate, hand.side, len(hand.joints)) == (False, "right", 21)
    assert np.linalg.norm(hand.position - compute_palm_centre(POINTING_MOTION.joints[-1])) < 0.02
    assert (
        compute_angle_degrees(
            hand.pointing.direction, compute_pointing_direction(POINTING_MOTION.joints[-1])
        )
        < 10
    )


@pytest.mark.slow
def test_without_depth_the_position_is_an_estimate():
    hand, expected = (
        recognize_last_hand(filter_stream("color", render_pointing_frames())),
        compute_palm_centre(POINTING_MOTION.joints[-1]),
    )
    assert hand.is_estimate
    assert np.linalg.norm(hand.position - expected) < 0.2 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("edit", "settings", "transform"),
    [
        (np.fliplr, {"mirror": True}, lambda x, y, z: (-x, y, z)),
        (np.rot90, {"rotation": 90, "field_of_view": 55.4}, lambda x, y, z: (y, -x, z)),
    ],
    ids=["mirror", "rotation"],
)
@pytest.mark.slow
def test_geometry_is_that_of_the_images_as_published(edit, settings, transform):
    hand = recognize_last_hand(
        [replace_image(frame, edit(frame.decode())) for frame in render_pointing_frames()],
        **settings,
    )
    joints = POINTING_MOTION.joints[-1]
    np.testing.assert_allclose(hand.position, transform(*compute_palm_centre(joints)), atol=0.02)
    assert (
        compute_angle_degrees(
            hand.pointing.direction, transform(*compute_pointing_direction(joints))
        )
        < 10
    )


@pytest.mark.parametrize(("side", "x_sign"), [("right", 1), ("left", -1)])
def test_palm_axes_point_along_the_fingers_and_toward_the_camera(side, x_sign):
    motion = make_static_motion(OPEN_POSE.replace(pitch=0), 0.5)
    hand = recognize_hands(type(motion).from_joints(motion.joints * (x_sign, 1, 1)))[-1]
    axes = Rotation.from_quat(hand.orientation).as_matrix()
    assert (hand.side, hand.pointing) == (side, None)
    np.testing.assert_allclose(axes[:, [0, 2]].T, [(0, -1, 0), (0, 0, -1)], atol=0.1)


def test_pinch_ranges_from_closed_to_open():
    assert recognize_hands(make_static_motion(STATIC_POSES["ok"], 0.5))[-1].pinch < 0.25
    assert recognize_hands(make_static_motion(SPREAD_POSE, 0.5))[-1].pinch > 0.9


@pytest.mark.parametrize(
    ("pose", "name"),
    [(OPEN_POSE, "palm"), (FIST_POSE, "fist"), (STATIC_POSES["thumb_up"], "thumb_up")],
)
def test_a_pose_is_classified_within_a_few_ticks(pose, name):
    assert recognize_hands(make_static_motion(pose, 0.3))[-1].pose == name


def test_dial_counts_turns_across_a_pause_and_resets_after_its_timeout():
    segments = [(3, 3), (1, 0), (2, -2), (2, 0)]
    turns = np.array(
        [hand.dial for hand in recognize_hands(make_dial_motion(*segments), 0.002)]
    ) / (2 * np.pi)
    assert turns[[58, 92, -1]] == pytest.approx([3, 1, 0], abs=0.3)


def test_other_gestures_do_not_start_the_dial_and_report_their_progress():
    hands = recognize_hands(
        make_scripted_motion(["swipe_left", "shake_hand", "click", "two_fingers_up"])
    )
    assert {hand.dial for hand in hands} == {0}
    progress = [hand.progress for hand in hands if hand.gesture == "swipe_left"]
    assert max(progress) == 1


def test_position_has_low_jitter_at_rest_and_low_lag_in_motion():
    shifted_pose = OPEN_POSE.translate(x=0.2)
    motion = animate_poses(OPEN_POSE, [(3, OPEN_POSE), (1, shifted_pose)]).recenter()
    positions = np.array([hand.position for hand in recognize_hands(motion, 0.003)])
    assert positions[15:45].std(axis=0).max() < 0.002
    assert positions[53, 0] > compute_palm_centre(motion.joints)[2 * 53 - 3, 0]


@pytest.mark.parametrize("ego_motion", [EgoMotion.PAN, EgoMotion.APPROACH])
@pytest.mark.slow
def test_a_palm_stops_within_half_a_second_while_the_camera_moves(ego_motion):
    hand = animate_poses(
        FIST_POSE.translate(y=0.15),
        [(0.5, FIST_POSE), (0.75, FIST_POSE), (0.15, OPEN_POSE), (0.8, OPEN_POSE)],
    )
    camera = Intrinsics.from_field_of_view(480, 360, 70)
    recording = render_person_recording(hand.recenter(), 0.9, ego_motion, camera)
    settings = load_settings({"stop_gesture": "palm", "gestures": "swipe_left", "max_range": 3})
    outputs = list(Playback(recording, settings, Pack.open("incar")).iterate_outputs())
    (stop,) = (output for output in outputs if isinstance(output, Gesture))
    assert any(getattr(output, "camera_moves", False) for output in outputs)
    assert stop.label == "palm"
    assert 1.25 < stop.stamp / 1e9 < 1.4 + 0.5


@pytest.mark.slow
def test_recognize_writes_a_line_for_each_tick_and_replaces_no_file(run_installed_cli, tmp_path):
    motion = join_with_lowered_hand([make_dial_motion((3, 3), (0.6, 0))])
    input_path, output_path = (
        write_landmarks(tmp_path / "hand.csv", motion),
        tmp_path / "hands.jsonl",
    )
    status, output, _ = run_installed_cli("recognize", input_path, "--json", "--hands", output_path)
    lines = [json.loads(line) for line in output_path.read_text().splitlines()]
    hands = [hand for line in lines for hand in line["hands"]]
    assert status == 0
    assert {json.loads(line)["hand_id"] for line in output.splitlines()} == {hands[0]["id"]}
    assert len(lines) == pytest.approx(15 * motion.duration, abs=1)
    assert lines[0] == {"input": str(input_path), "time": 0, "hands": []}
    assert list(hands[0]) == ["id", "side", "pose", "position", "pointing", "pinch", "dial"]
    final_angle = statistics.mode(hand["dial"] for hand in hands if hand["dial"])
    assert final_angle == pytest.approx(6 * np.pi, rel=0.1)
    status, _, errors = run_installed_cli("recognize", input_path, "--hands", output_path)
    assert (status, "already exists" in errors) == (2, True)

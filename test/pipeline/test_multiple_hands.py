"""Each hand has its own id, windows and events."""

from functools import cache

import numpy as np
import pytest

from gesture_ros.core.landmarks import landmarks_to_rays
from gesture_ros.core.messages import Gesture
from gesture_ros.core.observations import HandSkeleton
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import FileFormat, Playback, open_input
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import (
    join_with_lowered_hand,
    make_dial_motion,
    make_scripted_motion,
)
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import animate_poses, concatenate_motions
from gesture_ros.synthesis.scripts import FIST_POSE, OPEN_POSE, STATIC_POSES
from support import filter_stream, make_playback, render_frames, require_dataset


def get_wrist_ray_x(skeleton):
    return landmarks_to_rays(skeleton.landmarks, skeleton.camera)[0, 0]


@cache
def render_pose_and_swipe():
    """Render one hand that holds two_fingers while the other swipes."""
    pose = make_scripted_motion(["two_fingers"], rest_seconds=0.3)
    held_pose = pose.slice_frames(0, round(30 * pose.spans[0].end) - 1).translate(
        np.array([-0.24, 0, 0.1])
    )
    hidden_hand = make_static_motion(STATIC_POSES["ok"], 1.5).translate(np.array([0, 5, 0]))
    swipe = concatenate_motions(
        [hidden_hand, make_scripted_motion(["swipe_left"], seed=3, rest_seconds=0.5)]
    )
    return render_frames(swipe.translate(np.array([0.16, 0, 0.15])), other_motions=[held_pose])


@pytest.mark.parametrize("stream", ["both", "depth", "color"])
@pytest.mark.slow
def test_a_held_pose_does_not_suppress_another_hand(stream):
    frames = (
        render_pose_and_swipe()
        if stream == "both"
        else filter_stream(stream, render_pose_and_swipe())
    )
    outputs = list(make_playback(frames).iterate_outputs())
    pose, swipe = (output for output in outputs if isinstance(output, Gesture))
    assert (pose.label, swipe.label) == ("two_fingers", "swipe_left")
    assert pose.hand_id != swipe.hand_id
    assert pose.position[0] < -0.1 < 0 < swipe.position[0]
    track_ids = {
        output.track_id
        for output in outputs
        if isinstance(output, HandSkeleton) and output.landmarks is not None
        if pose.stamp <= output.stamp <= swipe.stamp and get_wrist_ray_x(output) < -0.2
    }
    assert track_ids == {pose.hand_id}


@pytest.mark.parametrize("stream", ["depth", "color"])
@pytest.mark.slow
def test_at_most_max_hands_are_tracked_including_the_moving_hand(stream):
    outputs = list(
        make_playback(filter_stream(stream, render_pose_and_swipe()), max_hands=1).iterate_outputs()
    )
    assert {len(output.track_ids) for output in outputs if isinstance(output, HandSkeleton)} <= {
        0,
        1,
    }
    skeletons = [
        output
        for output in outputs
        if isinstance(output, HandSkeleton) and output.landmarks is not None
    ]
    assert any(get_wrist_ray_x(skeleton) > 0 for skeleton in skeletons)


@cache
def render_palm_and_circling_hand():
    """Render a circling hand, and a second hand that is a palm from 1.5 s on."""
    hidden_hand = make_static_motion(FIST_POSE, 1.2).translate(np.array([0, 5, 0]))
    palm = animate_poses(
        FIST_POSE.translate(y=0.2), [(0.3, OPEN_POSE), (0.7, OPEN_POSE)]
    ).recenter()
    second_hand = concatenate_motions([hidden_hand, palm]).translate(np.array([0.1, 0, 0.15]))
    return render_frames(
        second_hand,
        other_motions=[
            join_with_lowered_hand([make_dial_motion((3, 3))]).translate(np.array([-0.12, 0, 0.1]))
        ],
    )


@pytest.mark.parametrize("stream", ["both", "color"])
@pytest.mark.slow
def test_a_second_hands_palm_stops_within_half_a_second(stream):
    frames = render_palm_and_circling_hand()
    frames = frames if stream == "both" else filter_stream(stream, frames)
    stop_times = [
        event.time
        for event in make_playback(frames, stop_gesture="palm").collect_events()
        if event.label == "palm"
    ]
    assert 1.2 < min(stop_times, default=0) < 1.5 + 0.5


@pytest.mark.slow
def test_an_idle_hand_in_a_real_video_does_not_suppress_a_swipe(run_installed_cli):
    status, output, _ = run_installed_cli(
        "recognize", require_dataset("faults") / "motion/second_hand.mp4"
    )
    assert (status, [line.split()[-2] for line in output.splitlines()]) == (0, ["swipe_left"])


def test_a_landmark_files_hand_keeps_its_id_while_the_tracker_loses_it():
    settings, path = load_settings(), require_dataset("faults") / "motion/arm_swipes.csv"
    recording = open_input(str(path), settings, FileFormat(15, (530, 292)))
    outputs = Playback(recording, settings, Pack.open("incar")).iterate_outputs()
    assert {output.track_id for output in outputs if hasattr(output, "track_id")} == {0}

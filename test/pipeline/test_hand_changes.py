"""The tracks of different hands are never merged, and events have accurate start times."""

import numpy as np
import pytest

from gesture_ros.core.messages import Hands, Scores
from gesture_ros.core.observations import DetectionState, HandCrop, HandSkeleton
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import animate_poses, concatenate_motions
from gesture_ros.synthesis.scripts import OPEN_POSE
from gesture_ros.synthesis.sensor import project_visible_landmarks
from support import filter_stream, make_playback, render_frames


@pytest.mark.parametrize("stream", ["depth", "color"])
@pytest.mark.parametrize("gap_seconds", [0.03, 0.3])
@pytest.mark.slow
def test_a_hand_that_reappears_elsewhere_gets_a_new_track_id(stream, gap_seconds):
    segments = [
        (0.3, (0, 5, 0)),
        (1.5, (-0.17, 0, 0.1)),
        (gap_seconds, (0, 5, 0)),
        (1.5, (0.17, 0, 0.1)),
    ]
    motion = concatenate_motions(
        [
            make_static_motion(OPEN_POSE, seconds).translate(np.array(offset))
            for seconds, offset in segments
        ]
    )
    outputs = list(make_playback(filter_stream(stream, render_frames(motion))).iterate_outputs())
    message_type = HandCrop if stream == "depth" else HandSkeleton
    detections = [
        output
        for output in outputs
        if isinstance(output, message_type) and output.visibility == DetectionState.HAND
    ]
    assert detections[0].track_id != detections[-1].track_id
    assert max(output.probabilities[0] for output in outputs if isinstance(output, Scores)) < 0.3


@pytest.mark.parametrize("seconds", [0.25, 0.5, 0.9])
def test_an_event_starts_when_its_stroke_does(seconds):
    start_pose = OPEN_POSE.translate(-0.13, 0.08, 0.5)
    end_pose = start_pose.translate(x=0.26).rotate(roll=25)
    landmarks = project_visible_landmarks(
        animate_poses(start_pose, [(2, start_pose), (seconds, end_pose), (2, end_pose)]), CAMERA
    )
    recording = make_landmark_recording(np.arange(len(landmarks)) / 30, landmarks, CAMERA)
    # This tests the start time, so the slowest stroke need not reach the pack's threshold.
    (event,) = Playback(
        recording, load_settings({"threshold": 0.6}), Pack.open("incar")
    ).collect_events()
    assert event.start == pytest.approx(2, abs=0.11)


def test_collinear_joints_are_not_a_hand():
    pose = OPEN_POSE.translate(0, 0.08, 0.5)
    landmarks = project_visible_landmarks(animate_poses(pose, [(1, pose)]), CAMERA)
    landmarks[..., 0], landmarks[..., 2] = 0.5, 0
    recording = make_landmark_recording(np.arange(len(landmarks)) / 30, landmarks, CAMERA)
    outputs = Playback(recording, load_settings(), Pack.open("incar"), hands=True).iterate_outputs()
    hands_by_tick = [output.hands for output in outputs if isinstance(output, Hands)]
    assert hands_by_tick
    assert not any(hands_by_tick)

"""The zone, the range and `max_hands` exclude every gesture but the stop. Hands are synthetic."""

from functools import cache

import numpy as np
import pytest

from gesture_ros.core.messages import Gesture, Hands, Status
from gesture_ros.core.observations import DetectionState, HandSkeleton, is_stop_only
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import Pipeline
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import (
    CAMERA,
    join_with_lowered_hand,
    make_dial_motion,
    make_scripted_motion,
    render_recording,
)
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import DEFAULT_HAND_POSITION, animate_poses, concatenate_motions
from gesture_ros.synthesis.scripts import FIST_POSE, OPEN_POSE
from support import (
    filter_stream,
    make_playback,
    recognize_labels,
    render_swipe,
    replace_image,
    require_dataset,
)

pytestmark = pytest.mark.slow

ROBOT_RANGE = {"min_range": 0.4, "max_range": 3.2}
PALM_ONSET_SECONDS = 1.1


def render_frames(motion, other_motions=(), camera=CAMERA):
    """Render at 15 Hz, since the pipeline uses only the first frame of each tick."""
    captures = list(render_recording(motion, camera, other_motions).read_messages())
    return [
        replace_image(capture, capture.decode())
        for index, capture in enumerate(captures)
        if index % 4 < 2
    ]


def create_palm_motion(x, distance):
    """Return a hand that enters the image and is a palm from `PALM_ONSET_SECONDS` on."""
    hidden = make_static_motion(FIST_POSE, 0.8).translate(np.array([0, 5, 0]))
    palm = animate_poses(
        FIST_POSE.translate(y=0.2), [(0.3, OPEN_POSE), (0.9, OPEN_POSE)]
    ).recenter()
    return concatenate_motions([hidden, palm]).translate(
        np.array([x, 0, distance - DEFAULT_HAND_POSITION[2]])
    )


def create_circling_motion(x, distance):
    motion = join_with_lowered_hand([make_dial_motion((2, 2))], rest_seconds=0.1)
    return motion.translate(np.array([x, 0, distance - DEFAULT_HAND_POSITION[2]]))


@cache
def render_palm(x, distance, circling_hand=None):
    other_motions = [create_circling_motion(*circling_hand)] if circling_hand else []
    return render_frames(create_palm_motion(x, distance), other_motions)


def select_streams(streams, frames):
    return frames if streams == "both" else filter_stream(streams, frames)


def assert_palm_stops(frames, **settings):
    events = make_playback(frames, stop_gesture="palm", **settings).collect_events()
    stop_times = [event.time for event in events if event.label == "palm"]
    # A held palm is emitted again after each command of another hand.
    assert PALM_ONSET_SECONDS - 0.3 < min(stop_times, default=0) < PALM_ONSET_SECONDS + 0.7


def run_pipeline(frames, **settings):
    streams = {frame.stream for frame in frames}
    pipeline = Pipeline.from_settings(
        load_settings(settings), Pack.open("incar"), streams, hands=True
    )
    return [message for _, message in pipeline.process_messages(frames)]


def test_third_hand_stops_while_two_hands_move(run_installed_cli):
    path = require_dataset("faults") / "motion/third_hand_palm.mp4"
    status, output, _ = run_installed_cli("recognize", path, "--set", "stop_gesture=palm")
    assert (status, [line.split()[-2] for line in output.splitlines()]) == (0, ["palm"])


@pytest.mark.parametrize("streams", ["both", "color", "depth"])
def test_palm_beyond_max_hands_stops(streams):
    frames = render_palm(0.14, 0.7, circling_hand=(-0.14, 0.5))
    assert_palm_stops(select_streams(streams, frames), max_hands=1)


@pytest.mark.parametrize("streams", ["both", "color", "depth"])
def test_palm_outside_zone_stops(streams):
    frames = render_palm(0.14, 0.7, circling_hand=(-0.14, 0.5))
    assert_palm_stops(select_streams(streams, frames), zone_right=0.45)


@pytest.mark.parametrize("streams", ["both", "depth"])
@pytest.mark.parametrize(
    ("palm", "settings"),
    [
        ((0, 0.33), ROBOT_RANGE),
        ((0, 1.35), {}),
        ((-0.08, 0.3, (0.25, 0.8)), ROBOT_RANGE),
        ((0.35, 1.35, (-0.14, 0.5)), {}),
    ],
    ids=["near", "far", "near_with_hand_in_range", "far_with_hand_in_range"],
)
def test_palm_outside_range_stops(palm, settings, streams):
    assert_palm_stops(select_streams(streams, render_palm(*palm)), **settings)


def test_palm_inside_depth_sensor_minimum_range_stops():
    frames = [
        replace_image(frame, np.where(frame.decode() > 500, frame.decode(), 0))
        if frame.stream == "depth"
        else frame
        for frame in render_palm(-0.08, 0.3, (0.25, 0.8))
    ]
    assert_palm_stops(frames)


@pytest.mark.parametrize(
    ("streams", "settings"),
    [("both", {"max_range": 0.25}), ("depth", {"min_range": 0.9}), ("color", {"zone_right": 0.1})],
)
def test_excluded_hand_gives_no_other_output(streams, settings):
    messages = run_pipeline(
        select_streams(streams, render_swipe()), stop_gesture="fist", **settings
    )
    skeletons = [
        message
        for message in messages
        if isinstance(message, HandSkeleton) and message.landmarks is not None
    ]
    assert len(skeletons) > 10
    assert all(is_stop_only(skeleton.track_id) for skeleton in skeletons)
    assert {message.label for message in messages if isinstance(message, Gesture)} <= {"fist"}
    assert {message.hands for message in messages if isinstance(message, Hands)} == {()}
    assert DetectionState.HAND not in {
        message.visibility for message in messages if isinstance(message, Status)
    }


@pytest.mark.parametrize("streams", ["both", "color", "depth"])
def test_stroke_outside_zone_stops(streams):
    frames = select_streams(streams, render_swipe())
    assert recognize_labels(frames, stop_gesture="swipe_left", zone_right=0.1) == ["swipe_left"]


def test_excluded_hand_does_not_change_primary_events():
    swipe_motion = make_scripted_motion(["swipe_left"], rest_seconds=0.5).translate(
        np.array([0.16, 0, 0.15])
    )
    frames = render_frames(swipe_motion, [create_circling_motion(-0.25, 0.6)])
    expected = list(make_playback(frames, zone_left=0.35).collect_events())
    assert [event.label for event in expected] == ["swipe_left"]
    assert (
        list(make_playback(frames, zone_left=0.35, stop_gesture="thumb_down").collect_events())
        == expected
    )


def test_stationary_hand_within_range_is_not_a_stop_only_track():
    frames = render_frames(
        make_static_motion(OPEN_POSE, 0.8).translate(
            np.array([0, 0, 0.75 - DEFAULT_HAND_POSITION[2]])
        )
    )
    assert recognize_labels(filter_stream("color", frames), stop_gesture="palm") == ["palm"]
    assert recognize_labels(frames, stop_gesture="palm") == []


def test_no_stop_search_without_stop_gesture():
    messages = run_pipeline(render_palm(0, 1.35))
    assert {
        is_stop_only(message.track_id) for message in messages if hasattr(message, "track_id")
    } == {False}

"""`hands` carries only finite, plausible values, for any landmarks, depth and position."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gesture_ros.core.camera import Box
from gesture_ros.core.landmarks import compute_palm_centre, joints_to_landmarks
from gesture_ros.core.messages import (
    CROP_TOPIC,
    FUSED_MODALITY,
    SKELETON_TOPIC,
    Scores,
    get_scores_topic,
)
from gesture_ros.core.observations import (
    NANOSECONDS_PER_SECOND,
    DetectionState,
    HandCrop,
    HandSkeleton,
    Patch,
)
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.hands import HandsStage
from gesture_ros.synthesis.demo import CAMERA, render_hand
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.scripts import ONE_FINGER_POSE

JOINTS = make_static_motion(ONE_FINGER_POSE, 0.1).joints[0]
LANDMARKS, CENTRE = joints_to_landmarks(JOINTS, CAMERA), compute_palm_centre(JOINTS)
DEPTH = render_hand(JOINTS).astype(np.float32)
FLT_MAX = float(np.finfo(np.float32).max)
EXTREME_VALUES = st.sampled_from([0, -1, 1e-30, 65.535, 1e6, FLT_MAX, np.inf, -np.inf, np.nan])


@cache
def load_manifest():
    return Pack.open("incar").manifest


def run_stage(*frames):
    """Return the hands of all `frames`, each a tuple of landmarks, depth, position and source."""
    manifest, hands = load_manifest(), []
    stage = HandsStage(load_settings(), manifest)
    probabilities = np.full(len(manifest.labels), 1 / len(manifest.labels))
    for tick, (landmarks, depth, position, source) in enumerate(frames):
        stamp, visible = tick * NANOSECONDS_PER_SECOND // manifest.rate, DetectionState.HAND
        patch = Patch(depth, CAMERA, Box(0, 0, CAMERA.width, CAMERA.height), position)
        stage.process_message(CROP_TOPIC, HandCrop(stamp, visible, patch), 0)
        stage.process_message(
            SKELETON_TOPIC, HandSkeleton(stamp, visible, landmarks, CAMERA, source), 0
        )
        scores = Scores(
            stamp,
            FUSED_MODALITY,
            visible,
            visible,
            manifest.labels,
            probabilities,
            0,
            position=position,
            pose="point",
        )
        ((_, output),) = stage.process_message(get_scores_topic(FUSED_MODALITY), scores, 0)
        hands += output.hands
    return hands


@st.composite
def generate_frames(draw):
    landmarks, depth, position = LANDMARKS.copy(), DEPTH.copy(), CENTRE.copy()
    if draw(st.booleans()):
        landmarks[:, :2] += draw(st.floats(-1, 1))
        landmarks *= draw(st.sampled_from([1, 1, 1e-3, 50]))
    if draw(st.booleans()):
        first_joint = draw(st.integers(0, 20))
        landmarks[first_joint : first_joint + 4] = draw(EXTREME_VALUES | st.floats(0, 1))
    if draw(st.booleans()):
        depth[draw(st.integers(0, CAMERA.height)) :] = draw(EXTREME_VALUES)
    if draw(st.booleans()):
        position[draw(st.integers(0, 2))] = draw(EXTREME_VALUES)
    return landmarks, depth, position, draw(st.sampled_from(["depth", "color"]))


@given(st.lists(generate_frames(), min_size=1, max_size=3))
@example([(LANDMARKS * (np.arange(21) // 5 != 1)[:, None], DEPTH * 0, CENTRE, "depth")])
@example([(None, DEPTH, CENTRE * np.nan, "depth")])
def test_all_values_are_finite_and_plausible(frames):
    for hand in run_stage(*frames):
        points = np.array([hand.position, *hand.joints])
        assert np.isfinite([*points.flat, hand.dial]).all()
        assert ((points[:, 2] > 0) & (points[:, 2] < 20)).all()
        assert np.abs(points).max() < 200
        assert 0 <= hand.pinch <= 1
        assert np.linalg.norm(hand.orientation) == pytest.approx(1)
        if hand.pointing:
            assert hand.pointing.origin in hand.joints
            assert np.linalg.norm(hand.pointing.direction) == pytest.approx(1)


@pytest.mark.parametrize("source", ["depth", "color"])
@pytest.mark.parametrize("hole_value", [0, np.nan, np.inf, FLT_MAX])
def test_missing_depth_gives_an_estimate_and_leaves_later_ticks_valid(source, hole_value):
    holes = np.full_like(DEPTH, hole_value)
    hands = run_stage(*[(LANDMARKS, depth, CENTRE, source) for depth in (DEPTH, holes, DEPTH)])
    assert [hand.is_estimate for hand in hands] == [False, True, False]
    np.testing.assert_allclose([hand.position for hand in hands], [CENTRE] * 3, atol=0.03)


def test_joints_on_the_empty_border_of_a_crop_are_not_measured():
    (hand,) = run_stage((np.add(LANDMARKS, (0.6, 0, 0)), DEPTH, CENTRE, "depth"))
    assert hand.is_estimate
    assert hand.position[2] == pytest.approx(CENTRE[2], rel=0.2)

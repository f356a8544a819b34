"""Augmentation must keep the motion consistent with its label."""

import numpy as np
import pytest

from gesture_ros.core.landmarks import LEADING_TIPS, WRIST, X, Y, compute_palm_length
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.synthesis.arms import sample_arm_motion
from gesture_ros.synthesis.augmentation import augment_motion, interpolate_motions
from gesture_ros.synthesis.demo import CAMERA
from gesture_ros.synthesis.entrances import add_entry_and_exit
from gesture_ros.synthesis.motion import FPS, animate_poses
from gesture_ros.synthesis.observability import filter_observable_spans
from gesture_ros.synthesis.scripts import OPEN_POSE, make_scripted_gesture
from gesture_ros.synthesis.sensor import project_visible_landmarks
from gesture_ros.synthesis.stationary_gestures import sample_stationary_gesture
from gesture_ros.synthesis.stroke_paths import sample_stroke
from gesture_ros.synthesis.stroke_timing import animate_stroke, make_subthreshold_motion

SEEDS = range(20)


def get_fingertip_path(motion):
    return motion.joints[:, LEADING_TIPS].mean(axis=1)


@pytest.mark.parametrize("label", ["swipe_left", "two_fingers_up", "push_forward"])
def test_subthreshold_motion_is_short_or_below_the_minimum_speed(label):
    for rng in map(np.random.default_rng, SEEDS):
        stroke = sample_stroke(label, {}, rng)
        positive = animate_stroke(stroke, repeat_count=1, rng=rng)
        negative = make_subthreshold_motion(stroke, rng)
        assert positive.spans[0].label == label
        assert not negative.spans
        path = get_fingertip_path(negative)
        distance = np.linalg.norm(path[-1] - path[0])
        assert distance < 0.05 or distance / negative.duration < 0.7 * stroke.min_speed


def test_augmented_swipe_keeps_its_direction_and_hand_size():
    for rng in map(np.random.default_rng, SEEDS):
        original, reference = (
            make_scripted_gesture("swipe_left", rng),
            make_scripted_gesture("swipe_left", rng),
        )
        augmented = augment_motion(interpolate_motions(original, reference, rng), rng)
        (span,) = augmented.spans
        x = get_fingertip_path(augmented)[round(span.start * FPS) : round(span.end * FPS), X]
        assert span.label == "swipe_left"
        assert x.max() - x[0] > 0.03
        assert np.allclose(
            compute_palm_length(augmented.joints),
            compute_palm_length(original.joints[0]),
            rtol=0.15,
        )


def test_entry_and_exit_are_untracked_and_below_the_tracked_pose():
    for rng in map(np.random.default_rng, SEEDS):
        motion = add_entry_and_exit(sample_stationary_gesture("thumb_up", {}, rng), rng)
        (span,) = motion.spans
        wrist_y = motion.joints[:, WRIST, Y]
        middle_frame = round(FPS * (span.start + span.end) / 2)
        assert motion.tracked[[0, middle_frame, -1]].tolist() == [False, True, False]
        assert wrist_y[[0, -1]].min() > wrist_y[middle_frame] + 0.05


def test_negative_arm_motion_has_one_handed_and_two_handed_actions_and_no_spans():
    arm = sample_arm_motion(60, distance=2, gesture_probability=0, rng=np.random.default_rng(0))
    assert 0 < arm.is_two_handed.mean() < 1
    assert not arm.hand.spans


@pytest.mark.parametrize(
    ("label", "distance", "offset", "tracked_frame_count", "expected_labels"),
    [
        ("push_forward", 0.5, (0, 0, -0.15), 30, ["push_forward"]),
        ("push_forward", 2.0, (0, 0, -0.15), 30, []),
        ("push_forward", 0.5, (0, 0, -0.15), 4, [IGNORE_LABEL]),
        ("swipe_left", 2.0, (0.15, 0, 0), 30, ["swipe_left"]),
        ("swipe_left", 0.5, (0.15, 0, 0), 4, [IGNORE_LABEL]),
        ("swipe_left", 0.5, (0.15, 0, 0), 0, [IGNORE_LABEL]),
        ("thumb_up", 0.5, (0, 0, 0), 30, ["thumb_up"]),
    ],
)
def test_stroke_keeps_its_label_only_if_observable(
    label, distance, offset, tracked_frame_count, expected_labels
):
    start_pose = OPEN_POSE.translate(z=distance)
    motion = animate_poses(start_pose, [(0.6, start_pose.translate(*offset))])
    frames = np.arange(len(motion.joints))
    landmarks = project_visible_landmarks(motion, CAMERA, frames < tracked_frame_count)
    spans = filter_observable_spans([Span(0, 0.6, label)], frames / FPS, landmarks, CAMERA)
    assert [span.label for span in spans] == expected_labels

from collections import Counter

import numpy as np
import pytest

from gesture_ros.core.landmarks import compute_palm_centre
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.examples import Example
from gesture_ros.datasets.excerpts import load_webcam_swipe_excerpts
from gesture_ros.datasets.targets import build_stream_targets
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.motion import FPS, animate_poses
from gesture_ros.synthesis.scripts import OPEN_POSE, make_scripted_gesture
from gesture_ros.synthesis.series import join_rapidly
from support import require_dataset


def test_swipe_excerpts_move_in_the_direction_of_their_label():
    require_dataset("webcam_swipes")
    counts = Counter()
    for excerpt in load_webcam_swipe_excerpts(resolve_data_path("webcam_swipes"), "train"):
        span = excerpt.spans[0]
        counts[span.label] += 1
        if span.label.startswith("swipe"):
            x = excerpt.joints[round(span.start * FPS) : round(span.end * FPS), 12, 0]
            assert (x[-1] > x[0]) == (span.label == "swipe_left")
    labels = ("swipe_left", "swipe_right", "thumb_up", "thumb_down", "optional open_hand")
    assert all(counts[label] > 25 for label in labels), counts


def test_an_optional_span_allows_its_label_and_none():
    example = Example(None, np.arange(100), None, (Span(2, 3, "optional click"),))
    targets = build_stream_targets(example, ("click", "none"), {}, 10, 40)
    assert (targets.classes[20:31] == 0).all()
    assert targets.loss_mask[20:31].all()
    assert not targets.is_strict_target[20:31].any()


def test_zooming_adds_no_lateral_motion_to_a_hand_that_moves_along_its_ray():
    motion = animate_poses(OPEN_POSE, [(1, OPEN_POSE)])
    positions = np.outer(np.linspace(0.8, 1.2, len(motion.joints)), (0.4, 0.2, 1))
    motion = motion.translate((positions - compute_palm_centre(motion.joints))[:, None])
    centers = compute_palm_centre(motion.zoom_to_default_position().joints)
    assert np.ptp(centers[:, :2], axis=0) == pytest.approx(0, abs=1e-6)
    assert centers[-1, 2] / centers[0, 2] == pytest.approx(1.5)


def test_a_rapid_series_has_about_one_gesture_a_second():
    rng = np.random.default_rng(0)
    series = join_rapidly([make_scripted_gesture("swipe_left", rng)] * 3, rng)
    assert [span.label for span in series.spans] == ["swipe_left"] * 3
    assert (np.diff([span.start for span in series.spans]) < 1.9).all()

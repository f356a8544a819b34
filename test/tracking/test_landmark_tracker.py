"""The landmark tracker with the real networks, on one synthetic frame of a hand."""

from dataclasses import replace

import numpy as np
import pytest

from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.camera import Zone
from gesture_ros.core.landmarks import compute_palm_centre
from gesture_ros.core.observations import DetectionState, HandCrop, Patch
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import make_scripted_motion
from gesture_ros.tracking.hand_locator import CROP_METRES
from gesture_ros.tracking.landmark_detector import LandmarkDetector
from gesture_ros.tracking.landmark_tracker import LandmarkTracker
from support import PERFORMED_LABELS, filter_stream

RATE = 15
MOTION = make_scripted_motion(PERFORMED_LABELS)
POSE_INDEX = int(30 * MOTION.spans[1].end) // 2 * 2


@pytest.fixture(scope="module")
def detector():
    return LandmarkDetector(0.5)


@pytest.fixture(scope="module")
def hand_frame():
    return decode_frame(filter_stream("color")[POSE_INDEX], load_settings())


@pytest.fixture
def empty_frame(hand_frame):
    return replace(hand_frame, image=np.full_like(hand_frame.image, 128))


@pytest.fixture
def tracker(detector):
    return make_tracker(detector, Zone())


def make_tracker(detector, zone):
    return LandmarkTracker(["color"], zone, detector, max_hands=1, rate=RATE)


def make_crop(frame, track_id, offset=(0, 0, 0)):
    centre = compute_palm_centre(MOTION.joints[POSE_INDEX]) + offset
    box = frame.camera.project_square(centre, CROP_METRES)
    patch = Patch(np.zeros((8, 8), np.float32), frame.camera.crop_to_box(box, 8, 8), box, centre)
    return HandCrop(frame.stamp, DetectionState.HAND, patch, track_id)


def track_frame(tracker, frame, crops=(), excluded=()):
    (skeleton,) = tracker.track_hands(frame.stamp, "camera", crops, {"color": frame}, excluded)
    return skeleton.track_id, skeleton.visibility


def test_track_keeps_its_id_across_a_missed_frame(tracker, hand_frame, empty_frame):
    assert [track_frame(tracker, frame) for frame in (hand_frame, empty_frame, hand_frame)] == [
        (1, DetectionState.HAND),
        (1, DetectionState.NO_HAND),
        (1, DetectionState.HAND),
    ]


def test_track_takes_the_id_of_a_crop_until_the_crop_moves_away(tracker, hand_frame):
    assert track_frame(tracker, hand_frame) == (1, DetectionState.HAND)
    assert track_frame(tracker, hand_frame, [make_crop(hand_frame, 4)]) == (4, DetectionState.HAND)
    distant_crop = make_crop(hand_frame, 4, offset=(0.4, 0, 0))
    assert track_frame(tracker, hand_frame, [distant_crop]) == (3, DetectionState.HAND)


def test_hand_outside_the_zone_is_ignored(detector, hand_frame):
    tracker = make_tracker(detector, Zone(right=0.15))
    assert track_frame(tracker, hand_frame) == (1, DetectionState.NO_HAND)


@pytest.mark.parametrize(
    ("max_range", "expected"), [(0.2, DetectionState.NO_HAND), (2, DetectionState.HAND)]
)
def test_range_applies_if_depth_is_available(detector, hand_frame, max_range, expected):
    tracker = make_tracker(detector, Zone(far=max_range))
    empty_crop = HandCrop(hand_frame.stamp, DetectionState.NO_HAND, has_motion=True)
    assert track_frame(tracker, hand_frame, [empty_crop])[1] == expected


def test_excluded_hand_is_not_published(tracker, hand_frame):
    assert track_frame(tracker, hand_frame)[1] == DetectionState.HAND
    excluded = tracker.published_detections
    assert track_frame(tracker, hand_frame, excluded=excluded)[1] == DetectionState.NO_HAND


def test_black_image_gives_blind_state_and_a_temporary_warning(tracker, hand_frame):
    black_frame = replace(hand_frame, image=np.zeros_like(hand_frame.image))
    assert track_frame(tracker, black_frame) == (1, DetectionState.BLIND)
    assert len(tracker.get_warnings()) == 1
    assert track_frame(tracker, hand_frame) == (1, DetectionState.HAND)
    assert tracker.get_warnings() == []


def test_tracker_is_idle_after_one_second_without_change(tracker, hand_frame, empty_frame):
    for _ in range(RATE + 2):
        assert not tracker.is_idle
        track_frame(tracker, empty_frame)
    assert tracker.is_idle
    track_frame(tracker, hand_frame)
    assert not tracker.is_idle

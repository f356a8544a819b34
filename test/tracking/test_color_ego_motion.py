"""Real webcam clips with synthetic camera motion and exposure changes."""

from itertools import islice

import cv2
import numpy as np
import pytest

from gesture_ros.recordings.videos import read_video_frames
from gesture_ros.tracking.color_ego_motion import ColorEgoMotionDetector
from support import require_dataset

LANDMARKS = np.random.default_rng(0).uniform(0.45, 0.6, (21, 3)) * (1, 1, 0)


@pytest.fixture(scope="module", params=["ipn_091.mp4", "ipn_103.mp4"])
def images(request):
    frames = read_video_frames(require_dataset("webcam_clips") / request.param)
    return [image for _, image in islice(frames, 0, 32, 2)]


def get_motion_ticks(images, shift=lambda tick: (0, 0), gain=lambda tick: 1, zoom=lambda tick: 1):
    detector, ticks = ColorEgoMotionDetector(), []
    for tick, image in enumerate(images):
        transform = cv2.getRotationMatrix2D((320, 240), 0, zoom(tick))
        transform[:, 2] += shift(tick)
        warped = cv2.warpAffine(image, transform, (640, 480), borderMode=cv2.BORDER_REFLECT)
        if detector.detect_motion(cv2.convertScaleAbs(warped, alpha=gain(tick)), LANDMARKS):
            ticks.append(tick)
    return ticks


def test_vibration_and_flicker_are_not_detected(images):
    rng = np.random.default_rng(1)
    assert get_motion_ticks(images, shift=lambda tick: rng.normal(0, 3, 2)) == []
    assert get_motion_ticks(images, gain=lambda tick: rng.choice([0.4, 1, 1.6])) == []


@pytest.mark.parametrize(
    "motion",
    [
        {"shift": lambda tick: (5 * tick, 0)},
        {"shift": lambda tick: (0, 40 * tick)},
        {"shift": lambda tick: (30 * np.sin(tick), 0)},
        {"zoom": lambda tick: 1.04**tick},
    ],
    ids=["slow pan", "fast tilt", "oscillation", "approach"],
)
def test_camera_motion_is_detected(images, motion):
    assert len(get_motion_ticks(images, **motion)) >= 2

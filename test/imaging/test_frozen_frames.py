import numpy as np
import pytest

from gesture_ros.imaging.frozen_frames import FrozenFrameDetector
from support import filter_stream, render_swipe

RNG = np.random.default_rng(0)


def measure_detection_delay(images, has_hand):
    """Repeat the last image, and return the seconds until it is detected as frozen, or None."""
    detector = FrozenFrameDetector(lambda: has_hand)
    for index, image in enumerate(images + images[-1:] * 300):
        detector.add_frame(image.view(np.uint8).ravel(), image.view, index / 30)
        if detector.is_frozen:
            return (index + 1 - len(images)) / 30
    return None


def make_noisy_images(image_count):
    return list(RNG.integers(100, 103, (image_count, 24, 32), np.uint16))


@pytest.mark.parametrize("has_hand", [True, False])
def test_repeated_frames_from_a_noisy_sensor_are_frozen(has_hand):
    assert 0 < measure_detection_delay(make_noisy_images(10), has_hand) < 0.4


def test_briefly_duplicated_frames_are_not_frozen():
    assert (
        measure_detection_delay([image for image in make_noisy_images(10) for _ in range(6)], True)
        > 0
    )


@pytest.mark.slow
@pytest.mark.parametrize("stream", ["color", "depth"])
def test_noiseless_stream_is_frozen_only_while_a_hand_is_detected(stream):
    images = [frame.decode() for frame in filter_stream(stream, render_swipe())]
    assert measure_detection_delay(images, has_hand=False) is None
    assert 1 < measure_detection_delay(images[:40], has_hand=True) < 2


def test_all_zero_frames_are_not_frozen():
    assert (
        measure_detection_delay([*make_noisy_images(10), np.zeros((24, 32), np.uint16)], False)
        is None
    )

import numpy as np
import pytest

from gesture_ros.core.camera import Intrinsics, Zone
from gesture_ros.core.observations import Frame
from gesture_ros.tracking.change_detector import ChangeDetector

CAMERA = Intrinsics.from_field_of_view(160, 120, 70)
COLUMNS = range(0, 70, 10)


def get_inference_ticks(square_size, columns, has_hand, is_stationary=False):
    """Return the ticks that trigger inference, for a bright square at `columns[tick]`."""
    detector, ticks = ChangeDetector(Zone()), []
    for tick, column in enumerate(columns):
        image = np.zeros((120, 160, 3), np.uint8)
        image[40 : 40 + square_size, column : column + square_size] = 200
        frame = Frame("color", tick, image, CAMERA)
        if detector.should_run_inference(None, frame, has_hand, is_stationary=is_stationary):
            ticks.append(tick)
    return ticks


def test_small_change_without_a_hand_triggers_every_third_tick():
    assert get_inference_ticks(4, COLUMNS, has_hand=False) == [0, 3, 6]


def test_small_change_after_static_frames_triggers_immediately():
    assert get_inference_ticks(4, [0, 0, 0, 0, 0, 10], has_hand=False) == [0, 5]


@pytest.mark.parametrize(("square_size", "has_hand"), [(20, False), (4, True)])
def test_large_change_or_tracked_hand_triggers_every_tick(square_size, has_hand):
    assert get_inference_ticks(square_size, COLUMNS, has_hand) == list(range(7))


@pytest.mark.parametrize(("square_size", "expected"), [(4, [0, 2, 4, 6]), (60, list(range(7)))])
def test_stationary_hand_skips_alternate_ticks_unless_the_change_is_large(square_size, expected):
    assert get_inference_ticks(square_size, COLUMNS, has_hand=True, is_stationary=True) == expected

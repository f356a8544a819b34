import numpy as np
import pytest

from gesture_ros.core.observations import LOST_TRACK_TIMEOUT_SECONDS
from gesture_ros.tracking.depth_tracks import DepthTrackManager, HandCandidate

RATE = 10


def make_candidate(x, z=0.6, is_moving=True):
    return HandCandidate(np.array([x, 0.0, z]), is_moving)


def run_frames(frames, max_hands=1):
    """Return the x coordinate by track id after `frames`, primary track first. None means lost."""
    manager = DepthTrackManager(max_hands, RATE)
    for candidates in frames:
        manager.update_tracks(candidates)
    return [
        (track.id, None if track.centre is None else track.centre[0]) for track in manager.tracks
    ]


def test_stationary_candidate_continues_a_track_but_does_not_start_one():
    stationary = make_candidate(0.1, is_moving=False)
    assert run_frames([[stationary]]) == [(0, None)]
    assert run_frames([[make_candidate(0)], [stationary]]) == [(0, 0.1)]


def test_ids_are_even_and_independent_of_candidate_order():
    frames = [
        [make_candidate(-0.3), make_candidate(0.3)],
        [make_candidate(0.25), make_candidate(-0.25)],
    ]
    assert run_frames(frames, max_hands=2) == [(0, -0.25), (2, 0.25)]


def test_adjacent_candidates_update_only_one_track():
    frames = [
        [make_candidate(-0.15), make_candidate(0.15)],
        [make_candidate(-0.03), make_candidate(0.02)],
    ]
    assert run_frames(frames, max_hands=2) == [(0, -0.03), (2, None)]


@pytest.mark.parametrize(("x", "expected_id"), [(0.1, 0), (0.6, 0), (-0.4, 2)])
def test_lost_track_resumes_only_near_its_extrapolated_path(x, expected_id):
    frames = [[make_candidate(0)], [make_candidate(0.15)], [], [], [make_candidate(x)]]
    assert run_frames(frames) == [(expected_id, x)]


@pytest.mark.parametrize(
    ("z", "timeout_ticks"), [(0.4, 1), (0.6, 3), (0.8, 18)], ids=["in front", "beside", "behind"]
)
def test_preemption_timeout_depends_on_the_relative_depth(z, timeout_ticks):
    candidates = [make_candidate(0, is_moving=False), make_candidate(0.4, z)]
    frames = [[make_candidate(0)]] + [candidates] * timeout_ticks
    assert run_frames(frames[:-1]) == [(0, 0)]
    assert run_frames(frames) == [(2, 0.4)]


def test_moving_track_becomes_primary():
    candidates = [make_candidate(0, is_moving=False), make_candidate(0.4)]
    assert run_frames([[make_candidate(0)]] + [candidates] * 3, max_hands=2) == [(2, 0.4), (0, 0)]


def test_lost_tracks_expire_except_the_primary_track():
    timeout_ticks = round(LOST_TRACK_TIMEOUT_SECONDS * RATE)
    frames = [[make_candidate(-0.3), make_candidate(0.3)]] + [[]] * timeout_ticks
    assert run_frames(frames[:-1], max_hands=2) == [(0, None), (2, None)]
    assert run_frames(frames, max_hands=2) == [(0, None)]

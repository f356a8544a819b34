"""Associates the hand candidates of consecutive depth frames into tracks."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import Y, Z
from gesture_ros.core.observations import LOST_TRACK_TIMEOUT_SECONDS

_MAX_ASSOCIATION_METRES = 0.25
# Two candidates within this distance, such as a finger and its palm, are the same hand.
_DUPLICATE_METRES = _MAX_ASSOCIATION_METRES / 3
_MAX_EXTRAPOLATION_SECONDS = 0.4
_INFEASIBLE_COST = 1e3
# A moving candidate preempts a track that has been stationary for this long.
_PREEMPTION_TIMEOUT_SECONDS = 0.3
# The timeout is longer for a candidate behind the track, such as a body behind a held pose.
_BEHIND_METRES, _BEHIND_TIMEOUT_FACTOR = 0.1, 6
# A candidate that is this far in front of the track preempts it immediately.
_IN_FRONT_METRES = 0.15


@dataclass(frozen=True, eq=False)
class HandCandidate:
    centre: Array
    is_moving: bool


@dataclass(eq=False)
class DepthTrack:
    """`centre` is None if the hand was not detected in the current frame."""

    id: int
    centre: Array | None = None
    stationary_ticks: int = 0
    missed_ticks: int = 0
    recent_centres: deque[Array] = field(default_factory=lambda: deque(maxlen=2))

    def record_detection(self, candidate: HandCandidate) -> None:
        if self.missed_ticks > 1:
            self.recent_centres.clear()
        self.recent_centres.append(candidate.centre)
        self.centre = candidate.centre
        self.missed_ticks = 0
        self.stationary_ticks = 0 if candidate.is_moving else self.stationary_ticks + 1

    def compute_distance_to(self, point: Array, max_ticks: float) -> float:
        """Return the distance from `point` to the path extrapolated for at most `max_ticks`."""
        if not self.recent_centres:
            return 0.0
        last_centre = self.recent_centres[-1]
        velocity = last_centre - self.recent_centres[0]
        ticks = np.arange(min(self.missed_ticks, max_ticks) + 1)
        path = last_centre + np.outer(ticks, velocity)
        return float(np.linalg.norm(path - point, axis=1).min())


class DepthTrackManager:
    """`tracks` is never empty. Its first item is the primary track, the likeliest to gesture."""

    def __init__(self, max_hands: int, rate: float, first_id: int = 0) -> None:
        self._max_hands = max_hands
        self._rate = rate
        # Odd ids are reserved for the hands that only the landmark tracker detects.
        self._ids = count(first_id, 2)
        self.tracks = [DepthTrack(next(self._ids))]

    @property
    def centres(self) -> list[Array]:
        return [track.centre for track in self.tracks if track.centre is not None]

    def reset(self) -> None:
        self.tracks = [DepthTrack(self.tracks[0].id)]

    def update_tracks(self, candidates: Sequence[HandCandidate]) -> None:
        previous_centres = self.centres
        self._associate_candidates(candidates)
        for candidate in sorted(
            candidates, key=lambda candidate: float(compute_distance_along_arm(candidate.centre))
        ):
            if candidate.is_moving and all(
                np.linalg.norm(candidate.centre - centre) >= _MAX_ASSOCIATION_METRES
                for centre in previous_centres + self.centres
            ):
                self._assign_track(candidate)
        primary_track = self._select_primary_track()
        timeout_ticks = LOST_TRACK_TIMEOUT_SECONDS * self._rate
        self.tracks = [primary_track] + [
            track
            for track in self.tracks
            if track is not primary_track and track.missed_ticks < timeout_ticks
        ]

    def _select_primary_track(self) -> DepthTrack:
        primary_track = self.tracks[0]
        for track in self.tracks[1:]:
            if (
                track.centre is not None
                and track.stationary_ticks == 0
                and self._is_preempted_by(primary_track, track.centre)
            ):
                primary_track = track
        return primary_track

    def _associate_candidates(self, candidates: Sequence[HandCandidate]) -> None:
        """Match `candidates` to the tracks that were detected in the previous frame."""
        from scipy.optimize import linear_sum_assignment

        active_tracks = [track for track in self.tracks if track.centre is not None]
        previous_centres = np.array(self.centres)
        for track in self.tracks:
            track.centre = None
            track.missed_ticks += 1
        if not (active_tracks and candidates):
            return
        candidate_centres = np.array([candidate.centre for candidate in candidates])
        distances = np.linalg.norm(previous_centres[:, None] - candidate_centres, axis=-1)
        costs = np.where(
            distances < _MAX_ASSOCIATION_METRES,
            compute_distance_along_arm(candidate_centres) + distances / 2,
            _INFEASIBLE_COST,
        )
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        for track_index, candidate_index in sorted(pairs, key=lambda pair: costs[pair]):
            is_duplicate = any(
                np.linalg.norm(candidate_centres[candidate_index] - centre) < _DUPLICATE_METRES
                for centre in self.centres
            )
            if costs[track_index, candidate_index] < _INFEASIBLE_COST and not is_duplicate:
                active_tracks[track_index].record_detection(candidates[candidate_index])

    def _assign_track(self, candidate: HandCandidate) -> None:
        """Resume the nearest lost track, or else start a track if a slot is free or preemptible."""
        max_ticks = _MAX_EXTRAPOLATION_SECONDS * self._rate
        distances = {
            track: track.compute_distance_to(candidate.centre, max_ticks)
            for track in self.tracks
            if track.centre is None
        }
        if distances and min(distances.values()) <= _MAX_ASSOCIATION_METRES:
            min(distances, key=distances.__getitem__).record_detection(candidate)
            return
        if len(self.tracks) < self._max_hands:
            self.tracks.append(self._create_track(candidate))
            return
        preempted_tracks = [
            track for track in self.tracks if self._is_preempted_by(track, candidate.centre)
        ]
        if preempted_tracks:
            evicted_track = max(
                preempted_tracks, key=lambda track: (track.missed_ticks, track.stationary_ticks)
            )
            self.tracks[self.tracks.index(evicted_track)] = self._create_track(candidate)

    def _create_track(self, candidate: HandCandidate) -> DepthTrack:
        track = DepthTrack(next(self._ids))
        track.record_detection(candidate)
        return track

    def _is_preempted_by(self, track: DepthTrack, centre: Array) -> bool:
        """Return whether a moving hand at `centre` has priority over `track`."""
        if track.centre is None:
            return True
        offset = float(
            compute_distance_along_arm(centre) - compute_distance_along_arm(track.centre)
        )
        timeout_ticks = _PREEMPTION_TIMEOUT_SECONDS * self._rate
        if offset > _BEHIND_METRES:
            timeout_ticks *= _BEHIND_TIMEOUT_FACTOR
        return track.stationary_ticks >= timeout_ticks or offset < -_IN_FRONT_METRES


def compute_distance_along_arm(points: Array) -> Array:
    """Return a coordinate that is minimal at the hand of an arm pointing up and at the camera."""
    return np.asarray(points[..., Z] + 0.4 * points[..., Y])

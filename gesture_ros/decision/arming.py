"""Tracks which hand may give commands, and until when."""

from collections.abc import Mapping

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import Z
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND

_MAX_REASSOCIATION_METRES = 0.25
_MIN_OTHER_HAND_METRES = 0.15
# A depth that is estimated from the hand's size is noisier than the hand's direction.
_DEPTH_WEIGHT = 0.4


class ArmingState:
    """Arming with a `hand_id` of None applies to every hand. Stamps are in nanoseconds."""

    def __init__(self) -> None:
        self.disarm()

    def disarm(self) -> None:
        self._expiry_stamp = 0
        self._hand_id: int | None = None
        self._last_position: Array | None = None
        self._command_position: Array | None = None
        self._other_hand_ids: set[int] = set()

    def arm(self, stamp: int, seconds: float, hand_id: int | None, position: Array | None) -> None:
        if hand_id != self._hand_id:
            self.disarm()
        self._expiry_stamp = stamp + round(seconds * NANOSECONDS_PER_SECOND)
        self._hand_id = hand_id
        self._command_position = self._last_position if position is None else position

    def get_remaining_seconds(self, stamp: int) -> float:
        return max(self._expiry_stamp - stamp, 0) / NANOSECONDS_PER_SECOND

    def allows_hand(self, stamp: int, hand_id: int) -> bool:
        return stamp < self._expiry_stamp and self._hand_id in (None, hand_id)

    def reassociate_hand(self, positions: Mapping[int, Array]) -> None:
        """If the armed hand is not in `positions`, transfer the arming to a new track near it."""
        if self._hand_id is None:
            return
        if self._hand_id in positions:
            self._last_position = positions[self._hand_id]
            distant_ids = {
                hand_id
                for hand_id, position in positions.items()
                if _compute_distance(position, self._last_position) > _MIN_OTHER_HAND_METRES
            }
            self._other_hand_ids = distant_ids | (self._other_hand_ids & positions.keys())
            return
        candidates = [
            (_compute_distance(position, reference), hand_id)
            for hand_id, position in positions.items()
            if hand_id not in self._other_hand_ids
            for reference in (self._last_position, self._command_position)
            if reference is not None
        ]
        if candidates:
            distance, hand_id = min(candidates)
            if distance < _MAX_REASSOCIATION_METRES:
                self._hand_id = hand_id


def _compute_distance(position: Array, reference: Array) -> float:
    lateral_distance = np.linalg.norm(position * reference[Z] / position[Z] - reference)
    return float(np.hypot(lateral_distance, _DEPTH_WEIGHT * (position[Z] - reference[Z])))

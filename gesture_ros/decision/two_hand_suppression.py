"""Detects conversational two-handed motion, during which the thresholds are raised."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import permutations
from statistics import median
from typing import NamedTuple

from gesture_ros.arrays import Array

_RECENT_SECONDS = 1.5
_HISTORY_SECONDS = 3.0
_MIN_MOTION_METRES = 0.085
# Beyond either limit, two hands belong to different people.
_MAX_SEPARATION_METRES = 0.75
_MAX_DEPTH_RATIO = 1.65
_MAX_JOINED_METRES = 0.2
_MIN_JOINED_SECONDS = 0.6


class OtherHandState(IntEnum):
    """The activity of the same person's other hand. `JOINED` hands have moved and then met."""

    ABSENT = 0
    MOVING = 1
    JOINED = 2


class _Sample(NamedTuple):
    """`ray` is x/z and y/z, and `depth` is z in metres."""

    tick: int
    ray: tuple[float, float]
    depth: float


class TwoHandSuppressor:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._paths: dict[int, deque[_Sample]] = defaultdict(deque)

    def update_states(self, tick: int, positions: Mapping[int, Array]) -> dict[int, OtherHandState]:
        """Add the visible hands' `positions`; return the states other than `ABSENT` by hand id."""
        for hand_id, position in positions.items():
            x, y, z = position.tolist()
            self._paths[hand_id].append(_Sample(tick, (x / z, y / z), z))
        for hand_id, path in list(self._paths.items()):
            while path and tick - path[0].tick > _HISTORY_SECONDS * self._rate:
                path.popleft()
            if not path:
                del self._paths[hand_id]
        start_tick = tick - _RECENT_SECONDS * self._rate
        states: dict[int, OtherHandState] = {}
        for (hand_id, path), (_, other_path) in permutations(self._paths.items(), 2):
            if state := self._classify_other_hand(start_tick, path, other_path):
                states[hand_id] = max(state, states.get(hand_id, state))
        return states

    def _classify_other_hand(
        self, start_tick: float, path: Sequence[_Sample], other_path: Sequence[_Sample]
    ) -> OtherHandState:
        """Separation is measured laterally, because an estimated depth is too noisy."""
        recent = {sample.tick: sample for sample in other_path if sample.tick >= start_tick}
        pairs = [(sample, recent[sample.tick]) for sample in path if sample.tick in recent]
        # Two tracks that never overlap in time may be the same hand.
        if not pairs:
            return OtherHandState.ABSENT
        depth = median(sample.depth for sample, _ in pairs)
        ratio = median(other.depth for _, other in pairs) / depth
        separation = min(math.dist(sample.ray, other.ray) * depth for sample, other in pairs)
        if separation > _MAX_SEPARATION_METRES or max(ratio, 1 / ratio) > _MAX_DEPTH_RATIO:
            return OtherHandState.ABSENT
        has_met = separation < _MAX_JOINED_METRES and len(pairs) >= _MIN_JOINED_SECONDS * self._rate
        if has_met and _has_moved(other_path, depth):
            return OtherHandState.JOINED
        if _has_moved(list(recent.values()), depth):
            return OtherHandState.MOVING
        return OtherHandState.ABSENT


def _has_moved(path: Sequence[_Sample], depth: float) -> bool:
    axes = zip(*(sample.ray for sample in path), strict=True)
    return bool(max(max(axis) - min(axis) for axis in axes) * depth > _MIN_MOTION_METRES)

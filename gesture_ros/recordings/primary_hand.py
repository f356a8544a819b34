"""Selects the hand to train on in a recording with several hands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse, pairwise

import numpy as np

from gesture_ros.core.hand_groups import HandGrouper
from gesture_ros.core.landmarks import XY
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, HandSkeleton, is_stop_only

_HALF_WINDOW_NANOSECONDS = NANOSECONDS_PER_SECOND
# Another hand becomes primary when its motion exceeds the primary hand's by this factor.
_SWITCH_MOTION_RATIO = 2.0


def select_primary_hand(skeletons: Iterable[HandSkeleton]) -> Iterator[HandSkeleton]:
    """Yield one message per frame, for the hand with the most motion in a centred window."""
    grouper: HandGrouper[HandSkeleton] = HandGrouper()
    regular_skeletons = (
        replace(hand, track_ids=tuple(filterfalse(is_stop_only, hand.track_ids)))
        for hand in skeletons
        if not is_stop_only(hand.track_id)
    )
    frames = [group for skeleton in regular_skeletons if (group := grouper.add_message(skeleton))]
    displacements: dict[int, dict[int, float]] = defaultdict(dict)
    for index, (previous_frame, frame) in enumerate(pairwise(frames), 1):
        if len(frame.hands) < 2:
            continue
        for track_id in previous_frame.hands.keys() & frame.hands.keys():
            previous_landmarks = previous_frame.hands[track_id].landmarks
            landmarks = frame.hands[track_id].landmarks
            if previous_landmarks is not None and landmarks is not None:
                displacements[track_id][index] = float(
                    np.linalg.norm((landmarks - previous_landmarks)[:, XY], axis=-1).mean()
                )
    stamps = np.array([frame.stamp for frame in frames])
    primary_id = -1
    for frame in frames:
        if primary_id not in frame.hands:
            primary_id = frame.first_message.track_id
        visible_ids = [
            track_id for track_id, hand in frame.hands.items() if hand.landmarks is not None
        ]
        if visible_ids and len(frame.hands) > 1:
            window = range(
                *np.searchsorted(stamps, frame.stamp + np.array([-1, 1]) * _HALF_WINDOW_NANOSECONDS)
            )
            motion = {
                track_id: sum(displacements[track_id].get(index, 0) for index in window)
                for track_id in frame.hands
            }
            most_active_id = max(visible_ids, key=motion.__getitem__)
            # A hand that the tracker loses during a stroke remains primary.
            is_lost = primary_id not in visible_ids and not motion[primary_id]
            if is_lost or motion[most_active_id] > _SWITCH_MOTION_RATIO * motion[primary_id]:
                primary_id = most_active_id
        yield replace(frame.hands[primary_id], track_ids=())

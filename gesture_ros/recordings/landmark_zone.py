"""Applies the interaction zone to recorded landmarks, which bypass the hand tracker."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gesture_ros.core.camera import Zone
from gesture_ros.core.hand_groups import HandGrouper
from gesture_ros.core.landmarks import compute_palm_centre
from gesture_ros.core.observations import (
    STOP_ONLY_ID,
    DetectionState,
    HandSkeleton,
    attach_track_ids,
    is_stop_only,
)
from gesture_ros.pipeline.runner import InputMessage
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.parameters import Settings

# Above the ids of the stop-only tracks that a bag may already hold.
_STOP_ID_OFFSET = 2 * STOP_ONLY_ID
_OUTSIDE_WARNING = "every hand in it is outside the interaction zone"


def apply_zone(recording: Recording, settings: Settings) -> Recording:
    """A hand outside the zone is absent, except to `stop_gesture`. Landmarks have no range."""
    zone = settings.zone
    if (zone.left, zone.top, zone.right, zone.bottom) == (0, 0, 1, 1):
        return recording

    def read_messages() -> Iterator[InputMessage]:
        has_inside_hand = has_outside_hand = False
        for hands in _group_frames(recording.read_messages()):
            regular, stop_only = [], []
            for hand in hands:
                if is_stop_only(hand.track_id):
                    stop_only.append(hand)
                    continue
                is_outside = _is_outside(hand, zone)
                has_outside_hand |= is_outside
                has_inside_hand |= hand.landmarks is not None and not is_outside
                regular.append(_remove_landmarks(hand) if is_outside else hand)
                if settings.stop_gesture:
                    stop_hand = hand if is_outside else _remove_landmarks(hand)
                    stop_only.append(replace(stop_hand, track_id=_STOP_ID_OFFSET + hand.track_id))
            yield from attach_track_ids(regular + stop_only)
        if has_outside_hand and not has_inside_hand and _OUTSIDE_WARNING not in recording.warnings:
            recording.warnings.append(_OUTSIDE_WARNING)

    return replace(recording, read_messages=read_messages)


def _group_frames(messages: Iterable[InputMessage]) -> Iterator[list[HandSkeleton]]:
    grouper: HandGrouper[HandSkeleton] = HandGrouper()
    for message in messages:
        if isinstance(message, HandSkeleton) and (group := grouper.add_message(message)):
            yield list(group.hands.values())


def _is_outside(hand: HandSkeleton, zone: Zone) -> bool:
    if hand.landmarks is None:
        return False
    # A palm beyond the image's edge is inside a zone that reaches that edge.
    x, y, _ = compute_palm_centre(hand.landmarks).clip(0, 1)
    return not (zone.left <= x <= zone.right and zone.top <= y <= zone.bottom)


def _remove_landmarks(hand: HandSkeleton) -> HandSkeleton:
    visibility = min(hand.visibility, DetectionState.NO_HAND)
    return HandSkeleton(
        stamp=hand.stamp,
        visibility=visibility,
        track_id=hand.track_id,
        frame_id=hand.frame_id,
        camera_moves=hand.camera_moves,
    )

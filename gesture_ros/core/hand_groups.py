"""Reassembles the per-hand messages of one frame."""

from dataclasses import dataclass
from typing import Generic

from gesture_ros.core.observations import HandMessageT


@dataclass(frozen=True)
class HandGroup(Generic[HandMessageT]):
    """One topic's messages for one frame, keyed by track id."""

    stamp: int
    hands: dict[int, HandMessageT]

    @property
    def first_message(self) -> HandMessageT:
        return next(iter(self.hands.values()))


class HandGrouper(Generic[HandMessageT]):
    """Groups messages by stamp. A frame with a missing message is dropped entirely."""

    def __init__(self) -> None:
        self._pending_messages: dict[int, HandMessageT] = {}

    def add_message(self, message: HandMessageT) -> HandGroup[HandMessageT] | None:
        """Return the group that `message` completes, or None while it is incomplete."""
        messages = {
            track_id: pending_message
            for track_id, pending_message in self._pending_messages.items()
            if pending_message.stamp == message.stamp
        }
        messages[message.track_id] = message
        expected_ids = message.track_ids or (message.track_id,)
        if any(track_id not in messages for track_id in expected_ids):
            self._pending_messages = messages
            return None
        self._pending_messages = {}
        return HandGroup(message.stamp, {track_id: messages[track_id] for track_id in expected_ids})

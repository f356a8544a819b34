"""Blocks a hand from restarting a motion until it is observed to release its pose."""

from collections.abc import Collection

RELEASE_SECONDS = 0.5
# Stands for a hand that is not tracked yet. It is never visible.
_UNKNOWN_HAND_ID = -1


class ReleaseLatch:
    """A hand is unblocked after `RELEASE_SECONDS` of consecutive frames without the pose.

    Time without frames does not count. While a blocked hand is not visible, every hand in the pose
    is blocked too, because the tracker may have given the same hand a new id.
    """

    def __init__(self) -> None:
        self._released_seconds: dict[int, float] = {}
        self._posing_ids: Collection[int] = ()

    def require_release(self) -> None:
        """Block the hands that hold the pose now, or within the next `RELEASE_SECONDS`."""
        hand_ids = (_UNKNOWN_HAND_ID, *self._released_seconds, *self._posing_ids)
        self._released_seconds = dict.fromkeys(hand_ids, 0.0)

    def is_blocked(self, hand_id: int) -> bool:
        return hand_id in self._released_seconds

    def update_hands(
        self, visible_ids: Collection[int], posing_ids: Collection[int], frame_seconds: float | None
    ) -> None:
        """`frame_seconds` is the time since the previous frame, or None after a gap."""
        self._posing_ids = posing_ids
        has_missing_hand = any(hand_id not in visible_ids for hand_id in self._released_seconds)
        timers = {
            hand_id: 0.0 if frame_seconds is None else seconds + frame_seconds
            for hand_id, seconds in self._released_seconds.items()
        }
        timers |= {hand_id: 0.0 for hand_id in posing_ids if has_missing_hand or hand_id in timers}
        self._released_seconds = {
            hand_id: seconds for hand_id, seconds in timers.items() if seconds < RELEASE_SECONDS
        }

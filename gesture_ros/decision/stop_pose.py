"""Detects a stop pose in single frames, and distinguishes it from the palm of a waking wave."""

import math
from collections import deque
from collections.abc import Collection
from enum import Enum, auto

# A wave shows a palm for up to this long before the wake gesture is recognised.
MAX_WAVE_ONSET_SECONDS = 1.7
# For this long after an arming or a command, a palm is a stop even if it then waves.
RECENT_ACTIVITY_SECONDS = 30.0
_DEBOUNCE_SECONDS = 0.2
_RELEASE_SECONDS = 0.8
# A wave ends in a raised palm, which is no stop if the hand soon does something else.
_GRACE_SECONDS = 1.5
# A longer gap between frames is no evidence of a release.
_MAX_FRAME_SECONDS = 0.25


class StopState(Enum):
    RELEASED = auto()
    AMBIGUOUS = auto()
    LATCHED = auto()


class StopPoseDetector:
    """Any hand's pose counts, because ego-motion can change hand ids. Transitions:

    RELEASED -> LATCHED     the pose is detected after recent activity
    RELEASED -> AMBIGUOUS   the pose is detected otherwise; it may be the onset of a wave
    AMBIGUOUS -> LATCHED    it has lasted `MAX_WAVE_ONSET_SECONDS`; a wave can no longer wake
    AMBIGUOUS -> RELEASED   the wave wakes
    any -> RELEASED         neither the pose nor a wave for `_RELEASE_SECONDS`

    Its clock advances only with observed frames, so the state survives gaps and clock jumps.
    """

    def __init__(self, rate: int) -> None:
        self.state = StopState.RELEASED
        self._min_frame_count = max(round(_DEBOUNCE_SECONDS * rate), 1)
        # The tracker may miss one frame.
        self._history: deque[Collection[int]] = deque(maxlen=self._min_frame_count + 1)
        self._time = self._onset_time = self._release_time = 0.0
        self._arming_time = self._event_time = -math.inf
        self._grace_deadline = -math.inf
        self._grace_hand_id: int | None = None

    def detect_stop(
        self, frame_seconds: float, posing_ids: Collection[int], waving_ids: Collection[int]
    ) -> list[int]:
        """Return the ids of the hands that request a stop in this frame."""
        self._time += min(frame_seconds, _MAX_FRAME_SECONDS)
        self._history.append(posing_ids)
        if self._grace_hand_id in waving_ids:
            self._grace_deadline = self._time + _GRACE_SECONDS
        elif self._time > self._grace_deadline or not self._has_posed(self._grace_hand_id):
            self._grace_hand_id = None
        frames = [
            [hand_id for hand_id in hand_ids if hand_id != self._grace_hand_id]
            for hand_ids in self._history
        ]
        stopping_ids = frames[-1] if sum(map(bool, frames)) >= self._min_frame_count else []
        self._update_state(bool(stopping_ids), bool(frames[-1] or waving_ids))
        return stopping_ids

    def register_stop(self) -> bool:
        """Return whether this stop is a new event; a held pose is one event."""
        is_new = self._time - self._event_time > _RELEASE_SECONDS
        self._event_time = self._time
        return is_new

    def accept_wave(self, hand_id: int) -> bool:
        """Return whether this hand's wave may wake, and if so start its grace period.

        After recent activity there is no new grace period, because a motion may be running.
        """
        if self.state is StopState.LATCHED:
            return False
        if self._has_recent_activity() and hand_id != self._grace_hand_id:
            return not self._has_posed(hand_id)
        self.state = StopState.RELEASED
        self._grace_hand_id, self._grace_deadline = hand_id, self._time + _GRACE_SECONDS
        return True

    def register_arming(self) -> None:
        self._arming_time, self._event_time = self._time, -math.inf

    def register_command(self) -> None:
        self._grace_hand_id = None
        self.register_arming()

    def _update_state(self, is_stopping: bool, is_held: bool) -> None:
        held_seconds = self._time - self._onset_time
        if is_held:
            self._release_time = self._time + _RELEASE_SECONDS
        if is_stopping and self._has_recent_activity():
            self.state, self._arming_time = StopState.LATCHED, -math.inf
        elif is_stopping and self.state is StopState.RELEASED:
            self.state, self._onset_time = StopState.AMBIGUOUS, self._time
        elif self._time > self._release_time:
            self.state = StopState.RELEASED
        elif self.state is StopState.AMBIGUOUS and held_seconds > MAX_WAVE_ONSET_SECONDS:
            self.state = StopState.LATCHED

    def _has_recent_activity(self) -> bool:
        return self._time - self._arming_time <= RECENT_ACTIVITY_SECONDS

    def _has_posed(self, hand_id: int | None) -> bool:
        return any(hand_id in hand_ids for hand_ids in self._history)

"""The state machine that decides whether a stop request sends the map's `on_stop` command."""

from enum import Enum, auto

from gesture_ros.decision.stop_pose import MAX_WAVE_ONSET_SECONDS, RECENT_ACTIVITY_SECONDS

# The status that reports a wake gesture arrives some ticks after the gesture's onset.
_WAKE_TIMEOUT_SECONDS = MAX_WAVE_ONSET_SECONDS + 0.3


class ActivityState(Enum):
    IDLE = auto()
    STARTED = auto()
    STOP_DEFERRED = auto()


class Activity:
    """Whether the receiver may still be executing a command of this map. Transitions:

    any -> STARTED             a command is sent
    STARTED -> IDLE            a stop request; `on_stop` is due
    STARTED -> STOP_DEFERRED   a stop request that may be the onset of a wave, when the last
                               command is older than `RECENT_ACTIVITY_SECONDS`
    STOP_DEFERRED -> IDLE      no command followed within `_WAKE_TIMEOUT_SECONDS`; `on_stop` is due
    """

    def __init__(self) -> None:
        self.state = ActivityState.IDLE
        self._transition_time = 0.0

    def record_command(self, now: float) -> None:
        self.state, self._transition_time = ActivityState.STARTED, now

    def request_stop(self, now: float, may_be_wave: bool) -> bool:
        """Return whether `on_stop` is due."""
        if self.state is ActivityState.IDLE:
            return False
        is_old = now - self._transition_time > RECENT_ACTIVITY_SECONDS
        if self.state is ActivityState.STARTED and may_be_wave and is_old:
            self.state, self._transition_time = ActivityState.STOP_DEFERRED, now
            return False
        self.state = ActivityState.IDLE
        return True

    def poll_deferred_stop(self, now: float) -> bool:
        """Return whether a deferred `on_stop` is due."""
        is_deferred = self.state is ActivityState.STOP_DEFERRED
        has_timed_out = now - self._transition_time > _WAKE_TIMEOUT_SECONDS
        return is_deferred and has_timed_out and self.request_stop(now, may_be_wave=False)

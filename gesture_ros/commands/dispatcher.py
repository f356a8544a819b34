"""The state machine that decides which commands are sent, and when a motion stops."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gesture_ros.commands.activity import Activity, ActivityState
from gesture_ros.commands.command import Command, ValueBinding
from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.controls import ControlState, ValueController
from gesture_ros.commands.levels import LevelStore
from gesture_ros.commands.release_latch import ReleaseLatch
from gesture_ros.commands.transforms import TransformTree
from gesture_ros.core.messages import Gesture, Hands, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.core.ticks import LatencyMonitor
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import POSES, RESTING_POSES

_STATUS_TIMEOUT_SECONDS = 0.5
_HANDS_TIMEOUT_SECONDS = 0.3
_MAX_MESSAGE_AGE_SECONDS = 0.5
_MODE_SWITCH_SECONDS = 1.0
# `armed_seconds` is a float32.
_EXPIRY_TOLERANCE_SECONDS = 0.01


@dataclass(frozen=True)
class CommandAction:
    """Send `command`; with `is_stop`, end its motion. `hand_id` is set for a binding's command."""

    command: Command
    is_stop: bool = False
    hand_id: int | None = None


@dataclass(frozen=True)
class Idle:
    """No motion of this map is running."""


@dataclass(frozen=True)
class TimedMotion:
    """A gesture's velocity or a goal, which runs until `deadline`."""

    command: Command
    deadline: float


@dataclass(frozen=True)
class HeldMotion:
    """A velocity that runs while `control` is engaged, and at most until `deadline`."""

    command: Command
    deadline: float
    control: ValueController


MotionState = Idle | TimedMotion | HeldMotion


class CommandDispatcher:
    """`now` is a steady clock in seconds. Call `poll_actions` at the rate at which a velocity
    repeats.

    Every change of `state` goes through `_enter_state`:

    any -> TimedMotion   an accepted motion gesture, or a goal
    any -> HeldMotion    a velocity binding becomes engaged
    HeldMotion -> Idle   its binding disengages, or `hands` has a gap
    any -> Idle          the deadline, a stop gesture, a disarm, a mode switch, a blind or silent
                         status, or `stop_motion`

    The hand that started a motion must release its pose before it can start that motion again.
    """

    def __init__(self, command_map: CommandMap) -> None:
        self.state: MotionState = Idle()
        self.mode = next(iter(command_map.modes), "")
        self.rejection_reason = ""
        self.transforms = TransformTree(command_map.camera_mount)
        self._map = command_map
        self._levels = LevelStore()
        self._activity = Activity()
        self._controls = [
            ValueController(binding, self.transforms, self._levels, command_map.max_distance)
            for binding in command_map.bindings
        ]
        self._pose_latches = {
            name: ReleaseLatch()
            for name, command in command_map.iter_commands()
            if name in POSES and command.is_motion
        }
        self._latency_monitor = LatencyMonitor()
        self._status: Status | None = None
        self._status_time = self._hands_time = -math.inf
        self._hands_stamp: int | None = None
        self._stop_stamp: int | None = None
        self._mode_switch_stamp = 0

    @property
    def requires_hands(self) -> bool:
        return bool(self._controls or self._pose_latches)

    def get_snapshot(self) -> dict[str, Any]:
        """Return the JSON-serializable state that must survive a restart."""
        has_activity = self._activity.state is not ActivityState.IDLE
        levels = dict(self._levels.levels)
        return {"mode": self.mode, "levels": levels, "has_activity": has_activity}

    def restore_snapshot(self, snapshot: Mapping[str, Any], now: float) -> None:
        """Call at every start, even with an empty `snapshot`: a pose may be held from before."""
        if snapshot.get("mode") in self._map.modes:
            self.mode = snapshot["mode"]
        self._levels.levels.update(snapshot.get("levels", {}))
        if snapshot.get("has_activity"):
            self._activity.record_command(now)
        for latch in self._pose_latches.values():
            latch.require_release()
        self.stop_motion()

    def handle_mode(self, name: str) -> list[CommandAction]:
        if name not in self._map.modes:
            known_modes = ", ".join(self._map.modes) or "none"
            raise GestureError(f"the command map has no mode '{name[:40]}'; it has {known_modes}")
        if name == self.mode:
            return []
        self.mode = name
        self._mode_switch_stamp = self._status.stamp if self._status else 0
        return self.stop_motion()

    def handle_status(
        self, status: Status, now: float, is_active: bool = True
    ) -> list[CommandAction]:
        """`on_wake` is sent only if `is_active`."""
        previous, is_blind = self._status, status.visibility == DetectionState.BLIND
        was_silent = previous is not None and self._is_status_silent(now)
        if is_blind or self._latency_monitor.is_on_time(status.stamp, now):
            self._status, self._status_time = status, now
        actions = []
        if is_blind or was_silent or (previous and _is_arming_revoked(previous, status)):
            actions += self.stop_motion()
        has_woken = is_active and previous and status.woken and status.woken != previous.woken
        if has_woken and self._map.on_wake and not self._get_rejection_reason(status.woken, now):
            self._activity.record_command(now)
            actions.append(CommandAction(self._map.on_wake))
        return actions

    def handle_disarm(self, stamp: int, now: float) -> list[CommandAction]:
        """Handle `gesture/arm false`, which was called at the camera time `stamp`."""
        return self._handle_stop_request(stamp, now, may_be_wave=False)

    def handle_gesture(self, gesture: Gesture, now: float) -> list[CommandAction]:
        command = self._map.resolve_mode(self.mode).commands.get(gesture.label)
        self.rejection_reason = ""
        if gesture.label == self._map.stop_gesture:
            # A stop is never rejected, but its mapped command must be fresh.
            may_be_wave = gesture.label in RESTING_POSES and self._map.wake_gesture not in POSES
            actions = self._handle_stop_request(gesture.stamp, now, may_be_wave)
            if command:
                self.rejection_reason = self._get_staleness_reason(gesture.stamp, now)
                actions += [] if self.rejection_reason else [CommandAction(command)]
            return actions
        if command is None:
            return []
        self.rejection_reason = self._get_gesture_rejection_reason(gesture, command, now)
        if self.rejection_reason:
            return []
        self._activity.record_command(now)
        actions = []
        if command.is_motion:
            actions = self._enter_state(TimedMotion(command, now + self._map.get_duration(command)))
            if latch := self._pose_latches.get(gesture.label):
                latch.require_release()
        return [*actions, CommandAction(command)]

    def handle_hands(self, hands: Hands, now: float) -> list[CommandAction]:
        actions = self._check_timeouts(now)
        frame_seconds = self._measure_frame_interval(hands.stamp, now)
        self.rejection_reason = ""
        visible_ids = [hand.id for hand in hands.hands]
        for pose, latch in self._pose_latches.items():
            posing_ids = [hand.id for hand in hands.hands if hand.pose == pose]
            latch.update_hands(visible_ids, posing_ids, frame_seconds)
        active_bindings = self._map.resolve_mode(self.mode).values
        for control in self._controls:
            if frame_seconds is None and control.binding.is_motion:
                control.disengage()
            is_active = any(control.binding is binding for binding in active_bindings)
            is_enabled = is_active and not self._get_rejection_reason(
                hands.stamp, now, control.binding.is_motion
            )
            actions += self._stop_if_disengaged()
            command = control.update_binding(hands, frame_seconds, is_enabled, now)
            self.rejection_reason = self.rejection_reason or control.rejection_reason
            actions += self._stop_if_disengaged()
            if command:
                actions += self._send_binding(control, command, now)
        return actions

    def handle_feedback(self, binding: ValueBinding, levels: Mapping[str, float]) -> None:
        """Adopt the receiver's `levels`, by field path.

        They are ignored while a hand operates the topic, because they then lag behind it.
        """
        if not any(
            control.state is ControlState.ENGAGED and control.binding.publish == binding.publish
            for control in self._controls
        ):
            for path, level in levels.items():
                self._levels.set_level(binding, path, level)

    def poll_actions(self, now: float) -> list[CommandAction]:
        actions = self._check_timeouts(now)
        if self._activity.poll_deferred_stop(now) and self._map.on_stop:
            actions.append(CommandAction(self._map.on_stop))
        if not isinstance(self.state, Idle) and self.state.command.velocity:
            actions.append(CommandAction(self.state.command))
        return actions

    def stop_motion(self) -> list[CommandAction]:
        """End the running motion, if any. No pose that is held now can start another."""
        for control in self._controls:
            if control.binding.is_motion:
                control.require_release()
        self._hands_stamp = None
        return self._enter_state(Idle())

    def _enter_state(self, state: MotionState) -> list[CommandAction]:
        """Return the stop of the previous motion, unless `state` replaces it on its topic."""
        previous, self.state = self.state, state
        if isinstance(previous, Idle):
            return []
        if isinstance(previous, HeldMotion):
            if isinstance(state, HeldMotion) and state.control is previous.control:
                return []
            previous.control.require_release()
        if not isinstance(state, Idle) and state.command.publish == previous.command.publish:
            return []
        return [CommandAction(previous.command, is_stop=True)]

    def _send_binding(
        self, control: ValueController, command: ValueBinding, now: float
    ) -> list[CommandAction]:
        action = CommandAction(command, hand_id=control.hand_id)
        self._activity.record_command(now)
        if not command.is_motion:
            return [action]
        deadline = now + self._map.get_duration(command)
        state: MotionState
        if command.floor:
            control.require_release()
            state = TimedMotion(command, deadline)
        elif isinstance(self.state, HeldMotion) and self.state.control is control:
            state = replace(self.state, command=command)
        else:
            state = HeldMotion(command, deadline, control)
        return [*self._enter_state(state), action]

    def _stop_if_disengaged(self) -> list[CommandAction]:
        if isinstance(self.state, HeldMotion) and self.state.control.state is ControlState.IDLE:
            return self._enter_state(Idle())
        return []

    def _handle_stop_request(
        self, stamp: int, now: float, may_be_wave: bool
    ) -> list[CommandAction]:
        self._stop_stamp = stamp
        actions = self.stop_motion()
        if self._activity.request_stop(now, may_be_wave) and self._map.on_stop:
            actions.append(CommandAction(self._map.on_stop))
        return actions

    def _check_timeouts(self, now: float) -> list[CommandAction]:
        state = self.state
        if isinstance(state, Idle):
            return []
        is_hands_silent = now - self._hands_time > _HANDS_TIMEOUT_SECONDS
        if (
            now >= state.deadline
            or self._is_status_silent(now)
            or (isinstance(state, HeldMotion) and is_hands_silent)
        ):
            return self.stop_motion()
        return []

    def _measure_frame_interval(self, stamp: int, now: float) -> float | None:
        """Return the seconds since the previous `hands`, or None if observation was interrupted."""
        previous_stamp, previous_time = self._hands_stamp, self._hands_time
        self._hands_stamp, self._hands_time = stamp, now
        if previous_stamp is None or now - previous_time > _HANDS_TIMEOUT_SECONDS:
            return None
        if self._get_staleness_reason(stamp, now) or self._is_blind():
            return None
        seconds = (stamp - previous_stamp) / NANOSECONDS_PER_SECOND
        return seconds if 0 <= seconds <= _HANDS_TIMEOUT_SECONDS else None

    def _is_status_silent(self, now: float) -> bool:
        return now - self._status_time > _STATUS_TIMEOUT_SECONDS

    def _is_blind(self) -> bool:
        return self._status is None or self._status.visibility == DetectionState.BLIND

    def _get_staleness_reason(self, stamp: int, now: float) -> str:
        if self._status is None or self._is_status_silent(now):
            return "gesture/status is silent or late"
        if abs(self._status.stamp - stamp) > _MAX_MESSAGE_AGE_SECONDS * NANOSECONDS_PER_SECOND:
            return "it is stale"
        return ""

    def _get_rejection_reason(self, stamp: int, now: float, is_motion: bool = False) -> str:
        """Return why a command caused at the camera time `stamp` must not be sent, or ''."""
        status = self._status
        if (reason := self._get_staleness_reason(stamp, now)) or status is None:
            return reason
        if is_motion and self._is_blind():
            return "the recogniser is blind"
        if self._map.wake_gesture and not status.needs_wake:
            return "the map needs a wake gesture, and the fusion node has none"
        if not status.armed:
            return "it needs the wake gesture"
        if self._map.wake_gesture and self._stop_stamp is not None:
            # Topics are not ordered among each other. A larger difference is a clock reset.
            seconds_before_stop = (
                self._stop_stamp - min(stamp, status.stamp)
            ) / NANOSECONDS_PER_SECOND
            if 0 <= seconds_before_stop <= 2 * _MAX_MESSAGE_AGE_SECONDS:
                return "its arming precedes the last stop"
        return ""

    def _get_gesture_rejection_reason(self, gesture: Gesture, command: Command, now: float) -> str:
        switch_stamp = self._mode_switch_stamp
        is_near_switch = (
            gesture.stamp - switch_stamp < _MODE_SWITCH_SECONDS * NANOSECONDS_PER_SECOND
        )
        if 0 < gesture.start < switch_stamp and is_near_switch:
            return "it began in another mode"
        latch = self._pose_latches.get(gesture.label)
        if command.is_motion and latch and latch.is_blocked(gesture.hand_id):
            return "the hand has not released the pose since its last motion"
        return self._get_rejection_reason(gesture.stamp, now, command.is_motion)


def _is_arming_revoked(previous: Status, status: Status) -> bool:
    """An arming that only expires does not end a motion."""
    if previous.needs_wake and not status.needs_wake:
        return True
    elapsed_seconds = min(
        (status.stamp - previous.stamp) / NANOSECONDS_PER_SECOND, _STATUS_TIMEOUT_SECONDS
    )
    remaining_seconds = previous.armed_seconds - elapsed_seconds
    return previous.armed and not status.armed and remaining_seconds > _EXPIRY_TOLERANCE_SECONDS

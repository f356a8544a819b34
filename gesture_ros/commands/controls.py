"""The state machine of one binding: which hand operates it, and what it sends."""

import math
from collections import deque
from enum import Enum, auto

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.commands.command import GroundPlane, ValueBinding, ValueMapping
from gesture_ros.commands.levels import LevelStore
from gesture_ros.commands.release_latch import ReleaseLatch
from gesture_ros.commands.transforms import TransformTree, intersect_floor
from gesture_ros.core.messages import Hand, Hands
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND

# A hand passes through intermediate poses when it changes pose.
_DEBOUNCE_SECONDS = 0.3
_DWELL_SECONDS = 0.7
_DWELL_RADIUS_METRES = 0.25
_MAX_HAND_DISTANCE_METRES = 20.0
_MAX_DIAL_RADIANS = 1e4
_UNIT_LENGTH_TOLERANCE = 0.05


class ControlState(Enum):
    IDLE = auto()
    DEBOUNCING = auto()
    ENGAGED = auto()


class ValueController:
    """Transitions:

    IDLE -> DEBOUNCING      an armed hand that `latch` does not block activates the binding
    DEBOUNCING -> ENGAGED   it has held `while_pose` for `_DEBOUNCE_SECONDS`; at once without one
    any -> IDLE             that hand stops activating it, or `disengage` is called
    """

    def __init__(
        self,
        binding: ValueBinding,
        transforms: TransformTree,
        levels: LevelStore,
        max_distance: float,
    ) -> None:
        self.binding = binding
        self.latch = ReleaseLatch()
        self.rejection_reason = ""
        self._transforms, self._levels, self._max_distance = transforms, levels, max_distance
        self._value_names = {mapping.value for mapping in binding.fields.values()}
        self.disengage()

    def disengage(self) -> None:
        self.state = ControlState.IDLE
        self.hand_id: int | None = None
        self._start_stamp = 0
        self._origin = np.zeros(3)
        self._reference_values: dict[str, float] = {}
        self._floor_points: deque[tuple[int, Array]] = deque()
        self._last_command: ValueBinding | None = None

    def require_release(self) -> None:
        self.latch.require_release()
        self.disengage()

    def update_binding(
        self, hands: Hands, frame_seconds: float | None, is_enabled: bool, now: float
    ) -> ValueBinding | None:
        """Return the command to send. `frame_seconds` is None for the first frame after a gap."""
        self.rejection_reason = ""
        posing_hands = [hand for hand in hands.hands if self._is_posing(hand)]
        visible_ids = [hand.id for hand in hands.hands]
        self.latch.update_hands(visible_ids, [hand.id for hand in posing_hands], frame_seconds)
        candidates = [hand for hand in posing_hands if is_enabled and self._can_operate(hand)]
        if self.state is ControlState.IDLE:
            hand = next((hand for hand in candidates if not self.latch.is_blocked(hand.id)), None)
        else:
            hand = next((hand for hand in candidates if hand.id == self.hand_id), None)
        if hand is None:
            self.disengage()
            return None
        if self.state is ControlState.IDLE:
            self.state, self.hand_id = ControlState.DEBOUNCING, hand.id
            self._start_stamp = hands.stamp
        if self.state is ControlState.DEBOUNCING:
            held_seconds = (hands.stamp - self._start_stamp) / NANOSECONDS_PER_SECOND
            if self.binding.while_pose and held_seconds < _DEBOUNCE_SECONDS:
                return None
            self.state, self._origin = ControlState.ENGAGED, np.array(hand.position)
        if self.binding.floor:
            return self._compute_goal(self.binding.floor, hand, hands, now)
        fields = self.binding.fields.items()
        command = self.binding.fill_fields(
            {path: self._compute_field(path, mapping, hand) for path, mapping in fields}
        )
        has_changed, self._last_command = command != self._last_command, command
        return command if has_changed or command.is_motion else None

    def _is_posing(self, hand: Hand) -> bool:
        if self.binding.while_pose:
            return hand.pose == self.binding.while_pose
        if self.binding.floor:
            return hand.pointing is not None
        return hand.dial != 0 or "dial" not in self._value_names

    def _can_operate(self, hand: Hand) -> bool:
        return (
            hand.is_armed
            and _has_valid_values(hand)
            and (not self.binding.floor or _has_valid_ray(hand))
            and (bool(hand.joints) or "pinch" not in self._value_names)
        )

    def _compute_field(self, path: str, mapping: ValueMapping, hand: Hand) -> float:
        value = self._read_value(mapping.value, hand)
        if mapping.start is None:
            excess = max(abs(value - mapping.zero) - mapping.dead_band, 0)
            return mapping.clamp_value(mapping.gain * math.copysign(excess, value - mapping.zero))
        if mapping.value == "dial" and not value:
            # The dial resets to 0 when a rotation ends, which must not change the level.
            self._reference_values.pop(path, None)
        elif (
            abs(delta := value - self._reference_values.setdefault(path, value)) > mapping.dead_band
        ):
            level = self._levels.get_level(self.binding, path) + mapping.gain * delta
            self._levels.set_level(self.binding, path, level)
            self._reference_values[path] = value
        return self._levels.get_level(self.binding, path)

    def _read_value(self, name: str, hand: Hand) -> float:
        if name in ("dial", "pinch"):
            return hand.dial if name == "dial" else hand.pinch
        position = hand.position - self._origin if name.startswith("d") else hand.position
        return float(position["xyz".index(name[-1])])

    def _compute_goal(
        self, floor: GroundPlane, hand: Hand, hands: Hands, now: float
    ) -> ValueBinding | None:
        """Return a goal once the ray has dwelt on one floor point for `_DWELL_SECONDS`."""
        camera = self._transforms.get_camera_pose(floor.frame, hands.frame_id, now)
        point = None
        if camera is None:
            self.rejection_reason = f"there is no transform from {hands.frame_id} to {floor.frame}"
        elif hand.is_estimate:
            self.rejection_reason = "a goal requires a hand position measured by depth"
        elif hand.pointing:
            point = intersect_floor(hand.pointing, camera)
            if point is not None and not math.dist(point, camera[:2, 3]) <= self._max_distance:
                self.rejection_reason = "the floor point is beyond max_distance"
        if camera is None or point is None or self.rejection_reason:
            self._floor_points.clear()
            return None
        history = self._floor_points
        history.append((hands.stamp, point))
        while any(math.dist(earlier, point) > _DWELL_RADIUS_METRES for _, earlier in history):
            history.popleft()
        if hands.stamp - history[0][0] < _DWELL_SECONDS * NANOSECONDS_PER_SECOND:
            return None
        x, y = np.mean([earlier for _, earlier in history], axis=0).tolist()
        heading = math.atan2(y - camera[1, 3], x - camera[0, 3])
        return self.binding.make_goal(floor.frame, x, y, heading)


def _has_valid_values(hand: Hand) -> bool:
    """NaN fails each comparison."""
    return (
        math.hypot(*hand.position) <= _MAX_HAND_DISTANCE_METRES
        and 0 <= hand.pinch <= 1
        and abs(hand.dial) <= _MAX_DIAL_RADIANS
    )


def _has_valid_ray(hand: Hand) -> bool:
    return (
        hand.pointing is not None
        and math.hypot(*hand.pointing.origin) <= _MAX_HAND_DISTANCE_METRES
        and abs(math.hypot(*hand.pointing.direction) - 1) <= _UNIT_LENGTH_TOLERANCE
    )

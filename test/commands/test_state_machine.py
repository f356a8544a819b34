"""The safety invariants of `CommandDispatcher`, checked on its outputs under
arbitrary input sequences.
"""

import json
import math

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandDispatcher
from gesture_ros.core.messages import Gesture, Hand, Hands, Ray, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, Side

TICK_SECONDS, MAX_SECONDS, RELEASE_SECONDS = 1 / 16, 2.0, 0.5
TWIST = {"type": "geometry_msgs/msg/Twist", "message": {"linear": {"x": 0.1}}}
STEERING = {"angular.z": {"value": "dx", "gain": 4, "min": -0.5, "max": 0.5}}
GOAL = {"type": "geometry_msgs/msg/PoseStamped", "floor": {"frame": "base_link"}}
# Each motion's topic is the name of the pose that starts it.
COMMAND_MAP = CommandMap(
    wake_gesture="ok",
    stop_gesture="palm",
    max_seconds=MAX_SECONDS,
    camera_mount={"position": (0, 0, 1)},
    values=[TWIST | {"publish": "fist", "while_pose": "fist", "fields": STEERING}],
    commands={"thumb_up": TWIST | {"publish": "thumb_up", "seconds": MAX_SECONDS}},
    modes={
        "navigate": {"values": [GOAL | {"publish": "point", "while_pose": "point"}]},
        "manual": {},
    },
)
POSES = ("fist", "point", "thumb_up")
DURATIONS = st.sampled_from([1, 4, 7, 12, 20, 40])
INVALID_NUMBERS = st.sampled_from([math.nan, math.inf, -2.7e38])


class DispatcherMachine(RuleBasedStateMachine):
    """Simulates one user, the fusion node and a base that executes the last message of a topic."""

    def __init__(self):
        super().__init__()
        self.dispatcher = CommandDispatcher(COMMAND_MAP)
        self.now, self.clock_offset = 0.0, 1e6
        self.pose, self.hand_id, self.is_armed = "none", 0, True
        self.is_reported_armed = False
        self.start_times = {}
        self.released_seconds = dict.fromkeys(POSES, 0.0)
        self.unreleased_poses = set()

    @property
    def stamp(self):
        return round((self.now + self.clock_offset) * NANOSECONDS_PER_SECOND)

    def execute(self, actions, is_gesture=False):
        for action in actions:
            command, topic = action.command, action.command.publish
            if action.is_stop:
                assert topic in self.start_times, "stopped a motion that was not running"
                del self.start_times[topic]
                if topic == "fist":
                    self.require_release(topic)
                continue
            if command.velocity:
                assert abs(command.velocity.angular.z) <= 0.5
            else:
                assert math.hypot(*command.message["pose"]["position"].values()) <= 3
            if is_gesture or topic == "point" or topic not in self.start_times:
                assert self.is_reported_armed, "started unarmed"
                assert topic not in self.unreleased_poses, "restarted without a release"
                self.start_times[topic] = self.now
                if topic != "fist":
                    self.require_release(topic)

    def require_release(self, pose):
        if self.pose == pose or self.released_seconds[pose] < RELEASE_SECONDS:
            self.unreleased_poses.add(pose)

    def execute_stop(self, actions):
        self.execute(actions)
        assert not self.start_times, "missed a stop"
        if self.pose in ("fist", "point"):
            self.require_release(self.pose)

    def advance(self, tick_count, visibility=DetectionState.HAND, has_hands=True, invalid=0.0):
        """`visibility` is None while the status is silent. `invalid` is added to the geometry."""
        for _ in range(tick_count):
            self.now += TICK_SECONDS
            if visibility is not None:
                status = Status(self.stamp, visibility, self.is_armed, True, ())
                self.execute(self.dispatcher.handle_status(status, self.now))
                self.is_reported_armed = self.is_armed
            if has_hands:
                self.send_hands(visibility == DetectionState.BLIND, invalid)
            self.execute(self.dispatcher.poll_actions(self.now))
            assert all(self.now - start < MAX_SECONDS for start in self.start_times.values())

    def send_hands(self, is_blind, invalid):
        ray = Ray((0, 0, 0.5), (invalid, 0.8, 0.6))
        hand = Hand(
            self.hand_id,
            "right",
            self.pose,
            (invalid, 0, 0.5),
            pointing=ray,
            is_armed=self.is_armed,
        )
        for pose in () if is_blind else POSES:
            seconds = 0 if pose == self.pose else self.released_seconds[pose] + TICK_SECONDS
            self.released_seconds[pose] = seconds
            if seconds >= RELEASE_SECONDS:
                self.unreleased_poses.discard(pose)
        hands = Hands(self.stamp, () if is_blind else (hand,))
        self.execute(self.dispatcher.handle_hands(hands, self.now))

    def send_gesture(self, label, age_seconds=0):
        stamp = self.stamp - age_seconds * NANOSECONDS_PER_SECOND
        gesture = Gesture(stamp, label, 0, 1, 0, Side.RIGHT, (), hand_id=self.hand_id)
        return self.dispatcher.handle_gesture(gesture, self.now)

    @initialize(pose=st.sampled_from(POSES))
    def start_motion(self, pose):
        self.advance(10)
        self.pose = pose
        self.advance(20)
        if pose == "thumb_up":
            self.detect_thumb_up(age_seconds=0)
        assert list(self.start_times) == [pose]

    @rule(pose=st.sampled_from([*POSES, "none"]), tick_count=DURATIONS)
    def change_pose(self, pose, tick_count):
        self.pose = pose
        self.advance(tick_count)

    @rule(tick_count=DURATIONS)
    def hold_pose(self, tick_count):
        self.advance(tick_count)

    @rule(tick_count=st.integers(1, 3))
    def misread_pose(self, tick_count):
        pose, self.pose = self.pose, "none"
        self.advance(tick_count)
        self.pose = pose
        self.advance(20)

    @rule(invalid=INVALID_NUMBERS, tick_count=DURATIONS)
    def corrupt_geometry(self, invalid, tick_count):
        self.advance(tick_count, invalid=invalid)

    @rule()
    def reassign_hand_id(self):
        self.hand_id += 2
        self.advance(1)

    @rule(
        visibility=st.sampled_from([None, DetectionState.BLIND, DetectionState.HAND]),
        has_hands=st.booleans(),
        tick_count=DURATIONS,
    )
    def interrupt_input(self, visibility, has_hands, tick_count):
        self.advance(tick_count, visibility, has_hands)
        if visibility == DetectionState.BLIND or (visibility is None and tick_count > 8):
            assert not self.start_times
        self.advance(20)

    @rule(seconds=st.sampled_from([-1000, -0.7, 0.7, 1000]))
    def jump_clock(self, seconds):
        self.clock_offset += seconds

    @rule(age_seconds=st.sampled_from([0, 0, 5]))
    def detect_thumb_up(self, age_seconds):
        self.pose = "thumb_up"
        self.advance(2)
        self.execute(self.send_gesture("thumb_up", age_seconds), is_gesture=True)

    @rule(age_seconds=st.sampled_from([0, 5]), is_rearmed=st.booleans())
    def detect_stop_gesture(self, age_seconds, is_rearmed):
        self.is_armed = is_rearmed
        self.execute_stop(self.send_gesture("palm", age_seconds))

    @rule(is_rearmed=st.booleans())
    def disarm(self, is_rearmed):
        self.is_armed, self.is_reported_armed = is_rearmed, False
        self.execute_stop(self.dispatcher.handle_disarm(self.stamp, self.now))

    @rule(is_armed=st.sampled_from([True, True, False]))
    def arm_or_expire(self, is_armed):
        self.is_armed = is_armed
        self.advance(1)

    @rule()
    def release_and_repeat_pose(self):
        pose, self.pose = self.pose, "none"
        self.advance(10)
        self.pose = pose
        self.advance(20)
        if pose == "thumb_up":
            self.detect_thumb_up(age_seconds=0)

    @rule()
    def switch_mode(self):
        mode = "manual" if self.dispatcher.mode == "navigate" else "navigate"
        self.execute_stop(self.dispatcher.handle_mode(mode))

    @rule()
    def restart(self):
        snapshot = json.loads(json.dumps(self.dispatcher.get_snapshot()))
        mode, self.dispatcher = self.dispatcher.mode, CommandDispatcher(COMMAND_MAP)
        self.dispatcher.restore_snapshot(snapshot, self.now)
        assert self.dispatcher.mode == mode
        # The node, not the dispatcher, stops the motion of a killed process.
        self.start_times.clear()
        self.is_reported_armed = False
        self.execute_stop([])

    @invariant()
    def check_single_motion(self):
        assert len(self.start_times) <= 1


TestDispatcherMachine = DispatcherMachine.TestCase
TestDispatcherMachine.settings = settings(max_examples=120, stateful_step_count=12)

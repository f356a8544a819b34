"""Values bound to messages, poses that drive while they are held, and modes."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandDispatcher
from gesture_ros.core.messages import Gesture, Hand, Hands, Ray, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, Side
from gesture_ros.errors import GestureError

GUARDS = {"wake_gesture": "ok", "stop_gesture": "palm"}
STEERING = {"value": "dx", "gain": 4, "dead_band": 0.02, "min": -0.5, "max": 0.5}
DRIVE = {
    "publish": "cmd_vel",
    "type": "geometry_msgs/msg/Twist",
    "while_pose": "fist",
    "message": {"linear": {"x": 0.2}},
    "fields": {"angular.z": STEERING},
}
FIST = Hand(2, "right", "fist", (0.1, 0, 0.8))
# From a camera 1 m up: 0.5 m ahead, and down to its left at 45°.
POINTING = replace(FIST, pose="point", pointing=Ray((0, 0, 0.5), (-(0.5**0.5), 0.5**0.5, 0)))


class Simulation:
    def __init__(self, commands):
        self.dispatcher, self.now = CommandDispatcher(commands), 10.0
        self.status = Status(
            0, DetectionState.HAND, True, bool(commands.wake_gesture), (), "lens", 5
        )

    def send_hands(self, *hands, seconds=1 / 15, is_delivered=True):
        actions = []
        for _ in range(round(15 * seconds)):
            self.now += 1 / 15
            stamp = round(self.now * NANOSECONDS_PER_SECOND)
            actions += self.dispatcher.handle_status(replace(self.status, stamp=stamp), self.now)
            if is_delivered:
                actions += self.dispatcher.handle_hands(Hands(stamp, hands, "lens"), self.now)
            actions += [
                action for action in self.dispatcher.poll_actions(self.now) if action.is_stop
            ]
        return actions

    def send_gesture(self, label, seconds=0.0):
        stamp, start = (
            round(self.now * NANOSECONDS_PER_SECOND),
            round((self.now - seconds) * NANOSECONDS_PER_SECOND),
        )
        return self.dispatcher.handle_gesture(
            Gesture(stamp, label, 0, 1, start, Side.LEFT, ()), self.now
        )


def start_driving():
    simulation = Simulation(CommandMap(**GUARDS, values=[DRIVE]))
    assert simulation.send_hands(FIST, seconds=0.2) == []
    assert simulation.send_hands(FIST, seconds=0.4)[-1].command.velocity.linear.x == 0.2
    return simulation


def test_the_dial_moves_a_level_that_persists_and_is_clamped():
    simulation = Simulation(CommandMap.open("infotainment"))

    def collect_levels(*angles):
        hands = [replace(FIST, dial=float(angle)) for angle in (*angles, 0)]
        return [
            action.command.message["data"]
            for hand in hands
            for action in simulation.send_hands(hand)
        ]

    assert collect_levels(5, 5.1, 7.5, 10) == pytest.approx([0.5, 0.6, 0.7])
    assert collect_levels(-5, -7.5)[-1] == pytest.approx(0.6)
    assert max(collect_levels(*range(5, 50))) == 1


def test_a_held_pose_steers_with_a_dead_band_and_limits():
    simulation = start_driving()
    hands = [replace(FIST, position=(x, 0, 0.8)) for x in (0.11, 0.17, -0.4)]
    turns = [simulation.send_hands(hand)[0].command.velocity.angular.z for hand in hands]
    assert turns == pytest.approx([0, 0.2, -0.5])


def disarm_and_hold_pose(simulation):
    simulation.status = replace(simulation.status, armed=False, armed_seconds=0)
    return simulation.send_hands(FIST, seconds=1)


ENDINGS = {
    "released": lambda simulation: simulation.send_hands(replace(FIST, pose="none")),
    "lost": lambda simulation: simulation.send_hands(),
    "another hand": lambda simulation: simulation.send_hands(
        replace(FIST, id=4, is_armed=False), seconds=1
    ),
    "silent": lambda simulation: simulation.send_hands(seconds=0.4, is_delivered=False),
    "stopped": lambda simulation: (
        simulation.send_gesture("palm") + simulation.send_hands(FIST, seconds=2)
    ),
    "disarmed": disarm_and_hold_pose,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_held_motion_ends_in_one_stop(ending):
    assert [action.is_stop for action in ENDINGS[ending](start_driving())] == [True]


def test_a_held_motion_lasts_max_seconds_and_then_requires_a_release():
    simulation = start_driving()
    stops = [action.is_stop for action in simulation.send_hands(FIST, seconds=6)]
    assert stops == [False] * (len(stops) - 1) + [True]
    assert len(stops) < 3 * 15
    assert simulation.send_hands() + simulation.send_hands(FIST, seconds=1) == []
    assert simulation.send_hands(seconds=0.6) + simulation.send_hands(FIST, seconds=1)


def make_robot_simulation():
    simulation = Simulation(CommandMap.open("robot"))
    transforms = simulation.dispatcher.transforms
    transforms.set_transform("base_link", "lens", (0, 0, 1), (-0.5, 0.5, -0.5, 0.5), None)
    transforms.set_transform("odom", "base_link", (10, 0, 0), (0, 0, 1, 0), simulation.now + 1)
    return simulation


def test_pointing_sends_one_goal_on_the_floor_and_a_palm_cancels_it():
    simulation = make_robot_simulation()
    (goal,) = simulation.send_hands(POINTING, seconds=2)
    assert goal.command.message["header"] == {"frame_id": "odom"}
    assert goal.command.message["pose"]["position"] == pytest.approx({"x": 9.5, "y": -1})
    stop, word = simulation.send_gesture("palm")
    assert (stop.is_stop, stop.command.publish) == (True, "goal_pose")
    assert word.command.message == {"data": "stop"}


def test_a_mount_overrides_tf():
    goal = {"publish": "goal", "type": "geometry_msgs/msg/PoseStamped"}
    values = [goal | {"floor": {"frame": "base_link"}}]
    simulation = Simulation(
        CommandMap(**GUARDS, values=values, camera_mount={"position": (0, 0, 1)})
    )
    (action,) = simulation.send_hands(POINTING, seconds=2)
    assert action.command.message["pose"]["position"] == pytest.approx({"x": 0.5, "y": 1})


@pytest.mark.parametrize(
    "change",
    [
        {"is_armed": False},
        {"is_estimate": True},
        {"pointing": Ray((0, 0, 0.5), (0, -0.6, 0.8))},
        {"pointing": Ray((0, 0, 0.5), (0, 0.1, 0.995))},
        {"pointing": Ray((0, 0, 0.5), (np.nan, 0.6, 0.8))},
        {"pointing": Ray((0, 0, 0.5), (0, np.inf, 0.8))},
        {"pointing": Ray((0, -2.7e38, 0.5), (0, 1, 0))},
        {"pointing": Ray((0, 0, 0.5), (0, 1e-320, 0))},
    ],
    ids=["unarmed", "no depth", "upward", "too far", "NaN", "infinite", "distant", "zero length"],
)
def test_invalid_pointing_sends_nothing(change):
    assert make_robot_simulation().send_hands(replace(POINTING, **change), seconds=2) == []


def test_a_stale_transform_sends_nothing():
    simulation = make_robot_simulation()
    assert simulation.send_hands(seconds=2) + simulation.send_hands(POINTING, seconds=2) == []
    assert "no transform from lens to odom" in simulation.dispatcher.rejection_reason


def test_waking_calls_the_robot_once():
    simulation = make_robot_simulation()
    simulation.send_hands()
    simulation.status = replace(
        simulation.status, woken=round(simulation.now * NANOSECONDS_PER_SECOND)
    )
    assert [action.command.message for action in simulation.send_hands(seconds=1)] == [
        {"data": "come"}
    ]


def test_a_mode_changes_what_a_gesture_means():
    simulation = Simulation(CommandMap.open("infotainment"))
    simulation.send_hands()
    assert simulation.send_gesture("click")[0].command.message == {"data": "play_pause"}
    simulation.dispatcher.handle_mode("call")
    simulation.send_hands(seconds=0.2)
    assert simulation.send_gesture("click", seconds=0.5) == []
    assert simulation.send_gesture("click")[0].command.message == {"data": "accept"}
    with pytest.raises(GestureError, match="no mode 'radio'; it has media, call"):
        simulation.dispatcher.handle_mode("radio")


@pytest.mark.parametrize(
    ("guards", "change", "cause"),
    [
        ({}, {}, "needs a wake_gesture"),
        (GUARDS, {"while_pose": ""}, "needs while_pose"),
        (GUARDS, {"while_pose": "palm"}, "another stop_gesture"),
        (GUARDS, {"while_pose": "claw"}, "must be one of"),
        (GUARDS, {"seconds": 5}, "over max_seconds"),
        (GUARDS, {"fields": {"angular.z": STEERING | {"min": -2}}}, "over max_angular"),
        (GUARDS, {"fields": {"angular.z": STEERING | {"min": 2}}}, "in this order"),
        (GUARDS, {"fields": {"linear.x.y": STEERING}}, "has no fields"),
        (GUARDS, {"message": {"linear": {"x": float("nan")}}}, "must not contain NaN"),
        (GUARDS, {"feedback": "speed"}, "feedback needs a field with a start"),
    ],
)
def test_an_unguarded_value_is_refused_in_any_mode(tmp_path, guards, change, cause):
    content = guards | {"modes": {"drive": {"values": [DRIVE | change]}}}
    (tmp_path / "map.yaml").write_text(yaml.safe_dump(content))
    with pytest.raises(GestureError, match=cause):
        CommandMap.open(str(tmp_path / "map.yaml"))


def count_motion_commands(actions):
    return sum(not action.is_stop for action in actions)


def test_misread_ticks_do_not_extend_a_held_motion():
    simulation, actions = start_driving(), []
    for _ in range(5):
        actions += simulation.send_hands(replace(FIST, pose="none")) + simulation.send_hands(
            FIST, seconds=2
        )
    assert [action.is_stop for action in actions] == [True]


@pytest.mark.parametrize("hand_id", [2, 4], ids=["same id", "new id"])
def test_a_camera_gap_is_not_a_release(hand_id):
    simulation = make_robot_simulation()
    assert len(simulation.send_hands(POINTING, seconds=1.3)) == 1
    simulation.now += 0.7
    simulation.dispatcher.transforms.set_transform(
        "odom", "base_link", (0, 0, 0), (0, 0, 0, 1), None
    )
    pointing = replace(POINTING, id=hand_id)
    assert count_motion_commands(simulation.send_hands(pointing, seconds=3)) == 0
    assert (
        count_motion_commands(
            simulation.send_hands(seconds=0.6) + simulation.send_hands(pointing, seconds=2)
        )
        == 1
    )


def test_a_bystanders_fist_does_not_prevent_a_release():
    simulation, bystander = start_driving(), replace(FIST, id=4, is_armed=False)
    simulation.send_hands(replace(FIST, pose="none"), bystander, seconds=0.7)
    assert count_motion_commands(simulation.send_hands(FIST, bystander, seconds=1)) > 5


def test_a_held_pose_gesture_moves_again_only_after_a_release():
    simulation, thumb = (
        Simulation(CommandMap.open("teleoperation")),
        replace(FIST, id=0, pose="thumb_up"),
    )
    simulation.send_hands(thumb, seconds=0.3)
    assert count_motion_commands(simulation.send_gesture("thumb_up")) == 1
    simulation.now += 0.7
    simulation.send_hands(thumb, seconds=1)
    assert simulation.send_gesture("thumb_up") == []
    simulation.send_hands(replace(thumb, pose="none"), seconds=0.6)
    simulation.send_hands(thumb, seconds=0.3)
    assert count_motion_commands(simulation.send_gesture("thumb_up")) == 1


@pytest.mark.parametrize("coordinate", [np.nan, np.inf, 2.7e38])
def test_an_invalid_position_ends_a_held_motion(coordinate):
    actions = start_driving().send_hands(replace(FIST, position=(coordinate, 0, 0.8)))
    assert [action.is_stop for action in actions] == [True]


def turn_dial(simulation, *angles):
    actions = [
        action for angle in angles for action in simulation.send_hands(replace(FIST, dial=angle))
    ]
    return [action.command.message["data"] for action in actions]


def test_a_level_survives_a_restart():
    simulation, restarted = (Simulation(CommandMap.open("infotainment")) for _ in range(2))
    turn_dial(simulation, 5, 0.1)
    restarted.dispatcher.restore_snapshot(simulation.dispatcher.get_snapshot(), restarted.now)
    assert turn_dial(restarted, 1) == pytest.approx([0.304])


def test_a_level_follows_valid_feedback_between_rotations():
    command_map = CommandMap.open("infotainment")
    simulation, (binding,) = Simulation(command_map), command_map.bindings
    for level in (0.1, np.nan):
        simulation.dispatcher.handle_feedback(binding, {"data": level})
    assert turn_dial(simulation, 5, 7.5) == pytest.approx([0.1, 0.2])
    simulation.dispatcher.handle_feedback(binding, {"data": 0.1})
    assert turn_dial(simulation, 10, 0) == pytest.approx([0.3])
    simulation.dispatcher.handle_feedback(binding, {"data": 7})
    assert turn_dial(simulation, -5, -7.5) == pytest.approx([1, 0.9])

from dataclasses import replace

import pytest

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandDispatcher
from gesture_ros.core.messages import Gesture, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, Side
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import DEFAULT_LABELS

MAP = CommandMap.open("teleoperation")


def make_status(now, visibility=DetectionState.HAND, armed=True, needs_wake=True):
    return Status(
        round(now * NANOSECONDS_PER_SECOND), visibility, armed, needs_wake, ("depth",)
    ), now


def make_gesture(label, now, age=0):
    return Gesture(
        round((now - age) * NANOSECONDS_PER_SECOND), label, 0, 0.9, 0, Side.RIGHT, ()
    ), now


def make_moving_dispatcher():
    dispatcher = CommandDispatcher(MAP)
    dispatcher.handle_status(*make_status(10))
    assert [
        action.is_stop for action in dispatcher.handle_gesture(*make_gesture("thumb_up", 10))
    ] == [False]
    return dispatcher


def test_motion_repeats_then_stops_once_and_is_silent():
    dispatcher, sent = make_moving_dispatcher(), []
    for step in range(1, 60):
        dispatcher.handle_status(*make_status(10 + step / 20))
        sent += [action.is_stop for action in dispatcher.poll_actions(10 + step / 20)]
    assert sent == [False] * 29 + [True]


@pytest.mark.parametrize(
    "cause",
    [
        lambda dispatcher: dispatcher.handle_status(*make_status(10.1, DetectionState.BLIND)),
        lambda dispatcher: dispatcher.poll_actions(10.6),
        lambda dispatcher: dispatcher.handle_gesture(*make_gesture("palm", 10.1, age=5)),
        CommandDispatcher.stop_motion,
    ],
    ids=["blind", "silent status", "stop gesture, however old", "shutdown"],
)
def test_motion_is_cut_short(cause):
    dispatcher = make_moving_dispatcher()
    assert [action.is_stop for action in cause(dispatcher)] == [True]
    assert dispatcher.poll_actions(10.7) == []


@pytest.mark.parametrize(
    ("state", "age"),
    [
        ({"armed": False}, 0),
        ({"needs_wake": False}, 0),
        ({"visibility": DetectionState.BLIND}, 0),
        ({}, 2),
    ],
)
def test_motion_needs_a_fresh_gesture_and_the_wake_gesture(state, age):
    dispatcher = CommandDispatcher(MAP)
    dispatcher.handle_status(*make_status(10, **state))
    assert dispatcher.handle_gesture(*make_gesture("thumb_up", 10, age)) == []
    assert dispatcher.rejection_reason


@pytest.mark.parametrize("name", ["teleoperation", "infotainment", "robot"])
def test_the_bundled_maps_use_the_default_vocabulary(name):
    commands = CommandMap.open(name)
    assert {*commands.gestures, *commands.get_fusion_settings().values()} <= set(DEFAULT_LABELS)


@pytest.mark.parametrize(
    ("head", "message", "cause"),
    [
        ("", "{linear: {x: 0.1}}", "needs a wake_gesture"),
        ("wake_gesture: a\nstop_gesture: b\n", "{linear: {x: 0.3, y: 0.3}}", "over max_linear"),
    ],
)
def test_an_unguarded_map_is_refused(tmp_path, head, message, cause):
    path = tmp_path / "map.yaml"
    path.write_text(
        f"{head}commands:\n  ok: {{publish: v, type: geometry_msgs/msg/Twist, message: {message}}}"
    )
    with pytest.raises(GestureError, match=cause):
        CommandMap.open(str(path))


def make_text_dispatcher(wake_gesture):
    command = {"publish": "text", "type": "std_msgs/msg/String"}
    commands = {"click": command, "shake_hand": command}
    return CommandDispatcher(
        CommandMap(wake_gesture=wake_gesture, stop_gesture="shake_hand", commands=commands)
    )


@pytest.mark.parametrize(
    ("wake_gesture", "state", "is_sent"),
    [
        ("ok", {}, True),
        ("ok", {"armed": False}, False),
        ("ok", {"needs_wake": False}, False),
        ("", {"armed": False}, False),
        ("", {"needs_wake": False}, True),
    ],
)
def test_every_command_but_the_stop_gestures_needs_arming(wake_gesture, state, is_sent):
    dispatcher = make_text_dispatcher(wake_gesture)
    dispatcher.handle_status(*make_status(10, **state))
    assert len(dispatcher.handle_gesture(*make_gesture("click", 10))) == is_sent
    assert len(dispatcher.handle_gesture(*make_gesture("shake_hand", 10))) == 1


@pytest.mark.parametrize(("armed_seconds", "is_stopped"), [(5, True), (0.3, True), (0.1, False)])
def test_a_revoked_arming_ends_a_motion_and_an_expired_one_does_not(armed_seconds, is_stopped):
    dispatcher = make_moving_dispatcher()
    dispatcher.handle_status(replace(make_status(10.1)[0], armed_seconds=armed_seconds), 10.1)
    assert len(dispatcher.handle_status(*make_status(10.2, armed=False))) == is_stopped


def test_a_gesture_that_a_stop_overtook_starts_no_motion():
    dispatcher = make_moving_dispatcher()
    dispatcher.handle_disarm(round(10.1 * NANOSECONDS_PER_SECOND), 10.1)
    assert dispatcher.handle_gesture(*make_gesture("thumb_up", 10.15, age=0.1)) == []


def test_a_stop_gesture_sends_nothing_while_no_motion_runs():
    dispatcher = CommandDispatcher(MAP)
    dispatcher.handle_status(*make_status(10))
    assert dispatcher.handle_gesture(*make_gesture("palm", 10)) == []

"""Opens the player's source, and plans the launch for it. Does not import ROS."""

from collections.abc import Mapping
from pathlib import Path

from gesture_ros.bringup.arguments import CONTROLS_DEMO_SOURCE, DEMO_SOURCE, parse_launch_request
from gesture_ros.bringup.plan import LaunchPlan, plan_launch
from gesture_ros.errors import GestureError
from gesture_ros.recordings.bags.storage import is_bag
from gesture_ros.recordings.inputs import open_input
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.parameters import Settings
from gesture_ros.synthesis.demo import (
    make_control_demo_motions,
    make_scripted_motion,
    render_recording,
)


def open_source(source: str, settings: Settings) -> Recording:
    if source == CONTROLS_DEMO_SOURCE:
        first_motion, second_motion = make_control_demo_motions()
        return render_recording(first_motion, other_motions=[second_motion])
    if source == DEMO_SOURCE:
        return render_recording(make_scripted_motion())
    return open_input(source, settings)


def describe_launch(arguments: Mapping[str, str], outer_namespace: str = "") -> LaunchPlan:
    """Validate `arguments` and return the plan, before any process starts."""
    if bag := arguments.get("bag"):
        arguments = {**arguments, "bag": str(Path(bag).expanduser().absolute())}
    request = parse_launch_request(arguments, outer_namespace)
    source = request.options.source
    if source and not bag and is_bag(Path(source)):
        raise GestureError(f"{source} is a bag; replay it with bag:=")
    player_topics = open_source(source, request.settings).topics if source else ()
    return plan_launch(request, player_topics)

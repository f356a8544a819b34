"""gesture-ros run"""

import argparse
import signal
import time

from gesture_ros.bringup.arguments import describe_launch_arguments
from gesture_ros.bringup.signals import get_termination_signals
from gesture_ros.cli.options import parse_key_value_pairs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="NAME:=VALUE",
        help="as for ros2 launch, such as camera:=webcam, bag:=PATH or mirror:=true",
    )
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "arguments, with their defaults:\n" + "\n".join(
        f"  {name + ':=' + argument['default']:<25} {argument['description']}"
        for name, argument in describe_launch_arguments().items()
    )


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.bringup.sources import describe_launch
    from gesture_ros.bringup.supervisor import Supervisor
    from gesture_ros.nodes.interfaces import get_topic_type

    # If the messages are not built, fail once here instead of in every node.
    get_topic_type("gesture")
    launch = describe_launch(parse_key_value_pairs(arguments.arguments))
    received_signals: list[int] = []
    # The handler raises nothing: a second SIGHUP from the terminal must not abort the shutdown.
    for number in get_termination_signals():
        signal.signal(number, lambda number, _: received_signals.append(number))
    with Supervisor(launch) as supervisor:
        while not received_signals:
            if (status := supervisor.poll_processes()) is not None:
                return status
            time.sleep(0.1)
    return 0

"""gesture-ros doctor"""

import argparse
from pathlib import Path

from gesture_ros.cli.options import (
    add_settings_arguments,
    get_explicit_settings,
    load_settings_from_arguments,
    parse_positive_float,
)
from gesture_ros.cli.setup_checks import describe_topic, diagnose_setup, find_missing_dependencies
from gesture_ros.errors import GestureError
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.recordings.samples import sample_bag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", nargs="?", default="", help="a bag; without one, the live graph")
    parser.add_argument(
        "--seconds",
        type=parse_positive_float,
        help="the sampling duration (default: 3, or 10 in a bag)",
    )
    add_settings_arguments(parser)


def run_command(arguments: argparse.Namespace) -> int:
    settings = load_settings_from_arguments(arguments)
    dependency_errors = find_missing_dependencies(settings.hand_model)
    print("\n".join(dependency_errors or ["All packages are installed."]))
    if arguments.bag:
        if not Path(arguments.bag).exists():
            raise GestureError(f"no such file: {arguments.bag}")
        bag = Bag(Path(arguments.bag))
        samples, warnings = sample_bag(bag, arguments.seconds or 10), bag.warnings
    else:
        from gesture_ros.nodes.camera_sampling import sample_live_topics
        from gesture_ros.nodes.executor_loop import open_ros_session

        print("Listening; wave a hand at the camera.", flush=True)
        with open_ros_session() as executor_loop:
            samples, warnings = sample_live_topics(executor_loop, arguments.seconds or 3), []
    for warning in warnings:
        print(warning, flush=True)
    for topic, sample in samples.items():
        print(describe_topic(topic, sample, settings), flush=True)
    user_arguments = {"params_file": arguments.params_file} if arguments.params_file else {}
    user_arguments |= get_explicit_settings(arguments)
    for line in diagnose_setup(
        samples, settings, bag_path=arguments.bag, user_arguments=user_arguments
    ):
        print(line, flush=True)
    return 0

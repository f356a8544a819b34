"""Computes the launch plan for the launch file, whose interpreter lacks the pip packages."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from gesture_ros.bringup.arguments import describe_launch_arguments
from gesture_ros.bringup.sources import describe_launch


def main(arguments: Sequence[str]) -> None:
    """Print the plan for `arguments` (JSON values, namespace), or else the launch arguments."""
    if arguments:
        print(json.dumps(asdict(describe_launch(json.loads(arguments[0]), *arguments[1:]))))
    else:
        print(json.dumps(describe_launch_arguments()))

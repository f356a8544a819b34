"""Options that several commands share."""

import argparse
import math
import os
import re
from collections.abc import Sequence
from typing import Any

from gesture_ros.errors import GestureError
from gesture_ros.recordings.annotations import normalize_label
from gesture_ros.recordings.inputs import FileFormat
from gesture_ros.settings.parameters import Settings, load_settings, read_parameters
from gesture_ros.settings.yaml_files import parse_yaml


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a model pack directory (default: incar)")
    parser.add_argument("--modalities", help="the modalities to run, such as depth,normals")
    parser.add_argument(
        "--mirror", action="store_true", default=None, help="the images are mirrored"
    )
    parser.add_argument("--params-file", help="a YAML file of parameters, or robot")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any parameter, such as max_range=0.8 or depth_topic=/front/depth",
    )


def load_settings_from_arguments(arguments: argparse.Namespace) -> Settings:
    file_parameters = read_parameters(arguments.params_file) if arguments.params_file else {}
    return load_settings(file_parameters | get_explicit_settings(arguments))


def get_explicit_settings(arguments: argparse.Namespace) -> dict[str, str]:
    """Return the settings given on the command line, as launch argument strings."""
    settings = {}
    if arguments.model is not None:
        settings["model"] = arguments.model
    if arguments.modalities is not None:
        settings["modalities"] = arguments.modalities
    if arguments.mirror:
        settings["mirror"] = "true"
    return settings | parse_key_value_pairs(arguments.set)


def parse_key_value_pairs(assignments: Sequence[str]) -> dict[str, str]:
    """Parse NAME=VALUE, or the NAME:=VALUE of ros2 launch."""
    values = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise GestureError(f"'{assignment}' is not of the form NAME=VALUE")
        values[name.removesuffix(":")] = value
    return values


def parse_yaml_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """Parse NAME=VALUE, where VALUE is YAML."""
    values = parse_key_value_pairs(assignments)
    return {name: parse_yaml(value, name) for name, value in values.items()}


def parse_labels(text: str) -> list[str]:
    """Parse a comma-separated list of gesture labels."""
    return [normalize_label(name) for name in text.split(",") if name.strip()]


def parse_positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def add_job_count_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=int,
        default=len(os.sched_getaffinity(0)),
        help="the number of worker processes (default: one per core)",
    )


def add_file_format_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fps",
        type=parse_positive_float,
        help="the frame rate of a video, or of a file that is indexed by frame",
    )
    parser.add_argument(
        "--size",
        type=_parse_image_size,
        default=(640, 480),
        metavar="WxH",
        help="the image size that a landmark file's coordinates refer to (default: 640x480)",
    )


def get_file_format(arguments: argparse.Namespace) -> FileFormat:
    return FileFormat(arguments.fps, arguments.size)


def _parse_image_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d*)[xX]([1-9]\d*)", text)
    if match is None:
        raise argparse.ArgumentTypeError("must look like 640x480")
    return int(match[1]), int(match[2])

"""gesture-ros describe"""

import argparse
import json
from pathlib import Path
from typing import Any

import yaml

from gesture_ros.packs.pack import BUNDLED_PACKS_DIRECTORY, Pack

# The papers report parameter counts for Briareo's classes and RGB input.
_CLASS_COUNT = 12
_CHANNEL_COUNT = 3
_ARCHITECTURE_PREFIXES = ("resnet", "joints", "compact")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        default="incar",
        help="a model pack, or an architecture such as jointsformer",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run_command(arguments: argparse.Namespace) -> int:
    name = arguments.name
    is_pack = (
        Path(name).exists()
        or (BUNDLED_PACKS_DIRECTORY / name).exists()
        or not name.startswith(_ARCHITECTURE_PREFIXES)
    )
    description = _describe_pack(name) if is_pack else _describe_architecture(name)
    if arguments.json:
        print(json.dumps(description))
    else:
        print(yaml.safe_dump(description, sort_keys=False, default_flow_style=None).rstrip())
    return 0


def _describe_pack(name: str) -> dict[str, Any]:
    pack = Pack.open(name)
    return pack.manifest.model_dump(mode="json") | {
        "parameters": sum(modality.parameters for modality in pack.manifest.modalities.values()),
        "bytes": sum(file.stat().st_size for file in pack.directory.iterdir()),
        "folder": str(pack.directory),
    }


def _describe_architecture(name: str) -> dict[str, Any]:
    from gesture_ros.models.architectures import build_network, count_parameters

    network = build_network(name, _CLASS_COUNT, _CHANNEL_COUNT)
    return {
        "name": name,
        "parameters": count_parameters(network) + network.unused_parameters,
        "trained_parameters": count_parameters(network),
        "channels": _CHANNEL_COUNT,
        "classes": _CLASS_COUNT,
    }

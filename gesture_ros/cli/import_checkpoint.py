"""gesture-ros import-checkpoint"""

import argparse
from pathlib import Path

from gesture_ros.cli.options import parse_key_value_pairs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoints",
        nargs="+",
        metavar="MODALITY=FILE",
        help="depth, normals, color, infrared or flow, such as depth=best_depth.pth",
    )
    parser.add_argument(
        "--dataset",
        required=True,
        choices=["nvgesture", "briareo"],
        help="the data set that the checkpoints were trained on",
    )
    parser.add_argument("--output", "-o", required=True, type=Path, help="the new pack")


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.training.checkpoint_import import import_checkpoints

    checkpoint_paths = {
        modality: Path(name)
        for modality, name in parse_key_value_pairs(arguments.checkpoints).items()
    }
    import_checkpoints(checkpoint_paths, arguments.dataset, arguments.output)
    print(f"Wrote {arguments.output}. Use it with model:={arguments.output}")
    return 0

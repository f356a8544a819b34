"""Computes surface normals from `hand/crop`, and publishes `hand/normals`."""

from collections.abc import Sequence

from gesture_ros.nodes.hand_locator import CropNode
from gesture_ros.nodes.stage_process import run_nodes


def main(arguments: Sequence[str]) -> None:
    run_nodes("normals", {"normals": CropNode}, arguments)

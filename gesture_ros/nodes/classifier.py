"""Classifies one modality, and publishes `probabilities/MODALITY`."""

from collections.abc import Sequence

from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes


def main(arguments: Sequence[str]) -> None:
    run_nodes("classifier", {"classifier": StageNode}, arguments)

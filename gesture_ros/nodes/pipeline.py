"""Runs all stage nodes in one process, where messages bypass DDS."""

from collections.abc import Sequence

from gesture_ros.nodes.fusion import FusionNode
from gesture_ros.nodes.hand_locator import CropNode
from gesture_ros.nodes.hands import HandsNode
from gesture_ros.nodes.overlay import OverlayNode
from gesture_ros.nodes.skeleton import SkeletonNode
from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes

_NODE_CLASSES = {
    "hand_locator": CropNode,
    "normals": CropNode,
    "skeleton": SkeletonNode,
    "classifier": StageNode,
    "fusion": FusionNode,
    "hands": HandsNode,
    "overlay": OverlayNode,
}


def main(arguments: Sequence[str]) -> None:
    run_nodes("pipeline", _NODE_CLASSES, arguments)

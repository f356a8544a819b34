"""Tracks landmarks in images and `hand/crop`, and publishes `hand/skeleton`."""

from collections.abc import Sequence

from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes


class SkeletonNode(StageNode):
    def requires_stream(self, stream: str) -> bool:
        """Infrared is only a fallback, and most drivers disable it by default."""
        return stream != "infrared" or not (self.settings.color_topic or self.settings.depth_topic)


def main(arguments: Sequence[str]) -> None:
    run_nodes("skeleton", {"skeleton": SkeletonNode}, arguments)

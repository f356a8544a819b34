"""Draws the outputs of all stages, and publishes `gesture/debug_image`."""

from collections.abc import Sequence

from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes


class OverlayNode(StageNode):
    @property
    def needs_input(self) -> bool:
        """The image is drawn only while it has a subscriber."""
        return self.is_active and any(
            publisher.get_subscription_count() for publisher in self.output_publishers.values()
        )

    def requires_stream(self, stream: str) -> bool:
        return False


def main(arguments: Sequence[str]) -> None:
    run_nodes("overlay", {"overlay": OverlayNode}, arguments)

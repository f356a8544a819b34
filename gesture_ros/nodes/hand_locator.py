"""Locates hands in depth frames, and publishes `hand/crop`."""

from collections.abc import Sequence
from typing import Any

from gesture_ros.nodes.interfaces import ENCODER, import_interface, make_qos_profile
from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes
from gesture_ros.settings.cameras import IMAGE_TYPE


class CropNode(StageNode):
    """Also publishes the primary hand's crop as a sensor_msgs/Image, for image viewers."""

    def create_publishers(self) -> None:
        super().create_publishers()
        topic = f"{self.spec.outputs[0]}/image"
        self._image_publisher = self.create_publisher(
            import_interface(IMAGE_TYPE), topic, make_qos_profile(2)
        )

    def publish_output(self, topic: str, value: Any) -> None:
        super().publish_output(topic, value)
        is_primary = not value.track_ids or value.track_ids[0] == value.track_id
        if is_primary and value.patch and self._image_publisher.get_subscription_count():
            header = ENCODER.encode_header(value.stamp, value.frame_id)
            self._image_publisher.publish(ENCODER.encode_image(header, value.patch.image))


def main(arguments: Sequence[str]) -> None:
    run_nodes("hand_locator", {"hand_locator": CropNode}, arguments)

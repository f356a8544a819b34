"""Combines skeletons, crops and fused scores, and publishes `hands`."""

from collections.abc import Sequence

from visualization_msgs.msg import MarkerArray

from gesture_ros.core.messages import HANDS_TOPIC, Hands
from gesture_ros.nodes.interfaces import import_tf_message, make_qos_profile
from gesture_ros.nodes.markers import build_hand_markers, build_hand_transforms
from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes


class HandsNode(StageNode):
    """Also publishes RViz markers and tf transforms while they have subscribers."""

    def create_publishers(self) -> None:
        super().create_publishers()
        self._marker_publisher = self.create_publisher(
            MarkerArray, f"{HANDS_TOPIC}/markers", make_qos_profile(2)
        )
        self._tf_publisher = None
        if self.settings.publish_tf:
            self._tf_publisher = self.create_publisher(
                import_tf_message("publish_tf"), "/tf", make_qos_profile(100)
            )

    def publish_output(self, topic: str, value: Hands) -> None:
        super().publish_output(topic, value)
        self.diagnostic_values["hands"] = str(len(value.hands))
        if self._marker_publisher.get_subscription_count():
            self._marker_publisher.publish(build_hand_markers(value))
        if self._tf_publisher and value.hands and self._tf_publisher.get_subscription_count():
            transforms = build_hand_transforms(value, self.get_namespace())
            self._tf_publisher.publish(self._tf_publisher.msg_type(transforms=transforms))


def main(arguments: Sequence[str]) -> None:
    run_nodes("hands", {"hands": HandsNode}, arguments)

"""Fuses `probabilities/*`, and publishes `gesture` and `gesture/status`."""

from collections.abc import Sequence
from typing import Any

from std_msgs.msg import UInt32

from gesture_ros.core.messages import ARM_SERVICE, DISARM_TOPIC, RENEW_TOPIC, Gesture, Status
from gesture_ros.core.observations import DetectionState
from gesture_ros.decision.gesture_selection import validate_gesture_names
from gesture_ros.errors import GestureError
from gesture_ros.nodes.interfaces import ENCODER, get_topic_type, import_interface, make_qos_profile
from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.nodes.stage_process import run_nodes
from gesture_ros.settings.parameters import FUSION_SETTINGS, Settings
from gesture_ros.stages.fusion import FusionStage


class FusionNode(StageNode):
    dynamic_parameters = FUSION_SETTINGS
    _had_usable_frames = False

    def create_publishers(self) -> None:
        super().create_publishers()
        self.create_service(import_interface("std_srvs/srv/SetBool"), ARM_SERVICE, self._on_arm)
        self.create_subscription(
            get_topic_type(RENEW_TOPIC), RENEW_TOPIC, self._on_renew, make_qos_profile()
        )
        self._disarm_publisher = self.create_publisher(
            get_topic_type(DISARM_TOPIC), DISARM_TOPIC, make_qos_profile()
        )

    def apply_settings(self, settings: Settings) -> None:
        validate_gesture_names(settings, self.pack.manifest)
        if settings.stop_gesture and not self.startup_settings.stop_gesture:
            raise GestureError(
                "stop_gesture was empty at startup, so hands outside the zone, the range or "
                f"max_hands are not searched; restart with stop_gesture:={settings.stop_gesture}"
            )
        if isinstance(self.stage, FusionStage):
            self.stage.apply_settings(settings)

    def pause_processing(self) -> None:
        """Rebuild the stage, so that neither debounce nor arming state survives deactivation."""
        self.release_resources()
        self.allocate_resources()

    def publish_output(self, topic: str, value: Any) -> None:
        super().publish_output(topic, value)
        if isinstance(value, Status):
            self.diagnostic_values["branches"] = ", ".join(value.branches)
            self._had_usable_frames |= value.visibility != DetectionState.BLIND
        elif isinstance(value, Gesture):
            self.get_logger().info(f"{value.label} ({value.confidence:.2f})")

    def get_failure_reason(self) -> str:
        had_usable_frames, self._had_usable_frames = self._had_usable_frames, False
        return "" if had_usable_frames else "blind: no modality receives usable frames"

    def _on_arm(self, request: Any, response: Any) -> Any:
        try:
            if not (isinstance(self.stage, FusionStage) and self.is_active):
                raise GestureError("the fusion node is not active")
            self.stage.set_armed(request.data)
            if not request.data:
                # `gesture/status` cannot signal a disarm after the arming has expired.
                self._disarm_publisher.publish(ENCODER.encode_time(self.stage.stamp))
            response.success = True
        except GestureError as error:
            response.message = str(error)
        return response

    def _on_renew(self, message: UInt32) -> None:
        if isinstance(self.stage, FusionStage):
            self.stage.renew_arming(message.data)


def main(arguments: Sequence[str]) -> None:
    run_nodes("fusion", {"fusion": FusionNode}, arguments)

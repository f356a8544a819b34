"""The lifecycle node that wraps a stage."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from gesture_ros.bringup.plan import ContainerOptions
from gesture_ros.core.messages import Gesture, Status
from gesture_ros.core.observations import DetectionState
from gesture_ros.core.ticks import FrameDecimator, LatencyMonitor
from gesture_ros.decision.no_event_diagnostics import RollingNoEventDiagnostics
from gesture_ros.errors import BadImageError, GestureError
from gesture_ros.nodes.diagnostics import DiagnosticsPublisher
from gesture_ros.nodes.interfaces import ENCODER, get_topic_qos, get_topic_type
from gesture_ros.nodes.lifecycle import ManagedNode
from gesture_ros.nodes.parameters import (
    AUTOSTART_DESCRIPTION,
    declare_read_only_parameters,
    declare_settings,
)
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.graph import StageSpec, build_stage
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs


class StageNode(ManagedNode):
    """Publishes the stage's outputs, and also returns them for in-process routing."""

    dynamic_parameters: Sequence[str] = ()

    def __init__(
        self, spec: StageSpec, settings: Settings, pack: Pack, options: ContainerOptions
    ) -> None:
        # `_on_set_parameters` rejects undeclared parameters, because rclpy's error omits the name.
        super().__init__(spec.name, allow_undeclared_parameters=True)
        self.spec = spec
        self.pack = pack
        self.options = options
        self.startup_settings = settings
        self.settings = settings.apply_overrides(self.state_store.values.get("settings", {}))
        self.diagnostic_values: dict[str, str] = {}
        self.is_hand_detected = False
        self._detection_stamp = 0
        self.stage: Stage | None = None
        # An invalid setting raises here with its cause. A transition would only report failure.
        self.allocate_resources()
        self._diagnostics = DiagnosticsPublisher(self)
        self._latency_monitors: dict[str, LatencyMonitor] = defaultdict(LatencyMonitor)
        self._decimators: dict[str, FrameDecimator] = defaultdict(
            partial(FrameDecimator, pack.manifest.rate)
        )
        self._warnings: set[str] = set()
        self.late_topics: set[str] = set()
        self._no_event_diagnostics = RollingNoEventDiagnostics(self.settings, pack.manifest)
        self.create_publishers()
        declare_read_only_parameters(self, AUTOSTART_DESCRIPTION)
        declare_settings(self, self.settings, set(self.dynamic_parameters) - set(options.read_only))
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self.start_lifecycle(options.autostart)

    def create_publishers(self) -> None:
        self.output_publishers = {
            topic: self.create_publisher(
                get_topic_type(topic), topic, get_topic_qos(topic, self.settings.max_hands)
            )
            for topic in self.spec.outputs
        }

    def allocate_resources(self) -> None:
        self.stage = self.stage or build_stage(self.spec, self.settings, self.pack)

    def release_resources(self) -> None:
        self.stage = None

    def apply_settings(self, settings: Settings) -> None:
        """Apply new values of `dynamic_parameters`, or raise `GestureError` to reject them."""

    @property
    def needs_input(self) -> bool:
        return self.is_active

    def requires_stream(self, stream: str) -> bool:
        """Return whether missing frames on `stream` cause a warning."""
        return True

    def get_failure_reason(self) -> str:
        """Return why the node had no usable output since the last diagnostics, or ''."""
        return ""

    def receive_message(self, topic: str, message: Any) -> StageOutputs:
        if self.stage is None or not self.needs_input:
            return []
        now = time.monotonic()
        latency_monitor, decimator = self._latency_monitors[topic], self._decimators[topic]
        if decimator.accept_frame(message.stamp) and not isinstance(message, Gesture | Status):
            self._diagnostics.dropped_count += decimator.elapsed_ticks - 1
        if not latency_monitor.is_on_time(message.stamp, now):
            self._diagnostics.dropped_count += 1
            self.late_topics.add(topic)
            return []
        try:
            outputs = self.stage.process_message(topic, message, now)
        except BadImageError as error:
            self._diagnostics.dropped_count += 1
            self._warnings.add(f"dropping {topic} frames: {error}")
            return []
        self._no_event_diagnostics.add_message(message)
        self._diagnostics.record_message(topic, latency_monitor.delay + time.monotonic() - now)
        return self._publish_if_on_time(outputs, now)

    def poll_stage(self) -> StageOutputs:
        if self.stage is None or not self.is_active:
            return []
        now = time.monotonic()
        return self._publish_if_on_time(self.stage.poll_outputs(now), now)

    def publish_output(self, topic: str, value: Any) -> None:
        self._no_event_diagnostics.add_message(value)
        if self.output_publishers[topic].get_subscription_count():
            self.output_publishers[topic].publish(ENCODER.encode_value(value))
        if (visibility := getattr(value, "visibility", None)) is not None:
            # A tick has one message per hand, and any detection in it counts.
            if (
                self.is_hand_detected
                and value.stamp == self._detection_stamp
                and not isinstance(value, Status)
            ):
                return
            self.is_hand_detected = visibility == DetectionState.HAND
            self._detection_stamp = value.stamp
            self.diagnostic_values["hand"] = visibility.name.lower().replace("_", " ")

    def publish_diagnostics(self, camera_warnings: list[str], is_blind: bool) -> None:
        stage_warnings = self.stage.get_warnings() if self.stage and self.is_active else []
        latency_warnings = [
            f"dropping {topic} messages that arrive late" for topic in sorted(self.late_topics)
        ]
        warnings = [*camera_warnings, *latency_warnings, *sorted(self._warnings), *stage_warnings]
        values = self.diagnostic_values | self._no_event_diagnostics.get_findings(time.monotonic())
        failure_reason = self.get_failure_reason() if self.is_active else ""
        self._diagnostics.publish_status(
            warnings, values, failure_reason, is_error=bool(camera_warnings) and is_blind
        )
        self._warnings.clear()
        self.late_topics.clear()

    def _publish_if_on_time(self, outputs: StageOutputs, start_time: float) -> StageOutputs:
        # The process may have been suspended or starved of CPU while the stage ran.
        if time.monotonic() - start_time > LatencyMonitor.MAX_DELAY_SECONDS:
            self._diagnostics.dropped_count += len(outputs)
            return []
        for topic, value in outputs:
            self.publish_output(topic, value)
        return outputs

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if unknown_names := [
            parameter.name for parameter in parameters if not self.has_parameter(parameter.name)
        ]:
            return SetParametersResult(successful=False, reason=f"no parameter {unknown_names[0]}")
        overrides = {
            parameter.name: parameter.value
            for parameter in parameters
            if parameter.name in self.dynamic_parameters
        }
        try:
            settings = self.settings.apply_overrides(overrides)
            self.apply_settings(settings)
        except GestureError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        self._no_event_diagnostics = RollingNoEventDiagnostics(settings, self.pack.manifest)
        self.persist_state(settings=settings.model_dump(include=set(self.dynamic_parameters)))
        return SetParametersResult(successful=True)

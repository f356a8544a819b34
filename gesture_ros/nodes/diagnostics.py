"""Publishes a node's status on /diagnostics."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from gesture_ros.nodes.interfaces import DIAGNOSTICS_TOPIC, make_qos_profile
from gesture_ros.nodes.lifecycle import ManagedNode

# A warning is logged again only after it has been absent for this long.
_WARNING_EXPIRY_SECONDS = 60.0


def format_diagnostic_name(namespace: str, node_name: str) -> str:
    return f"gesture_ros: {namespace.rstrip('/')}/{node_name}"


class DiagnosticsPublisher:
    """Counts received and dropped messages, and logs each warning when it first occurs."""

    def __init__(self, node: ManagedNode) -> None:
        self.dropped_count = 0
        self._node = node
        self._publisher = node.create_publisher(
            DiagnosticArray, DIAGNOSTICS_TOPIC, make_qos_profile()
        )
        self._interval_start = time.monotonic()
        self._message_counts: Counter[str] = Counter()
        self._max_latency_seconds = 0.0
        self._warning_times: dict[str, float] = {}

    def record_message(self, topic: str, latency_seconds: float) -> None:
        self._message_counts[topic] += 1
        self._max_latency_seconds = max(self._max_latency_seconds, latency_seconds)

    def publish_status(
        self,
        warnings: Sequence[str],
        extra_values: Mapping[str, str],
        failure_reason: str = "",
        is_error: bool = False,
    ) -> None:
        """`failure_reason` sets the ERROR level but is not logged: its upstream cause is."""
        now, node = time.monotonic(), self._node
        self._log_new_warnings(warnings, now)
        values = {
            f"{topic} rate (Hz)": f"{count / (now - self._interval_start):.1f}"
            for topic, count in self._message_counts.items()
        }
        values |= {
            "dropped": str(self.dropped_count),
            "latency (ms)": f"{1000 * self._max_latency_seconds:.0f}",
            "state": node.state,
            **extra_values,
        }
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        if failure_reason or is_error:
            level = DiagnosticStatus.ERROR
        summary = "; ".join(filter(None, [failure_reason, *warnings]))
        status = DiagnosticStatus(
            level=level,
            name=format_diagnostic_name(node.get_namespace(), node.get_name()),
            message=summary or ("running" if node.is_active else "inactive"),
            hardware_id="gesture_ros",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = node.get_clock().now().to_msg()
        self._publisher.publish(message)
        self._interval_start = now
        self._max_latency_seconds = 0.0
        self._message_counts = Counter(dict.fromkeys(self._message_counts, 0))

    def _log_new_warnings(self, warnings: Sequence[str], now: float) -> None:
        for warning in warnings:
            if now - self._warning_times.get(warning, -math.inf) > _WARNING_EXPIRY_SECONDS:
                self._node.get_logger().warning(warning)
        self._warning_times = {
            warning: last_time
            for warning, last_time in self._warning_times.items()
            if now - last_time < _WARNING_EXPIRY_SECONDS
        } | dict.fromkeys(warnings, now)

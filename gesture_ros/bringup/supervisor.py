"""Starts and restarts the processes of a launch plan, without launch_ros."""

from __future__ import annotations

import logging
import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import asdict

from gesture_ros.bringup.plan import LaunchPlan, ProcessSpec
from gesture_ros.bringup.run_directory import RunDirectory
from gesture_ros.console import RESPAWN_SECONDS, should_end_launch

logger = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT_SECONDS = 5.0
_DOMAIN_IDS = range(30, 101)
# Each of these can configure discovery of other hosts.
_DISCOVERY_VARIABLES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "CYCLONEDDS_URI",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
)


def make_loopback_environment() -> dict[str, str]:
    """Return variables that isolate ROS from any robot: another domain id, on loopback only."""
    current_domain_id = os.environ.get("ROS_DOMAIN_ID")
    domain_id = random.SystemRandom().choice(
        [candidate for candidate in map(str, _DOMAIN_IDS) if candidate != current_domain_id]
    )
    isolation = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    if os.environ.get("ROS_DISTRO") == "humble":
        isolation = {"ROS_LOCALHOST_ONLY": "1"}
    return {
        "ROS_DOMAIN_ID": domain_id,
        **isolation,
        **{name: "" for name in _DISCOVERY_VARIABLES if name in os.environ},
    }


class Supervisor:
    def __init__(self, plan: LaunchPlan, log_level: str = "info") -> None:
        self._plan = plan
        self._log_level = log_level
        self._run_directory = RunDirectory()
        # Written once, so that a restart works on a full disk.
        self._parameter_files = {
            process.name: self._run_directory.write_parameter_file(asdict(process))
            for process in plan.processes
        }
        self.children = [self._start_process(process) for process in plan.processes]
        self._restart_times: dict[int, float] = {}

    def __enter__(self) -> Supervisor:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children:
            child.send_signal(signal.SIGINT)
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_SECONDS
        for child in self.children:
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def poll_processes(self) -> int | None:
        """Restart exited processes. Return the exit status once the launch has ended, else None."""
        for index, process in enumerate(self._plan.processes):
            if (status := self.children[index].poll()) is None:
                continue
            if should_end_launch(process.is_source, status):
                return status if status >= 0 else 1
            now = time.monotonic()
            if now >= self._restart_times.setdefault(index, now + RESPAWN_SECONDS):
                logger.warning("gesture-ros: restarting %s", process.name or process.executable)
                del self._restart_times[index]
                self.children[index] = self._start_process(process)
        return None

    def _start_process(self, process: ProcessSpec) -> subprocess.Popen[bytes]:
        options = ["--log-level", self._log_level, "-r", f"__ns:={self._plan.namespace}"]
        if process.name:
            options += ["-r", f"__node:={process.name}"]
        options += ["--params-file", self._parameter_files[process.name]]
        command = [
            sys.executable,
            "-m",
            "gesture_ros.nodes",
            process.executable,
            "--ros-args",
            *options,
        ]
        environment = os.environ | self._run_directory.environment
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=sys.stderr, env=environment
        )

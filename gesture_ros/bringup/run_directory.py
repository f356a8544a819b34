"""The directory that a launcher shares with its processes. Imports only the standard library.

It holds their parameter files and their crash-recovery state. The launcher holds a lock on it,
which the kernel releases when the launcher exits for any reason.
"""

import atexit
import fcntl
import json
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_ENVIRONMENT_VARIABLE = "GESTURE_ROS_RUN"


class RunDirectory:
    """Created and locked by the launcher. Pass `environment` to each child process."""

    def __init__(self) -> None:
        self._path = Path(tempfile.mkdtemp(prefix="gesture_ros-"))
        fcntl.flock(os.open(self._path, os.O_RDONLY), fcntl.LOCK_EX)
        atexit.register(shutil.rmtree, self._path, ignore_errors=True)
        self.environment = {_ENVIRONMENT_VARIABLE: str(self._path)}

    def write_parameter_file(self, process: Mapping[str, Any]) -> str:
        """Write a `ProcessSpec` dict's parameters as JSON, a YAML subset, and return the path."""
        name = process["name"] or process["executable"]
        sections = {
            f"/**/{node}": {"ros__parameters": values}
            for node, values in {name: process["parameters"], **process["node_parameters"]}.items()
        }
        path = self._path / f"{name}.yaml"
        path.write_text(json.dumps(sections, ensure_ascii=False), encoding="utf-8")
        return str(path)


def get_launcher_directory() -> Path | None:
    """Return the run directory, or None in a process that was started without a launcher."""
    return Path(os.environ[_ENVIRONMENT_VARIABLE]) if _ENVIRONMENT_VARIABLE in os.environ else None


def terminate_with_launcher() -> None:
    """Send SIGTERM to this process when its launcher exits."""

    def wait_for_launcher_exit(directory: Path) -> None:
        with suppress(FileNotFoundError):
            fcntl.flock(os.open(directory, os.O_RDONLY), fcntl.LOCK_SH)
        os.kill(os.getpid(), signal.SIGTERM)
        shutil.rmtree(directory, ignore_errors=True)

    if directory := get_launcher_directory():
        threading.Thread(target=wait_for_launcher_exit, args=[directory], daemon=True).start()


class NodeStateStore:
    """Persists a node's run-time state for the process that replaces it after a crash."""

    def __init__(self, node_name: str) -> None:
        directory = get_launcher_directory()
        self._path = directory / f"{node_name}.json" if directory else None
        self.values: dict[str, Any] = {}
        if self._path and self._path.exists():
            self.values = json.loads(self._path.read_bytes())

    def save_values(self, **values: Any) -> None:
        self.values |= values
        if self._path:
            temporary_path = self._path.with_suffix(".tmp")
            temporary_path.write_text(json.dumps(self.values))
            temporary_path.replace(self._path)

"""The stage interface, which nodes, offline recognition and training all use."""

from abc import ABC, abstractmethod
from typing import Any

StageOutputs = list[tuple[str, Any]]


class Stage(ABC):
    """Consumes and produces messages by topic. `now` is the host's clock in seconds."""

    @abstractmethod
    def process_message(self, topic: str, message: Any, now: float) -> StageOutputs: ...

    def poll_outputs(self, now: float) -> StageOutputs:
        """Return the outputs that are due without a new message."""
        return []

    def get_warnings(self) -> list[str]:
        """Return the current warnings about the input."""
        return []

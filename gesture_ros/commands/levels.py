"""The current level of each field that has a `start`."""

import math

from gesture_ros.commands.command import ValueBinding


class LevelStore:
    """Bindings with the same topic, field and `start` share one level, across modes too."""

    def __init__(self) -> None:
        self.levels: dict[str, float] = {}

    def get_level(self, binding: ValueBinding, path: str) -> float:
        mapping = binding.fields[path]
        return mapping.clamp_value(self.levels.get(_make_key(binding, path), mapping.start or 0.0))

    def set_level(self, binding: ValueBinding, path: str, level: float) -> None:
        """Clamp `level` to the field's limits. A non-finite `level` is ignored."""
        if math.isfinite(level):
            self.levels[_make_key(binding, path)] = binding.fields[path].clamp_value(level)


def _make_key(binding: ValueBinding, path: str) -> str:
    return f"{binding.publish} {path} {binding.fields[path].start}"

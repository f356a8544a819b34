"""Reads user-supplied and bundled YAML files, with limits on their size, depth and types."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from gesture_ros.errors import GestureError

CONFIG_DIRECTORY = Path(__file__).parents[1] / "config"

_MAX_BYTES = 1_000_000
_MAX_DEPTH = 32
_MAX_VALUE_COUNT = 50_000
# A long scalar counts as one additional value per this many characters.
_CHARACTERS_PER_VALUE = 100
# SafeLoader constructs these types, but no setting or message field can hold them.
_UNSUPPORTED_TYPES = ("binary", "set", "omap", "pairs")


class _ValidationError(Exception):
    def __init__(self, mark: Any, reason: str) -> None:
        super().__init__(f"line {mark.line + 1}: {reason}")


class _NodeSize(NamedTuple):
    """The size of a node after alias expansion."""

    value_count: int
    depth: int


class _ValidatingLoader(yaml.SafeLoader):
    """Validates the document during composition, before any alias is expanded."""

    def __init__(self, text: bytes | str) -> None:
        super().__init__(text)
        self._current_depth = 0
        self._subtree_max_depth = 0
        self._value_count = 0
        self._node_sizes: dict[yaml.Node, _NodeSize] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark  # type: ignore[no-untyped-call]
        if self.check_event(yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if node not in self._node_sizes:
                raise _ValidationError(mark, "an alias refers to itself")
            self._add_size(mark, self._node_sizes[node])
            return node
        initial_value_count = self._value_count
        outer_max_depth = self._subtree_max_depth
        self._subtree_max_depth = 0
        self._add_size(mark, _NodeSize(value_count=1, depth=1))
        self._current_depth += 1
        node = super().compose_node(parent, index)
        self._current_depth -= 1
        assert node is not None
        _validate_node(node)
        if isinstance(node, yaml.ScalarNode):
            self._add_size(mark, _NodeSize(len(node.value) // _CHARACTERS_PER_VALUE, depth=1))
        self._node_sizes[node] = _NodeSize(
            value_count=self._value_count - initial_value_count,
            depth=self._subtree_max_depth - self._current_depth,
        )
        self._subtree_max_depth = max(self._subtree_max_depth, outer_max_depth)
        return node

    def _add_size(self, mark: Any, size: _NodeSize) -> None:
        self._value_count += size.value_count
        self._subtree_max_depth = max(self._subtree_max_depth, self._current_depth + size.depth)
        if self._subtree_max_depth > _MAX_DEPTH:
            raise _ValidationError(mark, f"nested over the limit of {_MAX_DEPTH} levels")
        if self._value_count > _MAX_VALUE_COUNT:
            raise _ValidationError(
                mark, f"over the limit of {_MAX_VALUE_COUNT} values, counting aliases"
            )


def _validate_node(node: yaml.Node) -> None:
    """Reject unsupported types, non-scalar keys and duplicate keys."""
    type_name = node.tag.rpartition(":")[2]
    if type_name == "timestamp":
        raise _ValidationError(node.start_mark, f"{node.value} is read as a date; put it in quotes")
    if type_name in _UNSUPPORTED_TYPES:
        raise _ValidationError(node.start_mark, f"the type '{type_name}' is not supported")
    if not isinstance(node, yaml.MappingNode):
        return
    line_numbers: dict[str, int] = {}
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _ValidationError(key.start_mark, "a key must be a scalar")
        if key.value in line_numbers:
            raise _ValidationError(
                key.start_mark,
                f"the key {key.value!r} is repeated from line {line_numbers[key.value]}",
            )
        line_numbers[key.value] = key.start_mark.line + 1


def parse_yaml(text: bytes | str, source_name: object) -> Any:
    """Parse scalars, lists and mappings. `source_name` identifies `text` in error messages."""
    if len(text) > _MAX_BYTES:
        raise GestureError(f"{source_name} is over the limit of {_MAX_BYTES} bytes for YAML")
    try:
        return yaml.load(text, _ValidatingLoader)
    except _ValidationError as error:
        raise GestureError(f"{source_name}, {error}") from None
    except (yaml.YAMLError, ValueError, LookupError) as error:
        reason = " ".join(str(error).split())
        raise GestureError(f"{source_name} is not valid YAML: {reason}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the file's top-level mapping. An empty file gives an empty mapping."""
    try:
        with path.open("rb") as file:
            content = parse_yaml(file.read(_MAX_BYTES + 1), path)
    except OSError as error:
        raise GestureError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(content, dict | None):
        raise GestureError(f"{path} must contain a mapping of names to values")
    return content or {}


def resolve_config_path(name: str, directory: Path = CONFIG_DIRECTORY) -> Path:
    """Resolve `name` as a path, or else as the name of a bundled file in `directory`."""
    bundled_path = directory / f"{name.removesuffix('.yaml')}.yaml"
    if not Path(name).is_file() and bundled_path.is_file():
        return bundled_path
    return Path(name).expanduser()

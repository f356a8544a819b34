"""The common interface of all input formats."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from gesture_ros.pipeline.runner import InputMessage


@dataclass(frozen=True)
class Recording:
    """`read_messages` supplies the graph's input `topics`, and may append to `warnings`."""

    topics: tuple[str, ...]
    read_messages: Callable[[], Iterable[InputMessage]]
    warnings: list[str] = field(default_factory=list)


def merge_by_stamp(streams: Iterable[Iterable[InputMessage]]) -> Iterator[InputMessage]:
    """Merge sorted `streams` in stamp order."""
    return heapq.merge(*streams, key=lambda message: message.stamp)

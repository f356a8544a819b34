"""Handles an output pipe that its reader, such as `head`, closes early."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


def discard_output(stream: TextIO) -> None:
    """Redirect `stream` to the null device, so that the flush at exit cannot fail."""
    with open(os.devnull, "wb") as null_device:  # noqa: PTH123
        os.dup2(null_device.fileno(), stream.fileno())


@contextmanager
def ignore_broken_pipe() -> Iterator[None]:
    """Discard output to a closed pipe, so that a command still completes its files."""
    with (
        redirect_stdout(_BrokenPipeTolerantStream(sys.stdout)),
        redirect_stderr(_BrokenPipeTolerantStream(sys.stderr)),
    ):
        yield


class _BrokenPipeTolerantStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            discard_output(self._stream)
        return len(text)

    def flush(self) -> None:
        self.write("")

"""Exceptions whose message is shown to the user."""

from __future__ import annotations

import errno
import os
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_OUT_OF_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class GestureError(Exception):
    """An error that the user can correct. It is printed as one message, without a traceback."""


class BadImageError(GestureError):
    """One frame cannot be decoded. The frame is dropped, and the stream continues."""


class DiskFullError(GestureError):
    """The file system has no space for `path`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"cannot write {self.path}: {os.strerror(errno.ENOSPC)}"


def is_out_of_space(error: BaseException) -> bool:
    """Return whether `error` reports a full disk, or was raised during cleanup after one."""
    from safetensors import SafetensorError

    if isinstance(error, GestureError):
        return False
    if isinstance(error, OSError) and error.errno in _OUT_OF_SPACE_ERRNOS:
        return True
    # SQLite (before Python 3.11) and safetensors expose the error code only in the message.
    if isinstance(error, sqlite3.OperationalError) and "disk is full" in str(error):
        return True
    if isinstance(error, SafetensorError):
        return any(f"(os error {code})" in str(error) for code in _OUT_OF_SPACE_ERRNOS)
    return error.__context__ is not None and is_out_of_space(error.__context__)


def make_validation_error(subject: str, error: ValidationError) -> GestureError:
    """Convert a pydantic error to one line that names `subject` and each invalid field."""
    descriptions = []
    for details in error.errors():
        field_path = ".".join(map(str, details["loc"]))
        message = details["msg"].removeprefix("Value error, ")
        if details["type"] == "extra_forbidden":
            message = "no such setting"
        descriptions.append(f"{field_path}: {message}" if field_path else message)
    return GestureError(f"{subject}: {'; '.join(descriptions)}")

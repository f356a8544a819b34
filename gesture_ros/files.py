"""Atomic writes that never overwrite a user's file."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gesture_ros.errors import DiskFullError, GestureError, is_out_of_space

# URI and pattern syntax, and the surrogate escapes of bytes that are not UTF-8.
_UNSAFE_CHARACTERS = re.compile("[?#%\udc80-\udcff]")


def require_unused_path(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise GestureError(f"{path} already exists; move it, or choose another name")


@contextmanager
def create_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` on success. `path` must not exist."""
    require_unused_path(path)
    with replace_atomically(path) as temporary_path:
        yield temporary_path
        require_unused_path(path)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Like `create_atomically`, but overwrite `path`. Use it for caches and checkpoints."""
    with create_temporary_directory(path) as directory:
        temporary_path = directory / path.name
        yield temporary_path
        temporary_path.replace(path)


@contextmanager
def create_temporary_directory(path: Path) -> Iterator[Path]:
    """Yield a temporary sibling directory of `path`. Out-of-space errors are raised for `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_directory = tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-")
    except OSError as error:
        if is_out_of_space(error):
            raise make_disk_full_error(path) from None
        raise GestureError(f"cannot write {path}: {error.strerror}") from None
    with temporary_directory as directory:
        try:
            yield Path(directory)
        except DiskFullError as error:
            # A nested write names a temporary path, which the user does not know.
            if error.path.is_relative_to(directory):
                raise make_disk_full_error(path) from None
            raise
        except Exception as error:
            if is_out_of_space(error):
                raise make_disk_full_error(path) from None
            raise


def make_disk_full_error(path: Path) -> GestureError:
    return DiskFullError(path)


@contextmanager
def use_native_safe_path(path: Path) -> Iterator[Path]:
    """Yield `path` as an absolute path, or a temporary symlink if it has unsafe characters.

    OpenCV crashes on a name that is not UTF-8, and SQLite and FFmpeg parse ?, # and % as syntax.
    """
    if not _UNSAFE_CHARACTERS.search(str(path.absolute())):
        yield path.absolute()
        return
    with tempfile.TemporaryDirectory(prefix="gesture-ros-") as directory:
        link_path = Path(directory) / f"link{_UNSAFE_CHARACTERS.sub('', path.suffix)}"
        link_path.symlink_to(path.absolute())
        yield link_path

"""The clip and dataset types that all readers return, with their cache keys and data paths."""

import hashlib
import os
import tarfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from gesture_ros.errors import GestureError
from gesture_ros.files import replace_atomically
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.recording import Recording

Split = Literal["train", "validation", "test"]
# The label of a static hand that matches none of the pose classes.
NO_POSE = "no pose"
# Precedes the label of a span that may give that event, or none.
OPTIONAL_PREFIX = "optional "


@dataclass(frozen=True)
class Clip:
    """A labelled recording: either trimmed to a single `label`, or continuous with spans.

    `version` changes whenever the content does. If `split` is None, the trainer assigns one.
    """

    name: str
    subject: str
    split: Split | None
    load: Callable[[], tuple[Recording, Sequence[Span]]]
    version: str
    label: str | None = None


@dataclass(frozen=True)
class Dataset:
    labels: tuple[str, ...]
    clips: Sequence[Clip]
    attribution: str
    label_configs: Mapping[str, LabelConfig] = field(default_factory=dict)


def get_cache_directory() -> Path:
    return Path(os.environ.get("GESTURE_CACHE") or user_cache_path("gesture_ros"))


def compute_digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


@cache
def get_code_version(*subpackages: str) -> str:
    """Return a digest of the source code of `subpackages`, for cache invalidation."""
    package_directory = Path(__file__).parents[1]
    paths = [path for name in subpackages for path in (package_directory / name).rglob("*.py")]
    return compute_digest([path.read_bytes() for path in sorted(paths)])


def get_file_version(path: Path) -> str:
    """Return a digest of the path, size and mtime of a file, or of a directory's entries."""
    if not path.exists():
        raise GestureError(f"missing clip: {path}")
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return compute_digest(
        [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    )


def resolve_data_path(path: str) -> Path:
    """Resolve `path` against the working directory, then against `GESTURE_DATA`.

    A tar archive is extracted into the cache, and the extracted directory is returned.
    """
    requested_path = Path(path).expanduser()
    for base_path in (requested_path, Path(os.environ.get("GESTURE_DATA", ".")) / requested_path):
        for candidate in (base_path, Path(f"{base_path}.tar.bz2")):
            if candidate.is_file() and ".tar" in candidate.suffixes:
                return _extract_archive(candidate)
            if candidate.exists():
                return candidate
    raise GestureError(
        f"no data at '{path}'; pass an existing path, or set GESTURE_DATA to its parent directory"
    )


def _extract_archive(archive_path: Path) -> Path:
    output_directory = get_cache_directory() / "archives" / get_file_version(archive_path)
    if not output_directory.is_dir():
        try:
            with (
                replace_atomically(output_directory) as temporary_path,
                tarfile.open(archive_path) as archive,
            ):
                archive.extractall(temporary_path, filter="data")
        except (tarfile.TarError, EOFError, OSError) as error:
            # A concurrent process may have extracted the same archive first.
            if not output_directory.is_dir():
                raise GestureError(f"cannot extract {archive_path}: {error}") from None
    entries = list(output_directory.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else output_directory

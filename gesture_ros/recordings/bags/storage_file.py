"""One storage file of a bag: MCAP, SQLite or ROS 1, optionally zstd-compressed."""

import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path

import zstandard

from gesture_ros.errors import GestureError, is_out_of_space
from gesture_ros.files import make_disk_full_error
from gesture_ros.recordings.bags.recovery import BagRecord
from gesture_ros.recordings.bags.storage_formats import (
    FORMAT_BY_MAGIC,
    MAGIC_LENGTH,
    READER_ERRORS,
)


class StorageFile:
    """Reads through the file's index, or sequentially if the index is missing or corrupt."""

    def __init__(self, path: Path) -> None:
        self.is_damaged = False
        is_compressed = _read_magic(path).startswith(zstandard.FRAME_HEADER)
        self._path = self._decompress_file(path) if is_compressed else path
        if (storage_format := FORMAT_BY_MAGIC.get(_read_magic(self._path))) is None:
            raise GestureError("it is neither MCAP, SQLite nor a ROS 1 bag")
        self._format, self._is_indexed = storage_format, True
        try:
            self.topics: dict[str, str] = storage_format.read_topics(self._path)
        except READER_ERRORS:
            self._is_indexed = False
            self.is_damaged |= storage_format.requires_index
            self.topics = {record.topic: record.message_type for record in self._recover_records()}

    def read_records(self, topics: Collection[str]) -> Iterator[BagRecord]:
        """Yield the records of `topics`. Corrupt data ends the iteration and sets `is_damaged`."""
        if not self._is_indexed:
            yield from (record for record in self._recover_records() if record.topic in topics)
        elif stored_topics := [topic for topic in topics if topic in self.topics]:
            yield from self._stop_at_corruption(
                self._format.read_records(self._path, stored_topics)
            )

    def _recover_records(self) -> Iterator[BagRecord]:
        return self._stop_at_corruption(self._format.recover_records(self._path))

    def _stop_at_corruption(self, records: Iterator[BagRecord]) -> Iterator[BagRecord]:
        try:
            yield from records
        except READER_ERRORS:
            self.is_damaged = True

    def _decompress_file(self, path: Path) -> Path:
        """Return a temporary file that is deleted with this object."""
        directory = Path(tempfile.mkdtemp(prefix="gesture-ros-"))
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        output_path = directory / "storage"
        try:
            with path.open("rb") as input_file, output_path.open("wb") as output_file:
                zstandard.ZstdDecompressor().copy_stream(input_file, output_file)
        except zstandard.ZstdError:
            self.is_damaged = True
        except OSError as error:
            if is_out_of_space(error):
                raise make_disk_full_error(directory) from None
            raise
        return output_path


def _read_magic(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAGIC_LENGTH)
    except OSError as error:
        raise GestureError(str(error.strerror)) from None

"""Reads CSV files with any common separator, number format and preamble."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.errors import GestureError

Header = tuple[str, ...]
# A line number and its cells.
Row = tuple[int, list[str]]

SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
FRAME_UNIT = "frames"

_SEPARATORS = ",;\t| "
_MAX_HEADER_LINE = 50
_MAX_LINE_LENGTH = 100_000
_MAX_MATRIX_BYTES = 100_000_000
_UNCLOSED_QUOTE = 'a quote (") is not closed; close or remove it'
_NUMERIC = re.compile(r"\s*-?\d[\d.,:]*\s*")
# A thousands separator is certain if it is repeated, is no possible decimal mark, or precedes one.
_GROUPED_NUMBER = re.compile(
    r"-?[1-9]\d{0,2}(?![,.]\d{3}$)(?P<group>[,.\s'\u2019])\d{3}((?P=group)\d{3})*"
    r"((?!(?P=group))[,.]\d+)?"
)
# Formats of seconds in a column's title, as in ELAN's `Begin Time - ss.msec`.
_SECONDS_FORMAT = re.compile(r"\b((hh?:)?mm:ss(\.\w+)?|ss\.\w+)")
_UNIT_BY_TOKEN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), "ms"),
    **dict.fromkeys(("us", "usec", "microseconds"), "us"),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), "ns"),
    **dict.fromkeys(("frame", "frames"), FRAME_UNIT),
}


class Column(NamedTuple):
    """`unit` is empty if the header states none."""

    column_index: int
    unit: str = ""


@dataclass(frozen=True)
class Table:
    """A CSV file whose lower-case `header` is on line `header_line`, counted from 1."""

    path: Path
    header_line: int
    separator: str
    header: Header

    def read_rows(self, keep_empty: bool = False) -> Iterator[Row]:
        """Yield the data rows. `keep_empty` includes rows of empty cells, but not blank lines."""
        column_count = len(self.header)
        for line, cells in self._parse_rows():
            if not any(cells):
                if keep_empty and len(cells) > 1:
                    yield line, [""] * column_count
            elif any(cells[column_count:]) and not cells[0].startswith("# "):
                raise self.make_column_count_error(line, cells)
            elif not (cells[0].startswith("# ") or self._is_header(cells)):
                yield line, cells

    def select_cells(self, row: list[str], indices: Sequence[int]) -> list[str]:
        """Return the cells at `indices`; an index past the end of `row` gives an empty cell."""
        return [row[index] if index < len(row) else "" for index in indices]

    def make_column_count_error(self, line: int, row: list[str]) -> GestureError:
        return self.make_line_error(
            line, f"{len(row)} cells, but the header has {len(self.header)}"
        )

    def make_line_error(self, line: int, message: str) -> GestureError:
        return GestureError(f"{self.path}, line {line}: {message}")

    def _parse_rows(self) -> Iterator[Row]:
        with _open_lines(self.path) as lines:
            # The reader joins this last line to a cell only if that cell's quote is still open.
            body_lines = chain(islice(lines, self.header_line, None), ["\n"])
            reader = csv.reader(body_lines, delimiter=self.separator, skipinitialspace=True)
            line, previous_row = self.header_line + 1, None
            try:
                for row in reader:
                    next_line = self.header_line + reader.line_num + 1
                    if next_line > line + 1 and any(map(self._contains_row, row)):
                        raise self.make_line_error(line, _UNCLOSED_QUOTE)
                    if previous_row:
                        yield previous_row
                    previous_row, line = (line, [cell.strip() for cell in row]), next_line
            except csv.Error as error:
                raise self.make_line_error(line, f"{error}; check for an unclosed quote") from None
            if previous_row and previous_row[1]:
                raise self.make_line_error(previous_row[0], _UNCLOSED_QUOTE)

    def _contains_row(self, cell: str) -> bool:
        """Return whether a multi-line `cell` contains a data row, due to two stray quotes."""
        return any(
            sum(bool(_NUMERIC.fullmatch(part)) for part in text.split(self.separator)) >= 2
            for text in cell.splitlines()[1:]
        )

    def _is_header(self, cells: list[str]) -> bool:
        return cells[0].lower() == self.header[0] and _normalize_header(cells) == self.header


def find_table(path: Path, is_header: Callable[[Header], object], expected: str) -> Table:
    """Return the table at the first line that satisfies `is_header`.

    `expected` describes the required columns in the error message.
    """
    with _open_lines(path) as lines:
        for line, text in enumerate(islice(lines, _MAX_HEADER_LINE), 1):
            for separator in _SEPARATORS:
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
                if is_header(header := _normalize_header(cells)):
                    return Table(path, line, separator, header)
    raise GestureError(f"{path} has no header with the columns {expected}")


def read_table(path: Path, columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of `columns` for each non-empty data row."""
    displayed_columns = columns if len(columns) < 6 else chain(columns[:2], ["…"], columns[-1:])
    table = find_table(path, set(columns).issubset, ", ".join(displayed_columns))
    indices = [table.header.index(column) for column in columns]
    for line, row in table.read_rows():
        if len(row) <= max(indices):
            raise table.make_column_count_error(line, row)
        yield line, table.select_cells(row, indices)


def find_column(header: Header, names: Sequence[str]) -> Column | None:
    """Return the column that matches the earliest of `names`, or None.

    A name is written without spaces or unit: `starttime` finds `Start time (ms)`.
    """
    candidates = []
    for index, title in enumerate(header):
        tokens = re.findall(r"[a-z0-9]+", _SECONDS_FORMAT.sub("s", title))
        unit = next((_UNIT_BY_TOKEN[token] for token in tokens if token in _UNIT_BY_TOKEN), "")
        name_without_unit = "".join(
            token for token in tokens if token not in _UNIT_BY_TOKEN and token != "in"
        )
        for is_unit_removed, name in enumerate(("".join(tokens), name_without_unit)):
            if name in names:
                # Prefer a time unit to frames, which require a frame rate.
                candidates.append(
                    (unit == FRAME_UNIT, names.index(name), is_unit_removed, index, unit)
                )
    if not candidates:
        return None
    *_, index, unit = min(candidates)
    return Column(index, unit)


def parse_number(cell: str, path: Path, line: int) -> float:
    grouped = _GROUPED_NUMBER.fullmatch(cell)
    digits = cell.replace(grouped["group"], "") if grouped else cell
    try:
        return float(digits.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise GestureError(f"{path}, line {line}: {cell[:40]!r} is not a number") from None


def parse_clock_time(cell: str, path: Path, line: int) -> float:
    """Parse a number, or seconds in the form 1:02.5 or 0:01:02.5."""
    if not re.fullmatch(r"(\d+:){1,2}[0-5]?\d([.,]\d+)?", cell):
        return parse_number(cell, path, line)
    parts = reversed(cell.split(":"))
    return float(
        sum(parse_number(part, path, line) * 60**exponent for exponent, part in enumerate(parts))
    )


@contextmanager
def _open_lines(path: Path) -> Iterator[Iterator[str]]:
    def read_bounded_lines(read: Callable[[int], str]) -> Iterator[str]:
        for line, text in enumerate(iter(lambda: read(_MAX_LINE_LENGTH + 1), ""), 1):
            if len(text) > _MAX_LINE_LENGTH:
                raise GestureError(
                    f"{path}, line {line}: over the limit of {_MAX_LINE_LENGTH} characters a line"
                )
            yield text

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield read_bounded_lines(file.readline)
    except OSError as error:
        raise GestureError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GestureError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise GestureError(f"{path} is not a CSV file: {error}") from None


def _normalize_header(cells: Sequence[str]) -> Header:
    return tuple(cell.strip().lower() for cell in cells)


def read_matrix(path: Path) -> Array:
    """Read a numeric table that has no header."""
    try:
        if path.stat().st_size > _MAX_MATRIX_BYTES:
            raise GestureError(f"{path} is over the limit of {_MAX_MATRIX_BYTES} bytes")
        text = path.read_text(encoding="utf-8-sig")
        has_decimal_commas = ";" in text or "\t" in text
        lines = text.replace(",", "." if has_decimal_commas else " ").replace(";", " ").splitlines()
        return np.loadtxt(
            [line.replace('"', "") for line in lines if line.strip()] or ["empty"], ndmin=2
        )
    except OSError as error:
        raise GestureError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise GestureError(f"{path} must hold rows of numbers: {error}") from None

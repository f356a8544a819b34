"""Annotations: a CSV file of start, end and label, in seconds from a recording's first frame."""

import csv
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gesture_ros.errors import GestureError
from gesture_ros.files import create_atomically
from gesture_ros.recordings.annotation_rows import RECORDING_COLUMNS, select_rows
from gesture_ros.recordings.bags.storage import strip_compression_suffix
from gesture_ros.recordings.tables import (
    FRAME_UNIT,
    SECONDS_PER_UNIT,
    Column,
    Header,
    Row,
    Table,
    find_column,
    find_table,
    parse_clock_time,
)

ANNOTATION_COLUMNS = ("start", "end", "label")
# Marks an interval that is excluded from evaluation.
IGNORE_LABEL = "ignore"

_START_COLUMNS = (
    "start",
    "starttime",
    "begin",
    "begintime",
    "onset",
    "tstart",
    "timestart",
    "from",
)
_END_COLUMNS = ("end", "endtime", "stop", "stoptime", "offset", "tend", "timeend", "to")
_DURATION_COLUMNS = ("duration", "length", FRAME_UNIT)
_LABEL_COLUMNS = (
    "label",
    "gesture",
    "behavior",
    "behaviour",
    "action",
    "annotation",
    "classname",
    "class",
    "event",
    "category",
    "name",
)
# ELAN adds the format to each time column's title, and names the label columns after their tiers.
_ELAN_TIME = re.compile(r"(begin time|end time|duration) - .+")
# One separator before three digits is a decimal mark or a thousands separator.
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_MIN_SPAN_SECONDS = 0.03


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    label: str


def get_annotation_path(recording: Path) -> Path:
    """Return `drive.csv` for `drive` or `drive.mp4`, and `drive.labels.csv` for `drive.csv`."""
    if recording.is_dir():
        return recording.resolve().with_name(f"{recording.resolve().name}.csv")
    name = strip_compression_suffix(recording)
    suffixes = [".labels.csv", ".labels.tsv", ".labels.txt"]
    if name.suffix.lower() != ".csv":
        suffixes = [".csv", ".CSV", *suffixes]
    candidates = [name.with_suffix(suffix) for suffix in suffixes]
    return next(filter(Path.is_file, candidates), candidates[0])


def normalize_label(text: str) -> str:
    """Convert `text` to the snake_case form of a model pack's labels."""
    return "_".join(text.lower().lstrip("'").replace("-", " ").split())


def read_annotations(path: Path, fps: float | None = None) -> list[Span]:
    """Return the spans by start time. `fps` is required if the times are frame numbers."""
    table = find_table(path, _find_span_columns, ", ".join(ANNOTATION_COLUMNS))
    start, end, label = _find_span_columns(table.header)
    is_duration = find_column(table.header, _END_COLUMNS) is None
    rows = select_rows(table, list(table.read_rows()))
    if tiers := _find_elan_tiers(table.header):
        if len(tiers) > 1 and find_column(table.header, _LABEL_COLUMNS) is None:
            names = ", ".join(table.header[index] for index in tiers)
            raise GestureError(f"{path} has several tiers ({names}); rename one to 'label'")
        # A row without a label belongs to another tier.
        rows = [
            (line, row)
            for line, row in rows
            if any(table.select_cells(row, [label.column_index]))
            or not any(table.select_cells(row, tiers))
        ]
    start_unit = start.unit
    if not start_unit:
        start_unit = (
            FRAME_UNIT
            if _has_frame_units(table, rows, start.column_index, end.column_index)
            else end.unit
        )
    units = (start_unit, end.unit or start_unit)
    scales = [_get_seconds_per_unit(unit, path, fps) for unit in units]
    time_rows = [
        (line, table.select_cells(row, [start.column_index, end.column_index]))
        for line, row in rows
    ]
    for mark in ",.":
        time_rows = _remove_thousands_separator(table, time_rows, mark, scales, is_duration)
    spans = []
    for (line, times), (_, row) in zip(time_rows, rows, strict=True):
        (name,) = table.select_cells(row, [label.column_index])
        start_seconds, end_or_duration = _parse_times(table, line, times, scales)
        span = Span(
            start_seconds,
            start_seconds + end_or_duration if is_duration else end_or_duration,
            normalize_label(name),
        )
        if not (0 <= span.start <= span.end < math.inf and span.label):
            raise table.make_line_error(line, "needs 0 <= start <= end, and a label")
        spans.append(span)
    return sorted(spans, key=lambda span: span.start)


def _parse_times(table: Table, line: int, cells: list[str], scales: list[float]) -> list[float]:
    """Convert `cells` to seconds. `scales` does not apply to the mm:ss format."""
    return [
        parse_clock_time(cell, table.path, line) * (1 if ":" in cell else scale)
        for cell, scale in zip(cells, scales, strict=True)
    ]


def _find_span_columns(header: Header) -> list[Column]:
    """Return the start, end (or duration) and label columns; empty if one is missing."""
    tiers = (Column(index) for index in _find_elan_tiers(header))
    columns = [
        find_column(header, _START_COLUMNS),
        find_column(header, _END_COLUMNS) or find_column(header, _DURATION_COLUMNS),
        find_column(header, _LABEL_COLUMNS) or next(tiers, None),
    ]
    return [] if None in columns else [column for column in columns if column]


def _find_elan_tiers(header: Header) -> list[int]:
    """Return the tier columns' indices; empty unless `header` is that of an ELAN export."""
    if not any(map(_ELAN_TIME.fullmatch, header)):
        return []
    return [
        index
        for index, title in enumerate(header)
        if title and not (_ELAN_TIME.fullmatch(title) or find_column((title,), RECORDING_COLUMNS))
    ]


def _remove_thousands_separator(
    table: Table, rows: list[Row], mark: str, scales: list[float], is_duration: bool
) -> list[Row]:
    """Decide for the whole table whether `mark` in a time such as 2,000 separates thousands.

    `rows` holds the two time cells, and `scales` their seconds per unit.
    """
    cells = [(line, cell) for line, row in rows for cell in row if mark in cell and ":" not in cell]
    ambiguous = [(line, cell) for line, cell in cells if _AMBIGUOUS_NUMBER.fullmatch(cell)]
    if not ambiguous or (mark, table.separator) == (".", ","):
        return rows
    # Another cell may show the mark's role.
    unambiguous_cells = [cell for _, cell in cells if not _AMBIGUOUS_NUMBER.fullmatch(cell)]
    if any(
        cell.count(mark) == 1 and cell.rpartition(mark)[2].isdecimal() for cell in unambiguous_cells
    ):
        return rows
    is_grouped_column = [scale != 1 or bool(unambiguous_cells) for scale in scales]
    if not unambiguous_cells:
        durations = []
        for line, row in rows:
            start_seconds, end_or_duration = _parse_times(table, line, row, scales)
            durations.append(end_or_duration if is_duration else end_or_duration - start_seconds)
        if any(is_grouped_column):
            # Fractions of a millisecond or a frame are rare, but not impossible.
            is_ambiguous = min(durations) >= 3 * _MIN_SPAN_SECONDS and not is_duration
        else:
            is_ambiguous = mark == "," and 0 < max(durations) < _MIN_SPAN_SECONDS
        if is_ambiguous:
            line, cell = ambiguous[0]
            raise table.make_line_error(
                line,
                f"'{mark}' in {cell!r} may be a decimal mark or a thousands separator; "
                "write the times without thousands separators, and not with three decimals",
            )
    return [
        (
            line,
            [
                cell.replace(mark, "") if is_grouped and _AMBIGUOUS_NUMBER.fullmatch(cell) else cell
                for cell, is_grouped in zip(row, is_grouped_column, strict=True)
            ],
        )
        for line, row in rows
    ]


def _has_frame_units(table: Table, rows: list[Row], start_index: int, end_index: int) -> bool:
    """Return whether a `frames` column equals each span's length, which implies frame units."""
    if FRAME_UNIT not in table.header:
        return False
    indices = [start_index, end_index, table.header.index(FRAME_UNIT)]
    spans = [table.select_cells(row, indices) for _, row in rows]
    return bool(spans) and all(
        all(map(str.isdecimal, (start, end, length)))
        and float(length) - float(end) + float(start) in (0, 1)
        for start, end, length in spans
    )


def _get_seconds_per_unit(unit: str, path: Path, fps: float | None) -> float:
    if unit != FRAME_UNIT:
        return SECONDS_PER_UNIT[unit or "s"]
    if fps is None:
        raise GestureError(f"{path} counts in frames, not seconds; give their rate with --fps")
    return 1 / fps


def write_annotations(path: Path, spans: Iterable[Span]) -> None:
    with (
        create_atomically(path) as temporary_path,
        temporary_path.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(ANNOTATION_COLUMNS)
        for span in spans:
            # Escape a label that a spreadsheet would evaluate as a formula.
            label = f"'{span.label}" if span.label[0] in "=+-@" else span.label
            writer.writerow([f"{span.start:.3f}", f"{span.end:.3f}", label])

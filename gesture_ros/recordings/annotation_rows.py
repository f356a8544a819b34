"""Selects one recording's rows from an annotation table that names several recordings."""

from pathlib import PureWindowsPath

from gesture_ros.errors import GestureError
from gesture_ros.recordings.bags.storage import strip_compression_suffix
from gesture_ros.recordings.tables import Row, Table, find_column

RECORDING_COLUMNS = (
    *(
        prefix + suffix
        for prefix in ("video", "recording", "bag", "mediafile", "file")
        for suffix in ("", "name", "id", "file", "filename", "path")
    ),
    "path",
    "observationid",
)
# These may also number or describe the rows of one recording.
_AMBIGUOUS_COLUMNS = ("clip", "clipname", "clipid", "source", "session", "sequence", "input")
_MAX_LISTED_NAMES = 5


def select_rows(table: Table, rows: list[Row]) -> list[Row]:
    """Return the rows of the recording whose name is the table's stem without `.labels`."""
    recording_name = table.path.stem.removesuffix(".labels")
    error = None
    for column_name in (*RECORDING_COLUMNS, *_AMBIGUOUS_COLUMNS):
        if (column := find_column(table.header, [column_name])) is None:
            continue
        values = [table.select_cells(row, [column.column_index])[0] for _, row in rows]
        names = list(dict.fromkeys(filter(None, values)))
        matches = [name for name in names if _is_same_recording(name, recording_name)]
        is_ambiguous = column_name in _AMBIGUOUS_COLUMNS and (
            not matches or recording_name.isdecimal()
        )
        if len(names) < 2 or is_ambiguous:
            continue
        header = table.header[column.column_index]
        if len(matches) == 1:
            if "" in values:
                line = rows[values.index("")][0]
                raise table.make_line_error(
                    line, f"'{header}' is empty, and other rows name several values"
                )
            return [row for row, value in zip(rows, values, strict=True) if value == matches[0]]
        listed_names = ", ".join((matches or names)[:_MAX_LISTED_NAMES])
        error = error or GestureError(
            f"{table.path}: the column '{header}' names several recordings ({listed_names}), and "
            f"{len(matches)} of them match '{recording_name}'; keep only that recording's rows"
        )
    if error:
        raise error
    return rows


def _is_same_recording(cell: str, recording_name: str) -> bool:
    # PureWindowsPath splits at both slashes and backslashes.
    path = strip_compression_suffix(PureWindowsPath(cell.casefold()))
    return recording_name.casefold() in (path.name, path.stem)

"""Reads a table of MediaPipe landmarks, in any common layout, as a time series of hands."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import JOINT_COUNT, WRIST, X
from gesture_ros.errors import GestureError
from gesture_ros.recordings.landmark_layouts import (
    ColumnLayout,
    detect_column_layout,
    parse_joint_index,
)
from gesture_ros.recordings.tables import (
    SECONDS_PER_UNIT,
    Table,
    find_table,
    parse_clock_time,
    parse_number,
)

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

_DEFAULT_FPS = 30
_MISSING_VALUES = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_OTHER_BODY_PARTS = ("face", "pose", "body")
_MAX_ABS_COORDINATE = 10
_MAX_HANDS = 4
_MAX_DURATION_HOURS = 24
# A greater first time is absolute, not relative to the start of the recording.
_MAX_START_SECONDS = 600
# The rest of a longer gap is a jump in time, which resets the stages.
_MAX_FILLED_SECONDS = _MAX_START_SECONDS + 1
# In seconds. The ratio of the bounds is below 1000, so at most one time unit matches.
_MIN_FRAME_PERIOD, _MAX_FRAME_PERIOD = 0.002, 0.9


@dataclass(frozen=True)
class LandmarkTable:
    """`hands` has shape (frames, hands, 21, 3), and is NaN where a hand is absent.

    A gap of over `max_step` seconds is filled with empty frames, `step` seconds apart.
    """

    seconds: Array
    hands: Array
    warnings: list[str] = field(default_factory=list)
    step: float = 1 / _DEFAULT_FPS
    max_step: float = math.inf

    def get_frame_numbers(self) -> Array:
        """Return each frame's number, counting the frames that have no row."""
        steps = np.diff(self.seconds, prepend=self.seconds[:1])
        return np.cumsum(np.where(steps > self.max_step, np.rint(steps / self.step), 1))

    def iterate_frames(self) -> Iterator[tuple[float, Array]]:
        """Yield (seconds, hands), filling gaps: many tools omit the frames without a hand."""
        absent, previous = np.full(self.hands.shape[1:], np.nan, np.float32), -self.step
        for seconds, hands in zip(self.seconds.tolist(), self.hands, strict=True):
            if seconds - previous > self.max_step:
                end = min(seconds - self.step / 2, previous + _MAX_FILLED_SECONDS)
                for filled_seconds in np.arange(previous + self.step, end, self.step).tolist():
                    yield filled_seconds, absent
            yield seconds, hands
            previous = seconds


class _ClockError(GestureError):
    """The time or frame column does not define a valid frame order."""


class _Entry(NamedTuple):
    """One hand or joint of a row. An entry without `values` only declares the frame."""

    line: int
    frame_key: float
    time: float
    hand: tuple[str, int, int] | None = None
    joint: int | None = None
    values: Array | None = None


def is_landmark_table(path: Path) -> bool:
    with suppress(GestureError):
        return bool(_find_landmark_table(path))
    return False


def read_landmark_table(path: Path, fps: float | None = None) -> LandmarkTable:
    """`fps` applies if the table has no usable time column."""
    table, rate = _find_landmark_table(path), fps or _DEFAULT_FPS
    layout = detect_column_layout(table.header)
    assert layout is not None
    clock_errors, warnings = [], []
    candidates = [layout, replace(layout, frame=None), replace(layout, time=None)]
    for candidate in dict.fromkeys(candidates):
        if candidate.time or candidate.frame is not None:
            try:
                return _read_by_clock(table, candidate, rate)
            except _ClockError as error:
                clock_errors.append(error)
    if clock_errors:
        if layout.joint is not None or _has_several_hands(table, layout):
            raise clock_errors[0]
        warnings.append(f"{clock_errors[0]}; taking each row as a frame, at {rate:g} fps")
    rows = [_parse_coordinates(table, layout, *row) for row in table.read_rows(keep_empty=True)]
    hands = np.array(rows, np.float32).reshape(-1, len(layout.coordinates), JOINT_COUNT, 3)
    return LandmarkTable(
        np.arange(len(hands)) / rate, _replace_zero_hands_with_nan(hands), warnings
    )


def _find_landmark_table(path: Path) -> Table:
    return find_table(
        path, detect_column_layout, "lmx0 … lmz20, or x0 … z20, or frame, landmark, x, y, z"
    )


def _has_several_hands(table: Table, layout: ColumnLayout) -> bool:
    index = layout.hand
    return (
        index is not None
        and len({row[index] for _, row in table.read_rows() if row[index:]} - {""}) > 1
    )


def _parse_coordinates(table: Table, layout: ColumnLayout, line: int, row: list[str]) -> Array:
    """Return the coordinates in `row`, with shape (hands, values per hand)."""
    cells = [table.select_cells(row, indices) for indices in layout.coordinates]
    try:
        values = np.array(cells, np.float32)
    except ValueError:
        values = np.array(
            [[_parse_coordinate(table, line, cell) for cell in hand] for hand in cells], np.float32
        )
    # NaN also fails this comparison, so a valid row needs only this check.
    if not np.abs(values).max() <= _MAX_ABS_COORDINATE:
        is_absent = np.isnan(values)
        if (is_absent.any(axis=1) != is_absent.all(axis=1)).any():
            raise table.make_line_error(line, "some landmarks have no value")
        if (np.abs(values) > _MAX_ABS_COORDINATE).any():
            raise table.make_line_error(line, "landmarks must be fractions of the image size")
    return values


def _parse_coordinate(table: Table, line: int, cell: str) -> float:
    return np.nan if cell.lower() in _MISSING_VALUES else parse_number(cell, table.path, line)


def _replace_zero_hands_with_nan(hands: Array) -> Array:
    hands[~hands.any(axis=(2, 3))] = np.nan
    return hands


def _read_by_clock(table: Table, layout: ColumnLayout, fps: float) -> LandmarkTable:
    frames: dict[float, dict[object, Array]] = {}
    times: dict[float, float] = {}
    for line, frame_key, time, hand, joint, values in _read_entries(table, layout):
        times.setdefault(frame_key, time)
        hands = frames.setdefault(frame_key, {})
        if values is None:
            continue
        if joint is None:
            is_new = hand not in hands
            hands[hand] = values.reshape(JOINT_COUNT, 3)
        else:
            # One extra row, since joint indices may start at 1.
            points = hands.setdefault(hand, np.full((JOINT_COUNT + 1, 3), np.nan, np.float32))
            is_new = bool(np.isnan(points[joint, X]))
            points[joint] = values
        if not is_new or len(hands) > _MAX_HANDS:
            raise _ClockError(
                str(table.make_line_error(line, f"the time or frame {frame_key:g} is repeated"))
            )
    frame_keys = sorted(frames)
    # With one row per frame, the rows are sorted unless recordings were concatenated.
    if (
        layout.joint is None
        and layout.hand is None
        and list(frames) not in (frame_keys, frame_keys[::-1])
    ):
        raise _ClockError(f"{table.path}: the times or frame numbers are not monotonic")
    slot_count = max([1, *map(len, frames.values())])
    stacked = np.full((len(frame_keys), slot_count, JOINT_COUNT, 3), np.nan, np.float32)
    for index, frame_key in enumerate(frame_keys):
        for slot, points in enumerate(frames[frame_key].values()):
            stacked[index, slot] = (
                points if layout.joint is None else _select_complete_hand(table, frame_key, points)
            )
    stacked = _replace_zero_hands_with_nan(stacked)
    # A table that includes frames without a hand starts at the recording's first frame.
    has_empty_frames = bool(np.isnan(stacked[:, :, WRIST, X]).all(axis=1).any())
    clock = np.array([times[frame_key] for frame_key in frame_keys])
    seconds = _convert_clock_to_seconds(table, layout, clock, fps, has_empty_frames)
    if len(seconds) < 2:
        return LandmarkTable(seconds, stacked)
    step = max(float(np.median(np.diff(seconds))), 1 / 60)
    # Measured times jitter, and frame numbers do not.
    max_step = (1.5 if layout.time is None else 2.5) * step
    return LandmarkTable(seconds, stacked, step=step, max_step=max_step)


def _read_entries(table: Table, layout: ColumnLayout) -> Iterator[_Entry]:
    time_index = layout.time.column_index if layout.time else None
    clock_indices = [index for index in (layout.frame, time_index) if index is not None]
    occurrence_counts, previous_key = Counter[tuple[str, int | None]](), None
    for line, row in table.read_rows():
        clock_values = [_read_clock_cell(table, line, row, index) for index in clock_indices]
        frame_key, time = clock_values[0], clock_values[-1]
        name = "" if layout.hand is None else table.select_cells(row, [layout.hand])[0].lower()
        yield _Entry(line, frame_key, time)
        if name in _OTHER_BODY_PARTS:
            continue
        if frame_key != previous_key:
            occurrence_counts, previous_key = Counter(), frame_key
        for index, values in enumerate(_parse_coordinates(table, layout, line, row)):
            if np.isnan(values[X]) or (layout.joint is None and not values.any()):
                continue
            joint = (
                None if layout.joint is None else _read_joint_index(table, line, row, layout.joint)
            )
            # MediaPipe may assign one side to two hands, and some tables have no hand column.
            occurrence_counts[name, joint] += 1
            yield _Entry(
                line, frame_key, time, (name, index, occurrence_counts[name, joint]), joint, values
            )


def _read_joint_index(table: Table, line: int, row: list[str], index: int) -> int:
    (cell,) = table.select_cells(row, [index])
    if (joint := parse_joint_index(cell)) is None or joint > JOINT_COUNT:
        raise table.make_line_error(
            line, f"{cell[:40]!r} is not one of the {JOINT_COUNT} hand landmarks"
        )
    return joint


def _select_complete_hand(table: Table, frame_key: float, points: Array) -> Array:
    present = points[1:] if np.isnan(points[0, X]) else points[:-1]
    if np.isnan(present).any():
        raise GestureError(
            f"{table.path}: a hand at {frame_key:g} has fewer than {JOINT_COUNT} landmarks"
        )
    return present


def _read_clock_cell(table: Table, line: int, row: list[str], index: int) -> float:
    (cell,) = table.select_cells(row, [index])
    if (value := _parse_clock_value(table, line, cell)) is not None:
        return value
    error = table.make_line_error(line, f"{cell[:40]!r} is not a time or a frame number")
    # One invalid cell is an error. Only a wholly invalid column permits another time source.
    column_values = (
        _parse_clock_value(table, line, "".join(other_row[index : index + 1]))
        for _, other_row in table.read_rows()
    )
    if any(other_value is not None for other_value in column_values):
        raise error
    raise _ClockError(str(error))


def _parse_clock_value(table: Table, line: int, cell: str) -> float | None:
    with suppress(GestureError):
        if math.isfinite(value := parse_clock_time(cell, table.path, line)):
            return value
    with suppress(ValueError):
        return datetime.fromisoformat(cell.replace("Z", "+00:00")).timestamp()
    return None


def _convert_clock_to_seconds(
    table: Table, layout: ColumnLayout, clock: Array, fps: float, has_empty_frames: bool
) -> Array:
    if len(clock) < 2:
        return np.zeros(len(clock))
    if (np.diff(clock) < 0).any():
        raise _ClockError(f"{table.path}: the times are not monotonic")
    step = float(np.median(np.diff(clock)))
    declared_unit = layout.time.unit if layout.time else ""
    units = (
        [SECONDS_PER_UNIT[declared_unit]]
        if declared_unit in SECONDS_PER_UNIT
        else SECONDS_PER_UNIT.values()
    )
    plausible_units = [
        unit for unit in units if _MIN_FRAME_PERIOD <= step * unit <= _MAX_FRAME_PERIOD
    ]
    # A time column with an increment of 1 and no unit is a frame counter.
    is_frame_counter = layout.time is None or (step == 1 and declared_unit not in SECONDS_PER_UNIT)
    if not (is_frame_counter or plausible_units):
        raise _ClockError(f"{table.path}: the time step {step:g} is not a plausible frame period")
    unit = 1 / fps if is_frame_counter else plausible_units[0]
    is_from_start = has_empty_frames or not 0 <= clock[0] * unit <= _MAX_START_SECONDS
    origin = clock[0] if is_from_start or (is_frame_counter and clock[0] == 1) else 0
    if (clock[-1] - origin) * unit > _MAX_DURATION_HOURS * 3600:
        raise _ClockError(
            f"{table.path}: the duration is over the limit of {_MAX_DURATION_HOURS} hours"
        )
    return np.asarray((clock - origin) * unit)

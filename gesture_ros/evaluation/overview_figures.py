"""The layout of the report's timelines, and of its plot of miss rate against false event rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from gesture_ros.evaluation.error_figures import format_svg_path
from gesture_ros.evaluation.report_tables import Report
from gesture_ros.recordings.annotations import IGNORE_LABEL

# In SVG units.
ROW_WIDTH = 880
PLOT_WIDTH, PLOT_HEIGHT = 640, 260
_RIGHT_MARGIN = 60
_CHARACTER_WIDTH = 6.5
_POINT_LABEL_WIDTH, _POINT_LABEL_HEIGHT = 34, 14
# A timeline uses the shortest row duration that needs at most `_MAX_ROW_COUNT` rows.
_ROW_DURATIONS_SECONDS = (60, 120, 300, 600)
_MAX_ROW_COUNT = 15


@dataclass
class TimelineMarker:
    """A span's bar, or an event, whose `width` is 0. It links to the error at `time`."""

    status: str
    label: str
    time: float
    x: float
    width: float = 0.0
    has_label: bool = False


@dataclass
class TimelineRow:
    start: float
    width: float
    spans: list[TimelineMarker] = field(default_factory=list)
    events: list[TimelineMarker] = field(default_factory=list)


def format_clock_time(seconds: float, digits: int = 1) -> str:
    """Return [h:]m:ss, with `digits` decimal places."""
    total_minutes, seconds = divmod(round(seconds, digits), 60)
    hours, minutes = divmod(int(total_minutes), 60)
    width = 3 + digits if digits else 2
    prefix = f"{hours}:{minutes:02d}" if hours else str(minutes)
    return f"{prefix}:{seconds:0{width}.{digits}f}"


def build_timeline(recording: Report) -> list[TimelineRow]:
    """Wrap the recording's spans and events into rows, so that one hour fits on a screen."""
    duration = max(recording["seconds"], 1)
    candidates = (
        length for length in _ROW_DURATIONS_SECONDS if duration <= length * _MAX_ROW_COUNT
    )
    row_duration = min(next(candidates, _ROW_DURATIONS_SECONDS[-1]), duration)
    scale, row_count = ROW_WIDTH / row_duration, math.ceil(duration / row_duration)
    row_starts = [index * row_duration for index in range(row_count)]
    rows = [TimelineRow(start, min(duration - start, row_duration) * scale) for start in row_starts]

    def get_row_index(time: float) -> int:
        return min(int(time / row_duration), row_count - 1)

    for span in recording["spans"]:
        if span["label"] == IGNORE_LABEL:
            status = "ignore"
        else:
            status = "missed" if span["missed"] else "found"
        for row in rows[get_row_index(span["start"]) : get_row_index(span["end"]) + 1]:
            x = min(max(span["start"] - row.start, 0) * scale, row.width)
            width = max(min((span["end"] - row.start) * scale, row.width) - x, 2)
            row.spans.append(TimelineMarker(status, span["label"], span["start"], x, width))
    for event in recording["events"]:
        row = rows[get_row_index(event["time"])]
        status = "hit" if event["hit"] else "false"
        x = (event["time"] - row.start) * scale
        row.events.append(TimelineMarker(status, event["label"], event["time"], x))
    for row in rows:
        _enable_fitting_labels(row.spans)
        _enable_fitting_labels(row.events)
    return rows


def build_tradeoff_plot(reports: Sequence[Report]) -> Report | None:
    """Return each report's sweep curve and operating point, or None if there is no curve."""
    has_rates = all(
        report["overall"]["gestures"] and report["overall"]["seconds"] for report in reports
    )
    if not has_rates or not any(report["sweep"] for report in reports):
        return None
    rates = [
        _get_error_rates(row) for report in reports for row in (report["overall"], *report["sweep"])
    ]
    x_ticks, y_ticks = (_compute_axis_ticks(max(values)) for values in zip(*rates, strict=True))

    def project_row(row: Report) -> tuple[int, int]:
        false_event_rate, miss_percentage = _get_error_rates(row)
        x = false_event_rate / x_ticks[-1] * PLOT_WIDTH
        y = (1 - miss_percentage / y_ticks[-1]) * PLOT_HEIGHT
        return round(x), round(y)

    curves = []
    label_positions: list[tuple[int, int]] = []
    for report in reports:
        points = []
        for row in report["sweep"]:
            x, y = project_row(row)
            has_label = all(
                abs(x - other_x) > _POINT_LABEL_WIDTH or abs(y - other_y) > _POINT_LABEL_HEIGHT
                for other_x, other_y in label_positions
            )
            if has_label:
                label_positions.append((x, y))
            points.append({"x": x, "y": y, "has_label": has_label, "row": row})
        path = format_svg_path([[project_row(row) for row in report["sweep"]]])
        operating_point = project_row(report["overall"])
        curves.append({"path": path, "points": points, "operating_point": operating_point})
    return {"curves": curves, "x_ticks": x_ticks, "y_ticks": y_ticks}


def _enable_fitting_labels(markers: Sequence[TimelineMarker]) -> None:
    """Set `has_label` where the text fits. Consecutive bars of one label share one text."""
    run_starts = [
        marker
        for index, marker in enumerate(markers)
        if index == 0 or not marker.width or markers[index - 1].label != marker.label
    ]
    right_limits = [*(marker.x for marker in run_starts[1:]), ROW_WIDTH + _RIGHT_MARGIN]
    for marker, right_limit in zip(run_starts, right_limits, strict=False):
        marker.has_label = right_limit - marker.x > _CHARACTER_WIDTH * (len(marker.label) + 2)


def _get_error_rates(row: Report) -> tuple[float, float]:
    """Return the false events per hour, and the percentage of gestures missed."""
    return row["false_per_hour"]["value"], 100 * (1 - row["recall"]["value"])


def _compute_axis_ticks(max_value: float) -> list[float]:
    """Return round, evenly spaced values from 0 to at least `max_value`."""
    max_value = max(max_value, 1)
    power = 10 ** math.floor(math.log10(max_value / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= max_value)
    return [step * index for index in range(math.ceil(max_value / step) + 1)]

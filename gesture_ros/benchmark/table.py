"""The benchmark's result, as a pack stores it and as Markdown."""

from collections import defaultdict
from pathlib import Path
from statistics import mean

from pydantic import ValidationError

from gesture_ros.benchmark.metrics import Unit
from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.files import replace_atomically
from gesture_ros.settings.parameters import StrictModel


class Measurement(StrictModel):
    value: float
    low: float
    high: float


class BenchmarkRow(StrictModel):
    """`at_fixed_rate` is None for depth input, which has too few real negatives to fix a rate.

    `delay` is the median time in seconds from a gesture's annotated end to its event.
    """

    set_name: str
    source: str
    metric: str
    unit: Unit
    is_higher_better: bool
    at_fixed_rate: Measurement | None
    at_pack_threshold: Measurement
    delay: float | None


class BenchmarkTable(StrictModel):
    """`fixed_rate_threshold` keeps the validation negatives within `max_false_per_hour`."""

    split: str
    max_false_per_hour: float
    fixed_rate_threshold: float | None
    rows: tuple[BenchmarkRow, ...]

    def compute_source_scores(self) -> dict[str, float]:
        """Return each data source's mean recall at the fixed rate of false events."""
        values_by_source = defaultdict(list)
        for row in self.rows:
            if row.is_higher_better and row.at_fixed_rate:
                values_by_source[row.source].append(row.at_fixed_rate.value)
        return {source: mean(values) for source, values in values_by_source.items()}

    def compute_selection_score(self) -> float:
        """Return the average of the mean and the worst source score."""
        scores = list(self.compute_source_scores().values()) or [0.0]
        return (mean(scores) + min(scores)) / 2

    def format_markdown(self) -> str:
        fixed_rate = f"At {self.max_false_per_hour:g} false events an hour"
        if self.fixed_rate_threshold is not None:
            fixed_rate += f" (threshold {self.fixed_rate_threshold:g})"
        lines = [["Set", "Metric", fixed_rate, "At the pack's thresholds", "Delay, s"], ["---"] * 5]
        lines += [
            [
                f"`{row.set_name}`",
                row.metric.replace("_", " "),
                _format_measurement(row.at_fixed_rate, row.unit),
                _format_measurement(row.at_pack_threshold, row.unit),
                "" if row.delay is None else f"{row.delay:.2f}",
            ]
            for row in self.rows
        ]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _format_measurement(measurement: Measurement | None, unit: Unit) -> str:
    if measurement is None:
        return ""
    value, low, high = measurement.value, measurement.low, measurement.high
    if unit == "fraction":
        return f"{100 * value:.1f} % ({100 * low:.0f}-{100 * high:.0f})"
    suffix = " /h" if unit == "per_hour" else ""
    return f"{value:.0f}{suffix} ({low:.0f}-{high:.0f})"


def get_table_path(pack_directory: Path, split: str) -> Path:
    return pack_directory / f"benchmark.{split}.json"


def write_table(pack_directory: Path, table: BenchmarkTable) -> None:
    with replace_atomically(get_table_path(pack_directory, table.split)) as temporary_path:
        temporary_path.write_text(table.model_dump_json(indent=1) + "\n")


def read_table(pack_directory: Path, split: str) -> BenchmarkTable:
    path = get_table_path(pack_directory, split)
    if not path.is_file():
        raise GestureError(f"model pack '{pack_directory}' has no {path.name}")
    try:
        return BenchmarkTable.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise make_validation_error(str(path), error) from None

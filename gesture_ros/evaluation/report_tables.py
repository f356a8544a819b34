"""Formats a report as tables, for the terminal and the HTML page."""

from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

# A report, or a part of one, as it is written to JSON.
Report = dict[str, Any]

_METRIC_COLUMNS = ["Hits", "False", "Precision", "Recall", "F1"]
_NON_TERMINAL_WIDTH = 140


@dataclass(frozen=True)
class ReportSection:
    title: str
    header: list[str]
    rows: list[list[str]]


def print_report(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _NON_TERMINAL_WIDTH
    for section in build_report_sections(report):
        table = Table(
            *section.header,
            title=section.title,
            title_justify="left",
            box=box.SIMPLE_HEAD,
            show_header=any(section.header),
        )
        for row in section.rows:
            table.add_row(*row)
        console.print(table)


def build_report_sections(report: Report) -> list[ReportSection]:
    """Return the tables of `report`. The last one is the summary."""
    if report["kind"] == "clips":
        return [_build_clip_section(report)]
    sweep = {}
    for row in report["sweep"]:
        suffix = " (suggested)" if row["threshold"] == report["suggested_threshold"] else ""
        sweep[f"{row['threshold']:g}{suffix}"] = row
    groups = {"gesture": report["classes"], "modalities": report["modalities"], "threshold": sweep}
    sections = [
        ReportSection(
            title=f"By {group_name}",
            header=[group_name.capitalize(), *_METRIC_COLUMNS],
            rows=[_format_metric_row(name, metrics) for name, metrics in group.items()],
        )
        for group_name, group in groups.items()
        if group
    ]
    if "comparison" in report:
        return [*sections, _build_class_comparison(report), _build_overall_comparison(report)]
    rows = [[title, value] for title, value in _format_overall_metrics(report).items()]
    return [*sections, ReportSection("Overall, with 95 % confidence intervals", ["", ""], rows)]


def _build_clip_section(report: Report) -> ReportSection:
    rows = [
        [
            " + ".join(row["modalities"]),
            f"{row['right']} of {report['clips']}",
            _format_estimate(row["accuracy"], scale=100, digits=1),
        ]
        for row in report["combinations"]
    ]
    header = ["Modalities", "Correct", "Accuracy, %"]
    return ReportSection("Trimmed clips, with 95 % confidence intervals", header, rows)


def _build_overall_comparison(report: Report) -> ReportSection:
    comparison = report["comparison"]
    second_values = _format_overall_metrics(comparison["second"])
    rows = [
        [title, value, second_values.get(title, "-")]
        for title, value in _format_overall_metrics(report).items()
    ]
    for error_type, title in (("miss", "Misses"), ("false", "False events")):
        counts = [
            str(sum(error["kind"] == error_type for error in errors))
            for errors in comparison["only"].values()
        ]
        p_value = comparison["p_values"][error_type]
        rows.append([f"{title} in this run only (p = {p_value:.2g})", *counts])
    title = "A as given, and B with --compare, with 95 % confidence intervals"
    return ReportSection(title, ["", "A", "B"], rows)


def _build_class_comparison(report: Report) -> ReportSection:
    runs = report["classes"], report["comparison"]["second"]["classes"]
    rows = []
    for label in sorted(set().union(*runs)):
        (first_hits, first_false), (second_hits, second_false) = (
            _format_counts(classes[label]) if label in classes else ("-", "0") for classes in runs
        )
        if (first_hits, first_false) != (second_hits, second_false):
            rows.append([label, first_hits, second_hits, first_false, second_false])
    header = ["Gesture", "Hits in A", "Hits in B", "False in A", "False in B"]
    return ReportSection("Gestures in which A and B differ", header, rows)


def _format_overall_metrics(report: Report) -> dict[str, str]:
    overall = report["overall"]
    rate = overall["false_per_hour"]
    breakdown = ", ".join(
        f"{overall[key]} {key.replace('_', ' ')}"
        for key in ("wrong_label", "repeats", "unprompted")
    )
    return {
        "Recordings": f"{len(report['recordings'])}, {overall['seconds'] / 60:.1f} min",
        "Hits": f"{overall['hits']} of {overall['gestures']}",
        "False events": f"{overall['false_events']} ({breakdown})",
        "False events per hour": (
            "-" if rate["value"] is None else f"{rate['value']:.1f} (at most {rate['high']:.1f})"
        ),
        **_format_recording_outcomes(overall["by_recording"]),
        "Precision": _format_estimate(overall["precision"]),
        "Recall": _format_estimate(overall["recall"]),
        "F1": _format_estimate(overall["f1"]),
        "Levenshtein accuracy": _format_estimate(overall["levenshtein_accuracy"]),
        "Median delay from start, s": _format_estimate(overall["delay_from_start"]),
        "Median delay from end, s": _format_estimate(overall["delay_from_end"]),
    }


def _format_recording_outcomes(counts: Report) -> dict[str, str]:
    positive_count, negative_count = counts["with_gestures"], counts["without_gestures"]
    fractions = [
        ("Recordings without an error", counts["exactly_right"], positive_count),
        ("Recordings with a wrong label", counts["with_wrong_label"], positive_count),
        ("Gesture-free recordings with events", counts["firing_without_gestures"], negative_count),
    ]
    return {
        title: f"{count} of {total} ({count / total:.1%})"
        for title, count, total in fractions
        if total
    }


def _format_counts(metrics: Report) -> tuple[str, str]:
    return f"{metrics['hits']} of {metrics['gestures']}", str(metrics["false_events"])


def _format_metric_row(name: str, metrics: Report) -> list[str]:
    estimates = [_format_estimate(metrics[key]) for key in ("precision", "recall", "f1")]
    return [name, *_format_counts(metrics), *estimates]


def _format_estimate(estimate: Report, scale: int = 1, digits: int = 2) -> str:
    value, low, high = (
        None if estimate[key] is None else f"{estimate[key] * scale:.{digits}f}"
        for key in ("value", "low", "high")
    )
    if value is None:
        return "-"
    return value if low is None else f"{value} ({low} to {high})"

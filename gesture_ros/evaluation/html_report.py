"""Renders a report as one self-contained HTML page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gesture_ros.evaluation import error_figures, overview_figures
from gesture_ros.evaluation.explanations import ErrorExplanation
from gesture_ros.evaluation.report_tables import Report, ReportSection, build_report_sections

ErrorsByRecording = Sequence[Sequence[ErrorExplanation]]


@dataclass(frozen=True)
class _ErrorCard:
    anchor: str
    recording_index: int
    error: ErrorExplanation

    def get_error_keys(self) -> list[tuple[int, str, float]]:
        """Return the (recording index, error type, time) keys of timelines and comparisons."""
        keys = []
        if self.error.span and self.error.is_miss:
            keys.append((self.recording_index, "miss", self.error.span.start))
        if self.error.event:
            keys.append((self.recording_index, "false", self.error.event.time))
        return keys


def render_html_report(
    report: Report, errors: ErrorsByRecording = (), comparison_errors: ErrorsByRecording = ()
) -> str:
    """`comparison_errors` are the errors of the second run in `report["comparison"]`."""
    cards = _make_cards("error", errors)
    runs, fixed_cards, new_cards = [report], [], []
    if comparison := report.get("comparison"):
        runs.append(comparison["second"])
        fixed_cards = _filter_cards(cards, comparison["only"]["first"])
        second_cards = _make_cards("new", comparison_errors)
        new_cards = _filter_cards(second_cards, comparison["only"]["second"])
    if report["kind"] == "events":
        matrices = [("Confusion matrix", report["confusion"])]
        tradeoff_plot = overview_figures.build_tradeoff_plot(runs)
    else:
        matrices = [
            (f"Confusion matrix: {' + '.join(row['modalities'])}", row["confusion"])
            for row in reversed(report["combinations"])
        ]
        tradeoff_plot = None
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"error_figures": error_figures, "overview_figures": overview_figures}
    return environment.get_template("report.html").render(
        runs=runs,
        sections=build_report_sections(report),
        matrices=matrices,
        recordings=report.get("recordings", []),
        tradeoff_plot=tradeoff_plot,
        cause_section=_build_cause_section([card.error for card in cards]),
        cards=cards,
        anchors={key: card.anchor for card in cards for key in card.get_error_keys()},
        fixed_anchors={card.anchor for card in fixed_cards},
        new_cards=new_cards,
    )


def _make_cards(anchor_prefix: str, errors: ErrorsByRecording) -> list[_ErrorCard]:
    cards: list[_ErrorCard] = []
    for recording_index, recording_errors in enumerate(errors):
        for error in recording_errors:
            cards.append(_ErrorCard(f"{anchor_prefix}-{len(cards) + 1}", recording_index, error))
    return cards


def _filter_cards(cards: Sequence[_ErrorCard], errors: Sequence[Report]) -> list[_ErrorCard]:
    keys = {(error["recording"], error["kind"], error["time"]) for error in errors}
    return [card for card in cards if keys.intersection(card.get_error_keys())]


def _build_cause_section(errors: Sequence[ErrorExplanation]) -> ReportSection:
    rows = []
    for cause_name, _ in Counter(error.cause.name for error in errors).most_common():
        group = [error for error in errors if error.cause.name == cause_name]
        miss_count = sum(error.is_miss for error in group)
        false_event_count = sum(error.event is not None for error in group)
        top_labels = Counter(error.label for error in group).most_common(3)
        label_list = ", ".join(f"{label} ({count})" for label, count in top_labels)
        rows.append([cause_name, str(miss_count), str(false_event_count), label_list])
    header = ["Cause", "Misses", "False events", "Most frequent labels"]
    return ReportSection("Errors by cause", header, rows)

"""gesture-ros evaluate"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from gesture_ros.cli.options import (
    add_file_format_arguments,
    add_job_count_argument,
    add_settings_arguments,
    load_settings_from_arguments,
    parse_key_value_pairs,
)
from gesture_ros.decision.gesture_selection import validate_gesture_names
from gesture_ros.errors import GestureError
from gesture_ros.files import create_atomically, require_unused_path
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.ground_truth import GROUND_TRUTH_TOPIC
from gesture_ros.settings.parameters import Settings, read_parameters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="recordings, or directories of them"
    )
    input_type_group = parser.add_mutually_exclusive_group()
    input_type_group.add_argument(
        "--dataset", metavar="READER", help="INPUT is a data set for this reader, such as nvgesture"
    )
    input_type_group.add_argument(
        "--scores",
        action="store_true",
        help="INPUT is a directory of scores, as --save-scores writes",
    )
    input_type_group.add_argument(
        "--recorded", action="store_true", help="score the gesture topic recorded in each bag"
    )
    parser.add_argument(
        "--option", action="append", default=[], metavar="KEY=VALUE", help="for the reader"
    )
    parser.add_argument(
        "--split",
        choices=["train", "validation", "test", "all"],
        help="default: test, if there is one",
    )
    parser.add_argument(
        "--truth-topic", default=GROUND_TRUTH_TOPIC, help="used where there is no CSV file"
    )
    parser.add_argument("--gesture-topic", default="gesture", help="for --recorded")
    parser.add_argument(
        "--late",
        type=float,
        default=1.0,
        help="seconds after a gesture in which an event still matches",
    )
    parser.add_argument(
        "--skip", type=float, default=0.0, help="seconds to ignore at each recording's start"
    )
    parser.add_argument(
        "--by-start", action="store_true", help="match by an event's start, as SFINGE 3D does"
    )
    add_job_count_argument(parser)
    parser.add_argument(
        "--json", nargs="?", const="-", metavar="FILE", help="write JSON; without FILE, print it"
    )
    parser.add_argument(
        "--html", type=Path, metavar="FILE", help="write a self-contained HTML report"
    )
    parser.add_argument(
        "--pictures",
        action="store_true",
        help="include camera images, which may show people, in the HTML report",
    )
    parser.add_argument(
        "--compare",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="run again with a change: model=DIRECTORY, threshold=0.8 or params_file=robot",
    )
    parser.add_argument(
        "--save-scores", type=Path, metavar="DIRECTORY", help="write the scores of trimmed clips"
    )
    parser.add_argument("--min-f1", type=float, help="exit with 1 below this F1")
    parser.add_argument(
        "--max-false-per-hour", type=float, help="exit with 1 above this measured rate"
    )
    add_file_format_arguments(parser)
    add_settings_arguments(parser)


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.cli.evaluation_runner import run_evaluation
    from gesture_ros.evaluation.comparison import compare_reports
    from gesture_ros.evaluation.html_report import render_html_report
    from gesture_ros.evaluation.report_tables import print_report

    json_path = Path(arguments.json) if arguments.json not in (None, "-") else None
    for path in (json_path, arguments.html, arguments.save_scores):
        if path is not None:
            require_unused_path(path)
    if arguments.pictures and not arguments.html:
        raise GestureError("--pictures needs --html")
    settings = load_settings_from_arguments(arguments)
    comparison_settings = _load_comparison_settings(arguments, settings)

    evaluation = run_evaluation(arguments, settings)
    report = evaluation.report
    comparison_errors = []
    if comparison_settings is not None:
        comparison = run_evaluation(arguments, comparison_settings)
        report["comparison"] = compare_reports(report, comparison.report)
        comparison_errors = comparison.errors_by_recording

    if json_path is not None:
        _write_report(json_path, json.dumps(report))
    if arguments.html is not None:
        html = render_html_report(
            report, errors=evaluation.errors_by_recording, comparison_errors=comparison_errors
        )
        _write_report(arguments.html, html)
    if arguments.json == "-":
        print(json.dumps(report))
    else:
        print_report(report)

    warnings = [
        f"{recording['name']}: {warning}"
        for recording in report.get("recordings", [])
        for warning in recording["warnings"]
    ]
    violations = _find_limit_violations(
        report, min_f1=arguments.min_f1, max_false_per_hour=arguments.max_false_per_hour
    )
    for line in warnings + violations:
        print(f"gesture-ros: {line}", file=sys.stderr)
    return 1 if violations else 0


def _load_comparison_settings(arguments: argparse.Namespace, settings: Settings) -> Settings | None:
    """Apply and validate `--compare`, so that an error is raised before the first evaluation."""
    overrides = parse_key_value_pairs(arguments.compare)
    if not overrides:
        return None
    if arguments.scores or arguments.recorded:
        raise GestureError("--compare runs the models, which --scores and --recorded do not")
    file_overrides = {}
    if "params_file" in overrides:
        file_overrides = read_parameters(overrides.pop("params_file"))
    comparison_settings = settings.apply_overrides(file_overrides | overrides)
    pack = Pack.open(comparison_settings.model)
    pack.select_modalities(comparison_settings)
    validate_gesture_names(comparison_settings, pack.manifest)
    return comparison_settings


def _write_report(path: Path, text: str) -> None:
    with create_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _find_limit_violations(
    report: dict[str, Any], *, min_f1: float | None, max_false_per_hour: float | None
) -> list[str]:
    if min_f1 is None and max_false_per_hour is None:
        return []
    if report["kind"] != "events":
        raise GestureError("--min-f1 and --max-false-per-hour need continuous recordings")
    f1 = report["overall"]["f1"]["value"] or 0
    false_per_hour = report["overall"]["false_per_hour"]["value"] or 0
    violations = []
    if min_f1 is not None and f1 < min_f1:
        violations.append(f"F1 is {f1:.3f}, below {min_f1:g}")
    if max_false_per_hour is not None and false_per_hour > max_false_per_hour:
        violations.append(
            f"{false_per_hour:.1f} false events an hour, above {max_false_per_hour:g}"
        )
    return violations

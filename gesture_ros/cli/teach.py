"""gesture-ros teach"""

import argparse
import sys
from pathlib import Path

from gesture_ros.cli.options import (
    add_file_format_arguments,
    add_settings_arguments,
    load_settings_from_arguments,
    parse_labels,
    parse_yaml_assignments,
)
from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack

_LABEL_OPTIONS = {
    "--one-way": "new gestures whose mirror image must not be recognised",
    "--either-way": "new gestures whose mirror image counts too",
    "--poses": "new gestures that are held still",
    "--strokes": "new gestures that are movements",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="annotated recordings, or directories of them"
    )
    parser.add_argument("--output", "-o", required=True, type=Path, help="the new pack")
    parser.add_argument(
        "--dataset", default="annotated", metavar="READER", help="another reader, such as folders"
    )
    parser.add_argument(
        "--option", action="append", default=[], metavar="KEY=VALUE", help="for the reader"
    )
    for option, description in _LABEL_OPTIONS.items():
        parser.add_argument(
            option,
            default="",
            metavar="LABELS",
            help=f"{description} (default: as the examples show)",
        )
    parser.add_argument(
        "--lenient", action="store_true", help="miss fewer new gestures, and give more false ones"
    )
    add_file_format_arguments(parser)
    # Only some readers take a size.
    parser.set_defaults(size=None)
    add_settings_arguments(parser)


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.datasets.readers import make_sources, read_sources
    from gesture_ros.enrollment.class_planning import LabelOverrides
    from gesture_ros.enrollment.enroll import enroll_gestures

    label_overrides = LabelOverrides(
        _parse_label_flags(arguments.poses, arguments.strokes, "--poses and --strokes"),
        _parse_label_flags(arguments.one_way, arguments.either_way, "--one-way and --either-way"),
        arguments.lenient,
    )
    settings = load_settings_from_arguments(arguments)
    base_pack = Pack.open(settings.model)
    options = {name: value for name in ("fps", "size") if (value := getattr(arguments, name))}
    options |= parse_yaml_assignments(arguments.option)
    dataset = read_sources(make_sources(arguments.inputs, arguments.dataset, options), settings)
    report = enroll_gestures(base_pack, dataset, settings, arguments.output, label_overrides)
    enrolled_modalities = report.manifest.modalities
    if dropped_modalities := [
        name for name in base_pack.select_modalities(settings) if name not in enrolled_modalities
    ]:
        print(
            f"The recordings have no input for {', '.join(dropped_modalities)}, so the new pack "
            f"has only {', '.join(enrolled_modalities)}."
        )
    for line in report.format_summary():
        print(line)
    for warning in report.format_warnings():
        print(f"gesture-ros: warning: {warning}", file=sys.stderr)
    print(f"Wrote {arguments.output}. Use it with model:={arguments.output}")
    return 0


def _parse_label_flags(true_list: str, false_list: str, option_names: str) -> dict[str, bool]:
    """Map the comma-separated labels of two opposite options to True and False."""
    true_labels, false_labels = parse_labels(true_list), parse_labels(false_list)
    if conflicts := sorted(set(true_labels) & set(false_labels)):
        raise GestureError(f"{option_names} both name {', '.join(conflicts)}")
    return dict.fromkeys(true_labels, True) | dict.fromkeys(false_labels, False)

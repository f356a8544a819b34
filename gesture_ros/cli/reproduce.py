"""gesture-ros reproduce"""

import argparse
import json
from pathlib import Path

from gesture_ros.cli.train import add_recipe_override_arguments, load_recipe_from_arguments
from gesture_ros.errors import GestureError
from gesture_ros.files import create_atomically
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipes", nargs="+", metavar="CONFIG", help="files, or bundled recipes' names"
    )
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="results go to RUNS/NAME")
    add_recipe_override_arguments(parser)


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.cli.evaluation_runner import filter_by_split
    from gesture_ros.datasets.readers import read_sources
    from gesture_ros.evaluation.clip_report import ClipScores, build_clip_report, score_clips
    from gesture_ros.evaluation.html_report import render_html_report
    from gesture_ros.evaluation.report_tables import print_report
    from gesture_ros.training.run import TrainingRun

    for recipe in [load_recipe_from_arguments(name, arguments) for name in arguments.recipes]:
        if recipe.mode != "clip":
            raise GestureError(
                f"{recipe.name} has mode '{recipe.mode}', not 'clip'; use train, and then evaluate"
            )
        run_directory = arguments.runs / recipe.name
        pack_directory = run_directory / "pack"
        scores_directory = run_directory / "scores"
        settings = load_settings(recipe.camera_parameters)
        test_clips = {
            name: filter_by_split(read_sources(model.data_sources, settings).clips, "test")
            for name, model in recipe.modalities.items()
        }
        training = TrainingRun(recipe, run_directory)
        if pack_directory.exists():
            training.check_resumable()
        else:
            training.build_pack(pack_directory)
        if not training.is_main_process:
            continue
        if not scores_directory.exists():
            score_clips(Pack.open(pack_directory), test_clips, settings).write_csv(scores_directory)
        report = build_clip_report(ClipScores.read_csv([scores_directory]))
        for name, render in (("report.json", json.dumps), ("report.html", render_html_report)):
            if not (run_directory / name).exists():
                with create_atomically(run_directory / name) as temporary_path:
                    temporary_path.write_text(render(report), encoding="utf-8")
        print(f"{recipe.name}: confusion matrices in {run_directory / 'report.html'}")
        print_report(report)
    return 0

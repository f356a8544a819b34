"""gesture-ros train"""

import argparse
import statistics
from pathlib import Path
from typing import TYPE_CHECKING

from gesture_ros.cli.options import add_job_count_argument, parse_yaml_assignments
from gesture_ros.errors import GestureError

if TYPE_CHECKING:
    from gesture_ros.training.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe", metavar="CONFIG", help="a recipe file, or a bundled recipe's name"
    )
    parser.add_argument("--run", type=Path, help="for checkpoints and curves (default: runs/NAME)")
    parser.add_argument("--output", "-o", type=Path, help="the new pack (default: RUN/pack)")
    parser.add_argument("--only", metavar="MODALITY", help="train one model, and write no pack")
    parser.add_argument("--folds", type=int, help="cross-validate by subject, and write no pack")
    add_job_count_argument(parser)
    add_recipe_override_arguments(parser)


def add_recipe_override_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", help="the data set directory, instead of the recipe's")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change the recipe, such as shared.schedule.epochs=10",
    )


def load_recipe_from_arguments(name: str, arguments: argparse.Namespace) -> "Recipe":
    from gesture_ros.training.recipe import load_recipe

    recipe = load_recipe(name, parse_yaml_assignments(arguments.set))
    return recipe.with_data_path(arguments.data) if arguments.data else recipe


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.training.run import TrainingRun

    recipe = load_recipe_from_arguments(arguments.recipe, arguments)
    modalities = [name for name in recipe.modalities if arguments.only in (None, name)]
    if not modalities:
        raise GestureError(
            f"the recipe has no {arguments.only}; it has {', '.join(recipe.modalities)}"
        )
    if arguments.folds is not None and arguments.folds < 2:
        raise GestureError("--folds must be 2 or more")
    run_directory = arguments.run or Path("runs") / recipe.name
    training = TrainingRun(recipe, run_directory, arguments.jobs)
    lines = []
    if arguments.folds:
        for name in modalities:
            scores = [100 * score for score in training.cross_validate(name, arguments.folds)]
            score_list = ", ".join(f"{score:.1f}" for score in scores)
            lines.append(
                f"{name}: {statistics.mean(scores):.1f} ± "
                f"{statistics.stdev(scores):.1f} % ({score_list})"
            )
    elif arguments.only:
        split_description = (
            "clips that it trained on" if recipe.train_on_validation else "validation"
        )
        accuracy = training.train_modality(arguments.only).accuracy
        lines.append(f"{arguments.only}: {100 * accuracy:.1f} % on {split_description}")
    else:
        output_directory = arguments.output or run_directory / "pack"
        training.build_pack(output_directory)
        lines.append(f"Wrote {output_directory}. Use it with model:={output_directory}")
    if training.is_main_process:
        print("\n".join(lines))
    return 0

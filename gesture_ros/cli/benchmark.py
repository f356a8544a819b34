"""gesture-ros benchmark"""

import argparse

from gesture_ros.cli.options import add_job_count_argument, parse_positive_float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="incar", help="a model pack (default: incar)")
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    parser.add_argument(
        "--sets",
        nargs="+",
        default=[],
        metavar="SET",
        help="names of sets, or the input types landmarks, video and depth (default: all)",
    )
    parser.add_argument(
        "--max-false-per-hour",
        type=parse_positive_float,
        metavar="N",
        help="the fixed rate of false events on the validation negatives (default: 15)",
    )
    add_job_count_argument(parser)
    parser.add_argument("--save", action="store_true", help="store the table in the model pack")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.benchmark.runner import DEFAULT_MAX_FALSE_PER_HOUR, Benchmark
    from gesture_ros.benchmark.table import write_table
    from gesture_ros.packs.pack import Pack

    pack = Pack.open(arguments.model)
    benchmark = Benchmark(pack, arguments.split, arguments.sets, arguments.jobs)
    table = benchmark.create_table(arguments.max_false_per_hour or DEFAULT_MAX_FALSE_PER_HOUR)
    if arguments.save:
        write_table(pack.directory, table)
    print(table.model_dump_json(indent=1) if arguments.json else table.format_markdown())
    return 0

"""gesture-ros record"""

import argparse
import signal
import sys
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from gesture_ros.bringup.arguments import parse_launch_request
from gesture_ros.bringup.sources import open_source
from gesture_ros.cli.options import parse_key_value_pairs, parse_labels, parse_positive_float
from gesture_ros.cli.prompter import Prompt, RecordingPrompter
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, STREAMS, Capture, HandSkeleton
from gesture_ros.errors import GestureError
from gesture_ros.files import require_unused_path
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.pipeline.graph import build_vision_stage, plan_modality_stages
from gesture_ros.pipeline.runner import InputMessage, Pipeline
from gesture_ros.recordings.bags.split_writer import SplitBagWriter
from gesture_ros.settings.parameters import Settings

_TICK_RATE = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="the new bag; its annotations go beside it")
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="NAME:=VALUE",
        help="as for ros2 launch, such as camera:=webcam",
    )
    parser.add_argument("--gestures", default="", help="the gesture labels, such as wave,salute")
    parser.add_argument("--repeats", type=int, default=5, help="examples per gesture (default: 5)")
    parser.add_argument(
        "--seconds",
        type=parse_positive_float,
        default=3.0,
        help="seconds per example (default: 3)",
    )
    parser.add_argument(
        "--countdown",
        type=parse_positive_float,
        default=3.0,
        help="seconds before each example (default: 3)",
    )
    parser.add_argument(
        "--idle",
        type=parse_positive_float,
        metavar="SECONDS",
        help="finally record motion that is not a gesture",
    )
    parser.add_argument("--landmarks-only", action="store_true", help="store no images")


def run_command(arguments: argparse.Namespace) -> int:
    labels = parse_labels(arguments.gestures)
    prompts = [
        Prompt(label, arguments.seconds) for label in labels for _ in range(arguments.repeats)
    ]
    if arguments.idle:
        prompts.append(Prompt(NONE_LABEL, arguments.idle))
    if not prompts:
        raise GestureError("nothing to record: give --gestures, --idle or both")
    annotation_path = arguments.bag.with_name(f"{arguments.bag.name}.csv")
    for path in (arguments.bag, annotation_path):
        require_unused_path(path)
    request = parse_launch_request(parse_key_value_pairs(arguments.arguments))
    settings = request.get_node_settings(*request.node_overrides)
    prompter = RecordingPrompter(
        prompts,
        countdown_seconds=arguments.countdown,
        show_message=lambda text: print(text, file=sys.stderr, flush=True),
    )
    bag = SplitBagWriter(arguments.bag, annotation_path)
    with ExitStack() as stack:
        if (source := request.options.source) is not None:
            messages = open_source(source, settings).read_messages()
        else:
            from gesture_ros.nodes.camera_sampling import iterate_live_captures
            from gesture_ros.nodes.executor_loop import open_ros_session

            messages = iterate_live_captures(stack.enter_context(open_ros_session()), settings)
        try:
            _write_splits(
                messages, settings, prompter, bag, landmarks_only=arguments.landmarks_only
            )
        finally:
            if bag.exists:
                gesture_count = sum(span.label in labels for span in bag.kept)
                print(
                    f"Wrote {arguments.bag} and {annotation_path}, with {gesture_count} gestures."
                )
    if not bag.exists:
        raise GestureError("no frame was recorded")
    return 0


def _write_splits(
    messages: Iterable[InputMessage],
    settings: Settings,
    prompter: RecordingPrompter,
    bag: SplitBagWriter,
    *,
    landmarks_only: bool,
) -> None:
    """Write each attempt as one split of `bag`, which is durable once the attempt ends."""
    source_error = None
    batches = _iterate_prompted_messages(
        messages, settings, prompter, landmarks_only=landmarks_only
    )
    with closing(batches):
        is_finished = False
        while not is_finished:
            previous_span_count = len(prompter.spans)
            is_finished = True
            with bag.open_split(prompter.spans) as writer:
                try:
                    for batch in batches:
                        for message in batch:
                            writer.write_input(message)
                        if len(prompter.spans) > previous_span_count:
                            is_finished = False
                            break
                except GestureError as error:
                    # Keep the examples that were recorded before the camera failed.
                    if not prompter.spans:
                        raise
                    source_error = error
                if is_finished:
                    prompter.abort_current_prompt()
    if source_error is not None:
        raise source_error


def _iterate_prompted_messages(
    messages: Iterable[InputMessage],
    settings: Settings,
    prompter: RecordingPrompter,
    *,
    landmarks_only: bool,
) -> Generator[list[InputMessage], None, None]:
    """Update `prompter` with each input message, and yield the messages to store for it."""
    # Each example is performed by one hand.
    settings = settings.apply_overrides({"max_hands": 1})
    stage_specs = plan_modality_stages(settings, {"skeleton": Preprocessing()}, STREAMS)
    pipeline = Pipeline(
        [
            (spec, build_vision_stage(spec, settings, _TICK_RATE))
            for spec in stage_specs
            if not spec.modality
        ]
    )
    received_signals: list[int] = []
    # The handler raises nothing, because an exception during a write would corrupt the bag.
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda number, _: received_signals.append(number))
    first_stamp = None
    for message in messages:
        batch: list[InputMessage] = []
        if isinstance(message, Capture) and not landmarks_only:
            # The tracker and the bag writer share one decoded image.
            message = replace(message, decode=cache(message.decode))
            batch.append(message)
            if first_stamp is None:
                first_stamp = message.stamp
        for _, output in pipeline.process_message(message):
            if not isinstance(output, HandSkeleton):
                continue
            if landmarks_only:
                batch.append(output)
            if first_stamp is None:
                first_stamp = output.stamp
            prompter.update_prompt((output.stamp - first_stamp) / NANOSECONDS_PER_SECOND, output)
        yield batch
        if received_signals or prompter.is_done:
            break

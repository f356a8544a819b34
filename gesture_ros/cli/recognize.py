"""gesture-ros recognize"""

import argparse
import json
import sys
import traceback
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from gesture_ros.cli.debug_display import DebugDisplay
from gesture_ros.cli.hand_log import HandLog
from gesture_ros.cli.input_listing import list_recordings
from gesture_ros.cli.options import (
    add_file_format_arguments,
    add_settings_arguments,
    get_file_format,
    load_settings_from_arguments,
)
from gesture_ros.cli.output import ignore_broken_pipe
from gesture_ros.console import EXIT_CRASH, EXIT_INTERRUPTED, EXIT_USER_ERROR
from gesture_ros.core.messages import Event, Gesture, Hands
from gesture_ros.core.observations import Frame
from gesture_ros.decision.no_event_diagnostics import NoEventDiagnostics
from gesture_ros.errors import GestureError, is_out_of_space
from gesture_ros.files import require_unused_path
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.annotations import Span, get_annotation_path, write_annotations
from gesture_ros.recordings.inputs import Playback, open_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a recording, a directory or a webcam index"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")
    parser.add_argument(
        "--hands",
        type=Path,
        metavar="FILE",
        help="write every hand's pose and values, one line per tick",
    )
    parser.add_argument("--draft", action="store_true", help="write annotations beside each input")
    parser.add_argument(
        "--overlay", type=Path, metavar="OUT.mp4", help="write the debug image as a video"
    )
    parser.add_argument(
        "--show", action="store_true", help="show the debug image in a window; q closes it"
    )
    add_file_format_arguments(parser)
    add_settings_arguments(parser)


def run_command(arguments: argparse.Namespace) -> int:
    """An input that is invalid or causes a crash is reported, and the others are still read."""
    settings = load_settings_from_arguments(arguments)
    pack = Pack.open(settings.model)
    status = 0
    pack.select_modalities(settings)
    is_debug_image_needed = bool(arguments.overlay or arguments.show)
    with ExitStack() as stack:
        if arguments.draft or arguments.overlay or arguments.hands:
            stack.enter_context(ignore_broken_pipe())
        display = DebugDisplay(
            stack,
            video_path=arguments.overlay,
            show_window=arguments.show,
            frame_rate=pack.manifest.rate,
        )
        hand_log = HandLog(stack, arguments.hands) if arguments.hands else None
        for name in chain.from_iterable(map(_expand_input, arguments.inputs)):
            try:
                recording = open_input(name, settings, get_file_format(arguments))
                playback = Playback(
                    recording, settings, pack, is_debug_image_needed, hand_log is not None
                )
                diagnostics = NoEventDiagnostics(settings, pack.manifest, playback.is_recorded)
                _recognize_recording(name, playback, diagnostics, display, hand_log, arguments)
            except GestureError as error:
                prefix = "" if Path(name).name in str(error) else f"{name}: "
                print(f"gesture-ros: {prefix}{error}", file=sys.stderr)
                status = max(status, EXIT_USER_ERROR)
            except Exception as error:
                # An output or installation error would recur for every input.
                if isinstance(error, BrokenPipeError | ImportError) or is_out_of_space(error):
                    raise
                traceback.print_exc()
                print(f"gesture-ros: {name}: crashed with {error!r}", file=sys.stderr)
                status = EXIT_CRASH
            except KeyboardInterrupt:
                # Ctrl+C is the normal end of a webcam input, so the outputs are kept.
                return status if name.isdecimal() else EXIT_INTERRUPTED
    return status


def _expand_input(name: str) -> list[str]:
    """Return the recordings in directory `name`, or `name` itself if there are none."""
    directory = Path(name).expanduser()
    paths = (
        list_recordings(directory, require_annotations=False) if name and directory.is_dir() else []
    )
    return [str(path) for path in paths if path != directory] or [name]


def _recognize_recording(
    name: str,
    playback: Playback,
    diagnostics: NoEventDiagnostics,
    display: DebugDisplay,
    hand_log: HandLog | None,
    arguments: argparse.Namespace,
) -> None:
    if arguments.draft:
        require_unused_path(get_annotation_path(Path(name)))
    events: list[Event] = []
    format_event = _format_event_json if arguments.json else _format_event_text
    # The diagnostics are needed only until the first event.
    for output in playback.iterate_outputs(
        lambda message: None if events else diagnostics.add_message(message)
    ):
        if isinstance(output, Gesture):
            event = playback.make_event(output)
            events.append(event)
            print(format_event(name, event), flush=True)
        elif isinstance(output, Frame) and playback.is_recorded(output.stamp):
            display.add_frame(output.image)
        elif isinstance(output, Hands) and hand_log and playback.is_recorded(output.stamp):
            hand_log.write_hands(name, output, playback.first_stamp or 0)
    for warning in playback.warnings:
        print(f"gesture-ros: {name}: {warning}", file=sys.stderr)
    if not events and not arguments.json:
        explanation = "\n  ".join(diagnostics.format_summary())
        print(
            f"{name}: no gesture in {playback.seconds:.1f} s. {explanation}".strip(),
            file=sys.stderr,
        )
    if arguments.draft:
        write_annotations(
            get_annotation_path(Path(name)),
            [Span(event.start, event.time, event.label) for event in events],
        )


def _format_event_json(name: str, event: Event) -> str:
    return json.dumps(
        {
            "input": name,
            "label": event.label,
            "confidence": round(event.confidence, 3),
            "start": round(event.start, 3),
            "time": round(event.time, 3),
            "hand_id": event.hand_id,
        }
    )


def _format_event_text(name: str, event: Event) -> str:
    return f"{name}  {event.time:7.2f} s  {event.label}  {event.confidence:.2f}"

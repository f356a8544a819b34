"""Builds the report of `gesture-ros evaluate` for each type of input."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from gesture_ros.cli.input_listing import list_recordings
from gesture_ros.cli.options import get_file_format, parse_yaml_assignments
from gesture_ros.datasets.clips import Clip
from gesture_ros.datasets.readers import make_sources, read_sources
from gesture_ros.datasets.user_data import make_annotated_clip
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.clip_report import ClipScores, build_clip_report, score_clips
from gesture_ros.evaluation.event_report import build_event_report
from gesture_ros.evaluation.explanations import ErrorExplanation, list_errors
from gesture_ros.evaluation.matching import MatchCriteria, match_events
from gesture_ros.evaluation.provenance import describe_setup
from gesture_ros.evaluation.recorded_events import read_recorded_result
from gesture_ros.evaluation.streams import ExplanationOptions, evaluate_clips
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.graph import plan_graph
from gesture_ros.settings.parameters import Settings


@dataclass(frozen=True)
class Evaluation:
    report: dict[str, Any]
    errors_by_recording: list[list[ErrorExplanation]] = field(default_factory=list)


def run_evaluation(arguments: argparse.Namespace, settings: Settings) -> Evaluation:
    if arguments.scores:
        scores = ClipScores.read_csv([Path(name) for name in arguments.inputs])
        return Evaluation(build_clip_report(scores))
    criteria = MatchCriteria(arguments.late, arguments.skip, arguments.by_start)
    if arguments.recorded:
        return _evaluate_recorded_events(arguments, settings, criteria)
    if arguments.dataset:
        reader_options = parse_yaml_assignments(arguments.option)
        sources = make_sources(arguments.inputs, arguments.dataset, reader_options)
        clips = filter_by_split(read_sources(sources, settings).clips, arguments.split)
        if all(clip.label for clip in clips):
            return _evaluate_trimmed_clips(clips, arguments, settings)
    else:
        clips = [
            make_annotated_clip(path, settings, get_file_format(arguments), arguments.truth_topic)
            for path in _list_input_paths(arguments.inputs)
        ]
    return _evaluate_continuous_clips(clips, arguments, settings, criteria)


def filter_by_split(clips: Sequence[Clip], split: str | None) -> list[Clip]:
    """Return the clips of `split`, which defaults to "test" if present, and otherwise "all"."""
    if split is None:
        split = "test" if any(clip.split == "test" for clip in clips) else "all"
    selected_clips = [clip for clip in clips if split in ("all", clip.split)]
    if not selected_clips:
        raise GestureError(f"the data has no {split} clips")
    return selected_clips


def _list_input_paths(input_names: Sequence[str]) -> list[Path]:
    paths = [path for name in input_names for path in list_recordings(Path(name))]
    if not paths:
        raise GestureError(
            f"no bags, videos or annotated landmark files in {', '.join(input_names)}"
        )
    return paths


def _evaluate_recorded_events(
    arguments: argparse.Namespace, settings: Settings, criteria: MatchCriteria
) -> Evaluation:
    results = [
        read_recorded_result(path, settings, arguments.truth_topic, arguments.gesture_topic)
        for path in _list_input_paths(arguments.inputs)
    ]
    errors_by_recording = [
        list_errors(match_events(result.spans, result.events, criteria), criteria)
        for result in results
    ]
    report = build_event_report(results, criteria) | {"setup": describe_setup(settings, None)}
    return Evaluation(report, errors_by_recording)


def _evaluate_trimmed_clips(
    clips: Sequence[Clip], arguments: argparse.Namespace, settings: Settings
) -> Evaluation:
    if arguments.compare:
        raise GestureError("--compare needs continuous recordings, not trimmed clips")
    pack = Pack.open(settings.model)
    setup = describe_setup(settings, pack)
    first_recording, _ = clips[0].load()
    stage_specs = plan_graph(settings, pack, first_recording.topics)
    clips_by_modality = {spec.modality: clips for spec in stage_specs if spec.modality}
    scores = score_clips(pack, clips_by_modality, settings)
    if arguments.save_scores is not None:
        scores.write_csv(arguments.save_scores)
    return Evaluation(build_clip_report(scores) | {"setup": setup})


def _evaluate_continuous_clips(
    clips: Sequence[Clip],
    arguments: argparse.Namespace,
    settings: Settings,
    criteria: MatchCriteria,
) -> Evaluation:
    pack = Pack.open(settings.model)
    # Reject invalid modalities before any worker process starts.
    pack.select_modalities(settings)
    explanation_options = None
    if arguments.html:
        explanation_options = ExplanationOptions(criteria, arguments.pictures)
    console = Console(stderr=True)
    results = list(
        track(
            evaluate_clips(clips, settings, max(arguments.jobs, 1), explanation_options),
            description="Recognising",
            total=len(clips),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
    )
    report = build_event_report(results, criteria) | {"setup": describe_setup(settings, pack)}
    return Evaluation(report, [result.errors for result in results])

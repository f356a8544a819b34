"""Runs the pipeline on annotated recordings, in one pass for all thresholds and modality sets."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import Event, Gesture, Scores
from gesture_ros.datasets.clips import NO_POSE, OPTIONAL_PREFIX, Clip
from gesture_ros.decision.gesture_selection import get_configured_gestures
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.error_analysis import ErrorAnalyzer
from gesture_ros.evaluation.explanations import ErrorExplanation, explain_errors
from gesture_ros.evaluation.matching import MatchCriteria, match_events
from gesture_ros.evaluation.threshold_sweep import ThresholdSweep
from gesture_ros.evaluation.trace import Trace
from gesture_ros.packs.manifest import Manifest, make_modality_key
from gesture_ros.packs.pack import Pack
from gesture_ros.parallel import map_in_processes
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.recordings.inputs import Playback
from gesture_ros.settings.parameters import Settings

_ANNOTATION_TOLERANCE_SECONDS = 1


@dataclass(frozen=True)
class ExplanationOptions:
    """Requests the causes and figures of the errors under `criteria`."""

    criteria: MatchCriteria
    include_images: bool = False


@dataclass
class RecordingResult:
    """One recording's ground truth, its events, and its events under alternative settings."""

    name: str
    seconds: float
    spans: Sequence[Span]
    events: list[Event]
    events_by_modalities: dict[str, list[Event]] = field(default_factory=dict)
    events_by_threshold: dict[float, list[Event]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[ErrorExplanation] = field(default_factory=list)


def evaluate_clips(
    clips: Sequence[Clip],
    settings: Settings,
    job_count: int,
    explanation_options: ExplanationOptions | None = None,
) -> Iterator[RecordingResult]:
    """Yield the results in the order of `clips`, computed in `job_count` processes."""
    evaluate = partial(evaluate_clip, settings=settings, explanation_options=explanation_options)
    return map_in_processes(evaluate, clips, job_count)


def evaluate_clip(
    clip: Clip, settings: Settings, explanation_options: ExplanationOptions | None = None
) -> RecordingResult:
    try:
        pack = Pack.open(settings.model)
        recording, spans = clip.load()
        spans = [
            replace(span, label=IGNORE_LABEL) if span.label.startswith(OPTIONAL_PREFIX) else span
            for span in spans
        ]
        _validate_labels(spans, pack.manifest)
        playback = Playback(recording, settings, pack)
        if explanation_options is None:
            return _run_playback(clip.name, playback, spans, settings, pack)
        with tempfile.TemporaryFile() as trace_file:
            trace = Trace(trace_file, settings, explanation_options.include_images)
            result = _run_playback(clip.name, playback, spans, settings, pack, trace)
            result.errors = explain_errors(
                matches=match_events(result.spans, result.events, explanation_options.criteria),
                criteria=explanation_options.criteria,
                analyzer=ErrorAnalyzer(settings, pack.manifest, result.events),
                read_excerpt=partial(trace.read_excerpt, playback.first_stamp or 0),
            )
            return result
    except GestureError as error:
        raise GestureError(f"{clip.name}: {error}") from None


def filter_enabled_spans(
    spans: Sequence[Span], settings: Settings, manifest: Manifest | None = None
) -> list[Span]:
    """Remove the spans of gestures that emit no event, so that their time counts as `none`."""
    configured_labels = get_configured_gestures(settings) | {IGNORE_LABEL}

    def is_enabled(label: str) -> bool:
        if label == settings.wake_gesture:
            return False
        if label in configured_labels:
            return True
        is_resting = label == NO_POSE or (manifest is not None and manifest.is_resting(label))
        return not settings.gestures and not is_resting

    return [span for span in spans if is_enabled(span.label)]


def _run_playback(
    name: str,
    playback: Playback,
    spans: Sequence[Span],
    settings: Settings,
    pack: Pack,
    trace: Trace | None = None,
) -> RecordingResult:
    sweep = ThresholdSweep(playback.modalities, settings, pack)
    outputs = playback.iterate_outputs(trace.add_message) if trace else playback.iterate_outputs()
    events = []
    for output in outputs:
        if isinstance(output, Gesture):
            events.append(playback.make_event(output))
        elif isinstance(output, Scores):
            sweep.add_scores(output)
    _validate_times(spans, playback.seconds)
    events_by_modalities = {
        key: [playback.make_event(gesture) for gesture in replay.gestures]
        for key, replay in sweep.replays_by_modalities.items()
    }
    events_by_modalities[make_modality_key(playback.modalities)] = events
    return RecordingResult(
        name=name,
        seconds=playback.seconds,
        spans=filter_enabled_spans(spans, settings, pack.manifest),
        events=events,
        events_by_modalities=events_by_modalities,
        events_by_threshold={
            threshold: [playback.make_event(gesture) for gesture in replay.gestures]
            for threshold, replay in sweep.replays_by_threshold.items()
        },
        warnings=playback.warnings,
    )


def _validate_labels(spans: Sequence[Span], manifest: Manifest) -> None:
    valid_labels = {*manifest.labels, NONE_LABEL, IGNORE_LABEL, NO_POSE}
    if unknown_labels := sorted({span.label for span in spans} - valid_labels):
        raise GestureError(
            f"the model has no gesture {', '.join(unknown_labels)}; "
            f"correct it, or label it '{IGNORE_LABEL}'"
        )


def _validate_times(spans: Sequence[Span], duration: float) -> None:
    for span in spans:
        if span.start > duration + _ANNOTATION_TOLERANCE_SECONDS:
            raise GestureError(
                f"an annotation starts at {span.start:g} s, but the recording lasts "
                f"{duration:.1f} s; times are seconds from the first frame"
            )

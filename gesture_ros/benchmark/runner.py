"""Runs the benchmark: scores each clip once, and derives its events at any threshold."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import median

import numpy as np

from gesture_ros.benchmark.intervals import measure_metric
from gesture_ros.benchmark.metrics import EVENTS_PER_HOUR, ClipResult
from gesture_ros.benchmark.scoring import score_tracks
from gesture_ros.benchmark.sets import BenchmarkSet, BenchmarkSplit, select_sets
from gesture_ros.benchmark.table import BenchmarkRow, BenchmarkTable
from gesture_ros.benchmark.tracks import ClipTimeline, ClipTracks, get_tracks_path, write_tracks
from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.core.messages import FUSED_MODALITY, Event, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.datasets.clips import Clip
from gesture_ros.decision.no_event_diagnostics import get_enabled_label_mask
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.matching import match_events
from gesture_ros.evaluation.streams import filter_enabled_spans
from gesture_ros.evaluation.threshold_sweep import FusionReplay
from gesture_ros.packs.manifest import Manifest
from gesture_ros.packs.pack import Pack
from gesture_ros.parallel import map_in_processes
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.inputs import Playback
from gesture_ros.settings.parameters import Settings

DEFAULT_MAX_FALSE_PER_HOUR = 15.0
_THRESHOLDS = [step / 100 for step in range(35, 100)] + [0.995, 0.999]


@dataclass(frozen=True)
class _ScoredClip:
    """`peaks` has the highest gesture score of each message in `scores`."""

    subject: str
    timeline: ClipTimeline
    scores: Sequence[Scores]
    peaks: Sequence[float]


class Benchmark:
    """One pack's scores on the sets of one split. `set_names` is passed to `select_sets`."""

    def __init__(
        self, pack: Pack, split: BenchmarkSplit, set_names: Sequence[str] = (), job_count: int = 1
    ) -> None:
        if "skeleton" not in pack.manifest.modalities:
            raise GestureError(f"the benchmark needs a skeleton model; '{pack.directory}' has none")
        self._pack, self._split, self._job_count = pack, split, job_count
        self._sets = select_sets(set_names, split)
        self._model = load_model(pack, "skeleton")
        self._scored_clips: dict[tuple[str, BenchmarkSplit], list[_ScoredClip]] = {}

    def cache_tracks(self) -> None:
        """Track the hands in every uncached clip, which is otherwise done on first use."""
        sets_and_splits = [(benchmark_set, self._split) for benchmark_set in self._sets]
        sets_and_splits += [(benchmark_set, "validation") for benchmark_set in self._negative_sets]
        for benchmark_set, split in sets_and_splits:
            if benchmark_set.input_type != "depth":
                clips = benchmark_set.read_clips(split)
                self._cache_set_tracks(clips, benchmark_set.load_settings())

    def create_table(
        self,
        max_false_per_hour: float = DEFAULT_MAX_FALSE_PER_HOUR,
        manifest: Manifest | None = None,
    ) -> BenchmarkTable:
        """Measure every set. `manifest` replaces the pack's thresholds, margins and timing."""
        manifest = manifest or self._pack.manifest
        threshold = self.find_threshold(max_false_per_hour, manifest)
        rows = []
        for benchmark_set in self._sets:
            results = self.match_clips(benchmark_set, self._split, manifest)
            fixed_rate_results = None
            if threshold is not None and benchmark_set.input_type != "depth":
                fixed_rate_results = results
                if threshold != manifest.thresholds.get("skeleton"):
                    fixed_rate_results = self.match_clips(
                        benchmark_set, self._split, manifest, threshold
                    )
            rows += _create_rows(benchmark_set, results, fixed_rate_results)
        return BenchmarkTable(
            split=self._split,
            max_false_per_hour=max_false_per_hour,
            fixed_rate_threshold=threshold,
            rows=tuple(rows),
        )

    def find_threshold(self, max_false_per_hour: float, manifest: Manifest) -> float | None:
        """Return the lowest threshold that keeps all validation negatives within the rate."""

        def is_within_rate(threshold: float) -> bool:
            event_count, hours = np.sum(
                [
                    EVENTS_PER_HOUR.count_clip(result)
                    for benchmark_set in self._negative_sets
                    for result in self.match_clips(benchmark_set, "validation", manifest, threshold)
                ],
                axis=0,
            )
            return bool(event_count <= max_false_per_hour * hours)

        index = bisect_left(_THRESHOLDS, True, key=is_within_rate)
        return _THRESHOLDS[index] if index < len(_THRESHOLDS) else None

    def match_clips(
        self,
        benchmark_set: BenchmarkSet,
        split: BenchmarkSplit,
        manifest: Manifest,
        threshold: float = 0.0,
    ) -> list[ClipResult]:
        """Match each clip's events to its annotations. A `threshold` of 0 selects the pack's."""
        if (benchmark_set.name, split) not in self._scored_clips:
            self._scored_clips[benchmark_set.name, split] = self._score_set(benchmark_set, split)
        settings = benchmark_set.load_settings().apply_overrides({"threshold": threshold})
        pack, results = replace(self._pack, manifest=manifest), []
        for clip in self._scored_clips[benchmark_set.name, split]:
            events = _detect_events(clip, settings, pack)
            spans = filter_enabled_spans(clip.timeline.spans, settings, manifest)
            matches = match_events(spans, events, benchmark_set.criteria)
            seconds = (
                clip.timeline.last_stamp - clip.timeline.first_stamp
            ) / NANOSECONDS_PER_SECOND
            negative_seconds = _sum_uncovered_seconds(spans, seconds, benchmark_set.criteria.late)
            results.append(ClipResult(clip.subject, events, matches, negative_seconds))
        return results

    @cached_property
    def _negative_sets(self) -> list[BenchmarkSet]:
        return [
            benchmark_set
            for benchmark_set in select_sets((), "validation")
            if benchmark_set.has_negatives
        ]

    def _cache_set_tracks(self, clips: Sequence[Clip], settings: Settings) -> list[Path]:
        paths = [get_tracks_path(clip, settings, self._pack.manifest.rate) for clip in clips]
        uncached = [clip for clip, path in zip(clips, paths, strict=True) if not path.is_file()]
        write = partial(write_tracks, settings=settings, pack=self._pack)
        list(map_in_processes(write, uncached, self._job_count))
        return paths

    def _score_set(self, benchmark_set: BenchmarkSet, split: BenchmarkSplit) -> list[_ScoredClip]:
        clips, settings = benchmark_set.read_clips(split), benchmark_set.load_settings()
        pack = self._pack
        if benchmark_set.input_type == "depth":
            run_pipeline = partial(_run_pipeline, settings=settings, pack=pack)
            outputs = list(map_in_processes(run_pipeline, clips, self._job_count))
        else:
            paths = self._cache_set_tracks(clips, settings)
            outputs = [
                (tracks.timeline, score_tracks(tracks, self._model, pack))
                for tracks in map(ClipTracks.read, paths)
            ]
        is_detectable = get_enabled_label_mask(settings, pack.manifest)
        # Where a set does not name its people, each clip is a sampling unit.
        has_subjects = len({clip.subject for clip in clips}) > 1
        return [
            _ScoredClip(
                subject=clip.subject if has_subjects else clip.name,
                timeline=timeline,
                scores=scores,
                peaks=np.max(
                    [message.probabilities for message in scores] * is_detectable, axis=1
                ).tolist(),
            )
            for clip, (timeline, scores) in zip(clips, outputs, strict=True)
        ]


def measure_pack(
    pack: Pack, *, set_names: Sequence[str], max_false_per_hour: float
) -> BenchmarkTable:
    """Return the table of the validation split."""
    return Benchmark(pack, "validation", set_names).create_table(max_false_per_hour)


def _run_pipeline(clip: Clip, settings: Settings, pack: Pack) -> tuple[ClipTimeline, list[Scores]]:
    recording, spans = clip.load()
    playback = Playback(recording, settings, pack)
    scores = [
        output
        for output in playback.iterate_outputs()
        if isinstance(output, Scores) and output.modality != FUSED_MODALITY
    ]
    return ClipTimeline(playback.first_stamp or 0, playback.last_stamp, tuple(spans)), scores


def _detect_events(clip: _ScoredClip, settings: Settings, pack: Pack) -> list[Event]:
    if max(clip.peaks) < settings.threshold:
        return []
    replay = FusionReplay(tuple(pack.manifest.modalities), settings, pack)
    for scores, peak in zip(clip.scores, clip.peaks, strict=True):
        replay.add_scores(scores, peak)
    timeline = clip.timeline
    return [
        Event.from_gesture(gesture, timeline.first_stamp, timeline.last_stamp)
        for gesture in replay.gestures
    ]


def _sum_uncovered_seconds(spans: Sequence[Span], seconds: float, late: float) -> float:
    """Return the time outside every span and the `late` seconds after it."""
    uncovered_seconds, covered_until = 0.0, 0.0
    for span in sorted(spans, key=lambda span: span.start):
        uncovered_seconds += max(span.start - covered_until, 0)
        covered_until = max(covered_until, span.end + late)
    return uncovered_seconds + max(seconds - covered_until, 0)


def _create_rows(
    benchmark_set: BenchmarkSet,
    results: Sequence[ClipResult],
    fixed_rate_results: Sequence[ClipResult] | None,
) -> list[BenchmarkRow]:
    delays = [event.time - span.end for result in results for span, event in result.matches.hits]
    return [
        BenchmarkRow(
            set_name=benchmark_set.name,
            source=benchmark_set.path,
            metric=metric.name,
            unit=metric.unit,
            is_higher_better=metric.is_higher_better,
            at_fixed_rate=measure_metric(metric, fixed_rate_results)
            if fixed_rate_results
            else None,
            at_pack_threshold=measure_metric(metric, results),
            delay=round(median(delays), 2) if delays and index == 0 else None,
        )
        for index, metric in enumerate(benchmark_set.metrics)
    ]

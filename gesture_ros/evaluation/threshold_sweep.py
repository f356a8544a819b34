"""Replays one run's scores through fusion with other thresholds and modality subsets."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import Event, Gesture, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.decision.no_event_diagnostics import get_enabled_label_mask
from gesture_ros.evaluation.thresholds import SWEEP_THRESHOLDS
from gesture_ros.packs.manifest import Manifest, make_modality_key
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.fusion import FusionStage

_Name = TypeVar("_Name", bound=str)

# Well below the event detector's release score.
_MAX_IDLE_SCORE = 0.1
# Longer than the history of the two-hand suppression.
_WARM_UP_NANOSECONDS = 3.2 * NANOSECONDS_PER_SECOND


def iterate_subsets(names: Iterable[_Name]) -> Iterator[tuple[_Name, ...]]:
    """Yield the non-empty subsets of `names`, smallest first."""
    names = tuple(names)
    return (subset for size in range(len(names)) for subset in combinations(names, size + 1))


class FusionReplay:
    """Runs `FusionStage` on the scores of `modalities`, skipping intervals that cannot emit."""

    def __init__(self, modalities: Sequence[str], settings: Settings, pack: Pack) -> None:
        self._modalities = modalities
        self._settings = settings
        self._manifest = manifest = pack.manifest
        self._stage = FusionStage(settings, manifest)
        self._activation_score = _get_lowest_threshold(settings, manifest) - 1e-6
        self._idle_timeout = _compute_reset_seconds(settings, manifest) * NANOSECONDS_PER_SECOND
        self._pending_scores = deque[Scores]()
        self._has_dropped_scores = False
        # None while idle.
        self._last_active_stamp: int | None = None
        self.gestures: list[Gesture] = []

    def add_scores(self, scores: Scores, peak_score: float = 1.0) -> None:
        """`peak_score` is the highest score of any gesture. The default disables skipping."""
        if scores.modality not in self._modalities:
            return
        self._update_activity(scores, peak_score)
        self._pending_scores.append(scores)
        if self._last_active_stamp is None:
            while abs(scores.stamp - self._pending_scores[0].stamp) > _WARM_UP_NANOSECONDS:
                self._pending_scores.popleft()
                self._has_dropped_scores = True
            return
        if self._has_dropped_scores:
            self._has_dropped_scores = False
            self._stage = FusionStage(self._settings, self._manifest)
        while self._pending_scores:
            message = self._pending_scores.popleft()
            now = message.stamp / NANOSECONDS_PER_SECOND
            outputs = self._stage.process_message("", message, now)
            self.gestures += [output for _, output in outputs if isinstance(output, Gesture)]

    def _update_activity(self, scores: Scores, peak_score: float) -> None:
        last_stamp = self._last_active_stamp
        is_active = last_stamp is not None and abs(scores.stamp - last_stamp) <= self._idle_timeout
        is_sustained = peak_score >= _MAX_IDLE_SCORE or scores.pose != NONE_LABEL
        if peak_score >= self._activation_score or (is_active and is_sustained):
            self._last_active_stamp = scores.stamp
        elif not is_active:
            self._last_active_stamp = None


def replay_fusion(
    scores: Iterable[Scores], modalities: Sequence[str], settings: Settings, pack: Pack
) -> list[Event]:
    """Return the events for the `scores` of `modalities`, timed from stamp 0."""
    replay = FusionReplay(modalities, settings, pack)
    for message in scores:
        replay.add_scores(message)
    return [Event.from_gesture(gesture, 0, gesture.stamp) for gesture in replay.gestures]


class ThresholdSweep:
    """A `FusionReplay` for each sweep threshold, and for each proper subset of `modalities`."""

    def __init__(self, modalities: Sequence[str], settings: Settings, pack: Pack) -> None:
        self.replays_by_modalities = {
            make_modality_key(subset): FusionReplay(subset, settings, pack)
            for subset in iterate_subsets(modalities)
            if len(subset) < len(modalities)
        }
        self.replays_by_threshold = {
            threshold: FusionReplay(
                modalities, settings.apply_overrides({"threshold": threshold}), pack
            )
            for threshold in SWEEP_THRESHOLDS
        }
        self._is_enabled = get_enabled_label_mask(settings, pack.manifest)

    def add_scores(self, scores: Scores) -> None:
        peak_score = float(np.where(self._is_enabled, scores.probabilities, 0).max())
        for replay in (*self.replays_by_threshold.values(), *self.replays_by_modalities.values()):
            replay.add_scores(scores, peak_score)


def _get_lowest_threshold(settings: Settings, manifest: Manifest) -> float:
    if manifest.get_label_config(settings.stop_gesture).kind == "resting_pose":
        # A stop pose is detected from single frames, independently of the scores.
        return 0.0
    pack_threshold = min([manifest.default_threshold, *manifest.thresholds.values()])
    return min([settings.threshold or pack_threshold, *settings.gesture_thresholds.values()])


def _compute_reset_seconds(settings: Settings, manifest: Manifest) -> float:
    """Return the idle time after which `FusionStage` is back in its initial state."""
    timing = manifest.timing
    window_seconds = max(config.window for config in manifest.modalities.values()) / manifest.rate
    armed_seconds = settings.wake_seconds if settings.wake_gesture else 0
    return 1 + max(
        timing.release,
        timing.held_release,
        timing.cooldown,
        timing.max_pair_cooldown,
        window_seconds,
        armed_seconds,
    )

"""Converts the modalities' scores to fused scores, commands and a status."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gesture_ros.core.hand_groups import HandGroup, HandGrouper
from gesture_ros.core.messages import (
    FUSED_MODALITY,
    GESTURE_TOPIC,
    STATUS_TOPIC,
    Scores,
    Status,
    get_scores_topic,
)
from gesture_ros.core.observations import DetectionState
from gesture_ros.core.ticks import FrameDecimator, TickSynchronizer
from gesture_ros.decision.command_filter import CommandFilter
from gesture_ros.decision.gesture_selection import validate_gesture_names
from gesture_ros.decision.hand_detectors import Decision, HandDetectors
from gesture_ros.decision.score_fusion import FusedScores, ScoreFusion
from gesture_ros.decision.thresholds import HandThresholds, ThresholdPolicy
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs

_SYNCHRONIZATION_TIMEOUT_SECONDS = 0.3
_MODALITY_TIMEOUT_SECONDS = 0.35
_STATUS_PERIOD_SECONDS = 0.1


class FusionStage(Stage):
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._manifest = manifest
        self._is_command = np.array([not manifest.is_resting(label) for label in manifest.labels])
        self._groupers: dict[str, HandGrouper[Scores]] = defaultdict(HandGrouper)
        self._synchronizer: TickSynchronizer[HandGroup[Scores]] = TickSynchronizer(
            manifest.rate, _SYNCHRONIZATION_TIMEOUT_SECONDS
        )
        self._decimator = FrameDecimator(manifest.rate)
        self._thresholds = ThresholdPolicy(settings, manifest)
        self._detectors = HandDetectors(settings, manifest)
        self._filter = CommandFilter(settings, manifest, self._detectors)
        # The arrival time and the visibility of each modality's last message.
        self._last_arrivals: dict[str, tuple[float, DetectionState]] = {}
        self._mismatched_modalities: set[str] = set()
        self._last_status_time = -math.inf
        self._stamp = 0
        self._frame_id = ""
        self.apply_settings(settings)

    def apply_settings(self, settings: Settings) -> None:
        """Change the thresholds, the weights and the enabled gestures between two ticks."""
        validate_gesture_names(settings, self._manifest)
        self._needs_wake = bool(settings.wake_gesture)
        self._fusion = ScoreFusion(settings, self._manifest)
        self._thresholds.apply_settings(settings)
        self._detectors.apply_settings(settings)
        self._filter.apply_settings(settings)

    @property
    def stamp(self) -> int:
        """The stamp of the last fused tick."""
        return self._stamp

    def set_armed(self, is_armed: bool) -> None:
        """Arm every hand until one of them gives a command, or disarm."""
        self._filter.set_armed(is_armed)

    def renew_arming(self, hand_id: int) -> None:
        """Restart the arming timeout after a command, if `hand_id` is armed."""
        self._filter.renew_arming(hand_id)

    def process_message(self, topic: str, message: Scores, now: float) -> StageOutputs:
        labels, modality = self._manifest.labels, message.modality
        if message.labels != labels or len(message.probabilities) != len(labels):
            self._mismatched_modalities.add(modality)
        elif np.isfinite(message.probabilities).all() and (
            group := self._groupers[modality].add_message(message)
        ):
            self._mismatched_modalities.discard(modality)
            visibility = max(scores.visibility for scores in group.hands.values())
            self._last_arrivals[modality] = (now, visibility)
            self._synchronizer.add_item(modality, group, now)
        return self.poll_outputs(now)

    def poll_outputs(self, now: float) -> StageOutputs:
        outputs: StageOutputs = []
        for tick, groups in self._synchronizer.pop_ready_ticks(now):
            outputs += self._process_tick(tick, groups)
        if not 0 <= now - self._last_status_time < _STATUS_PERIOD_SECONDS:
            self._last_status_time = now
            outputs.append((STATUS_TOPIC, self._build_status(now)))
        return outputs

    def get_warnings(self) -> list[str]:
        mismatched = [
            f"refusing the {name} branch: its labels differ from those of '{self._manifest.name}'"
            for name in sorted(self._mismatched_modalities)
        ]
        lagging = [
            f"the {name} branch is silent or lags; fusing the rest"
            for name in sorted(self._synchronizer.lagging_streams)
        ]
        return mismatched + lagging

    def _process_tick(self, tick: int, groups: Mapping[str, HandGroup[Scores]]) -> StageOutputs:
        newest = max(
            (group.first_message for group in groups.values()),
            key=lambda scores: (scores.stamp, scores.modality),
        )
        if not self._decimator.accept_frame(newest.stamp):
            return []
        if self._decimator.has_time_jump:
            self._thresholds.reset()
            self._detectors.reset()
            self._filter.reset()
        self._stamp, self._frame_id = newest.stamp, newest.frame_id
        elapsed_ticks = self._decimator.elapsed_ticks

        fused = self._fusion.fuse_scores(groups, newest)
        thresholds = self._thresholds.compute_thresholds(tick, fused)
        detected = self._detectors.detect_gestures(tick, fused, thresholds)
        commands = self._filter.filter_gestures(newest.stamp, elapsed_ticks, fused, detected)

        return self._build_outputs(fused, thresholds, commands)

    def _build_outputs(
        self,
        fused: Mapping[int, FusedScores],
        thresholds: Mapping[int, HandThresholds],
        commands: Decision,
    ) -> StageOutputs:
        outputs: StageOutputs = []
        for hand_id, hand in fused.items():
            best_class_id = (hand.scores.probabilities * self._is_command).argmax()
            scores = replace(
                hand.scores,
                track_ids=tuple(fused),
                threshold=float(thresholds[hand_id].values[best_class_id]),
                is_armed=self._filter.is_armed(hand_id),
                rejection_reasons=commands.rejection_reasons[hand_id],
            )
            outputs.append((get_scores_topic(FUSED_MODALITY), scores))
        return outputs + [(GESTURE_TOPIC, gesture) for gesture in commands.gestures]

    def _build_status(self, now: float) -> Status:
        visibilities = {
            modality: visibility
            for modality, (arrival_time, visibility) in self._last_arrivals.items()
            if now - arrival_time < _MODALITY_TIMEOUT_SECONDS and visibility != DetectionState.BLIND
        }
        armed_seconds = self._filter.get_armed_seconds()
        return Status(
            stamp=self._stamp,
            visibility=max(visibilities.values(), default=DetectionState.BLIND),
            armed=armed_seconds > 0 or not self._needs_wake,
            needs_wake=self._needs_wake,
            branches=tuple(sorted(visibilities)),
            frame_id=self._frame_id,
            armed_seconds=armed_seconds,
            refused=self._filter.get_refused_label(),
            woken=self._filter.wake_stamp,
        )

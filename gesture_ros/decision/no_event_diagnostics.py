"""Explains the absence of events: detection rate, image quality and best rejected score."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.messages import FUSED_MODALITY, Gesture, Scores
from gesture_ros.core.observations import (
    NANOSECONDS_PER_SECOND,
    Capture,
    DetectionState,
    HandCrop,
    HandSkeleton,
    is_stop_only,
)
from gesture_ros.core.rejection import RejectionReason, select_reason
from gesture_ros.core.ticks import stamp_to_tick
from gesture_ros.decision.gesture_selection import get_configured_gestures
from gesture_ros.decision.thresholds import get_threshold
from gesture_ros.errors import BadImageError
from gesture_ros.imaging.image_quality import (
    TOO_CLOSE_MESSAGE,
    FrameQualityChecker,
    PersistentIssues,
    QualityCheck,
    check_hand_landmarks,
)
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings

_CHECK_PERIOD_NANOSECONDS = NANOSECONDS_PER_SECOND // 2
_MIN_REPORTED_SCORE = 0.05
_PERIOD_SECONDS = 10
# A gesture's score stays high for about this long after its event.
_POST_EVENT_SECONDS = 3


def get_enabled_label_mask(settings: Settings, manifest: Manifest) -> Array:
    """Return, for each label, whether the event detector considers it."""
    configured = get_configured_gestures(settings)
    return np.array(
        [label in configured or not manifest.is_resting(label) for label in manifest.labels]
    )


def describe_detection_rate(detection_rate: float) -> str:
    if not detection_rate:
        return "no hand was seen"
    return f"a hand was seen {max(detection_rate, 0.01):.0%} of the time"


@dataclass(frozen=True)
class Rejection:
    """A score that gave no command. `reason` is None for scores that arrived over a topic."""

    label: str
    score: float
    threshold: float
    reason: RejectionReason | None = None

    @classmethod
    def from_scores(
        cls, label: str, fused: Scores, threshold: float, manifest: Manifest
    ) -> "Rejection":
        score = float(fused.probabilities[manifest.labels.index(label)])
        return cls(label, score, threshold, fused.rejection_reasons.get(label))

    @property
    def is_two_hand_suppressed(self) -> bool:
        return self.reason is RejectionReason.TWO_HANDS

    def format_message(self, settings: Settings) -> str:
        prefix = f"{self.label} scored {self.score:.2f}"
        if self.score < self.threshold:
            return f"{prefix}, under its threshold of {self.threshold:.2f}"
        message = f"{prefix}, over its threshold of {self.threshold:.2f}"
        if self.reason is RejectionReason.NOT_ARMED:
            return f"{message}, but {self.reason.value} (wake_gesture is {settings.wake_gesture})"
        return f"{message}, but {self.reason.value}" if self.reason else message


class ImageQualityMonitor:
    """Checks the hand at every tick, and a frame of each stream twice a second."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._checker = FrameQualityChecker(settings.zone, settings.depth_scale)
        self._last_check_stamps: dict[str, int] = {}

    def check_message(self, message: object) -> Iterator[QualityCheck]:
        settings = self._settings
        if isinstance(message, Capture):
            last_stamp = self._last_check_stamps.get(message.stream)
            if last_stamp is None or abs(message.stamp - last_stamp) >= _CHECK_PERIOD_NANOSECONDS:
                self._last_check_stamps[message.stream] = message.stamp
                try:
                    yield from self._checker.check_frame(decode_frame(message, settings))
                except BadImageError:
                    # The stage that consumes the frame reports this error.
                    return
        elif isinstance(message, HandCrop | HandSkeleton) and is_stop_only(message.track_id):
            return
        elif isinstance(message, HandCrop):
            yield (
                QualityCheck("nearness", "close", TOO_CLOSE_MESSAGE)
                if message.is_too_close
                else QualityCheck("nearness")
            )
        elif isinstance(message, HandSkeleton) and message.landmarks is not None and message.camera:
            yield from check_hand_landmarks(
                message.landmarks, message.camera, settings.rotation, settings.mirror
            )


class NoEventDiagnostics:
    """Collects the inputs and outputs of any stages, and reports why they gave no gesture.

    Only the ticks whose stamp passes `is_recorded` count toward the detection rate.
    """

    def __init__(
        self,
        settings: Settings,
        manifest: Manifest,
        is_recorded: Callable[[int], bool] = lambda _: True,
    ) -> None:
        self._is_recorded = is_recorded
        self._settings, self._manifest = settings, manifest
        self._quality_monitor, self._quality_issues = (
            ImageQualityMonitor(settings),
            PersistentIssues(),
        )
        self._is_enabled = get_enabled_label_mask(settings, manifest)
        self._is_modality_usable: dict[str, bool] = {}
        self._last_tick = self._last_hand_tick = self._last_event_stamp = -1
        self._tick_count = self._hand_tick_count = 0
        self._best: Rejection | None = None
        # The hand of `_best`, for as long as its label is continuously rejected.
        self._best_hand_id: int | None = None
        self._reasons_by_hand: dict[int, dict[str, RejectionReason | None]] = {}

    def add_message(self, message: object) -> None:
        for check in self._quality_monitor.check_message(message):
            self._quality_issues.add_check(check)
        if isinstance(message, Gesture):
            self._best, self._last_event_stamp = None, message.stamp
        elif isinstance(message, Scores) and message.modality != FUSED_MODALITY:
            self._is_modality_usable[message.modality] = (
                message.window_state != DetectionState.BLIND
            )
        elif isinstance(message, Scores):
            if self._is_recorded(message.stamp):
                self._count_tick(message)
            self._update_reasons(message)
            self._update_best_rejection(message)

    def get_findings(self) -> dict[str, str]:
        """Return the non-empty findings by topic."""
        findings = {
            "hand seen": describe_detection_rate(self._hand_tick_count / self._tick_count)
            if self._tick_count
            else "",
            "picture": "; ".join(self._quality_issues.get_messages()),
            "best rejected": self._best.format_message(self._settings) if self._best else "",
        }
        if self._hand_tick_count and not self._best and self._last_event_stamp < 0:
            findings["best rejected"] = f"no gesture scored even {_MIN_REPORTED_SCORE}"
        return {topic: text for topic, text in findings.items() if text}

    def format_summary(self) -> list[str]:
        """Return a line on detection and image quality, and a line on the scores."""
        findings = self.get_findings()
        rejected = findings.pop("best rejected", "")
        input_summary = "; ".join(findings.values())
        lines = [
            input_summary[:1].upper() + input_summary[1:],
            rejected and f"Best rejected: {rejected}",
        ]
        return [f"{line}." for line in lines if line]

    def _count_tick(self, fused: Scores) -> None:
        """Count each tick once, regardless of its number of hands."""
        tick = stamp_to_tick(fused.stamp, self._manifest.rate)
        if tick != self._last_tick:
            self._tick_count += 1
            self._last_tick = tick
        if fused.visibility == DetectionState.HAND and tick != self._last_hand_tick:
            self._hand_tick_count += 1
            self._last_hand_tick = tick

    def _update_reasons(self, fused: Scores) -> None:
        """Keep the decisive reason of each run of rejections; it may precede or follow the peak."""
        previous = self._reasons_by_hand
        reasons = {
            label: select_reason([reason, previous.get(fused.track_id, {}).get(label)])
            for label, reason in fused.rejection_reasons.items()
        }
        self._reasons_by_hand = {
            hand_id: previous[hand_id] for hand_id in fused.track_ids if hand_id in previous
        } | {fused.track_id: reasons}
        if self._best and fused.track_id == self._best_hand_id:
            if self._best.label in reasons:
                self._best = replace(self._best, reason=reasons[self._best.label])
            else:
                self._best_hand_id = None

    def _update_best_rejection(self, fused: Scores) -> None:
        if (
            self._last_event_stamp >= 0
            and abs(fused.stamp - self._last_event_stamp)
            < _POST_EVENT_SECONDS * NANOSECONDS_PER_SECOND
        ):
            return
        scores = fused.probabilities * self._is_enabled
        class_id = int(scores.argmax())
        label, score = fused.labels[class_id], float(scores[class_id])
        if score > (self._best.score if self._best else _MIN_REPORTED_SCORE):
            modalities = [name for name, is_usable in self._is_modality_usable.items() if is_usable]
            threshold = get_threshold(label, modalities, self._settings, self._manifest)
            reason = self._reasons_by_hand[fused.track_id].get(label)
            self._best = Rejection(label, score, threshold, reason)
            self._best_hand_id = fused.track_id


class RollingNoEventDiagnostics:
    """The findings of the last 10 to 20 seconds of a continuous run."""

    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._create_diagnostics = partial(NoEventDiagnostics, settings, manifest)
        self._diagnostics, self._previous_findings = self._create_diagnostics(), dict[str, str]()
        self._period_start: float | None = None

    def add_message(self, message: object) -> None:
        self._diagnostics.add_message(message)

    def get_findings(self, now: float) -> dict[str, str]:
        """Call periodically. A finding of the previous period is kept until it is replaced."""
        latest = self._diagnostics.get_findings()
        findings = self._previous_findings | latest
        if self._period_start is None:
            self._period_start = now
        elif now - self._period_start > _PERIOD_SECONDS:
            self._diagnostics, self._previous_findings, self._period_start = (
                self._create_diagnostics(),
                latest,
                now,
            )
        return findings

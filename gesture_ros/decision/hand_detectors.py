"""Keeps an event detector for each tracked hand, and converts its detections to gestures."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.messages import Gesture
from gesture_ros.core.observations import STOP_ONLY_ID
from gesture_ros.core.rejection import RejectionReason
from gesture_ros.decision.event_detector import Detection, EventDetector
from gesture_ros.decision.gesture_selection import get_configured_gestures
from gesture_ros.decision.score_fusion import FusedScores, get_positions
from gesture_ros.decision.thresholds import HandThresholds
from gesture_ros.imaging.conversion import transform_to_published_frame
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings


@dataclass
class Decision:
    """The gestures of one tick, and the rejection reasons by hand id and label."""

    gestures: list[Gesture]
    rejection_reasons: dict[int, dict[str, RejectionReason]]


@dataclass
class _HandState:
    detector: EventDetector
    last_event_stamp: int = 0
    last_seen_stamp: int = 0
    position: Array = field(default_factory=lambda: np.zeros(3))


class HandDetectors:
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._settings = settings
        self._manifest = manifest
        self._hands: dict[int, _HandState] = {}

    def __contains__(self, hand_id: int) -> bool:
        return hand_id in self._hands

    def apply_settings(self, settings: Settings) -> None:
        self._settings = settings
        for hand in self._hands.values():
            hand.detector.select_gestures(get_configured_gestures(settings), settings.stop_gesture)

    def reset(self) -> None:
        self._hands = {}

    def get_last_position(self, hand_id: int) -> Array | None:
        position = self._hands[hand_id].position
        return position if position.any() else None

    def detect_gestures(
        self, tick: int, fused: Mapping[int, FusedScores], thresholds: Mapping[int, HandThresholds]
    ) -> Decision:
        """Process one tick. `fused` and `thresholds` are keyed by hand id."""
        self._update_hands(fused)
        decision = Decision(gestures=[], rejection_reasons={})
        for hand_id, hand in self._hands.items():
            scores = fused[hand_id].scores
            detection, reasons = hand.detector.detect_event(
                tick, scores.probabilities, thresholds[hand_id].values, scores.pose
            )
            if detection:
                decision.gestures.append(self.create_gesture(fused[hand_id], detection))
            decision.rejection_reasons[hand_id] = thresholds[hand_id].rejection_reasons | reasons
        return decision

    def create_gesture(self, fused: FusedScores, detection: Detection) -> Gesture:
        """Return the gesture, and record its stamp as the earliest start of the hand's next one."""
        scores, settings = fused.scores, self._settings
        hand = self._hands[scores.track_id]
        start = max(scores.onset, hand.last_event_stamp)
        hand.last_event_stamp = scores.stamp
        position = transform_to_published_frame(hand.position, settings.rotation, settings.mirror)
        return Gesture(
            stamp=scores.stamp,
            label=scores.labels[detection.class_id],
            class_id=detection.class_id,
            confidence=detection.confidence,
            start=start,
            side=scores.side,
            modalities=fused.modalities,
            frame_id=scores.frame_id,
            hand_id=scores.track_id,
            position=tuple(position.tolist()),
        )

    def _update_hands(self, fused: Mapping[int, FusedScores]) -> None:
        positions = get_positions(fused)
        lost_hands = [hand for hand_id, hand in self._hands.items() if hand_id not in positions]
        self._hands = {
            hand_id: self._hands.get(hand_id) or self._create_hand(hand_id, lost_hands)
            for hand_id in fused
        }
        for hand_id, position in positions.items():
            self._hands[hand_id].position = position
            self._hands[hand_id].last_seen_stamp = fused[hand_id].scores.stamp

    def _create_hand(self, hand_id: int, lost_hands: Sequence[_HandState]) -> _HandState:
        """A new track may be a lost hand, so it inherits that hand's latches and cooldowns.

        The stop-only track does not: it would repeat a delayed event, or miss a latched stop.
        """
        if lost_hands and hand_id != STOP_ONLY_ID:
            latest = max(lost_hands, key=lambda hand: (hand.last_event_stamp, hand.last_seen_stamp))
            return _HandState(deepcopy(latest.detector), latest.last_event_stamp)
        detector = EventDetector(self._manifest)
        detector.select_gestures(
            get_configured_gestures(self._settings), self._settings.stop_gesture
        )
        return _HandState(detector)

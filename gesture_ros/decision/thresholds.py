"""The score that a label needs to become an event."""

from collections.abc import Collection, Mapping
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.rejection import RejectionReason
from gesture_ros.decision.score_fusion import FusedScores, get_positions
from gesture_ros.decision.two_hand_suppression import OtherHandState, TwoHandSuppressor
from gesture_ros.packs.manifest import Manifest, make_modality_key
from gesture_ros.settings.parameters import Settings

_UNREACHABLE_THRESHOLD = 1.001


def get_threshold(
    label: str, modalities: Collection[str], settings: Settings, manifest: Manifest
) -> float:
    """Return the threshold of `label` for scores that were fused from `modalities`.

    An entry of `gesture_thresholds` is used as it is. Otherwise the base threshold, which is
    `settings.threshold` or else the pack's, is raised toward 1 by the label's margin.
    """
    if override := settings.gesture_thresholds.get(label):
        return override
    base_threshold = settings.threshold or manifest.thresholds.get(
        make_modality_key(modalities), manifest.default_threshold
    )
    label_config = manifest.get_label_config(label)
    margin = label_config.margin
    if "depth" not in modalities and "normals" not in modalities:
        margin = max(margin, label_config.monocular_margin)
    return base_threshold + (1 - base_threshold) * margin


class HandThresholds(NamedTuple):
    """One hand's threshold for each label, and the labels that only the two-hand margin rejects."""

    values: Array
    rejection_reasons: dict[str, RejectionReason]


class ThresholdPolicy:
    """Computes each hand's thresholds from its modalities and the activity of the other hand."""

    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._manifest = manifest
        self._is_matched = np.array(
            [manifest.get_label_config(label).matched for label in manifest.labels]
        )
        self.reset()
        self.apply_settings(settings)

    def apply_settings(self, settings: Settings) -> None:
        labels = self._manifest.labels
        self._is_suppressible = np.array([label != settings.stop_gesture for label in labels])
        self._get_base_thresholds = cache(
            lambda modalities: np.array(
                [get_threshold(label, modalities, settings, self._manifest) for label in labels]
            )
        )

    def reset(self) -> None:
        self._suppressor = TwoHandSuppressor(self._manifest.rate)

    def compute_thresholds(
        self, tick: int, fused: Mapping[int, FusedScores]
    ) -> dict[int, HandThresholds]:
        states = self._suppressor.update_states(tick, get_positions(fused))
        return {
            hand_id: self._compute_hand_thresholds(hand, states.get(hand_id, OtherHandState.ABSENT))
            for hand_id, hand in fused.items()
        }

    def _compute_hand_thresholds(
        self, fused: FusedScores, other_hand: OtherHandState
    ) -> HandThresholds:
        base, margin = self._get_base_thresholds(fused.modalities), self._manifest.two_hand_margin
        if other_hand == OtherHandState.ABSENT or not margin:
            return HandThresholds(base, {})
        raised = np.where(self._is_suppressible, base + (1 - base) * margin, base)
        if other_hand == OtherHandState.JOINED:
            # A taught gesture may be performed with joined hands.
            raised[self._is_suppressible & ~self._is_matched] = _UNREACHABLE_THRESHOLD
        probabilities = fused.scores.probabilities
        labels = compress(self._manifest.labels, (base <= probabilities) & (probabilities < raised))
        return HandThresholds(
            raised, {label: RejectionReason.TWO_HANDS for label in labels if label != NONE_LABEL}
        )

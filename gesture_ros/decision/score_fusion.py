"""Late fusion of the modalities' scores for each hand (Eq. 13 of D'Eusanio et al.)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.prototype_matcher import merge_match_scores
from gesture_ros.core.hand_groups import HandGroup
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import FUSED_MODALITY, Scores
from gesture_ros.core.observations import STOP_ONLY_ID, DetectionState, Side, is_stop_only
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings

# These modalities distinguish a hand from a head or an elbow.
_LANDMARK_MODALITIES = ("skeleton", FUSED_MODALITY)


def fuse_probabilities(probabilities: Sequence[Array], weights: Sequence[float]) -> Array:
    return np.asarray(np.einsum("i,i...->...", np.divide(weights, sum(weights)), probabilities))


@dataclass(frozen=True)
class FusedScores:
    """One hand's fused scores, and the modalities that contributed to them."""

    scores: Scores
    modalities: tuple[str, ...]


def get_positions(fused: Mapping[int, FusedScores]) -> dict[int, Array]:
    """Return the positions of the visible hands by hand id."""
    return {
        hand_id: hand.scores.position
        for hand_id, hand in fused.items()
        if hand.scores.position is not None
    }


class ScoreFusion:
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        configs, labels = manifest.modalities.items(), manifest.labels
        self._weights: dict[str, float] = {name: config.weight for name, config in configs}
        self._weights.update(settings.fusion_weights)
        self._no_hand_weight = manifest.no_hand_weight
        self._frame_modalities = {
            name for name, config in configs if config.input.region == "frame"
        } - {"skeleton"}
        self._none_one_hot = np.array([label == NONE_LABEL for label in labels], np.float32)
        self._stop_gesture = settings.stop_gesture
        self._is_stop = np.array([label == settings.stop_gesture for label in labels])
        self._is_matched = np.array([manifest.get_label_config(label).matched for label in labels])

    def fuse_scores(
        self, groups: Mapping[str, HandGroup[Scores]], newest: Scores
    ) -> dict[int, FusedScores]:
        """Return the scores of each hand that any modality tracks, by id, the primary hand first.

        All stop-only tracks share one entry, `STOP_ONLY_ID`. `newest` gives the stamp and frame id.
        """
        hand_groups = [
            groups[name] for name in sorted(groups) if name not in self._frame_modalities
        ]
        track_ids = dict.fromkeys(track_id for group in hand_groups for track_id in group.hands)
        hand_ids = [track_id for track_id in track_ids if not is_stop_only(track_id)] or [0]
        inputs = {
            hand_id: [self._get_hand_scores(group, hand_id) for group in hand_groups]
            for hand_id in hand_ids
        }
        if frame_modalities := self._frame_modalities & groups.keys():
            self._assign_frame_scores(
                inputs, [groups[name].first_message for name in frame_modalities]
            )
        fused = {
            hand_id: self._fuse_hand(hand_id, hand_inputs, newest, hand_id == hand_ids[0])
            for hand_id, hand_inputs in inputs.items()
        }
        if stop_only_ids := list(filter(is_stop_only, track_ids)):
            fused[STOP_ONLY_ID] = self._fuse_stop_only_tracks(stop_only_ids, hand_groups, newest)
        return fused

    def _assign_frame_scores(
        self, inputs: dict[int, list[Scores]], frame_scores: Sequence[Scores]
    ) -> None:
        """Add whole-frame scores, which have no hand id, to the hand with the lowest `none`."""
        active_id = min(
            inputs,
            key=lambda hand_id: sum(
                scores.probabilities @ self._none_one_hot for scores in inputs[hand_id]
            ),
        )
        for hand_id, hand_inputs in inputs.items():
            for scores in frame_scores:
                hand_inputs.append(
                    scores if hand_id == active_id else self._create_no_hand_scores([scores])
                )

    def _fuse_stop_only_tracks(
        self, track_ids: Sequence[int], groups: Sequence[HandGroup[Scores]], newest: Scores
    ) -> FusedScores:
        """Return the strongest stop among `track_ids`, without any other label, pose or position.

        A modality that does not track one of these hands is excluded from its mean.
        """
        candidates = []
        for track_id in track_ids:
            inputs = [group.hands[track_id] for group in groups if track_id in group.hands]
            candidates.append(self._fuse_hand(STOP_ONLY_ID, inputs, newest, is_primary=True))
        strongest = max(
            candidates,
            key=lambda candidate: (
                candidate.scores.pose == self._stop_gesture,
                candidate.scores.probabilities @ self._is_stop,
            ),
        )
        scores = replace(
            strongest.scores,
            probabilities=self._mask_all_but_stop(strongest.scores.probabilities),
            pose=self._stop_gesture if strongest.scores.pose == self._stop_gesture else NONE_LABEL,
            position=None,
        )
        return replace(strongest, scores=scores)

    def _mask_all_but_stop(self, probabilities: Array) -> Array:
        """Move the probability of every label except `stop_gesture` to `none`."""
        stop = probabilities * self._is_stop
        return np.asarray(stop + self._none_one_hot * (1 - stop.sum()))

    def _get_weight(self, scores: Scores) -> float:
        weight = self._weights.get(scores.modality, 1.0)
        if scores.modality == "skeleton" and scores.window_state == DetectionState.NO_HAND:
            return weight * self._no_hand_weight
        return weight

    def _get_hand_scores(self, group: HandGroup[Scores], hand_id: int) -> Scores:
        if hand_id in group.hands:
            return group.hands[hand_id]
        tracked = [scores for scores in group.hands.values() if not is_stop_only(scores.track_id)]
        return self._create_no_hand_scores(tracked or [group.first_message])

    def _create_no_hand_scores(self, other_hands: Sequence[Scores]) -> Scores:
        """Return a modality's scores for a hand that it does not track."""
        window_state = max(scores.window_state for scores in other_hands)
        visibility = max(scores.visibility for scores in other_hands)
        return replace(
            other_hands[0],
            window_state=min(window_state, DetectionState.NO_HAND),
            visibility=min(visibility, DetectionState.NO_HAND),
            probabilities=self._none_one_hot,
            side=Side.UNKNOWN,
            position=None,
            pose=NONE_LABEL,
        )

    def _fuse_hand(
        self, hand_id: int, inputs: Sequence[Scores], newest: Scores, is_primary: bool
    ) -> FusedScores:
        # In this order, the modalities that measure distance precede the skeleton.
        inputs = sorted(inputs, key=lambda scores: scores.modality)
        # A modality that detects no hand scores `none`; only a blind one is excluded from the mean.
        usable = [scores for scores in inputs if scores.window_state != DetectionState.BLIND]
        skeleton = next(
            (scores for scores in inputs if scores.modality in _LANDMARK_MODALITIES), None
        )
        pose_sources = inputs
        if skeleton and skeleton.visibility != DetectionState.BLIND:
            pose_sources = [skeleton]
        is_visible = any(scores.visibility == DetectionState.HAND for scores in pose_sources)
        poses = [scores.pose for scores in pose_sources if scores.pose != NONE_LABEL]
        positions = [scores.position for scores in inputs if scores.position is not None]
        onsets = [scores.onset for scores in usable if scores.window_state == DetectionState.HAND]
        fused = Scores(
            stamp=newest.stamp,
            modality=FUSED_MODALITY,
            window_state=max(
                (scores.window_state for scores in usable), default=DetectionState.BLIND
            ),
            visibility=max(scores.visibility for scores in inputs),
            labels=newest.labels,
            probabilities=self._compute_probabilities(usable, skeleton, is_primary),
            onset=median_low(onsets or [newest.stamp]),
            side=max((scores.side for scores in usable), default=Side.UNKNOWN),
            frame_id=newest.frame_id,
            track_id=hand_id,
            position=positions[0] if positions and is_visible else None,
            pose=poses[0] if poses else NONE_LABEL,
        )
        return FusedScores(fused, tuple(scores.modality for scores in usable))

    def _compute_probabilities(
        self, usable: Sequence[Scores], skeleton: Scores | None, is_primary: bool
    ) -> Array:
        probabilities = np.zeros(len(self._none_one_hot))
        if usable:
            probabilities = fuse_probabilities(
                [scores.probabilities for scores in usable],
                [self._get_weight(scores) for scores in usable],
            )
        if skeleton and (matches := skeleton.probabilities * self._is_matched).any():
            # Only the skeleton scores matched labels, so they are not averaged.
            stop = probabilities * (self._is_stop & ~self._is_matched)
            none_index = int(self._none_one_hot.argmax())
            probabilities = np.maximum(merge_match_scores(probabilities, matches, none_index), stop)
        has_landmarks = skeleton is not None and skeleton.window_state == DetectionState.HAND
        if usable and not (is_primary or has_landmarks):
            # A secondary track without landmarks may be a head, so it can only stop.
            return self._mask_all_but_stop(probabilities)
        return probabilities

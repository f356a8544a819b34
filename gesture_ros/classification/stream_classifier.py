"""Sliding-window classification of one hand in one modality."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from gesture_ros.arrays import Array
from gesture_ros.classification.feature_buffer import FeatureBuffer, compute_sample_indices
from gesture_ros.classification.preprocessing import Observation, get_frame_shape
from gesture_ros.classification.prototype_matcher import PrototypeMatcher, merge_match_scores
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import FINGER_MCPS, FINGER_TIPS, INDEX_MCP, LITTLE_MCP, X, Y
from gesture_ros.core.messages import Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, Side, is_stop_only
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import MANIFEST_FILENAME, Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack

# The number of ticks over which per-frame pose probabilities are averaged.
POSE_WINDOW_TICKS = 3
# Inference stops this long after the last detection, when any gesture has been classified.
INFERENCE_TIMEOUT_SECONDS = 1.2
# Above this probability of `none`, inference runs on every second tick only, since a gesture's
# score then needs several ticks to rise.
IDLE_NONE_PROBABILITY = 0.98
_RESTING_WINDOW_SECONDS = 0.27
_MAX_RESTING_DISPLACEMENT_PALMS = 0.5
_ACTIVE_GESTURE_PROBABILITY = 0.5
_MIN_PALM_PROBABILITY = 0.03
_MIN_OPEN_HAND_EXTENT_PALMS = 0.5


def load_model(pack: Pack, modality: Modality, device: str = "cpu") -> ModalityModel:
    """Load the model of `modality`, and validate it against the pack's manifest."""
    model = ModalityModel(pack.directory, modality, device)
    manifest, config = pack.manifest, pack.manifest.modalities[modality]
    matched_classes = {
        index
        for index, label in enumerate(manifest.labels)
        if manifest.get_label_config(label).matched
    }
    prototype_classes = (
        set(model.prototypes.classes.tolist()) if model.prototypes else matched_classes
    )
    classes = {*range(model.class_count), *matched_classes}
    comparisons = {
        "frame shape": (model.frame_shape, get_frame_shape(modality, config.input)),
        "window length": (model.window_shape[:1], (config.frames,)),
        "class indices": (sorted(classes), list(range(len(manifest.labels)))),
        "prototype class indices": (sorted(prototype_classes), sorted(matched_classes)),
    }
    prefix = f"model pack '{pack.directory}': the {modality} model is not the manifest's"
    for name, (actual, expected) in comparisons.items():
        if actual != expected:
            raise GestureError(
                f"{prefix}: it has {name} {actual}, but {MANIFEST_FILENAME} requires {expected}"
            )
    if (feature_width := model.window_shape[1]) < len(config.poses):
        raise GestureError(
            f"{prefix}: it has {feature_width} features for {len(config.poses)} poses"
        )
    return model


class StreamClassifier:
    """Buffers and scores one hand's observations, from a live stream or a cached clip."""

    def __init__(
        self, model: ModalityModel, pack: Pack, modality: Modality, stop_gesture: str = ""
    ) -> None:
        manifest, config = pack.manifest, pack.manifest.modalities[modality]
        self._model = model
        self._modality = modality
        self._manifest = manifest
        self._config = config
        self._window = FeatureBuffer(config.window, model.window_shape[1], manifest.rate)
        self._sample_indices = compute_sample_indices(config.window, config.frames)
        self._none_one_hot = np.array(
            [label == NONE_LABEL for label in manifest.labels], np.float32
        )
        self._idle_logits: Array | None = None
        self._cached_frame: Array | None = None
        self._cached_features: Array | None = None
        # Maps a class index to its feature column. The features end with the pose probabilities.
        self._resting_pose_columns = {
            manifest.labels.index(pose): pose_index - len(config.poses)
            for pose_index, pose in enumerate(config.poses)
            if manifest.get_label_config(pose).kind == "resting_pose"
        }
        label_configs = [manifest.get_label_config(label) for label in manifest.labels]
        # The classes whose return stroke is the stop gesture, which the network would suppress.
        self._suppresses_stop = np.zeros(len(manifest.labels), bool)
        if stop_gesture and not manifest.timing.one_at_a_time:
            self._suppresses_stop[:] = [
                label_config.return_stroke == stop_gesture for label_config in label_configs
            ]
        self._was_stop_suppressed = False
        self._network_classes = np.flatnonzero(
            [not label_config.matched for label_config in label_configs]
        )
        self._matcher: PrototypeMatcher | None = None
        if model.motion_encoder and model.prototypes:
            self._matcher = PrototypeMatcher(model.motion_encoder, model.prototypes, manifest)

    def classify_observations(
        self, observations: Sequence[Observation], stamp: int, frame_id: str = "camera"
    ) -> Scores:
        """Return the scores at `stamp`, given one observation per tick since the last call."""
        window, matcher, rate = self._window, self._matcher, self._manifest.rate
        match_scores = None
        for observation in observations:
            if observation.is_restart:
                window.clear()
            window.append(observation, self._encode_frame(observation.frame))
            if matcher:
                match_scores = matcher.score_observation(observation)

        window_state = window.get_detection_state()
        probabilities, onset_age = self._none_one_hot, 0
        if window_state == DetectionState.HAND:
            probabilities, onset_age = self._compute_probabilities(), window.get_ticks_since_onset()
        if matcher and match_scores is not None and match_scores.any():
            probabilities = merge_match_scores(probabilities, match_scores, matcher.none_index)
            if (match_age := matcher.get_ticks_since_onset()) is not None:
                onset_age = match_age

        latest = observations[-1]
        visibility = latest.visibility
        if is_stop_only(latest.track_id):
            # The status reports a hand only if that hand can give commands.
            visibility = min(visibility, DetectionState.NO_HAND)
        scores = Scores(
            stamp=stamp,
            modality=self._modality,
            window_state=window_state,
            visibility=visibility,
            labels=self._manifest.labels,
            probabilities=probabilities,
            onset=max(stamp - onset_age * NANOSECONDS_PER_SECOND // rate, 0),
            side=window.get_side(),
            frame_id=frame_id,
            track_id=latest.track_id,
            position=latest.position,
            pose=self._classify_pose(latest.frame),
        )
        self._reset_stop_suppression(probabilities)
        return scores

    def _classify_pose(self, frame: Array | None) -> str:
        """Return the pose with the highest mean probability over `POSE_WINDOW_TICKS`."""
        poses, window = self._config.poses, self._window
        is_present = window.get_presence_mask(POSE_WINDOW_TICKS)
        if not (poses and is_present[-1]):
            return NONE_LABEL
        probabilities = window.features[-POSE_WINDOW_TICKS:, -len(poses) :][is_present].mean(axis=0)
        pose = poses[int(probabilities.argmax())]
        if pose != NONE_LABEL or "palm" not in poses or frame is None or frame.ndim != 2:
            return pose
        # The joints of a flat hand barely distinguish its palm from its back; its handedness does.
        is_candidate = probabilities[
            poses.index("palm")
        ] > _MIN_PALM_PROBABILITY or _is_open_and_upright(frame)
        if is_candidate and _is_palm_facing_camera(frame, window.get_side()):
            return "palm"
        return pose

    def _encode_frame(self, frame: Array | None) -> Array | None:
        """Return the features of `frame`, from the cache if the frame is repeated."""
        if frame is None:
            return None
        if frame is not self._cached_frame:
            self._cached_frame, self._cached_features = frame, self._model.encode_frame(frame)
        return self._cached_features

    def _compute_probabilities(self) -> Array:
        timeout_ticks = round(INFERENCE_TIMEOUT_SECONDS * self._manifest.rate)
        if not self._window.get_presence_mask(timeout_ticks).any():
            return self._none_one_hot
        logits = self._compute_logits()
        if not np.isfinite(logits).all():
            return self._none_one_hot
        classes = self._network_classes
        log_prior_offset = self._none_one_hot[classes] * math.log(self._config.gesture_odds)
        calibrated_logits = logits[classes] / self._config.temperature - log_prior_offset
        probabilities = np.zeros_like(self._none_one_hot)
        probabilities[classes] = softmax(calibrated_logits)
        if self._resting_pose_columns:
            self._add_resting_poses(probabilities)
        return probabilities

    def _add_resting_poses(self, probabilities: Array) -> None:
        """For a stationary hand, move probability from `none` to the resting poses, in place.

        The temporal network classifies a resting hand as `none`, so per-frame outputs are used.
        """
        window, columns = self._window, self._resting_pose_columns
        tick_count = max(round(_RESTING_WINDOW_SECONDS * self._manifest.rate), 1)
        if window.compute_displacement(tick_count) < _MAX_RESTING_DISPLACEMENT_PALMS:
            pose_probabilities = window.features[-tick_count:, list(columns.values())].mean(axis=0)
            resting_probabilities = probabilities @ self._none_one_hot * pose_probabilities
            probabilities[list(columns)] += resting_probabilities
            probabilities -= self._none_one_hot * resting_probabilities.sum()

    def _compute_logits(self) -> Array:
        window, state = self._window, self._window.network_state
        if self._config.window != self._config.frames:
            indices = self._sample_indices
            return self._model.classify_window(window.features[indices], window.track[indices])
        ran_on_previous_tick = state.values is not None and state.pending_tick_count == 1
        if self._idle_logits is not None and ran_on_previous_tick:
            return self._idle_logits
        logits = self._model.classify_window(window.features, window.track, state)
        none_probability = softmax(logits) @ self._none_one_hot[: len(logits)]
        self._idle_logits = logits if none_probability > IDLE_NONE_PROBABILITY else None
        return logits

    def _reset_stop_suppression(self, probabilities: Array) -> None:
        """Clear the window at the end of a gesture whose return stroke is the stop gesture.

        The network is trained to suppress return strokes, and would otherwise miss the stop.
        """
        is_suppressed = bool(probabilities @ self._suppresses_stop > _ACTIVE_GESTURE_PROBABILITY)
        if self._was_stop_suppressed and not is_suppressed:
            self._window.clear()
        self._was_stop_suppressed = is_suppressed


def _is_open_and_upright(joints: Array) -> bool:
    """Return whether all fingers point up and the palm is parallel to the image plane."""
    finger_heights = joints[FINGER_MCPS, Y] - joints[FINGER_TIPS, Y]
    palm_width = abs(joints[INDEX_MCP, X] - joints[LITTLE_MCP, X])
    return bool(min(finger_heights.min(), palm_width) > _MIN_OPEN_HAND_EXTENT_PALMS)


def _is_palm_facing_camera(joints: Array, side: Side) -> bool:
    """Return whether the order of the MCP joints is that of an upright palm of this `side`."""
    is_index_toward_positive_x = joints[INDEX_MCP, X] > joints[LITTLE_MCP, X]
    return bool(side != Side.UNKNOWN and is_index_toward_positive_x == (side == Side.RIGHT))

"""Computes each hand's pose and continuous values from its skeleton, depth and fused scores."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from gesture_ros.arrays import Array
from gesture_ros.core.hand_groups import HandGroup, HandGrouper
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import (
    INDEX_TIP,
    PALM_LENGTH_METRES,
    XY,
    Z,
    compute_palm_centre,
    compute_palm_length,
    landmarks_to_rays,
    unproject_joints,
)
from gesture_ros.core.messages import (
    CROP_TOPIC,
    HANDS_TOPIC,
    SKELETON_TOPIC,
    Hand,
    Hands,
    Point,
    Ray,
    Scores,
)
from gesture_ros.core.observations import (
    NANOSECONDS_PER_SECOND,
    DetectionState,
    HandCrop,
    HandSkeleton,
    Side,
)
from gesture_ros.core.ticks import HOLD_SECONDS, FrameDecimator, stamp_to_tick
from gesture_ros.decision.two_hand_suppression import OtherHandState, TwoHandSuppressor
from gesture_ros.imaging.conversion import transform_to_published_frame
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs
from gesture_ros.tracking import hand_geometry
from gesture_ros.tracking.dial import Dial
from gesture_ros.tracking.one_euro_filter import OneEuroFilter

_POINTING_POSES = ("point", "one_finger")
_MIN_PROGRESS_SCORE = 0.15
# The 1€ filters' beta, in hertz per m/s. A distance estimated from the hand's size is the noisiest.
_POSITION_BETA, _ESTIMATED_DISTANCE_BETA, _SHAPE_BETA = 40.0, 6.0, 15.0
_PALM_SIZE_LEARNING_RATE = 0.2
# The limit of x/z and y/z: 84° from the optical axis.
_MAX_RAY_SLOPE = 10.0


class HandState:
    """The state that one hand's values depend on, in addition to its current frame."""

    def __init__(self) -> None:
        self.dial = Dial()
        self._direction_filter = OneEuroFilter()
        self._distance_filter = OneEuroFilter()
        self._shape_filter = OneEuroFilter()
        self._palm_metres = PALM_LENGTH_METRES
        self._handedness_score = 0.0

    def update_joints(self, seconds: float, rays: Array, measured: Array | None) -> Array | None:
        """Return the filtered joints, or None if they are not at a valid position.

        If `measured` is None, the distance follows from the palm size that was last measured.
        """
        palm_size = float(compute_palm_length(rays))
        joints = (
            unproject_joints(rays, self._palm_metres / palm_size) if measured is None else measured
        )
        if not _is_valid_position(joints):
            return None
        centre = compute_palm_centre(joints)
        if measured is not None:
            palm_metres = palm_size * float(centre[Z])
            self._palm_metres += _PALM_SIZE_LEARNING_RATE * (palm_metres - self._palm_metres)
        distance_beta = _ESTIMATED_DISTANCE_BETA if measured is None else _POSITION_BETA
        distance = self._distance_filter.filter_value(seconds, centre[Z:], distance_beta)
        direction = self._direction_filter.filter_value(
            seconds, centre / centre[Z], _POSITION_BETA * centre[Z]
        )
        self._handedness_score += hand_geometry.compute_handedness_score(joints)
        shape = self._shape_filter.filter_value(seconds, joints - centre, _SHAPE_BETA)
        filtered = np.asarray(direction * distance + shape)
        return filtered if _is_valid_position(filtered) else None

    @property
    def estimated_side(self) -> Side:
        return Side.LEFT if self._handedness_score < 0 else Side.RIGHT


class HandsStage(Stage):
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._settings = settings
        self._groupers: dict[str, HandGrouper[Any]] = defaultdict(HandGrouper)
        self._rate = manifest.rate
        self._recent_groups: dict[str, deque[HandGroup[Any]]] = defaultdict(
            lambda: deque(maxlen=self._rate)
        )
        self._decimator = FrameDecimator(manifest.rate)
        self._states: dict[int, HandState] = {}
        self._two_hand_suppressor = TwoHandSuppressor(manifest.rate)
        self._has_two_hand_suppression = manifest.two_hand_margin > 0
        self._is_gesture = {label: not manifest.is_resting(label) for label in manifest.labels}

    def process_message(
        self, topic: str, message: HandCrop | HandSkeleton | Scores, now: float
    ) -> StageOutputs:
        if not (group := self._groupers[topic].add_message(message)):
            return []
        if not isinstance(message, Scores):
            self._recent_groups[topic].append(group)
            return []
        return (
            [(HANDS_TOPIC, self._build_hands(group))]
            if self._decimator.accept_frame(group.stamp)
            else []
        )

    def _get_messages(self, topic: str, stamp: int) -> Mapping[int, Any]:
        """Return the messages by track id. They precede the scores that were computed from them."""
        tick = stamp_to_tick(stamp, self._rate)
        for group in reversed(self._recent_groups[topic]):
            if 0 <= tick - stamp_to_tick(group.stamp, self._rate) <= HOLD_SECONDS * self._rate:
                return dict(group.hands)
        return {}

    def _build_hands(self, fused: HandGroup[Scores]) -> Hands:
        crops = self._get_messages(CROP_TOPIC, fused.stamp)
        skeletons = self._get_messages(SKELETON_TOPIC, fused.stamp)
        if self._decimator.has_time_jump:
            self._states, self._two_hand_suppressor = {}, TwoHandSuppressor(self._rate)
        self._states = {
            track_id: self._states.get(track_id) or HandState() for track_id in fused.hands
        }
        positions = {
            track_id: scores.position
            for track_id, scores in fused.hands.items()
            if scores.position is not None and _is_valid_position(scores.position)
        }
        other_hand_states = self._update_other_hand_states(fused.stamp, positions)
        hands = []
        for track_id, scores in fused.hands.items():
            state, other_hand = self._states[track_id], other_hand_states.get(track_id)
            hand = self._build_hand_with_joints(
                state, scores, skeletons.get(track_id), crops.get(track_id), other_hand
            )
            if hand is None:
                state.dial.update_angle(fused.stamp / NANOSECONDS_PER_SECOND, None)
                # The locator's leading hand has a position even if it is too distant for landmarks.
                if scores is fused.first_message and track_id in positions and track_id in crops:
                    hand = self._build_hand(scores, positions[track_id])
            if other_hand == OtherHandState.JOINED:
                # The two-hand veto suppresses strokes, so no value may give a command either.
                state.dial.reset()
                hand = hand and replace(hand, dial=0.0, is_armed=False)
            if hand:
                hands.append(hand)
        frame_ids = [
            crop.frame_id for crop in crops.values() if crop.visibility != DetectionState.BLIND
        ]
        hands.sort(key=lambda hand: hand.id)
        return Hands(
            fused.stamp, tuple(hands), frame_ids[0] if frame_ids else fused.first_message.frame_id
        )

    def _update_other_hand_states(
        self, stamp: int, positions: Mapping[int, Array]
    ) -> dict[int, OtherHandState]:
        """Apply the fusion stage's rule to the same positions; the scores omit its result."""
        if not self._has_two_hand_suppression:
            return {}
        return self._two_hand_suppressor.update_states(stamp_to_tick(stamp, self._rate), positions)

    def _build_hand_with_joints(
        self,
        state: HandState,
        scores: Scores,
        skeleton: HandSkeleton | None,
        crop: HandCrop | None,
        other_hand: OtherHandState | None,
    ) -> Hand | None:
        if skeleton is None or (rays := _compute_valid_rays(skeleton)) is None:
            return None
        seconds, measured = scores.stamp / NANOSECONDS_PER_SECOND, None
        if crop and crop.patch:
            measured = hand_geometry.measure_joints(rays, crop.patch, skeleton.source == "depth")
        if (joints := state.update_joints(seconds, rays, measured)) is None:
            return None
        side = scores.side or skeleton.side or state.estimated_side
        finger_axis, normal = self._to_published_frame(
            hand_geometry.compute_palm_axes(joints, side)
        )
        axes = np.column_stack([finger_axis, np.cross(normal, finger_axis), normal])
        # Collinear or coincident knuckles define no palm plane.
        if not np.linalg.det(axes) > 0.5:
            return None
        is_pointing = scores.pose in _POINTING_POSES or (
            scores.pose == NONE_LABEL and hand_geometry.is_only_index_extended(rays)
        )
        return replace(
            self._build_hand(scores, compute_palm_centre(joints)),
            side=side.name.lower(),
            orientation=tuple(Rotation.from_matrix(axes).as_quat().tolist()),
            joints=tuple(map(tuple, self._to_published_frame(joints).tolist())),
            is_estimate=measured is None,
            pointing=self._build_pointing_ray(joints) if is_pointing else None,
            pinch=hand_geometry.compute_pinch(joints),
            dial=state.dial.update_angle(
                seconds, None if skeleton.camera_moves else rays, bool(other_hand)
            ),
        )

    def _build_hand(self, scores: Scores, position: Array) -> Hand:
        is_gesture = [self._is_gesture.get(label, False) for label in scores.labels]
        gesture_scores = scores.probabilities * is_gesture
        index = int(gesture_scores.argmax())
        hand = Hand(
            id=scores.track_id,
            side=scores.side.name.lower(),
            pose=scores.pose,
            position=self._to_published_point(position),
            is_armed=scores.is_armed,
        )
        if not (score := float(gesture_scores[index])) > _MIN_PROGRESS_SCORE:
            return hand
        progress = min(score / (scores.threshold if scores.threshold > 0 else 1), 1.0)
        return replace(hand, gesture=scores.labels[index], progress=progress)

    def _build_pointing_ray(self, joints: Array) -> Ray | None:
        """Return None if the index finger's joints coincide, and so have no direction."""
        direction = hand_geometry.compute_pointing_direction(joints)
        if not np.isclose(np.linalg.norm(direction), 1):
            return None
        return Ray(*map(self._to_published_point, (joints[INDEX_TIP], direction)))

    def _to_published_frame(self, points: Array) -> Array:
        return transform_to_published_frame(points, self._settings.rotation, self._settings.mirror)

    def _to_published_point(self, point: Array) -> Point:
        return tuple(self._to_published_frame(point).tolist())


def _compute_valid_rays(skeleton: HandSkeleton) -> Array | None:
    if skeleton.landmarks is None or skeleton.camera is None:
        return None
    rays = landmarks_to_rays(skeleton.landmarks, skeleton.camera)
    is_valid = (np.abs(rays) < _MAX_RAY_SLOPE).all() and 1e-4 < compute_palm_length(rays) < 10
    return rays if is_valid else None


def _is_valid_position(points: Array) -> bool:
    """Return whether all `points` are finite, in front of the camera and at a valid distance."""
    z = points[..., Z:]
    return bool(
        hand_geometry.is_valid_distance(z).all()
        and (np.abs(points[..., XY]) < _MAX_RAY_SLOPE * z).all()
    )

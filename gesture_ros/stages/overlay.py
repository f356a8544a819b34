"""Draws the debug image: camera view, hands, crops, each modality's scores and the last event."""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.hand_groups import HandGrouper
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import (
    CROP_TOPIC,
    DEBUG_TOPIC,
    FUSED_MODALITY,
    GESTURE_TOPIC,
    HANDS_TOPIC,
    NORMALS_TOPIC,
    SKELETON_TOPIC,
    STATUS_TOPIC,
    Hand,
    Hands,
    Scores,
    Status,
    get_scores_topic,
)
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, STREAMS, DetectionState, Frame
from gesture_ros.imaging.conversion import is_dark, resize_image, transform_to_published_frame
from gesture_ros.imaging.drawing import (
    PANEL_COLOR,
    TEXT_COLOR,
    Color,
    draw_hand,
    draw_text,
    format_hand_caption,
    get_hand_color,
)
from gesture_ros.imaging.shading import shade_depth
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs
from gesture_ros.tracking.hand_locator import CROP_METRES

WIDTH, HEIGHT = 900, 480
_VIEW_WIDTH, _TILE_SIZE, _MARGIN = 640, 64, 12
_PANEL_LEFT, _PANEL_RIGHT = _VIEW_WIDTH + _MARGIN, WIDTH - _MARGIN
_NAME_WIDTH = 76
_HANDS_TOP, _HANDS_BOTTOM = 104, HEIGHT - 52
_EVENT_SECONDS = 2
_MIN_DISPLAYED_SCORE = 0.05
_BAR_BACKGROUND_COLOR, _EVENT_COLOR = (52, 58, 68), (70, 200, 140)
_CROP_BOX_COLOR = (120, 130, 145)
_STATE_CAPTIONS = {
    DetectionState.BLIND: "blind",
    DetectionState.NO_HAND: "no hand",
    DetectionState.HAND: "hand seen",
}


class OverlayStage(Stage):
    """Draws one image for each tick of `hands`, from the newest messages of every topic."""

    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._settings = settings
        self._is_gesture = np.array([not manifest.is_resting(label) for label in manifest.labels])
        self._score_topics = [
            get_scores_topic(name) for name in (*manifest.modalities, FUSED_MODALITY)
        ]
        self._groupers: dict[str, HandGrouper[Any]] = defaultdict(HandGrouper)
        self._newest: dict[str, Any] = {}

    def process_message(self, topic: str, message: Any, now: float) -> StageOutputs:
        is_per_hand = hasattr(message, "track_ids")
        if latest := self._groupers[topic].add_message(message) if is_per_hand else message:
            self._newest[topic] = latest
        if topic != HANDS_TOPIC:
            return []
        canvas = np.full((HEIGHT, WIDTH, 3), PANEL_COLOR, np.uint8)
        recent = {
            name: item
            for name, item in self._newest.items()
            if abs(item.stamp - message.stamp)
            < NANOSECONDS_PER_SECOND * (_EVENT_SECONDS if name == GESTURE_TOPIC else 1)
        }
        self._draw_view(canvas, recent, message)
        self._draw_panel(canvas, recent, message)
        camera = Intrinsics.from_field_of_view(WIDTH, HEIGHT, self._settings.field_of_view)
        return [(DEBUG_TOPIC, Frame("color", message.stamp, canvas, camera, message.frame_id))]

    def _draw_view(self, canvas: Array, recent: dict[str, Any], hands: Hands) -> None:
        settings = self._settings
        frames = (decode_frame(recent[stream], settings) for stream in STREAMS if stream in recent)
        frame = next(
            (frame for frame in frames if frame.stream == "depth" or not is_dark(frame.image)), None
        )
        cameras = [
            skeleton.camera
            for skeleton in _get_hand_messages(recent, SKELETON_TOPIC)
            if skeleton.camera
        ]
        if not (camera := frame.camera if frame else next(iter(cameras), None)):
            return
        scale = min(_VIEW_WIDTH / camera.width, HEIGHT / camera.height)
        camera = camera.scale_to_size(
            max(int(camera.width * scale), 1), max(int(camera.height * scale), 1)
        )
        top, left = (HEIGHT - camera.height) // 2, (_VIEW_WIDTH - camera.width) // 2
        view = np.zeros((camera.height, camera.width, 3), np.uint8)
        if frame:
            image = frame.image
            if frame.stream == "depth":
                image = cv2.convertScaleAbs(
                    (1.15 - image / settings.max_range).clip(0.1) * (image > 0), alpha=255
                )
            view[:] = np.atleast_3d(resize_image(image, camera.width, camera.height))
        for crop in _get_hand_messages(recent, CROP_TOPIC):
            if crop.patch:
                box = camera.project_square(crop.patch.centre, CROP_METRES)
                cv2.rectangle(view, (box.left, box.top, box.width, box.height), _CROP_BOX_COLOR, 1)
        to_view = transform_to_published_frame(np.eye(3), settings.rotation, settings.mirror).T
        for hand in hands.hands:
            draw_hand(view, camera, to_view, hand)
        canvas[top : top + camera.height, left : left + camera.width] = view

    def _draw_panel(self, canvas: Array, recent: dict[str, Any], hands: Hands) -> None:
        for index, topic in enumerate([CROP_TOPIC, NORMALS_TOPIC]):
            x = _PANEL_LEFT + index * (_TILE_SIZE + 4)
            tile = canvas[_MARGIN : _MARGIN + _TILE_SIZE, x : x + _TILE_SIZE]
            tile[:] = _BAR_BACKGROUND_COLOR
            if patch := next(
                (crop.patch for crop in _get_hand_messages(recent, topic) if crop.patch), None
            ):
                is_depth = patch.image.ndim == 2
                thumbnail = (
                    shade_depth(patch.image, patch.camera)
                    if is_depth
                    else colorize_normals(patch.image)
                )
                tile[:] = resize_image(thumbnail, _TILE_SIZE, _TILE_SIZE)
        fused = {
            scores.track_id: scores
            for scores in _get_hand_messages(recent, get_scores_topic(FUSED_MODALITY))
        }
        visibility = max(
            (scores.visibility for scores in fused.values()), default=DetectionState.BLIND
        )
        draw_text(canvas, _STATE_CAPTIONS[visibility], _PANEL_LEFT + 2 * _TILE_SIZE + 14, 36)
        draw_text(
            canvas, _format_arming(recent.get(STATUS_TOPIC)), _PANEL_LEFT + 2 * _TILE_SIZE + 14, 62
        )
        # A whole-frame model produces scores without a tracked hand.
        scored_hands = [
            Hand(id=hand_id, side="", pose=NONE_LABEL, position=())
            for hand_id, scores in fused.items()
            if scores.window_state == DetectionState.HAND
        ]
        displayed_hands = [hand for hand in hands.hands or scored_hands if hand.id in fused]
        section_height = (_HANDS_BOTTOM - _HANDS_TOP) // max(len(displayed_hands), 2)
        for index, hand in enumerate(displayed_hands):
            groups = [recent[topic].hands for topic in self._score_topics if topic in recent]
            modality_scores = [group[hand.id] for group in groups if hand.id in group]
            self._draw_scores(
                canvas, hand, modality_scores, _HANDS_TOP + index * section_height, section_height
            )
        if gesture := recent.get(GESTURE_TOPIC):
            draw_text(canvas, gesture.label, _PANEL_LEFT, HEIGHT - 22, 0.7, _EVENT_COLOR)

    def _draw_scores(
        self,
        canvas: Array,
        hand: Hand,
        modality_scores: list[Scores],
        top: int,
        section_height: int,
    ) -> None:
        """Draw each modality's score for the best gesture as a bar, and the threshold as a line."""
        fused, color = modality_scores[-1], get_hand_color(hand)
        if len(fused.probabilities) != len(self._is_gesture):
            return
        best = int((fused.probabilities * self._is_gesture).argmax())
        is_negligible = fused.probabilities[best] < _MIN_DISPLAYED_SCORE
        draw_text(
            canvas,
            format_hand_caption(hand) if is_negligible else f"{hand.id} {fused.labels[best]}?",
            _PANEL_LEFT,
            top,
            0.55,
            color,
        )
        row_height = min((section_height - 26) // len(modality_scores), 24)
        for row, scores in enumerate(modality_scores):
            y = top + 8 + row * row_height
            draw_text(
                canvas, scores.modality, _PANEL_LEFT, y + row_height - 4, min(row_height / 36, 0.45)
            )
            if scores.window_state != DetectionState.BLIND and scores.labels == fused.labels:
                _draw_bar(canvas[y + 3 : y + row_height - 3], 1, _BAR_BACKGROUND_COLOR)
                _draw_bar(
                    canvas[y + 3 : y + row_height - 3], float(scores.probabilities[best]), color
                )
        x = _score_to_column(fused.threshold)
        canvas[top + 8 : top + 8 + len(modality_scores) * row_height, x - 1 : x + 1] = TEXT_COLOR


def colorize_normals(normals: Array) -> Array:
    return np.asarray((normals + 1) * normals.any(axis=2, keepdims=True) * 127.4, np.uint8)


def _get_hand_messages(recent: dict[str, Any], topic: str) -> list[Any]:
    return list(recent[topic].hands.values()) if topic in recent else []


def _format_arming(status: Status | None) -> str:
    if status is None or not status.needs_wake:
        return ""
    return f"armed {status.armed_seconds:.0f} s" if status.armed else "unarmed"


def _draw_bar(rows: Array, score: float, color: Color) -> None:
    rows[:, _score_to_column(0) : _score_to_column(score)] = color


def _score_to_column(score: float) -> int:
    return round(float(np.interp(score, (0, 1), (_PANEL_LEFT + _NAME_WIDTH, _PANEL_RIGHT))))

"""A log of the stages' messages during one recording, stored on disk to bound memory use."""

import os
import pickle
from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO, TypeVar

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import XY, landmarks_to_rays
from gesture_ros.core.messages import FUSED_MODALITY, Scores
from gesture_ros.core.observations import (
    NANOSECONDS_PER_SECOND,
    Capture,
    HandCrop,
    HandSkeleton,
    Patch,
)
from gesture_ros.core.ticks import Stamped
from gesture_ros.decision.no_event_diagnostics import ImageQualityMonitor
from gesture_ros.errors import BadImageError
from gesture_ros.imaging.conversion import convert_depth_to_grayscale, is_dark, resize_image
from gesture_ros.imaging.image_quality import QualityCheck
from gesture_ros.settings.parameters import Settings

_THUMBNAIL_INTERVAL_NANOSECONDS = 0.2 * NANOSECONDS_PER_SECOND
_THUMBNAIL_SIZE_PIXELS = 200
_JPEG_QUALITY = 70


@dataclass(frozen=True)
class HandShape:
    """A hand's 21 joints, or its outline in the depth image, as x/z and y/z."""

    hand_id: int
    points: Array
    is_outline: bool = False


@dataclass(frozen=True)
class TraceImage:
    jpeg: bytes
    camera: Intrinsics
    is_lit_color: bool


TraceItem = Scores | QualityCheck | HandShape | TraceImage
_Item = TypeVar("_Item", bound=TraceItem)


@dataclass
class TraceExcerpt:
    """An interval of a trace. All times are seconds from the recording's first frame."""

    start: float
    end: float
    items: list[tuple[float, TraceItem]] = field(default_factory=list)

    def filter_by_type(self, item_type: type[_Item]) -> list[tuple[float, _Item]]:
        return [(time, item) for time, item in self.items if isinstance(item, item_type)]

    def get_fused_scores(self) -> list[tuple[float, Scores]]:
        return [
            (time, scores)
            for time, scores in self.filter_by_type(Scores)
            if scores.modality == FUSED_MODALITY
        ]

    def get_modality_scores(self) -> list[Scores]:
        return [
            scores for _, scores in self.filter_by_type(Scores) if scores.modality != FUSED_MODALITY
        ]

    def get_quality_checks(self) -> list[QualityCheck]:
        return [check for _, check in self.filter_by_type(QualityCheck)]

    def slice_interval(self, start: float, end: float) -> "TraceExcerpt":
        items = [(time, item) for time, item in self.items if start <= time <= end]
        return TraceExcerpt(start, end, items)


class Trace:
    """Stores one pickled batch per second in `file`, which must be private to this process."""

    def __init__(self, file: IO[bytes], settings: Settings, include_images: bool) -> None:
        self._file = file
        self._settings = settings
        self._include_images = include_images
        self._quality_monitor = ImageQualityMonitor(settings)
        self._last_thumbnail_stamps: dict[str, int] = {}
        self._offsets_by_second: dict[int, list[int]] = defaultdict(list)
        self._batch_second = 0
        self._batch: list[tuple[int, TraceItem]] = []

    def add_message(self, message: Stamped) -> None:
        """Record an input or an output of any stage."""
        second = message.stamp // NANOSECONDS_PER_SECOND
        if second != self._batch_second:
            self._flush_batch()
            self._batch_second = second
        for check in self._quality_monitor.check_message(message):
            self._batch.append((message.stamp, check))
        if (item := self._convert_message(message)) is not None:
            self._batch.append((message.stamp, item))

    def read_excerpt(self, first_stamp: int, start: float, end: float) -> TraceExcerpt:
        """Return the items from `start` to `end`, in seconds after `first_stamp`."""
        self._flush_batch()
        origin = first_stamp / NANOSECONDS_PER_SECOND
        items = []
        for second in range(int(origin + start) - 1, int(origin + end) + 2):
            for offset in self._offsets_by_second.get(second, ()):
                self._file.seek(offset)
                for stamp, item in pickle.load(self._file):
                    items.append(((stamp - first_stamp) / NANOSECONDS_PER_SECOND, item))
        items.sort(key=lambda timed_item: timed_item[0])
        return TraceExcerpt(start, end, items).slice_interval(start, end)

    def _flush_batch(self) -> None:
        if self._batch:
            self._offsets_by_second[self._batch_second].append(self._file.seek(0, os.SEEK_END))
            pickle.dump(self._batch, self._file)
            self._batch = []

    def _convert_message(self, message: Stamped) -> TraceItem | None:
        if isinstance(message, HandSkeleton) and message.landmarks is not None and message.camera:
            rays = landmarks_to_rays(message.landmarks, message.camera)[:, XY]
            return HandShape(message.track_id, rays.astype(np.float32))
        if isinstance(message, HandCrop) and message.patch and message.patch.image.ndim == 2:
            return _extract_outline(message.track_id, message.patch)
        if isinstance(message, Capture) and self._include_images:
            return self._make_thumbnail(message)
        return message if isinstance(message, Scores) else None

    def _make_thumbnail(self, capture: Capture) -> TraceImage | None:
        last_stamp = self._last_thumbnail_stamps.get(capture.stream)
        if (
            last_stamp is not None
            and abs(capture.stamp - last_stamp) < _THUMBNAIL_INTERVAL_NANOSECONDS
        ):
            return None
        self._last_thumbnail_stamps[capture.stream] = capture.stamp
        try:
            frame = decode_frame(capture, self._settings)
        except BadImageError:
            return None
        camera, image = frame.camera, frame.image
        if frame.stream == "depth":
            image = convert_depth_to_grayscale(image, self._settings.max_range)
        scale = min(_THUMBNAIL_SIZE_PIXELS / max(camera.width, camera.height), 1)
        width, height = (max(round(side * scale), 1) for side in (camera.width, camera.height))
        bgr_image = np.atleast_3d(resize_image(image, width, height))[..., ::-1]
        _, jpeg = cv2.imencode(".jpg", bgr_image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
        is_lit_color = frame.stream == "color" and not is_dark(image)
        return TraceImage(jpeg.tobytes(), camera, is_lit_color)


def _extract_outline(hand_id: int, patch: Patch) -> HandShape | None:
    mask = (patch.image > 0).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    polygon = cv2.approxPolyDP(max(contours, key=cv2.contourArea), epsilon=1, closed=True)
    columns, rows = polygon.reshape(-1, 2).T
    rays = np.stack(patch.camera.unproject_pixels(columns, rows), axis=1)
    return HandShape(hand_id, rays.astype(np.float32), is_outline=True)

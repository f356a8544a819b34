"""Converts depth to surface normals."""

from dataclasses import replace

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import crop_and_resize_frame, decode_frame
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import NORMALS_TOPIC
from gesture_ros.core.observations import Capture, DetectionState, Frame, HandCrop, Patch
from gesture_ros.core.ticks import FrameDecimator
from gesture_ros.imaging.normals import (
    compute_gradient_normals,
    compute_metric_normals,
    compute_published_code_normals,
)
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs


class NormalsStage(Stage):
    """Consumes a hand's crop or, for a whole-frame model, the depth frame."""

    def __init__(self, settings: Settings, rate: int, preprocessing: Preprocessing) -> None:
        self._settings = settings
        self._decimator = FrameDecimator(rate)
        self._preprocessing = preprocessing

    def process_message(self, topic: str, message: Capture | HandCrop, now: float) -> StageOutputs:
        if isinstance(message, Capture):
            if not self._decimator.accept_frame(message.stamp):
                return []
            message = self._crop_whole_frame(decode_frame(message, self._settings))
        patch = message.patch
        if patch is not None:
            patch = Patch(
                self._compute_normals(patch.image, patch.camera),
                patch.camera,
                patch.box,
                patch.centre,
            )
        return [(NORMALS_TOPIC, replace(message, patch=patch))]

    def _crop_whole_frame(self, frame: Frame) -> HandCrop:
        if not frame.image.any():
            return HandCrop(frame.stamp, DetectionState.BLIND, frame_id=frame.frame_id)
        image, box = crop_and_resize_frame(frame.image, self._preprocessing, is_depth=True)
        camera = frame.camera.crop_to_box(box, image.shape[1], image.shape[0])
        patch = Patch(image, camera, box, np.array([0, 0, 1], np.float32))
        return HandCrop(frame.stamp, DetectionState.HAND, patch, frame_id=frame.frame_id)

    def _compute_normals(self, depth: Array, camera: Intrinsics) -> Array:
        method, units_per_metre = self._preprocessing.normals, self._preprocessing.units_per_metre
        if method == "metric":
            return compute_metric_normals(depth, camera)
        if method == "gradient":
            return compute_gradient_normals(depth, units_per_metre)
        return compute_published_code_normals(depth, units_per_metre)

"""Converts one frame to a network input, identically for inference and for training."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics
from gesture_ros.core.landmarks import (
    JOINT_COUNT,
    PALM_LENGTH_METRES,
    X,
    Y,
    compute_palm_centre,
    compute_palm_length,
    landmarks_to_rays,
)
from gesture_ros.core.observations import (
    Capture,
    DetectionState,
    Frame,
    HandCrop,
    HandSkeleton,
    Side,
)
from gesture_ros.core.track_columns import POSITION, TRACK_WIDTH
from gesture_ros.imaging.conversion import (
    is_dark,
    orient_image,
    resize_depth,
    resize_image,
    standardize_image,
)
from gesture_ros.imaging.frame_difference import compute_change_mask
from gesture_ros.imaging.optical_flow import compute_optical_flow
from gesture_ros.packs.manifest import CHANNEL_COUNTS, Preprocessing
from gesture_ros.settings.parameters import Settings
from gesture_ros.tracking.hand_locator import CROP_HALF_DEPTH_METRES

# A full frame is present, but has no hand position.
_FULL_FRAME_TRACK_ROW = np.array([0, 0, 0, 1], np.float32)
_NORMALIZATION_WINDOW_TICKS = 40
# The valid range of the palm length divided by the hand's distance.
_MIN_PALM_SIZE, _MAX_PALM_SIZE = 1e-4, 10
# The pixel difference that counts as a change, as a fraction of the image's maximum value.
_CHANGE_THRESHOLD_FRACTION = 0.08
_MIN_CHANGED_PIXEL_FRACTION = 0.002


@dataclass(frozen=True)
class Observation:
    """A hand's appearance (`frame`) and position (`track_row`) at one tick.

    `is_restart` indicates a clock jump, ego-motion or a change of track.
    """

    visibility: DetectionState
    frame: Array | None = None
    track_row: Array = field(default_factory=lambda: np.zeros(TRACK_WIDTH, np.float32))
    track_id: int = 0
    side: Side = Side.UNKNOWN
    is_restart: bool = False

    @property
    def position(self) -> Array | None:
        """The position in metres; None if no hand is detected, and for a full frame."""
        x, y, log_size = self.track_row[POSITION].tolist()
        if log_size == 0:
            return None
        return np.asarray(np.array([x, y, 1]) * PALM_LENGTH_METRES / math.exp(log_size))


def get_frame_shape(modality: str, preprocessing: Preprocessing) -> tuple[int, ...]:
    if modality == "skeleton":
        return JOINT_COUNT, 3
    return CHANNEL_COUNTS[modality], preprocessing.size, preprocessing.size


def decode_frame(capture: Capture, settings: Settings) -> Frame:
    """Decode `capture`, and apply the `rotation` and `mirror` settings."""
    image = standardize_image(
        capture.stream, capture.decode(), settings.depth_scale, capture.pixel_scale
    )
    height, width = image.shape[:2]
    if capture.camera is None:
        camera = Intrinsics.from_field_of_view(width, height, settings.field_of_view)
    else:
        camera = capture.camera.scale_to_size(width, height)
    image, camera = orient_image(image, camera, settings.rotation, settings.mirror)
    return Frame(capture.stream, capture.stamp, image, camera, capture.frame_id)


def preprocess_skeleton(skeleton: HandSkeleton) -> Observation:
    """Return an observation whose frame holds the joints in palm lengths from the palm centre."""
    if skeleton.landmarks is None or skeleton.camera is None:
        return Observation(skeleton.visibility, track_id=skeleton.track_id)
    rays = landmarks_to_rays(skeleton.landmarks, skeleton.camera)
    centre, palm_size = compute_palm_centre(rays), float(compute_palm_length(rays))
    if not (_MIN_PALM_SIZE < palm_size < _MAX_PALM_SIZE and np.isfinite(rays).all()):
        return Observation(DetectionState.NO_HAND, track_id=skeleton.track_id)
    return Observation(
        DetectionState.HAND,
        frame=((rays - centre) / palm_size).astype(np.float32),
        track_row=_make_track_row(centre[X], centre[Y], palm_size),
        track_id=skeleton.track_id,
        side=skeleton.side,
    )


def preprocess_crop(crop: HandCrop, preprocessing: Preprocessing) -> Observation:
    """Resize `crop`. Depth first becomes the height above a plane behind the hand."""
    if crop.patch is None:
        return Observation(crop.visibility, track_id=crop.track_id)
    image = crop.patch.image
    x, y, z = map(float, crop.patch.centre)
    is_depth = image.ndim == 2
    if is_depth:
        valid_mask = image > 0
        image = (np.float32(1.5) + (z - image) / np.float32(CROP_HALF_DEPTH_METRES)) * valid_mask
    image, _ = crop_and_resize_frame(image, preprocessing)
    return Observation(
        DetectionState.HAND,
        frame=_convert_to_channels_first(image),
        track_row=_make_track_row(x / z, y / z, PALM_LENGTH_METRES / z),
        track_id=crop.track_id,
    )


def crop_and_resize_frame(
    image: Array, preprocessing: Preprocessing, is_depth: bool = False
) -> tuple[Array, Box]:
    """Return the centre crop of `image` at the network's input size, and the crop's box."""
    height, width = image.shape[:2]
    if preprocessing.stretch:
        crop_width, crop_height = width, height
    else:
        crop_width = crop_height = min(width, height)
    crop_width = max(round(crop_width * preprocessing.crop), 1)
    crop_height = max(round(crop_height * preprocessing.crop), 1)
    box = Box((width - crop_width) // 2, (height - crop_height) // 2, crop_width, crop_height)
    crop = image[box.top : box.top + box.height, box.left : box.left + box.width]
    if not is_depth:
        return resize_image(crop, preprocessing.size, preprocessing.size), box
    if preprocessing.farthest:
        valid_mask = crop > 0
        crop = np.maximum(np.float32(preprocessing.farthest) - crop, 0) * valid_mask
    return resize_depth(crop, preprocessing.size, preprocessing.size), box


class FullFramePreprocessor:
    """Preprocesses full frames, as in D'Eusanio et al. Any motion counts as a hand detection."""

    def __init__(self, modality: str, preprocessing: Preprocessing) -> None:
        self._modality = modality
        self._preprocessing = preprocessing
        self._previous_image: Array | None = None
        # The per-channel mean and mean square of each frame in the normalisation window.
        self._moments: deque[Array] = deque(
            maxlen=_NORMALIZATION_WINDOW_TICKS if preprocessing.normalise == "window" else 1
        )

    def preprocess_frame(self, message: Frame | HandCrop) -> Observation:
        image = self._extract_image(message)
        previous_image, self._previous_image = self._previous_image, image
        if image is None:
            return Observation(DetectionState.BLIND)
        if previous_image is None:
            previous_image = image
        threshold = _CHANGE_THRESHOLD_FRACTION * float(np.abs(image).max())
        change_mask = compute_change_mask(image, previous_image, threshold, blur_size=5)
        has_motion = np.mean(change_mask) > _MIN_CHANGED_PIXEL_FRACTION
        if self._modality == "flow":
            image = compute_optical_flow(previous_image, image)
        elif self._modality == "color" and self._preprocessing.bgr:
            image = image[..., ::-1]
        frame = _convert_to_channels_first(image)
        if self._modality not in ("normals", "flow") or self._preprocessing.normalise == "window":
            frame = self._normalize_frame(frame)
        visibility = DetectionState.HAND if has_motion else DetectionState.NO_HAND
        return Observation(visibility, frame=frame, track_row=_FULL_FRAME_TRACK_ROW)

    def _extract_image(self, message: Frame | HandCrop) -> Array | None:
        """Return the image at the network's input size, or None if it is absent or blank."""
        if isinstance(message, HandCrop):
            return message.patch.image if message.patch else None
        is_depth = message.stream == "depth"
        is_blank = not message.image.any() if is_depth else is_dark(message.image)
        if is_blank:
            return None
        image, _ = crop_and_resize_frame(message.image, self._preprocessing, is_depth=is_depth)
        return image

    def _normalize_frame(self, frame: Array) -> Array:
        self._moments.append(np.stack([frame.mean(axis=(1, 2)), (frame * frame).mean(axis=(1, 2))]))
        mean, mean_square = np.mean(self._moments, axis=0)[..., None, None]
        return np.asarray((frame - mean) / np.sqrt(np.maximum(mean_square - mean * mean, 1e-6)))


def _make_track_row(x: float, y: float, palm_size: float) -> Array:
    return np.array([x, y, math.log(palm_size), 1], np.float32)


def _convert_to_channels_first(image: Array) -> Array:
    return np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1), np.float32)

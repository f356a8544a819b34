"""Readers for SHREC'17 skeletons and depth crops. They undo the mirroring of the source data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal, NamedTuple
from zipfile import BadZipFile

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import Z, joints_to_landmarks
from gesture_ros.core.messages import CROP_TOPIC
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, HandCrop, Patch
from gesture_ros.datasets.clips import Clip, Dataset, Split, get_file_version
from gesture_ros.errors import GestureError
from gesture_ros.imaging.conversion import resize_depth
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.recordings.recording import Recording
from gesture_ros.recordings.tables import read_matrix
from gesture_ros.tracking.hand_locator import CROP_HALF_DEPTH_METRES, CROP_METRES, CROP_PIXELS

GESTURES = (
    "grab",
    "tap",
    "expand",
    "pinch",
    "rotation_cw",
    "rotation_ccw",
    "swipe_right",
    "swipe_left",
    "swipe_up",
    "swipe_down",
    "swipe_x",
    "swipe_plus",
    "swipe_v",
    "shake",
)
SHAPE_GESTURES = ("swipe_x", "swipe_plus", "swipe_v")
ATTRIBUTION = "SHREC'17 (De Smedt et al., 3DOR 2017)"
CAMERA = Intrinsics(width=640, height=480, fx=463.9, fy=463.9, cx=319.5, cy=239.5)
_FPS = 30
_TEST_SUBJECTS = (1, 5, 6, 17, 18, 23, 24, 28)
_VALIDATION_SUBJECTS = (19, 20, 21, 22)
# The offset of the optical axis in the skeletons' frame, per metre of depth.
_OPTICAL_AXIS_OFFSET = np.array([0.72, -0.48, 0])
_PALM_JOINT = 1
_MIN_DEPTH_METRES = 0.2


class _ClipMetadata(NamedTuple):
    """A row of the dataset's list files. Class numbers start at 1."""

    gesture: int
    finger: int
    subject: int
    trial: int
    class_of_14: int
    class_of_28: int
    frame_count: int

    @property
    def name(self) -> str:
        return (
            f"gesture_{self.gesture}/finger_{self.finger}/subject_{self.subject}/essai_{self.trial}"
        )


def read_shrec17(directory: Path, classes: Literal[14, 28] = 14) -> Dataset:
    clips = []
    for list_name in ("train_gestures.txt", "test_gestures.txt"):
        for metadata in map(_parse_metadata, read_matrix(directory / list_name)):
            path = directory / metadata.name / "skeletons_world.txt"
            clips.append(
                _make_clip(
                    metadata, classes, partial(_open_skeletons, path), get_file_version(path)
                )
            )
    return Dataset(_get_labels(classes), clips, ATTRIBUTION)


def read_shrec17_depth(directory: Path, classes: Literal[14, 28] = 14) -> Dataset:
    clips = []
    for path in sorted(directory.glob("subject_*.npz")):
        version = get_file_version(path)
        for index, row in enumerate(_load_subject_arrays(path, ("meta",))["meta"]):
            clips.append(
                _make_clip(
                    _parse_metadata(row), classes, partial(_open_crops, path, index), version
                )
            )
    return Dataset(_get_labels(classes), clips, ATTRIBUTION)


def read_shrec17_unrelated(directory: Path) -> Dataset:
    """Read the X, + and V gestures, which are not default labels, as negative samples."""
    clips = [
        replace(clip, load=partial(_load_without_spans, clip), label=None)
        for clip in read_shrec17(directory).clips
        if clip.label in SHAPE_GESTURES
    ]
    return Dataset((NONE_LABEL,), clips, ATTRIBUTION)


def _load_without_spans(clip: Clip) -> tuple[Recording, list[Span]]:
    recording, _ = clip.load()
    return recording, []


def _parse_metadata(row: Array) -> _ClipMetadata:
    return _ClipMetadata(*map(int, row[: len(_ClipMetadata._fields)]))


def _get_labels(class_count: int) -> tuple[str, ...]:
    if class_count == 14:
        return GESTURES
    return tuple(f"{gesture}_{variant}" for gesture in GESTURES for variant in ("finger", "hand"))


def _get_split(subject: int) -> Split:
    if subject in _TEST_SUBJECTS:
        return "test"
    return "validation" if subject in _VALIDATION_SUBJECTS else "train"


def _make_clip(
    metadata: _ClipMetadata, class_count: int, open_recording: Callable[[], Recording], version: str
) -> Clip:
    class_number = metadata.class_of_14 if class_count == 14 else metadata.class_of_28
    label = _get_labels(class_count)[class_number - 1]
    return Clip(
        name=metadata.name,
        subject=str(metadata.subject),
        split=_get_split(metadata.subject),
        load=partial(_load_clip, open_recording, Span(0, metadata.frame_count / _FPS, label)),
        version=version,
        label=label,
    )


def _load_clip(
    open_recording: Callable[[], Recording], span: Span
) -> tuple[Recording, Sequence[Span]]:
    return open_recording(), [span]


def _open_skeletons(path: Path) -> Recording:
    world_joints = np.delete(read_matrix(path).reshape(-1, 22, 3), _PALM_JOINT, axis=1)
    mean_depths = world_joints[..., Z, None].mean(axis=1, keepdims=True)
    joints = (world_joints - _OPTICAL_AXIS_OFFSET * mean_depths) * (-1, -1, 1)
    return make_landmark_recording(
        np.arange(len(joints)) / _FPS, joints_to_landmarks(joints, CAMERA), CAMERA
    )


@lru_cache(maxsize=2)
def _load_subject_arrays(path: Path, keys: tuple[str, ...]) -> dict[str, Array]:
    try:
        with np.load(path) as archive:
            return {key: archive[key] for key in keys}
    except (OSError, ValueError, KeyError, BadZipFile) as error:
        raise GestureError(f"cannot read {path}: {error}") from None


def _open_crops(path: Path, clip_index: int) -> Recording:
    def read_crops() -> Iterator[HandCrop]:
        arrays = _load_subject_arrays(path, ("meta", "depth", "hand_box", "hand_centre"))
        frame_count = _parse_metadata(arrays["meta"][clip_index]).frame_count
        crops = arrays["depth"][clip_index]
        boxes = arrays["hand_box"][clip_index]
        centers = arrays["hand_centre"][clip_index]
        # The stored clips have 32 frames. Nearest-neighbour resampling restores the duration.
        crop_indices = np.linspace(0, len(crops) - 1, frame_count).round().astype(int)
        patches = {
            index: _restore_patch(crops[index], boxes[index], centers[index])
            for index in set(crop_indices)
        }
        for frame_index, crop_index in enumerate(crop_indices):
            patch = patches[crop_index]
            visibility = DetectionState.HAND if patch else DetectionState.NO_HAND
            yield HandCrop(frame_index * NANOSECONDS_PER_SECOND // _FPS, visibility, patch)

    return Recording((CROP_TOPIC,), read_crops)


def _restore_patch(resized_crop: Array, corners: Array, center: Array) -> Patch | None:
    """Convert a resized bounding-box crop to the fixed-size square crop of the hand locator."""
    depth = cv2.flip(resized_crop, 1).astype(np.float32) / 1000
    is_valid = depth > _MIN_DEPTH_METRES
    left, top, right, bottom = map(int, corners)
    width, height = right - left, bottom - top
    if not is_valid.any() or min(width, height) < 2:
        return None
    z = float(np.median(depth[is_valid]))
    unmirrored_left = CAMERA.width - right
    center_x, center_y = center[:2]
    ray_x, ray_y = CAMERA.unproject_pixels(
        np.array(CAMERA.width - 1 - center_x), np.array(center_y)
    )
    position = np.array([ray_x * z, ray_y * z, z], np.float32)
    box = CAMERA.project_square(position, CROP_METRES)
    scale = CROP_PIXELS / box.width
    depth[~is_valid | (np.abs(depth - z) >= CROP_HALF_DEPTH_METRES)] = 0
    depth = resize_depth(depth, max(round(width * scale), 1), max(round(height * scale), 1))
    offset = round((box.left - unmirrored_left) * scale), round((box.top - top) * scale)
    image = Box(*offset, CROP_PIXELS, CROP_PIXELS).crop_image(depth)
    return Patch(image, CAMERA.crop_to_box(box, CROP_PIXELS, CROP_PIXELS), box, position)

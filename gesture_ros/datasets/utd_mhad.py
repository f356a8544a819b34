"""Reader for UTD-MHAD's full-body depth clips."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.datasets.clips import Clip, Dataset, Split, get_file_version
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.recording import Recording

ATTRIBUTION = "UTD-MHAD (Chen et al., ICIP 2015)"
_CAMERA = Intrinsics.from_field_of_view(320, 240, 58)
_FPS = 30
_LABEL_BY_ACTION = {"a1": "swipe_left", "a2": "swipe_right", "a3": "shake_hand"}
_UPPER_BODY_FRACTION = 0.3
_MIN_FOREGROUND_MILLIMETRES = 180
_VALIDATION_SUBJECTS = ("s3", "s6")


def read_full_body_depth(directory: Path, copies: int = 1) -> Dataset:
    """Read the depth clips and undo their mirroring. Training clips are listed `copies` times."""
    clips = []
    for path in sorted(directory.glob("a*_s*_depth.mat")):
        action, subject, *_ = path.name.split("_")
        split: Split = "validation" if subject in _VALIDATION_SUBJECTS else "train"
        clip = Clip(
            name=path.stem,
            subject=subject,
            split=split,
            load=partial(_load_clip, path, _LABEL_BY_ACTION.get(action, NONE_LABEL)),
            version=get_file_version(path),
        )
        clips += [clip] * (copies if split == "train" else 1)
    return Dataset(DEFAULT_LABELS, clips, ATTRIBUTION)


def _load_clip(path: Path, label: str) -> tuple[Recording, list[Span]]:
    try:
        frames = np.moveaxis(loadmat(path)["d_depth"], -1, 0)[..., ::-1].astype(np.uint16)
    except (MatReadError, ValueError, KeyError) as error:
        raise GestureError(f"cannot read {path}: {error}") from None

    def read_captures() -> Iterator[Capture]:
        for index, frame in enumerate(frames):
            stamp = index * NANOSECONDS_PER_SECOND // _FPS
            yield Capture("depth", stamp, partial(np.ascontiguousarray, frame), _CAMERA)

    spans = [] if label == NONE_LABEL else [_find_raised_arm_span(frames, label)]
    return Recording(("depth",), read_captures), spans


def _find_raised_arm_span(frames: Array, label: str) -> Span:
    """Return the span from the first to the last frame with foreground before the upper body."""
    body_mask = frames[0] > 0
    body_depth = np.median(frames[0][body_mask])
    top, bottom = np.flatnonzero(body_mask.any(axis=1))[[0, -1]]
    upper_body = frames[:, : top + round(_UPPER_BODY_FRACTION * (bottom - top))]
    is_foreground = (upper_body > 0) & (upper_body < body_depth - _MIN_FOREGROUND_MILLIMETRES)
    pixel_counts = np.count_nonzero(is_foreground, axis=(1, 2))
    raised_frames = np.flatnonzero(pixel_counts >= pixel_counts.max() / 5)
    return Span(raised_frames[0] / _FPS, raised_frames[-1] / _FPS + 0.1, label)

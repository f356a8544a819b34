"""Reader for the landmarks of HaGRID's static poses."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.clips import Clip, Dataset, Split, get_file_version
from gesture_ros.datasets.landmark_archives import load_arrays
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.recordings.recording import Recording

ATTRIBUTION = "HaGRID (Kapitanov et al., WACV 2024), as landmarks by Shadowfax221/HandGesture2Emoji"
# The aspect ratio of the source images varies and is not recorded.
CAMERA = Intrinsics.from_field_of_view(480, 480, 60)
LABEL_BY_HAGRID_NAME = {
    "like": "thumb_up",
    "dislike": "thumb_down",
    "fist": "fist",
    "ok": "ok",
    "one": "one_finger",
    "peace": "two_fingers",
    "palm": "palm",
    "stop": "palm",
}
# An index finger at the lips is neither a clear positive nor a negative for `one_finger`.
_AMBIGUOUS_POSE = "mute"
_TRAINING_EXAMPLES_PER_POSE = 100
_CLIP_SECONDS = 1.5
_FPS = 15


def iter_static_poses(path: Path) -> Iterator[tuple[str, Split, Array]]:
    """Yield (HaGRID name, split, landmarks). The first 100 examples of each pose are `train`."""
    arrays = load_arrays(path)
    counts = Counter[str]()
    for name, landmarks in zip(arrays["label"].tolist(), arrays["landmarks"], strict=True):
        counts[name] += 1
        if name != _AMBIGUOUS_POSE:
            split: Split = "train" if counts[name] <= _TRAINING_EXAMPLES_PER_POSE else "validation"
            yield name, split, landmarks.astype(np.float32)


def read_hand_poses(path: Path) -> Dataset:
    """Read each pose as a static clip of 1.5 s."""
    version = get_file_version(path)
    clips = [
        Clip(
            name=f"{name} {index}",
            subject=split,
            split=split,
            load=partial(_load_clip, landmarks, name),
            version=version,
        )
        for index, (name, split, landmarks) in enumerate(iter_static_poses(path))
    ]
    return Dataset(DEFAULT_LABELS, clips, ATTRIBUTION)


def _load_clip(landmarks: Array, hagrid_name: str) -> tuple[Recording, list[Span]]:
    times = np.arange(round(_CLIP_SECONDS * _FPS)) / _FPS
    recording = make_landmark_recording(times, np.tile(landmarks, (len(times), 1, 1)), CAMERA)
    return recording, [Span(0, _CLIP_SECONDS, LABEL_BY_HAGRID_NAME.get(hagrid_name, NONE_LABEL))]

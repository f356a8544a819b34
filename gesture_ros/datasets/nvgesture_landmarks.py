"""Reader for the MediaPipe landmarks of NVGesture."""

from functools import partial
from pathlib import Path
from typing import Literal

from gesture_ros.core.camera import Intrinsics
from gesture_ros.datasets.clips import Clip, Dataset, Split, get_file_version
from gesture_ros.packs.labels import NVGESTURE_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.landmark_files import open_landmarks
from gesture_ros.recordings.recording import Recording
from gesture_ros.recordings.tables import read_table

CAMERA = Intrinsics.from_field_of_view(320, 240, 56)
ATTRIBUTION = "NVGesture (Molchanov et al., CVPR 2016), as landmarks by Cooper and Mitra"
_VALIDATION_SUBJECTS = ("7", "12", "17")
_FPS = 30
# In an 80-frame clip, the frames outside this range mostly show the hand rising or lowering.
_GESTURE_FRAMES = range(14, 62)


def get_nvgesture_split(official_split: str, subject: str) -> Split:
    if official_split == "test":
        return "test"
    return "validation" if subject in _VALIDATION_SUBJECTS else "train"


def read_nvgesture_landmarks(directory: Path, view: Literal["front", "top"] = "front") -> Dataset:
    """Read all clips except those marked `has_video`, whose videos are the development set."""
    rows = read_table(directory / "index.csv", ("split", "file", "label", "subject", "has_video"))
    clips = []
    for _, (official_split, file_name, label_index, subject, has_video) in rows:
        if has_video == "1":
            continue
        path = directory / view / file_name
        label = NVGESTURE_LABELS[int(label_index)]
        clips.append(
            Clip(
                name=file_name,
                subject=subject,
                split=get_nvgesture_split(official_split, subject),
                load=partial(_load_clip, path, label),
                version=get_file_version(path),
                label=label,
            )
        )
    return Dataset(NVGESTURE_LABELS, clips, ATTRIBUTION)


def _load_clip(path: Path, label: str) -> tuple[Recording, list[Span]]:
    span = Span(_GESTURE_FRAMES.start / _FPS, _GESTURE_FRAMES.stop / _FPS, label)
    return open_landmarks(path, _FPS, CAMERA), [span]

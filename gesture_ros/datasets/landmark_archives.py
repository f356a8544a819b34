"""Readers for landmark clips in .npz archives: WLASL signs and webcam gestures.

The `steps` array holds delta-encoded coordinates, in thousandths of the image size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import get_args
from zipfile import BadZipFile

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import WRIST, XY, X
from gesture_ros.datasets.clips import Clip, Dataset, Split, get_file_version
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.hand_slots import assign_slots_by_position
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.recordings.recording import Recording
from gesture_ros.recordings.tables import read_table

SIGNING_ATTRIBUTION = (
    "WLASL (Li et al., WACV 2020, under C-UDA: no commercial use), as landmarks by "
    "ethanfarah/live-fingering"
)
WEBCAM_PEOPLE_ATTRIBUTION = "Landmark clips from 45 people's public repositories, model-labelled"
EVERYDAY_SIGNS_ATTRIBUTION = "German signs by Tachionstrahl/SignLanguageRecognition (Apache-2.0)"
HAND_WASHING_ATTRIBUTION = "Hand washing by hello-liang/hand_wash_time_series (terms unconfirmed)"
PERMISSIVE_EVERYDAY_SOURCE = "gebaerdenfutter"
_MIN_HAND_EXTENT = 0.01
_SIGNING_FPS = 27
_SIGNING_CAMERA = Intrinsics.from_field_of_view(640, 400, 70)
_WEBCAM_CAMERA = Intrinsics.from_field_of_view(640, 480, 70)


@dataclass(frozen=True)
class ArchivedClip:
    path: Path
    index: int
    label: str
    subject: str
    split: Split
    fps: float
    camera: Intrinsics
    # True if the hand slots follow the tracker's handedness, which is unstable between frames.
    has_handedness_slots: bool = False
    recording: str = ""
    source: str = ""

    def load_hands(self) -> list[Array]:
        """Return each detected hand's landmarks, NaN where undetected, most active hand first."""
        landmarks = self._load_slots()
        if self.has_handedness_slots:
            landmarks = assign_slots_by_position(landmarks)
        path_lengths = np.nansum(np.abs(np.diff(landmarks[..., XY], axis=0)), axis=(0, 2, 3))
        detection_counts = np.isfinite(landmarks[..., WRIST, X]).sum(axis=0)
        slots = np.argsort(-(path_lengths + 0.1 * detection_counts))
        return [landmarks[:, slot] for slot in slots if slot == slots[0] or detection_counts[slot]]

    def load_single_hand(self) -> Array:
        """Return the landmarks of a clip that has one hand, whichever slot it is in."""
        return np.asarray(np.fmax.reduce(self._load_slots(), axis=1))

    def _load_slots(self) -> Array:
        arrays = load_arrays(self.path)
        stop = int(arrays["lengths"][: self.index + 1].sum())
        frames = slice(stop - int(arrays["lengths"][self.index]), stop)
        landmarks = _decode_landmarks(self.path)[frames] / np.float32(1000)
        # A few failed detections are stored as a single point.
        has_extent = np.ptp(landmarks[..., XY], axis=2).max(axis=2) >= _MIN_HAND_EXTENT
        is_present = arrays["present"][frames] & has_extent
        return np.where(is_present[..., None, None], landmarks, np.nan)


def list_labelled_clips(directory: Path) -> list[ArchivedClip]:
    """List the clips of archives that store each clip's source label, person, rate and aspect."""
    clips = []
    for split in get_args(Split):
        path = directory / f"{split}.npz"
        if not path.exists():
            continue
        labels, people, rates, aspects = _load_columns(
            path, "source_label", "person", "fps", "aspect"
        )
        arrays, empty_column = load_arrays(path), np.full(len(labels), "")
        clips += [
            ArchivedClip(
                path=path,
                index=index,
                label=str(label),
                subject=str(people[index]),
                split=split,
                fps=float(rates[index]),
                camera=Intrinsics.from_field_of_view(round(480 * aspects[index]), 480, 70),
                recording=str(arrays.get("recording", empty_column)[index]),
                source=str(arrays.get("source", empty_column)[index]),
            )
            for index, label in enumerate(labels)
        ]
    return clips


def read_everyday_motion(directory: Path) -> Dataset:
    """Read German signs and hand washing as negative samples."""
    clips = convert_clips(list_labelled_clips(directory), is_negative=True)
    return Dataset(
        (NONE_LABEL,), clips, f"{EVERYDAY_SIGNS_ATTRIBUTION}; {HAND_WASHING_ATTRIBUTION}"
    )


def list_signing_clips(directory: Path) -> list[ArchivedClip]:
    """List the sign clips, excluding signs that resemble a default gesture."""
    splits: tuple[Split, ...] = ("train", "validation")
    clips = []
    for split in splits:
        path = directory / f"{split}.npz"
        signs, resembles_gesture = _load_columns(path, "sign", "alike")
        for index, (sign, is_excluded) in enumerate(zip(signs, resembles_gesture, strict=True)):
            if not is_excluded:
                clips.append(
                    ArchivedClip(
                        path=path,
                        index=index,
                        label=str(sign),
                        subject=split,
                        split=split,
                        fps=_SIGNING_FPS,
                        camera=_SIGNING_CAMERA,
                    )
                )
    return clips


def list_webcam_people_clips(directory: Path) -> list[ArchivedClip]:
    """List the webcam clips whose label is a default label or `none`."""
    clips = []
    for _, (subject, split_name, fps) in read_table(
        directory / "sources.csv", ("name", "split", "fps")
    ):
        path = directory / f"{subject}.npz"
        split: Split = "train" if split_name == "train" else "validation"
        (labels,) = _load_columns(path, "label")
        clips += [
            ArchivedClip(
                path=path,
                index=index,
                label=str(label),
                subject=subject,
                split=split,
                fps=float(fps),
                camera=_WEBCAM_CAMERA,
                has_handedness_slots=True,
            )
            for index, label in enumerate(labels)
            if label in (*DEFAULT_LABELS, NONE_LABEL)
        ]
    return clips


def read_signing(directory: Path) -> Dataset:
    """Read the signs as negative samples: real hand motion that contains no gesture."""
    clips = convert_clips(list_signing_clips(directory), is_negative=True)
    return Dataset((NONE_LABEL,), clips, SIGNING_ATTRIBUTION)


def read_webcam_people(directory: Path, labels: tuple[str, ...] = ()) -> Dataset:
    """Read clips of one span each, for event scoring. A non-empty `labels` filters the clips."""
    clips = [
        clip for clip in list_webcam_people_clips(directory) if not labels or clip.label in labels
    ]
    return Dataset(
        DEFAULT_LABELS, convert_clips(clips, is_negative=False), WEBCAM_PEOPLE_ATTRIBUTION
    )


@cache
def load_arrays(path: Path) -> dict[str, Array]:
    try:
        with np.load(path) as archive:
            return dict(archive)
    except (OSError, ValueError, BadZipFile) as error:
        raise GestureError(f"cannot read {path}: {error}") from None


def _load_columns(path: Path, *keys: str) -> list[Array]:
    arrays = load_arrays(path)
    if missing_keys := [key for key in (*keys, "steps") if key not in arrays]:
        raise GestureError(f"{path} is missing the arrays: {', '.join(missing_keys)}")
    return [arrays[key] for key in keys]


@cache
def _decode_landmarks(path: Path) -> Array:
    """Return the coordinates in thousandths, with shape (frames, hands, joints, 3)."""
    return np.cumsum(load_arrays(path)["steps"], axis=-1, dtype=np.int16).transpose(3, 0, 1, 2)


def convert_clips(archived_clips: Sequence[ArchivedClip], *, is_negative: bool) -> list[Clip]:
    versions = {path: get_file_version(path) for path in {clip.path for clip in archived_clips}}
    return [
        Clip(
            name=f"{clip.path.stem} {clip.index} {clip.label}",
            subject=clip.subject,
            split=clip.split,
            load=partial(_load_clip, clip, NONE_LABEL if is_negative else clip.label),
            version=versions[clip.path],
        )
        for clip in archived_clips
    ]


def _load_clip(clip: ArchivedClip, label: str) -> tuple[Recording, list[Span]]:
    landmarks = np.stack(clip.load_hands(), axis=1)
    times = np.arange(len(landmarks)) / clip.fps
    return make_landmark_recording(times, landmarks, clip.camera), [Span(0, times[-1], label)]

"""Reader for SFINGE 3D: dictionary clips and continuous streams from a Leap Motion at 20 Hz."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import compute_palm_centre, joints_to_landmarks
from gesture_ros.datasets.clips import Clip, Dataset, Split, compute_digest, get_file_version
from gesture_ros.errors import GestureError
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.recordings.recording import Recording
from gesture_ros.synthesis.motion import (
    DEFAULT_HAND_POSITION,
    FPS,
    Motion,
    concatenate_motions,
    make_transition,
)

_STATIC_GESTURES = ("one", "two", "three", "four", "ok")
GESTURES = (
    *_STATIC_GESTURES,
    "pinch",
    "grab",
    "expand",
    "tap",
    "swipe_left",
    "swipe_right",
    "v",
    "o",
)
ATTRIBUTION = "SFINGE 3D (Caputo et al., Computers & Graphics 2020)"
_SOURCE_FPS = 20
_CAMERA = Intrinsics.from_field_of_view(640, 480, 70)
_VALIDATION_STREAM_COUNT = 24
_CLIPS_PER_STREAM = 6
# Far enough from the virtual camera that a hand moving toward the screen stays in front of it.
_HAND_POSITION = DEFAULT_HAND_POSITION + np.array([0, 0, 0.25])


class _AnnotatedStream(NamedTuple):
    number: int
    path: Path
    # One entry per gesture. Class numbers start at 1.
    class_numbers: list[int]
    start_frames: list[int]
    end_frames: list[int]


def read_sfinge3d(directory: Path, joined: int = 0, gaps_only: bool = False) -> Dataset:
    """Read the dictionary as `train`, streams 1 to 24 as `validation` and the rest as `test`.

    The dictionary has no negative motion. If `joined` is set, that many streams replace its clips,
    each concatenated from clips with pauses and transitions. `gaps_only` labels the gestures as
    ignored, to count false positives.
    """
    clips = []
    if not gaps_only and not joined:
        for path, label in _list_dictionary_files(directory):
            clips.append(
                Clip(
                    name=str(path.relative_to(directory)),
                    subject="dictionary",
                    split="train",
                    load=partial(_load_clip, path, ()),
                    version=get_file_version(path),
                    label=label,
                )
            )
    for seed in range(joined):
        clips.append(
            Clip(
                name=f"joined {seed}",
                subject="dictionary",
                split="train",
                load=partial(_compose_stream, directory, seed),
                version=compute_digest(directory, 1),
            )
        )
    for stream in _read_ground_truth(directory):
        spans = []
        for class_number, start, end in zip(
            stream.class_numbers, stream.start_frames, stream.end_frames, strict=True
        ):
            label = IGNORE_LABEL if gaps_only else GESTURES[class_number - 1]
            spans.append(Span(start / _SOURCE_FPS, end / _SOURCE_FPS, label))
        name = f"stream {stream.number}"
        split: Split = "validation" if stream.number <= _VALIDATION_STREAM_COUNT else "test"
        clips.append(
            Clip(
                name=name,
                subject=name,
                split=split,
                load=partial(_load_clip, stream.path, spans),
                version=compute_digest(get_file_version(stream.path), spans),
            )
        )
    return Dataset(GESTURES, clips, ATTRIBUTION)


def load_idle_motions(directory: Path) -> list[Motion]:
    """Return segments of up to 3 s from between the gestures of the validation streams."""
    segments = []
    for stream in _read_ground_truth(directory)[:_VALIDATION_STREAM_COUNT]:
        joints = _read_joints(stream.path)
        gaps = zip([0, *stream.end_frames], [*stream.start_frames, len(joints)], strict=True)
        for gap_start, gap_end in gaps:
            for start in range(gap_start + _SOURCE_FPS // 2, gap_end - _SOURCE_FPS, _SOURCE_FPS):
                segment = Motion.from_joints(joints[start : min(start + 3 * _SOURCE_FPS, gap_end)])
                segments.append(segment.retime(_SOURCE_FPS / FPS).recenter())
    return segments


def _list_dictionary_files(directory: Path) -> list[tuple[Path, str]]:
    """Return (path, label) for each dictionary clip."""
    files = []
    for class_number, label in enumerate(GESTURES, 1):
        paths = (directory / "Dictionary" / str(class_number)).glob("*.txt")
        files += [(path, label) for path in natsorted(paths, key=lambda path: path.name.lower())]
    return files


def _read_rows(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8-sig").replace(";", " ").replace(",", " ").splitlines()
    return [line.split() for line in lines if line.strip()]


def _read_ground_truth(directory: Path) -> list[_AnnotatedStream]:
    path = directory / "Sequences" / "sequencesGT.csv"
    try:
        rows = [list(map(int, row)) for row in _read_rows(path)]
    except (OSError, ValueError) as error:
        raise GestureError(f"cannot read {path}: {error}") from None
    return [
        _AnnotatedStream(
            number=number,
            path=path.with_name(f"{number}.txt"),
            class_numbers=fields[::3],
            start_frames=fields[1::3],
            end_frames=fields[2::3],
        )
        for number, _, *fields in rows
    ]


def _read_joints(path: Path) -> Array:
    """Return the joints in MediaPipe's order, in the frame of a camera that faces the user."""
    try:
        # Each of the 20 joints has a position and a quaternion.
        joints = -np.array(_read_rows(path), float).reshape(-1, 20, 7)[..., :3]
    except (OSError, ValueError) as error:
        raise GestureError(f"cannot read {path}: {error}") from None
    # The "palm" joint is at the wrist. The thumb's first joint is missing, so it is interpolated.
    joints = np.insert(joints, 1, 0.55 * joints[:, 0] + 0.45 * joints[:, 1], axis=1)
    return np.asarray(joints - np.median(compute_palm_centre(joints), axis=0) + _HAND_POSITION)


def _make_recording(joints: Array, fps: int) -> Recording:
    return make_landmark_recording(
        np.arange(len(joints)) / fps, joints_to_landmarks(joints, _CAMERA), _CAMERA
    )


def _load_clip(path: Path, spans: Sequence[Span]) -> tuple[Recording, Sequence[Span]]:
    return _make_recording(_read_joints(path), _SOURCE_FPS), spans


@cache
def _load_dictionary(directory: Path) -> list[Motion]:
    motions = []
    for path, label in _list_dictionary_files(directory):
        motion = Motion.from_joints(_read_joints(path)).retime(_SOURCE_FPS / FPS)
        motions.append(replace(motion, spans=(Span(0, motion.duration, label),)))
    return motions


def _compose_stream(directory: Path, seed: int) -> tuple[Recording, Sequence[Span]]:
    rng = np.random.default_rng(seed)
    motions = _load_dictionary(directory)
    segments: list[Motion] = []
    for indices in rng.integers(len(motions), size=(_CLIPS_PER_STREAM, 4)):
        gesture, *candidates = (
            motions[index].translate(rng.normal(0, 0.03, 3)) for index in indices
        )
        # The first frame of a dynamic gesture belongs to no class, so it serves as an idle pose.
        idle_segments = [
            candidate.sample_frames(np.zeros(rng.integers(1, 25)))
            for candidate in candidates
            if candidate.spans[0].label not in _STATIC_GESTURES
        ]
        for segment in (*idle_segments, gesture.retime(float(np.exp(rng.normal(0, 0.15))))):
            if segments:
                segments.append(make_transition(segments[-1], segment, speed=rng.uniform(0.1, 0.5)))
            segments.append(segment)
    motion = concatenate_motions(segments)
    return _make_recording(motion.joints, FPS), motion.spans

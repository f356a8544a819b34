"""Named samples of real hand motion: the training data of the motion encoder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.preprocessing import preprocess_skeleton
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import ALL_TIPS, compute_palm_normal
from gesture_ros.core.observations import HandSkeleton
from gesture_ros.core.ticks import stamp_to_tick
from gesture_ros.datasets import hand_poses, nvgesture_landmarks, shrec17
from gesture_ros.datasets.landmark_archives import (
    ArchivedClip,
    list_signing_clips,
    list_webcam_people_clips,
)
from gesture_ros.packs.labels import get_default_label_configs
from gesture_ros.packs.motion import MIRROR_SIGNS, build_motion_rows, extract_joints
from gesture_ros.pipeline.runner import InputMessage
from gesture_ros.recordings.landmark_files import make_skeleton_messages

RATE = 15
# Enrollment is evaluated on these poses, so the encoder must not train on them.
HELD_OUT_POSES = ("rock", "call")
_HELD_OUT_SIGN_STRIDE = 10
_MIN_TICKS = 6


@dataclass(frozen=True)
class MotionSample:
    """One feature row per tick. Samples with the same non-empty `name` belong to one class.

    `label` is the default gesture that the sample contains, `none`, or empty if unknown.
    """

    rows: Array
    name: str
    label: str


def get_held_out_signs(directory: Path) -> set[str]:
    """Return the training signs that are withheld from the encoder to tune enrollment."""
    labels = sorted({clip.label for clip in list_signing_clips(directory) if clip.split == "train"})
    return set(labels[::_HELD_OUT_SIGN_STRIDE])


def iter_signs(directory: Path) -> Iterator[MotionSample]:
    excluded_labels = get_held_out_signs(directory)
    for clip in list_signing_clips(directory):
        if clip.split == "train" and clip.label not in excluded_labels:
            yield from extract_sample(
                _iter_skeletons(clip),
                name=f"sign {clip.label}",
                label=NONE_LABEL,
                as_right_hand=True,
            )


def iter_webcam_gestures(directory: Path) -> Iterator[MotionSample]:
    label_configs = get_default_label_configs()
    for clip in list_webcam_people_clips(directory):
        has_mirror_label = clip.label in label_configs and bool(label_configs[clip.label].mirror)
        if clip.split == "train" and not has_mirror_label:
            name = "" if clip.label == NONE_LABEL else clip.label
            yield from extract_sample(
                _iter_skeletons(clip), name=name, label=clip.label, as_right_hand=True
            )


def iter_nvgesture_gestures(directory: Path) -> Iterator[MotionSample]:
    for clip in nvgesture_landmarks.read_nvgesture_landmarks(directory).clips:
        if clip.split == "train":
            recording, _ = clip.load()
            yield from extract_sample(
                recording.read_messages(), name=str(clip.label), label=str(clip.label)
            )


def iter_shrec_gestures(directory: Path) -> Iterator[MotionSample]:
    for clip in shrec17.read_shrec17(directory, classes=28).clips:
        if clip.split == "train" and not str(clip.label).startswith(shrec17.SHAPE_GESTURES):
            recording, _ = clip.load()
            yield from extract_sample(
                recording.read_messages(), name=f"shrec {clip.label}", label=""
            )


def iter_static_pose_samples(path: Path) -> Iterator[MotionSample]:
    """Yield a single-row sample for each training pose."""
    for name, split, landmarks in hand_poses.iter_static_poses(path):
        if split == "train" and name not in HELD_OUT_POSES:
            rows = compute_feature_rows(
                make_skeleton_messages([(0.0, landmarks)], hand_poses.CAMERA)
            )
            label = hand_poses.LABEL_BY_HAGRID_NAME.get(name)
            yield MotionSample(
                _mirror_to_right_hand(rows), name=label or name, label=label or NONE_LABEL
            )


def _iter_skeletons(clip: ArchivedClip) -> Iterator[HandSkeleton]:
    landmarks = clip.load_hands()[0]
    times = np.arange(len(landmarks)) / clip.fps
    return make_skeleton_messages(zip(times, landmarks, strict=True), clip.camera)


def extract_sample(
    messages: Iterable[InputMessage], *, name: str, label: str, as_right_hand: bool = False
) -> Iterator[MotionSample]:
    """Yield one sample, or nothing if the hand is detected in fewer than `_MIN_TICKS` ticks."""
    rows = compute_feature_rows(messages)
    if len(rows) >= _MIN_TICKS:
        yield MotionSample(_mirror_to_right_hand(rows) if as_right_hand else rows, name, label)


def compute_feature_rows(messages: Iterable[InputMessage]) -> Array:
    skeleton_by_tick: dict[int, HandSkeleton] = {}
    for message in messages:
        if isinstance(message, HandSkeleton):
            skeleton_by_tick.setdefault(stamp_to_tick(message.stamp, RATE), message)
    observations = map(preprocess_skeleton, skeleton_by_tick.values())
    return np.array(
        [
            build_motion_rows(observation.frame, observation.track_row)
            for observation in observations
            if observation.frame is not None
        ]
    )


def _mirror_to_right_hand(rows: Array) -> Array:
    """Mirror a left hand. Handedness follows from the side of the palm that the fingers bend to."""
    joints = extract_joints(rows)
    palm_normals = compute_palm_normal(joints)
    is_right_hand = (palm_normals[:, None] * joints[:, ALL_TIPS]).sum() > 0
    return rows if is_right_hand else rows * MIRROR_SIGNS

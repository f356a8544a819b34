"""Training samples for the motion encoder from permissively licensed and scripted motion."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets import ipn_hand
from gesture_ros.datasets.landmark_archives import (
    PERMISSIVE_EVERYDAY_SOURCE,
    list_labelled_clips,
)
from gesture_ros.datasets.motion_samples import MotionSample, compute_feature_rows, extract_sample
from gesture_ros.packs.labels import HELD_POSES, NVGESTURE_LABELS
from gesture_ros.pipeline.runner import InputMessage
from gesture_ros.recordings.landmark_files import make_skeleton_messages
from gesture_ros.synthesis.augmentation import augment_motion
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import FPS, Motion
from gesture_ros.synthesis.scripts import OPEN_POSE, STATIC_POSES, make_scripted_gesture
from gesture_ros.synthesis.sensor import project_visible_landmarks

_CAMERA = Intrinsics.from_field_of_view(640, 480, 90)
# Longer segments, such as pointing, are cut into parts of this length.
_MAX_SAMPLE_SECONDS = 3


def _iter_skeletons(landmarks: Array, fps: float, camera: Intrinsics) -> Iterator[InputMessage]:
    return make_skeleton_messages(
        zip(np.arange(len(landmarks)) / fps, landmarks, strict=True), camera
    )


def iter_ipn_samples(directory: Path) -> Iterator[MotionSample]:
    for clip in list_labelled_clips(directory):
        if clip.split != "train":
            continue
        label = ipn_hand.DEFAULT_LABEL_BY_CLASS.get(clip.label, "")
        landmarks, length = clip.load_single_hand(), round(_MAX_SAMPLE_SECONDS * clip.fps)
        for start in range(0, len(landmarks), length) if label == NONE_LABEL else [0]:
            yield from extract_sample(
                _iter_skeletons(landmarks[start : start + length], clip.fps, clip.camera),
                name="" if label == NONE_LABEL else f"ipn {clip.label}",
                label=label,
                as_right_hand=not clip.label.endswith(("left", "right")),
            )


def iter_everyday_signs(directory: Path) -> Iterator[MotionSample]:
    for clip in list_labelled_clips(directory):
        if clip.split == "train" and clip.source == PERMISSIVE_EVERYDAY_SOURCE:
            messages = _iter_skeletons(clip.load_hands()[0], clip.fps, clip.camera)
            yield from extract_sample(
                messages, name=f"sign {clip.label}", label=NONE_LABEL, as_right_hand=True
            )


def iter_scripted_samples(count_per_class: int) -> Iterator[MotionSample]:
    """Yield each default gesture, and a static hand for each combination of curled fingers."""
    rng = np.random.default_rng(0)

    def observe_motion(motion: Motion) -> Iterator[InputMessage]:
        landmarks = project_visible_landmarks(augment_motion(motion.recenter(), rng), _CAMERA)
        return _iter_skeletons(landmarks, FPS, _CAMERA)

    poses = {label: (STATIC_POSES[label], label) for label in HELD_POSES}
    for *curls, thumb in product((0, 1), repeat=5):
        # A default pose's curls belong to that pose's class, whatever the thumb does.
        if all(tuple(curls) != tuple(np.round(STATIC_POSES[label].curls)) for label in HELD_POSES):
            pose = OPEN_POSE.replace(curls=tuple(curls), thumb=thumb)
            poses[f"curls {curls} thumb {thumb}"] = (pose, "")
    for _ in range(count_per_class):
        for label in NVGESTURE_LABELS:
            yield from extract_sample(
                observe_motion(make_scripted_gesture(label, rng)), name=label, label=label
            )
        for name, (pose, label) in poses.items():
            rows = compute_feature_rows(observe_motion(make_static_motion(pose, 0.1)))
            yield MotionSample(rows[:1], name, label)

"""Loads the recorded hand motion from which synthetic streams are composed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import compute_palm_centre
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.datasets import (
    hand_poses,
    ipn_hand,
    landmark_archives,
    nvgesture_landmarks,
    sfinge3d,
    shrec17,
    webcam_streams,
    webcam_swipes,
)
from gesture_ros.datasets.clips import NO_POSE, Clip, Split, resolve_data_path
from gesture_ros.datasets.excerpts import load_ipn_excerpts, load_webcam_swipe_excerpts
from gesture_ros.datasets.landmark_archives import (
    ArchivedClip,
    list_signing_clips,
    list_webcam_people_clips,
)
from gesture_ros.datasets.motion_extraction import (
    extract_flick,
    extract_hand_shapes,
    extract_motion,
    extract_rest_motions,
)
from gesture_ros.packs.labels import RESTING_POSES
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.recordings.landmark_files import extract_landmarks
from gesture_ros.synthesis.motion import DEFAULT_HAND_POSITION, FPS, Motion, lift_landmarks
from gesture_ros.synthesis.shape_index import HandShapeIndex
from gesture_ros.synthesis.streams import MotionLibrary
from gesture_ros.synthesis.strokes import extract_main_stroke, has_directional_motion

_LABEL_BY_SHREC_SWIPE = {
    f"swipe_{direction}_hand": f"swipe_{direction}" for direction in ("left", "right", "up", "down")
}
_SHREC_NEGATIVE_PREFIXES = (*shrec17.SHAPE_GESTURES, "rotation", "pinch")
_NEGATIVE_LABEL_WEIGHTS = {NONE_LABEL: 2, NO_POSE: 1, "palm": 2, "fist": 1}
_STATIC_POSE_FRAMES = 40


@dataclass(frozen=True)
class LibraryPaths:
    """The path of each source dataset. An empty path excludes the dataset."""

    nvgesture: Path | None = None
    shrec: str = ""
    people: str = ""
    signing: str = ""
    poses: str = ""
    sfinge: str = ""
    webcam: str = ""
    ipn: str = ""
    swipes: str = ""
    everyday: str = ""
    # Whether `everyday` also provides its source that has no permissive licence.
    has_hand_washing: bool = False

    def get_attributions(self) -> list[str]:
        attributions = [
            (self.nvgesture, nvgesture_landmarks.ATTRIBUTION),
            (self.shrec, shrec17.ATTRIBUTION),
            (self.people, landmark_archives.WEBCAM_PEOPLE_ATTRIBUTION),
            (self.signing, landmark_archives.SIGNING_ATTRIBUTION),
            (self.poses, hand_poses.ATTRIBUTION),
            (self.sfinge, sfinge3d.ATTRIBUTION),
            (self.webcam, webcam_streams.ATTRIBUTION),
            (self.ipn, ipn_hand.ATTRIBUTION),
            (self.swipes, webcam_swipes.ATTRIBUTION),
            (self.everyday, landmark_archives.EVERYDAY_SIGNS_ATTRIBUTION),
            (self.everyday and self.has_hand_washing, landmark_archives.HAND_WASHING_ATTRIBUTION),
        ]
        return [attribution for path, attribution in attributions if path]


@cache
def load_motion_library(paths: LibraryPaths, split: Split, all_subjects: bool) -> MotionLibrary:
    """Load `split`. `all_subjects` adds the validation split of NVGesture, SHREC, SFINGE, person a.

    Sources are sampled uniformly, so a source of weight N is listed N times.
    """
    splits: tuple[Split, ...] = (split, "validation") if all_subjects else (split,)
    nvgesture_motions = _load_nvgesture(paths.nvgesture, splits) if paths.nvgesture else []
    weighted_sources = [(nvgesture_motions, 6)]
    negative_sources: list[list[Motion]] = []
    if paths.shrec:
        swipes, negatives = _load_shrec(resolve_data_path(paths.shrec), splits)
        weighted_sources.append((swipes, 1))
        negative_sources += [negatives] * 2
    if paths.webcam and "validation" in splits:
        swipes, negatives = _load_webcam_streams(resolve_data_path(paths.webcam))
        weighted_sources.append((swipes, 1))
        negative_sources.append(negatives)
    subjects = _load_webcam_people(resolve_data_path(paths.people), split) if paths.people else []
    weighted_sources += [(motions, 1) for motions in subjects]
    poses = _load_static_poses(resolve_data_path(paths.poses), split) if paths.poses else []
    weighted_sources.append((poses, 4))

    gesture_sources: dict[str, list[list[Motion]]] = defaultdict(list)
    for motions, weight in weighted_sources:
        for label, label_motions in _group_by_label(motions).items():
            if label not in (NONE_LABEL, NO_POSE, *RESTING_POSES):
                gesture_sources[label] += [label_motions] * weight

    candidates = _group_by_label([motion for motions in (*subjects, poses) for motion in motions])
    for label, weight in _NEGATIVE_LABEL_WEIGHTS.items():
        if label in candidates:
            negative_sources += [candidates[label]] * weight
    signs = _load_signs(resolve_data_path(paths.signing), split) if paths.signing else []
    if signs:
        negative_sources += [signs] * 18
    if paths.sfinge and "validation" in splits:
        negative_sources += [sfinge3d.load_idle_motions(resolve_data_path(paths.sfinge))] * 2
    excerpt_sources: list[list[Motion]] = []
    ipn_motions: list[Motion] = []
    if paths.ipn:
        gestures, negatives = load_ipn_excerpts(resolve_data_path(paths.ipn), split)
        ipn_motions = [*gestures, *negatives]
        excerpt_sources += [gestures] * 2
        negative_sources += [negatives] * 6
    if paths.swipes:
        excerpt_sources.append(load_webcam_swipe_excerpts(resolve_data_path(paths.swipes), split))
    if paths.everyday:
        directory = resolve_data_path(paths.everyday)
        negative_sources += [_load_everyday_motion(directory, split, paths.has_hand_washing)] * 3

    labelled_motions = [motion for motions, _ in weighted_sources for motion in motions]
    strokes = [stroke for motion in labelled_motions if (stroke := extract_main_stroke(motion))]
    real_motions = [*labelled_motions, *signs, *ipn_motions]
    return MotionLibrary(
        gestures=gesture_sources,
        strokes=_group_by_label(strokes),
        rest_motions=extract_rest_motions(nvgesture_motions),
        negatives=negative_sources,
        excerpts=excerpt_sources,
        shapes=extract_hand_shapes(labelled_motions),
        shape_index=HandShapeIndex(real_motions) if real_motions else None,
    )


def _group_by_label(motions: Sequence[Motion]) -> dict[str, list[Motion]]:
    groups = defaultdict(list)
    for motion in motions:
        groups[motion.spans[0].label].append(motion)
    return dict(groups)


def _iter_clip_motions(clips: Sequence[Clip], camera: Intrinsics) -> Iterator[Motion]:
    for clip in clips:
        recording, (span,) = clip.load()
        if motion := extract_motion(
            extract_landmarks(recording.read_messages()), camera, FPS, span
        ):
            yield motion


def _load_nvgesture(directory: Path, splits: Sequence[Split]) -> list[Motion]:
    dataset = nvgesture_landmarks.read_nvgesture_landmarks(directory)
    clips = [clip for clip in dataset.clips if clip.split in splits]
    motions = list(_iter_clip_motions(clips, nvgesture_landmarks.CAMERA))
    # All clips get the same offset, which preserves the recorded rest positions.
    positions = [np.median(compute_palm_centre(motion.joints), axis=0) for motion in motions]
    offset = DEFAULT_HAND_POSITION - np.median(positions, axis=0)
    return [motion.translate(offset) for motion in motions if has_directional_motion(motion)]


def _load_shrec(directory: Path, splits: Sequence[Split]) -> tuple[list[Motion], list[Motion]]:
    """Return the swipes and the negative samples."""
    # A subject's trials are nearly identical, so only the first two are used.
    clips = [
        clip
        for clip in shrec17.read_shrec17(directory, classes=28).clips
        if clip.split in splits and clip.name.endswith(("_1", "_2"))
    ]
    swipe_clips = [clip for clip in clips if clip.label in _LABEL_BY_SHREC_SWIPE]
    swipes = []
    for motion in _iter_clip_motions(swipe_clips, shrec17.CAMERA):
        (span,) = motion.spans
        span = replace(span, label=_LABEL_BY_SHREC_SWIPE[span.label])
        swipes.append(replace(motion.recenter(), spans=(span,)))
    negative_clips = [
        clip for clip in clips if str(clip.label).startswith(_SHREC_NEGATIVE_PREFIXES)
    ]
    negatives = [
        replace(motion.recenter(), spans=())
        for motion in _iter_clip_motions(negative_clips, shrec17.CAMERA)
    ]
    return swipes, negatives


def _load_webcam_streams(directory: Path) -> tuple[list[Motion], list[Motion]]:
    """Return the swipes and the negative samples of the validation subject, one per prompt."""
    swipes = []
    negatives = []
    for clip in webcam_streams.read_webcam_streams(directory).clips:
        if clip.split != "validation":
            continue
        recording, spans = clip.load()
        messages = list(recording.read_messages())
        frame_times = np.array([message.stamp / NANOSECONDS_PER_SECOND for message in messages])
        stream = lift_landmarks(extract_landmarks(messages), webcam_streams.CAMERA)
        for span in spans:
            times = np.arange(span.start - 0.3, span.end - 0.5, 1 / FPS)
            motion = stream.sample_frames(
                np.interp(times, frame_times, np.arange(len(messages)))
            ).recenter()
            if span.label == IGNORE_LABEL:
                negatives.append(motion)
            elif swipe := extract_flick(motion, span.label):
                swipes.append(swipe)
    return swipes, negatives


def _extract_archived_motion(clip: ArchivedClip, landmarks: Array, label: str) -> Motion | None:
    span = Span(0, len(landmarks) / clip.fps, label)
    motion = extract_motion(landmarks, clip.camera, clip.fps, span)
    return motion.zoom_to_default_position() if motion and motion.tracked.any() else None


def _load_webcam_people(directory: Path, split: Split) -> list[list[Motion]]:
    """Return one list of motions per subject."""
    motions_by_subject = defaultdict(list)
    for clip in list_webcam_people_clips(directory):
        if clip.split != split:
            continue
        if motion := _extract_archived_motion(clip, clip.load_hands()[0], clip.label):
            motions_by_subject[clip.subject].append(motion)
    return list(motions_by_subject.values())


def _load_signs(directory: Path, split: Split) -> list[Motion]:
    motions = []
    for clip in list_signing_clips(directory):
        if clip.split != split:
            continue
        hand_motions = [
            motion
            for landmarks in clip.load_hands()
            if (motion := _extract_archived_motion(clip, landmarks, NONE_LABEL))
        ]
        # Fusion already suppresses two-handed motion, so one-handed signs get twice the weight.
        motions += hand_motions * (2 if len(hand_motions) == 1 else 1)
    return motions


def _load_everyday_motion(directory: Path, split: Split, has_hand_washing: bool) -> list[Motion]:
    return [
        motion
        for clip in landmark_archives.list_labelled_clips(directory)
        if clip.split == split
        and (has_hand_washing or clip.source == landmark_archives.PERMISSIVE_EVERYDAY_SOURCE)
        for landmarks in clip.load_hands()
        if (motion := _extract_archived_motion(clip, landmarks, NONE_LABEL))
    ]


def _load_static_poses(path: Path, split: Split) -> list[Motion]:
    motions = []
    for name, pose_split, landmarks in hand_poses.iter_static_poses(path):
        if pose_split == split:
            frame = lift_landmarks(landmarks[None], hand_poses.CAMERA).recenter()
            motion = frame.sample_frames(np.zeros(_STATIC_POSE_FRAMES))
            label = hand_poses.LABEL_BY_HAGRID_NAME.get(name, NO_POSE)
            motions.append(replace(motion, spans=(Span(0, motion.duration, label),)))
    return motions

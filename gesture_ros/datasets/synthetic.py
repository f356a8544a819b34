"""Synthetic streams, composed from recorded landmark tracks and scripted motion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.datasets.clips import Clip, Dataset, Split, compute_digest, get_code_version
from gesture_ros.datasets.motion_library import LibraryPaths, load_motion_library
from gesture_ros.packs.labels import DEFAULT_LABELS, get_default_label_configs
from gesture_ros.pipeline.runner import InputMessage
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.landmark_files import make_landmark_recording, make_skeleton_messages
from gesture_ros.recordings.recording import Recording
from gesture_ros.synthesis.arms import sample_arm_motion
from gesture_ros.synthesis.motion import FPS, Motion
from gesture_ros.synthesis.observability import filter_observable_spans
from gesture_ros.synthesis.scene import BodyScene, Scene
from gesture_ros.synthesis.sensor import project_visible_landmarks
from gesture_ros.synthesis.streams import MotionLibrary, StreamComposer, compose_canonical_stream
from gesture_ros.synthesis.tracker import sample_camera_frames, simulate_tracker

_MIN_STREAM_SECONDS = 18.5
_HARD_NEGATIVE_PROBABILITY = 0.04
_KICK_PROBABILITY = 0.2
_DISTANT_PROBABILITY = 0.12
_CANONICAL_PROBABILITY = 0.05


@dataclass(frozen=True)
class _StreamConfig:
    paths: LibraryPaths
    split: Split
    all_subjects: bool
    depth: bool
    gestures: bool
    whole_body: bool = False

    @property
    def gesture_probability(self) -> float:
        if not self.gestures:
            return 0
        # The skeleton modality benefits most from recorded negative samples.
        return 0.68 if self.depth else 0.47

    @property
    def whole_body_probability(self) -> float:
        return 0.16 if self.depth else 0.02


def read_synthetic(
    directory: Path,
    streams: int = 1000,
    validation_streams: int = 100,
    depth: bool = False,
    shrec: str = "",
    people: str = "",
    signing: str = "",
    poses: str = "",
    sfinge: str = "",
    webcam: str = "",
    ipn: str = "",
    swipes: str = "",
    everyday: str = "",
    all_subjects: bool = False,
    gestures: bool = True,
    seed: int = 0,
) -> Dataset:
    """Compose streams of about 20 s from NVGesture's landmarks in `directory` and the other paths.

    `depth` renders depth frames. `all_subjects` also trains on the validation splits of NVGesture,
    SHREC'17, SFINGE 3D and the webcam streams. If `gestures` is false, the streams contain only
    idle motion.
    """
    paths = LibraryPaths(
        nvgesture=directory,
        shrec=shrec,
        people=people,
        signing=signing,
        poses=poses,
        sfinge=sfinge,
        webcam=webcam,
        ipn=ipn,
        swipes=swipes,
        everyday=everyday,
        has_hand_washing=True,
    )
    config = _StreamConfig(
        paths=paths, split="train", all_subjects=all_subjects, depth=depth, gestures=gestures
    )
    return _build_dataset(config, streams, validation_streams, seed)


def read_scripted(
    directory: Path,
    streams: int = 1000,
    validation_streams: int = 100,
    depth: bool = False,
    whole_body: bool = False,
    ipn: str = "",
    everyday: str = "",
    webcam: str = "",
    seed: int = 0,
) -> Dataset:
    """Compose streams from scripted motion, and from the permissively licensed sources given.

    `directory` is not read. With `whole_body`, every stream shows a standing person who moves the
    whole arm.
    """
    config = _StreamConfig(
        paths=LibraryPaths(ipn=ipn, everyday=everyday, webcam=webcam),
        split="train",
        all_subjects=True,
        depth=depth,
        gestures=True,
        whole_body=whole_body,
    )
    return _build_dataset(config, streams, validation_streams, seed)


def _build_dataset(
    training_config: _StreamConfig, training_count: int, validation_count: int, seed: int
) -> Dataset:
    validation_config = replace(training_config, split="validation", all_subjects=False)
    splits = [(training_config, training_count), (validation_config, validation_count)]
    clips = []
    for split_index, (config, stream_count) in enumerate(splits):
        version = compute_digest(config, get_code_version("synthesis"))
        clips += [
            Clip(
                name=f"synthetic {config.split} {seed}-{index}",
                subject=config.split,
                split=config.split,
                load=partial(_generate_stream, config, (seed, split_index, index)),
                version=version,
            )
            for index in range(stream_count)
        ]
    stream_type = "rendered depth" if training_config.depth else "landmark"
    attributions = [
        f"Synthetic {stream_type} streams of scripted hands",
        *training_config.paths.get_attributions(),
    ]
    return Dataset(DEFAULT_LABELS, clips, "; ".join(attributions), get_default_label_configs())


def _generate_stream(
    config: _StreamConfig, seed: tuple[int, ...]
) -> tuple[Recording, Sequence[Span]]:
    rng = np.random.default_rng(seed)
    if config.whole_body or (config.gestures and rng.random() < config.whole_body_probability):
        return _generate_whole_body_stream(config, rng)

    library = load_motion_library(config.paths, config.split, config.all_subjects)
    if not config.gestures:
        library = MotionLibrary(rest_motions=library.rest_motions)
    if config.depth:
        # Depth frames show the true hand shape, without the artifacts of a landmark tracker.
        library = replace(library, shape_index=None)
    motion = StreamComposer(library, rng).compose_stream(
        _MIN_STREAM_SECONDS, config.gesture_probability
    )
    if config.gestures and rng.random() < _CANONICAL_PROBABILITY:
        motion = compose_canonical_stream(_MIN_STREAM_SECONDS, rng)

    width = int(rng.choice([160, 192, 224]))
    field_of_view = rng.uniform(60, 85)
    if rng.random() < _DISTANT_PROBABILITY:
        extra_distance = rng.uniform(0.4, 1.9)
        motion = motion.translate(np.array([0, 0, extra_distance]))
        field_of_view = field_of_view * 0.8 / (0.5 + extra_distance)
    camera = Intrinsics.from_field_of_view(width, width * 3 // 4, field_of_view)
    if not config.depth:
        return _record_landmarks(motion, camera, rng)

    is_hard_negative = bool(rng.random() < _HARD_NEGATIVE_PROBABILITY)
    scene = Scene(motion, camera, rng, is_hard_negative)
    if is_hard_negative:
        return _record_depth(motion, camera, scene, has_hand=False), ()
    return _record_depth(motion, camera, scene, has_hand=True), motion.spans


def _generate_whole_body_stream(
    config: _StreamConfig, rng: Generator
) -> tuple[Recording, Sequence[Span]]:
    distance = rng.uniform(1.5, 3.1)
    arm = sample_arm_motion(_MIN_STREAM_SECONDS, distance, gesture_probability=0.5, rng=rng)
    # These intrinsics model a crop around the person from a larger image.
    focal_length = rng.uniform(90, 125) * distance
    camera = Intrinsics(width=192, height=144, fx=focal_length, fy=focal_length, cx=110, cy=70)
    if not config.depth:
        return _record_landmarks(arm.hand, camera, rng)
    has_kicks = bool(rng.random() < _KICK_PROBABILITY)
    if has_kicks:
        camera = replace(camera, width=240, height=240, cx=120, cy=60)
    scene = BodyScene(arm, camera, rng, has_kicks=has_kicks)
    return _record_depth(arm.hand, camera, scene, has_hand=True), arm.hand.spans


def _record_landmarks(
    motion: Motion, camera: Intrinsics, rng: Generator
) -> tuple[Recording, Sequence[Span]]:
    """Return the output of a simulated landmark tracker, and the spans observable in it."""
    frames = sample_camera_frames(motion, rng)
    landmarks = simulate_tracker(motion, frames, camera, rng)
    spans = filter_observable_spans(motion.spans, frames / FPS, landmarks, camera)
    return make_landmark_recording(frames / FPS, landmarks, camera), spans


def _record_depth(
    motion: Motion, camera: Intrinsics, scene: Scene | BodyScene, *, has_hand: bool
) -> Recording:
    """Return rendered depth frames, interleaved with the ground-truth skeletons."""
    # A 15 Hz model reads only every second frame.
    frames = np.arange(0, len(motion.joints), 2)
    landmarks = project_visible_landmarks(motion, camera, has_hand)[frames]

    def read_messages() -> Iterator[InputMessage]:
        ground_truth = make_skeleton_messages(zip(frames / FPS, landmarks, strict=True), camera)
        for frame, skeleton in zip(frames.tolist(), ground_truth, strict=True):
            yield Capture(
                "depth",
                frame * NANOSECONDS_PER_SECOND // FPS,
                partial(scene.render_depth, frame),
                camera,
            )
            yield skeleton

    return Recording(("depth", SKELETON_TOPIC), read_messages)

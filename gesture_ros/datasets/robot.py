"""Synthetic recordings of a person in front of a robot's camera."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gesture_ros.core.camera import Intrinsics
from gesture_ros.datasets.clips import Clip, Dataset, compute_digest
from gesture_ros.packs.labels import NVGESTURE_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.recording import Recording
from gesture_ros.synthesis.demo import make_scripted_motion
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.robot_camera import EgoMotion, render_person_recording
from gesture_ros.synthesis.scripts import OPEN_POSE, RELAXED_POSE

_CAMERA = Intrinsics.from_field_of_view(640, 480, 70)


def read_robot(
    directory: Path, distance: float = 2.0, ego: EgoMotion = EgoMotion.STILL, seeds: int = 4
) -> Dataset:
    """Render one clip per seed; `directory` is not read.

    The person gestures if `ego` is `make_static_motion`, and holds a static hand if the camera
    moves.
    """
    clips = [
        Clip(
            name=f"{ego.value} at {distance:g} m, {seed}",
            subject="",
            split=None,
            load=partial(_render_clip, distance, ego, seed),
            version=compute_digest(seed),
        )
        for seed in range(seeds)
    ]
    return Dataset(NVGESTURE_LABELS, clips, "Synthetic")


def _render_clip(
    distance: float, ego_motion: EgoMotion, seed: int
) -> tuple[Recording, Sequence[Span]]:
    if ego_motion == EgoMotion.STILL:
        motion = make_scripted_motion(seed=1000 + seed)
    else:
        motion = make_static_motion(RELAXED_POSE if seed % 2 else OPEN_POSE, seconds=10)
    return render_person_recording(motion, distance, ego_motion, _CAMERA, seed), motion.spans

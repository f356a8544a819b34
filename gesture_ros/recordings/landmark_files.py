"""Converts MediaPipe landmarks to a `Recording`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import JOINT_COUNT, WRIST, X, Y, Z
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, HandSkeleton
from gesture_ros.recordings.hand_slots import assign_slots_by_position
from gesture_ros.recordings.landmark_tables import read_landmark_table
from gesture_ros.recordings.recording import Recording

LANDMARK_COLUMNS = [f"lm{axis}{joint}" for axis in "xyz" for joint in range(JOINT_COUNT)]


def make_skeleton_messages(
    frames: Iterable[tuple[float, Array]], camera: Intrinsics
) -> Iterator[HandSkeleton]:
    """Yield one message per hand for each (seconds, landmarks). The slot is the track id."""
    for seconds, landmarks in frames:
        stamp = round(seconds * NANOSECONDS_PER_SECOND)
        hands = landmarks.reshape(-1, JOINT_COUNT, 3)
        track_ids = tuple(range(len(hands))) if len(hands) > 1 else ()
        for slot, hand in enumerate(hands):
            if np.isnan(hand[WRIST, X]):
                yield HandSkeleton(
                    stamp, DetectionState.NO_HAND, track_id=slot, track_ids=track_ids
                )
            else:
                yield HandSkeleton(
                    stamp=stamp,
                    visibility=DetectionState.HAND,
                    landmarks=hand,
                    camera=camera,
                    source="file",
                    track_id=slot,
                    track_ids=track_ids,
                )


def make_landmark_recording(seconds: Array, landmarks: Array, camera: Intrinsics) -> Recording:
    """`landmarks` has shape (frames, 21, 3) or (frames, hands, 21, 3)."""
    return Recording(
        (SKELETON_TOPIC,),
        lambda: make_skeleton_messages(zip(seconds, landmarks, strict=True), camera),
    )


def extract_landmarks(messages: Iterable[object]) -> Array:
    """Return one hand's landmarks with shape (frames, 21, 3), NaN where it is absent."""
    absent = np.full((JOINT_COUNT, 3), np.nan)
    frames = (message.landmarks for message in messages if isinstance(message, HandSkeleton))
    return np.array([absent if landmarks is None else landmarks for landmarks in frames]).reshape(
        -1, JOINT_COUNT, 3
    )


def orient_skeleton(skeleton: HandSkeleton, rotation: int, mirror: bool) -> HandSkeleton:
    """Transform `skeleton` to the upright, unmirrored image. `rotation` is in degrees."""
    landmarks, camera = skeleton.landmarks, skeleton.camera
    if landmarks is None or camera is None:
        return skeleton
    for _ in range(rotation // 90):
        landmarks = landmarks[:, [Y, X, Z]] * (-1, 1, camera.width / camera.height) + (1, 0, 0)
        camera = camera.rotate_clockwise()
    if mirror:
        landmarks, camera = landmarks * (-1, 1, 1) + (1, 0, 0), camera.flip_horizontally()
    return replace(skeleton, landmarks=landmarks, camera=camera)


def open_landmarks(
    path: Path, fps: float | None, camera: Intrinsics, mirror: bool = False, rotation: int = 0
) -> Recording:
    """`fps` applies if the file has no time column."""
    warnings: list[str] = []

    def read_skeletons() -> Iterator[HandSkeleton]:
        table = read_landmark_table(path, fps)
        warnings[:] = table.warnings
        table = replace(
            table, hands=assign_slots_by_position(table.hands, table.get_frame_numbers())
        )
        for skeleton in make_skeleton_messages(table.iterate_frames(), camera):
            yield orient_skeleton(skeleton, rotation, mirror)

    return Recording((SKELETON_TOPIC,), read_skeletons, warnings)

"""Synthetic inputs and helpers that several test modules use."""

import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.annotations import get_annotation_path, write_annotations
from gesture_ros.recordings.bags.writer import create_bag
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.landmark_files import LANDMARK_COLUMNS
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA, make_scripted_motion, render_recording
from gesture_ros.synthesis.sensor import project_visible_landmarks

REPOSITORY_ROOT = Path(__file__).parents[1]
PERFORMED_LABELS = ["swipe_left", "two_fingers"]


def require_dataset(name):
    directory = os.environ.get("GESTURE_DATA")
    if not directory or not any(Path(directory).glob(f"{name}*")):
        pytest.skip(f"needs {name} in the directory that GESTURE_DATA names")
    return Path(directory) / name


def replace_image(capture, image, **changes):
    return replace(capture, decode=partial(np.asarray, image), **changes)


def render_frames(motion, camera=CAMERA, other_motions=()):
    return [
        replace_image(capture, capture.decode())
        for capture in render_recording(motion, camera, other_motions).read_messages()
    ]


@cache
def render_gesture_sequence():
    """Return synthetic depth and colour frames of the gestures in `PERFORMED_LABELS`."""
    return render_frames(make_scripted_motion(PERFORMED_LABELS))


@cache
def render_swipe():
    return render_frames(make_scripted_motion(PERFORMED_LABELS[:1], rest_seconds=0.5))


def render_empty_scene():
    """Return one second of the swipe's scene, before the hand enters it."""
    return [
        replace(render_swipe()[index % 2], stamp=index // 2 * NANOSECONDS_PER_SECOND // 30)
        for index in range(60)
    ]


def edit_stream(stream, edit, frames=None):
    frames = render_gesture_sequence() if frames is None else frames
    return [
        replace_image(frame, edit(frame.decode().copy())) if frame.stream == stream else frame
        for frame in frames
    ]


def filter_stream(stream, frames=None):
    frames = render_gesture_sequence() if frames is None else frames
    return [frame for frame in frames if frame.stream == stream]


def make_playback(frames, **settings):
    recording = Recording(tuple({frame.stream for frame in frames}), lambda: frames)
    return Playback(recording, load_settings(settings), Pack.open(settings.get("model", "incar")))


def recognize_labels(frames, **settings):
    return [event.label for event in make_playback(frames, **settings).collect_events()]


def write_bag(path, frames=None, spans=None, **options):
    with create_bag(path, **options) as bag:
        for frame in render_gesture_sequence() if frames is None else frames:
            bag.write_input(frame)
    if spans is not None:
        write_annotations(get_annotation_path(path), spans)
    return path


def write_landmarks(path, motion):
    landmarks = np.nan_to_num(project_visible_landmarks(motion, CAMERA))
    rows = landmarks.transpose(0, 2, 1).reshape(-1, len(LANDMARK_COLUMNS))
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%.4f", ",", header=",".join(LANDMARK_COLUMNS), comments="")
    return path


def make_image_message(array, encoding, padding=0, big_endian=False, height=None):
    stored_array = array.astype(array.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.frombuffer(stored_array.tobytes(), np.uint8).reshape(len(array), -1)
    return SimpleNamespace(
        encoding=encoding,
        width=array.shape[1],
        height=height or len(array),
        step=rows.shape[1] + padding,
        is_bigendian=big_endian,
        data=np.pad(rows, ((0, 0), (0, padding)), constant_values=77).tobytes(),
    )

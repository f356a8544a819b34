"""The dial's recall on real circles, and its false starts per hour of other real hand motion."""

import argparse
from collections import Counter

import numpy as np

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import Hands
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.landmark_archives import (
    ArchivedClip,
    list_signing_clips,
    list_webcam_people_clips,
    load_arrays,
)
from gesture_ros.datasets.nvgesture_landmarks import read_nvgesture_landmarks
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings

DIRECTIONS = {"rotate_cw": 1, "rotate_ccw": -1}
IPN_FPS, IPN_CAMERA = 30, Intrinsics.from_field_of_view(640, 480, 70)


def load_recording(clip):
    landmarks = np.stack(clip.load_hands(), axis=1)
    return make_landmark_recording(np.arange(len(landmarks)) / clip.fps, landmarks, clip.camera)


def read_nvgesture(split):
    for clip in read_nvgesture_landmarks(resolve_data_path("nvgesture_landmarks")).clips:
        if clip.split == split:
            yield clip.label, clip.load()[0]


def read_webcam_circles(split):
    for clip in list_webcam_people_clips(resolve_data_path("webcam_people")):
        if clip.split == split and clip.label in DIRECTIONS:
            yield clip.label, load_recording(clip)


def read_signing(split):
    for clip in list_signing_clips(resolve_data_path("signing")):
        if clip.split == split:
            yield NONE_LABEL, load_recording(clip)


def read_ipn_negatives(split):
    path = resolve_data_path("ipn_hand") / f"{split}.npz"
    for index in np.flatnonzero(load_arrays(path)["label"] == NONE_LABEL):
        yield (
            NONE_LABEL,
            load_recording(ArchivedClip(path, index, NONE_LABEL, "", split, IPN_FPS, IPN_CAMERA)),
        )


READERS = {
    "nvgesture": read_nvgesture,
    "webcam_people": read_webcam_circles,
    "signing": read_signing,
    "ipn_hand": read_ipn_negatives,
}


def measure_dial(recording, pack):
    """Return the angle of largest magnitude, the start count and the duration in seconds."""
    playback = Playback(recording, load_settings(), pack, hands=True)
    previous_angles, peak_angle, start_count = {}, 0.0, 0
    for output in playback.iterate_outputs():
        for hand in output.hands if isinstance(output, Hands) else ():
            if hand.dial and not previous_angles.get(hand.id):
                start_count += 1
            previous_angles[hand.id] = hand.dial
            peak_angle = max(peak_angle, hand.dial, key=abs)
    return peak_angle, start_count, playback.seconds


def report_dataset(name, split, pack):
    signs, false_starts, negative_seconds = Counter(), Counter(), []
    for label, recording in READERS[name](split):
        peak_angle, start_count, seconds = measure_dial(recording, pack)
        if label in DIRECTIONS:
            signs[np.sign(peak_angle) * DIRECTIONS[label]] += 1
        else:
            false_starts[label] += start_count
            negative_seconds.append(seconds)
    if signs:
        print(
            f"{name} {split}: of {signs.total()} circles, {signs[1]} have the correct sign, "
            f"{signs[-1]} the opposite sign and {signs[0]} no reading"
        )
    if hours := sum(negative_seconds) / 3600:
        print(
            f"{name} {split}: {false_starts.total()} false starts in {len(negative_seconds)} clips "
            f"({60 * hours:.0f} min), {false_starts.total() / hours:.1f} per hour "
            f"{dict(+false_starts)}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    splits = ("train", "validation", "test")
    parser.add_argument("split", nargs="?", default="validation", choices=splits)
    parser.add_argument("model", nargs="?", default="incar")
    parser.add_argument("--datasets", nargs="+", default=list(READERS), choices=list(READERS))
    arguments = parser.parse_args()
    pack = Pack.open(arguments.model)
    for name in arguments.datasets:
        report_dataset(name, arguments.split, pack)


if __name__ == "__main__":
    main()

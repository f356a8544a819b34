"""Reader for continuous webcam landmark streams with prompted swipes."""

from functools import partial
from pathlib import Path

import numpy as np

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import HandSkeleton
from gesture_ros.datasets.clips import Clip, Dataset, Split, get_file_version
from gesture_ros.packs.labels import NVGESTURE_LABELS
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.recordings.landmark_files import make_landmark_recording, orient_skeleton
from gesture_ros.recordings.recording import Recording

ATTRIBUTION = "Webcam streams by Jxshyz/Gesture_Recognition (Apache-2.0)"
CAMERA = Intrinsics.from_field_of_view(640, 480, 70)
_LABEL_BY_PROMPT = {
    "Links wischen": "swipe_left",
    "Rechts wischen": "swipe_right",
    "nach oben wischen": "swipe_up",
    "nach unten wischen": "swipe_down",
}


def read_webcam_streams(directory: Path) -> Dataset:
    """Read subject a as `validation` and b as `test`. A span lasts from one prompt to the next."""
    clips = []
    for path in sorted(directory.glob("person_*.npz")):
        subject = path.stem.split("_")[1]
        split: Split = "validation" if subject == "a" else "test"
        clips.append(
            Clip(
                name=path.stem,
                subject=subject,
                split=split,
                load=partial(_load_stream, path),
                version=get_file_version(path),
            )
        )
    return Dataset(NVGESTURE_LABELS, clips, ATTRIBUTION)


def _load_stream(path: Path) -> tuple[Recording, list[Span]]:
    with np.load(path) as archive:
        times = archive["t"] - archive["t"][0]
        prompts = archive["label_text"]
        prompt_frames = np.flatnonzero(np.diff(archive["cue"].astype(int), prepend=0) > 0)
        mirrored_recording = make_landmark_recording(times, archive["landmarks"], CAMERA)
    spans = [
        Span(
            float(times[start]),
            float(times[end]),
            _LABEL_BY_PROMPT.get(prompts[start], IGNORE_LABEL),
        )
        for start, end in zip(prompt_frames, [*prompt_frames[1:], -1], strict=True)
    ]
    unmirrored_messages = [
        orient_skeleton(message, rotation=0, mirror=True)
        for message in mirrored_recording.read_messages()
        if isinstance(message, HandSkeleton)
    ]
    return Recording((SKELETON_TOPIC,), lambda: unmirrored_messages), spans

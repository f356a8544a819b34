"""Reader for short webcam videos of held-out subjects."""

from functools import partial
from pathlib import Path

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.datasets.clips import Clip, Dataset, get_file_version
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.recording import Recording
from gesture_ros.recordings.tables import read_table
from gesture_ros.recordings.videos import open_video

ATTRIBUTION = "20BN-Jester (Materzynska et al., 2019) and IPN Hand (Benitez-Garcia et al., 2020)"


def read_webcam_clips(directory: Path) -> Dataset:
    """Read videos of one span each, for event scoring. Only default labels and `none` are kept."""
    clips = [
        Clip(
            name=file_name,
            subject=file_name,
            split=None,
            load=partial(load_video_clip, directory / file_name, label),
            version=get_file_version(directory / file_name),
        )
        for _, (file_name, label) in read_table(directory / "index.csv", ("file", "label"))
        if label in (*DEFAULT_LABELS, NONE_LABEL)
    ]
    return Dataset(DEFAULT_LABELS, clips, ATTRIBUTION)


def load_video_clip(path: Path, label: str) -> tuple[Recording, list[Span]]:
    recording = open_video(str(path))
    stamps = [frame.stamp for frame in recording.read_messages()]
    return recording, [Span(0, (stamps[-1] - stamps[0]) / NANOSECONDS_PER_SECOND, label)]

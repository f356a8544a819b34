"""Readers for upGrad's smart-TV gestures: slow swipes, thumbs and stop palms."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from gesture_ros.datasets.clips import Clip, Dataset, get_file_version
from gesture_ros.datasets.landmark_archives import ArchivedClip, convert_clips, list_labelled_clips
from gesture_ros.datasets.webcam_clips import load_video_clip
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.recordings.tables import read_table

ATTRIBUTION = (
    "upGrad's smart-TV gestures (terms unconfirmed), from "
    "sukhijapiyush/Gesture-Recognition-using-the-CNN"
)
_LABEL_BY_CLASS = {
    "Left_Swipe": "swipe_left",
    "Right_Swipe": "swipe_right",
    "Thumbs_Up": "thumb_up",
    "Thumbs_Down": "thumb_down",
    "Stop": "palm",
}


def list_webcam_swipe_clips(directory: Path) -> list[ArchivedClip]:
    return [
        replace(clip, label=_LABEL_BY_CLASS[clip.label]) for clip in list_labelled_clips(directory)
    ]


def read_webcam_swipes(directory: Path) -> Dataset:
    """Read the landmark clips, each with one span."""
    clips = convert_clips(list_webcam_swipe_clips(directory), is_negative=False)
    return Dataset(DEFAULT_LABELS, clips, ATTRIBUTION)


def read_swipe_videos(directory: Path) -> Dataset:
    """Read the validation clips as video, each with one span."""
    clips = [
        Clip(
            name=file_name,
            subject=file_name,
            split="validation",
            load=partial(load_video_clip, directory / file_name, _LABEL_BY_CLASS[class_name]),
            version=get_file_version(directory / file_name),
        )
        for _, (file_name, class_name) in read_table(
            directory / "index.csv", ("file", "source_label")
        )
    ]
    return Dataset(DEFAULT_LABELS, clips, ATTRIBUTION)

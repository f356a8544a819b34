"""The registry of dataset readers, and validation of their options."""

import inspect
from collections.abc import Callable, Mapping, Sequence

from pydantic import ConfigDict, ValidationError, validate_call

from gesture_ros.datasets.briareo import read_briareo
from gesture_ros.datasets.clips import Dataset, resolve_data_path
from gesture_ros.datasets.hand_poses import read_hand_poses
from gesture_ros.datasets.ipn_hand import read_ipn_hand
from gesture_ros.datasets.landmark_archives import (
    read_everyday_motion,
    read_signing,
    read_webcam_people,
)
from gesture_ros.datasets.nvgesture import read_nvgesture
from gesture_ros.datasets.nvgesture_landmarks import read_nvgesture_landmarks
from gesture_ros.datasets.nvgesture_streams import read_nvgesture_series, read_nvgesture_streams
from gesture_ros.datasets.robot import read_robot
from gesture_ros.datasets.sfinge3d import read_sfinge3d
from gesture_ros.datasets.shrec17 import read_shrec17, read_shrec17_depth, read_shrec17_unrelated
from gesture_ros.datasets.synthetic import read_scripted, read_synthetic
from gesture_ros.datasets.user_data import read_annotated, read_class_directories
from gesture_ros.datasets.utd_mhad import read_full_body_depth
from gesture_ros.datasets.webcam_clips import read_webcam_clips
from gesture_ros.datasets.webcam_streams import read_webcam_streams
from gesture_ros.datasets.webcam_swipes import read_swipe_videos, read_webcam_swipes
from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.settings.parameters import Settings, StrictModel

# A reader's first parameter is the data path. The others, except `settings`, are its options.
READERS: dict[str, Callable[..., Dataset]] = {
    "annotated": read_annotated,
    "folders": read_class_directories,
    "briareo": read_briareo,
    "everyday-motion": read_everyday_motion,
    "ipn-hand": read_ipn_hand,
    "swipe-videos": read_swipe_videos,
    "full-body-depth": read_full_body_depth,
    "hand-poses": read_hand_poses,
    "nvgesture": read_nvgesture,
    "nvgesture-landmarks": read_nvgesture_landmarks,
    "nvgesture-series": read_nvgesture_series,
    "nvgesture-streams": read_nvgesture_streams,
    "robot": read_robot,
    "scripted": read_scripted,
    "sfinge3d": read_sfinge3d,
    "shrec17": read_shrec17,
    "shrec17-depth": read_shrec17_depth,
    "shrec17-unrelated": read_shrec17_unrelated,
    "signing": read_signing,
    "synthetic": read_synthetic,
    "webcam-clips": read_webcam_clips,
    "webcam-people": read_webcam_people,
    "webcam-streams": read_webcam_streams,
    "webcam-swipes": read_webcam_swipes,
}


class DataSource(StrictModel):
    """A reader name and a data path. Extra fields are passed to the reader as options."""

    model_config = ConfigDict(extra="allow")

    reader: str
    path: str


def make_sources(
    paths: Sequence[str], reader: str, options: Mapping[str, object]
) -> list[DataSource]:
    return [
        DataSource.model_validate({**options, "reader": reader, "path": path}) for path in paths
    ]


def read_source(source: DataSource, settings: Settings) -> Dataset:
    if source.reader not in READERS:
        raise GestureError(f"no reader '{source.reader}'; available readers: {', '.join(READERS)}")
    reader = READERS[source.reader]
    options: dict[str, object] = dict(source.model_extra or {})
    _, *parameter_names = inspect.signature(reader).parameters
    valid_options = [name for name in parameter_names if name != "settings"]
    if unknown_options := [name for name in options if name not in valid_options]:
        raise GestureError(
            f"the {source.reader} reader has no option {', '.join(unknown_options)}; "
            f"valid options: {', '.join(valid_options) or 'none'}"
        )
    if "settings" in parameter_names:
        options["settings"] = settings
    try:
        dataset = validate_call(reader)(resolve_data_path(source.path), **options)
    except OSError as error:
        raise GestureError(f"cannot read {error.filename}: {error.strerror}") from None
    except ValidationError as error:
        raise make_validation_error(f"the {source.reader} reader", error) from None
    if not dataset.clips:
        raise GestureError(f"the {source.reader} reader finds no clips in {source.path}")
    return dataset


def read_sources(sources: Sequence[DataSource], settings: Settings) -> Dataset:
    """Read `sources` and merge them into one dataset, keeping the order of labels and clips."""
    datasets = [read_source(source, settings) for source in sources]
    labels = dict.fromkeys(label for dataset in datasets for label in dataset.labels)
    clips = [clip for dataset in datasets for clip in dataset.clips]
    attribution = "; ".join(dict.fromkeys(dataset.attribution for dataset in datasets))
    label_configs = {
        label: config for dataset in datasets for label, config in dataset.label_configs.items()
    }
    return Dataset(tuple(labels), clips, attribution, label_configs)

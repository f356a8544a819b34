"""Reader for Briareo: tof/ and rgb/, each with SPLIT/SUBJECT/gNN/REPETITION/ directories."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from natsort import natsorted

from gesture_ros.core.observations import Stream
from gesture_ros.datasets.clips import Clip, Dataset, Split, compute_digest, get_file_version
from gesture_ros.errors import GestureError
from gesture_ros.pipeline.runner import InputMessage
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.frame_files import read_frame_captures
from gesture_ros.recordings.recording import Recording, merge_by_stamp

GESTURES = (
    "fist",
    "pinch",
    "flip_over",
    "telephone",
    "swipe_right",
    "swipe_left",
    "swipe_down",
    "swipe_up",
    "thumb",
    "index",
    "rotate_cw",
    "rotate_ccw",
)
ATTRIBUTION = "The Briareo data set"
# The files have no timestamps. At this rate, each frame is one tick of the bundled recipes.
_FPS = 15


class _StreamLayout(NamedTuple):
    camera_directory: str
    file_pattern: str


_LAYOUTS: dict[Stream, _StreamLayout] = {
    "depth": _StreamLayout("tof", "*_z.npz"),
    "infrared": _StreamLayout("tof", "*.png"),
    "color": _StreamLayout("rgb", "*.png"),
}


def read_briareo(
    directory: Path, streams: tuple[Stream, ...] = ("depth",), frames: int = 40
) -> Dataset:
    """Read the central `frames` frames of each clip, or all frames if `frames` is 0."""
    camera_directory = directory / _LAYOUTS[streams[0]].camera_directory
    clips = []
    for split in get_args(Split):
        for clip_directory in sorted(camera_directory.glob(f"{split}/*/g[01][0-9]/*/")):
            clip_path = clip_directory.relative_to(camera_directory)
            _, subject, gesture_directory, _ = clip_path.parts
            label_index = int(gesture_directory.removeprefix("g"))
            if not clip_directory.is_dir() or label_index >= len(GESTURES):
                continue
            files = {
                stream: _list_frame_files(directory, clip_path, stream, frames)
                for stream in streams
            }
            file_versions = [get_file_version(paths[0].parent) for paths in files.values()]
            clips.append(
                Clip(
                    name=str(clip_path),
                    subject=subject,
                    split=split,
                    load=partial(_load_clip, files),
                    version=compute_digest(file_versions, frames),
                    label=GESTURES[label_index],
                )
            )
    return Dataset(GESTURES, clips, ATTRIBUTION)


def _list_frame_files(
    directory: Path, clip_path: Path, stream: Stream, frame_count: int
) -> list[Path]:
    layout = _LAYOUTS[stream]
    clip_directory = directory / layout.camera_directory / clip_path
    files = natsorted(clip_directory.rglob(layout.file_pattern), key=lambda path: path.name.lower())
    if stream != "depth":
        # PNG files in depth/ are previews, not infrared frames.
        files = [path for path in files if path.parent.name != "depth"]
    if not files:
        raise GestureError(f"clip {clip_path} has no {stream} frames in {clip_directory}")
    if not frame_count:
        return files
    start = max(len(files) - frame_count, 0) // 2
    return files[start : start + frame_count]


def _load_clip(files: dict[Stream, list[Path]]) -> tuple[Recording, Sequence[Span]]:
    def read_captures() -> Iterator[InputMessage]:
        return merge_by_stamp(
            read_frame_captures(paths, stream, _FPS) for stream, paths in files.items()
        )

    return Recording(tuple(files), read_captures), []

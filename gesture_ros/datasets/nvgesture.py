"""Reader for NVGesture's videos, in the dataset's original layout."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture, Stream
from gesture_ros.datasets.clips import Clip, Dataset, compute_digest, get_file_version
from gesture_ros.datasets.nvgesture_landmarks import get_nvgesture_split
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import NVGESTURE_LABELS
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.recording import Recording, merge_by_stamp
from gesture_ros.recordings.videos import read_video_frames

ATTRIBUTION = "NVGesture (Molchanov et al., CVPR 2016)"
DEPTH_CAMERA = Intrinsics(width=320, height=240, fx=224.5, fy=230.5, cx=159.5, cy=119.5)


class _VideoSpec(NamedTuple):
    list_key: str
    fps: int
    # In order of preference.
    file_names: tuple[str, ...]


_VIDEO_SPECS: dict[Stream, _VideoSpec] = {
    "depth": _VideoSpec("depth", 30, ("sk_depth.avi",)),
    "color": _VideoSpec("color", 30, ("sk_color.avi", "sk_wrapped.avi")),
    "infrared": _VideoSpec("duo_left", 35, ("duo_left.avi",)),
}
_REQUIRED_KEYS = ("path", "label", "depth", "color", "duo_left")
# The depth video is 8-bit, and nearer is brighter. The scale is estimated from hand sizes.
_GRAY_LEVELS = np.arange(256)
_MILLIMETRES_BY_GRAY_LEVEL = np.where(_GRAY_LEVELS < 20, 0, 800 - 2.5 * _GRAY_LEVELS).astype(
    np.uint16
)


def read_nvgesture(
    directory: Path,
    streams: tuple[Stream, ...] = ("depth", "color"),
    trimmed: bool = True,
    skip_missing: bool = False,
    clutter: bool = False,
) -> Dataset:
    """Read the videos of `streams`.

    `trimmed` keeps only the 80 listed frames. `clutter` adds a wall and a near object to the depth.
    """
    clips = []
    missing_paths = []
    for official_split in ("train", "test"):
        list_path = directory / f"nvgesture_{official_split}_correct_cvpr2016_v2.lst"
        for entry in _read_list_entries(list_path):
            name = entry["path"].removeprefix("./")
            label = NVGESTURE_LABELS[int(entry["label"]) - 1]
            videos = {stream: _find_video(directory / name, stream) for stream in streams}
            if missing_videos := [str(path) for path in videos.values() if not path.is_file()]:
                missing_paths += missing_videos
                continue
            subject = Path(name).name.removeprefix("subject").partition("_")[0]
            file_versions = [get_file_version(path) for path in videos.values()]
            clips.append(
                Clip(
                    name=name,
                    subject=subject,
                    split=get_nvgesture_split(official_split, subject),
                    load=partial(
                        _load_clip, videos, entry, label, trimmed=trimmed, clutter=clutter
                    ),
                    version=compute_digest(file_versions, entry, trimmed, clutter),
                    label=label if trimmed else None,
                )
            )
    if missing_paths and not skip_missing:
        raise GestureError(
            f"{len(missing_paths)} videos are missing, such as {', '.join(missing_paths[:3])}; "
            "set the reader option skip_missing to skip them"
        )
    return Dataset(NVGESTURE_LABELS, clips, ATTRIBUTION)


def _read_list_entries(list_path: Path) -> list[dict[str, str]]:
    """Parse a list file, which has one line of KEY:VALUE fields per clip."""
    if not list_path.is_file():
        raise GestureError(f"no such file: {list_path}")
    entries = []
    for line in filter(str.strip, list_path.read_text(encoding="utf-8-sig").splitlines()):
        fields = (field.partition(":") for field in line.split())
        entry = {key: value for key, _, value in fields}
        if missing_keys := [key for key in _REQUIRED_KEYS if key not in entry]:
            raise GestureError(
                f"{list_path} is not an NVGesture list: a line has no {', '.join(missing_keys)}"
            )
        entries.append(entry)
    return entries


def _find_video(clip_directory: Path, stream: Stream) -> Path:
    """Return the first candidate file that exists, or else the preferred one."""
    candidates = [clip_directory / name for name in _VIDEO_SPECS[stream].file_names]
    return next((path for path in candidates if path.is_file()), candidates[0])


def _get_gesture_frames(entry: dict[str, str], stream: Stream) -> range:
    _, *bounds = entry[_VIDEO_SPECS[stream].list_key].split(":")
    return range(*map(int, bounds))


def _load_clip(
    videos: dict[Stream, Path], entry: dict[str, str], label: str, *, trimmed: bool, clutter: bool
) -> tuple[Recording, Sequence[Span]]:
    def read_captures(stream: Stream) -> Iterator[Capture]:
        path = videos[stream]
        gesture_frames = _get_gesture_frames(entry, stream)
        first_index = gesture_frames.start if trimmed else 0
        camera = DEPTH_CAMERA if path.name in ("sk_depth.avi", "sk_wrapped.avi") else None
        index = 0
        for index, (_, bgr) in enumerate(read_video_frames(path)):
            if not trimmed or index in gesture_frames:
                stamp = (index - first_index) * NANOSECONDS_PER_SECOND // _VIDEO_SPECS[stream].fps
                yield Capture(stream, stamp, partial(_decode_image, stream, bgr, clutter), camera)
        if index < gesture_frames.start + len(gesture_frames) // 2:
            raise GestureError(
                f"{path} ends at frame {index}, but its gesture ends at frame {gesture_frames.stop}"
            )

    depth_frames = _get_gesture_frames(entry, "depth")
    depth_fps = _VIDEO_SPECS["depth"].fps
    start = 0 if trimmed else depth_frames.start / depth_fps
    span = Span(start, start + len(depth_frames) / depth_fps, label)
    return Recording(tuple(videos), lambda: merge_by_stamp(map(read_captures, videos))), [span]


def _decode_image(stream: Stream, bgr: Array, clutter: bool) -> Array:
    if stream != "depth":
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB if stream == "color" else cv2.COLOR_BGR2GRAY)
    depth: Array = _MILLIMETRES_BY_GRAY_LEVEL[bgr[..., 0]]
    if clutter:
        depth[depth == 0] = 950
        cv2.ellipse(
            depth,
            center=(290, 250),
            axes=(70, 75),
            angle=0,
            startAngle=0,
            endAngle=360,
            color=[250],
            thickness=18,
        )
    return depth

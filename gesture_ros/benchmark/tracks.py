"""The skeleton classifier's inputs for every hand of a clip, cached on disk."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from gesture_ros.arrays import Array
from gesture_ros.classification.observation_sampler import ObservationSampler
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.core.hand_groups import HandGrouper
from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import HandSkeleton
from gesture_ros.core.ticks import FrameDecimator
from gesture_ros.datasets.clips import Clip, compute_digest, get_cache_directory, get_code_version
from gesture_ros.files import replace_atomically
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import append_flush_frames
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.inputs import Playback
from gesture_ros.settings.parameters import Settings

_TRACKING_PACKAGES = (
    "core",
    "imaging",
    "tracking",
    "classification",
    "stages",
    "pipeline",
    "recordings",
    "datasets",
)
_TENSOR_NAMES = ("joints", "track", "visibility", "side", "sequence_ends", "updates")
_NO_JOINTS = np.zeros((JOINT_COUNT, 3), np.float32)


@dataclass(frozen=True)
class ClipTimeline:
    """A clip's first and last stamp, and its annotations in seconds from the first."""

    first_stamp: int
    last_stamp: int
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class ClipTracks:
    """The observations of all sequences, concatenated; a sequence starts from an empty window.

    Each row of `updates` is one classifier output: its stamp, track id and observation index.
    """

    timeline: ClipTimeline
    joints: Array
    track: Array
    visibility: Array
    side: Array
    sequence_ends: Array
    updates: Array

    @classmethod
    def read(cls, path: Path) -> ClipTracks:
        with safe_open(path, "numpy") as file:
            first_stamp, last_stamp, spans = json.loads(file.metadata()["timeline"])
            timeline = ClipTimeline(first_stamp, last_stamp, tuple(Span(*span) for span in spans))
            return cls(timeline, *map(file.get_tensor, _TENSOR_NAMES))

    def get_sequence_slices(self) -> list[slice]:
        ends = self.sequence_ends.tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def get_tracks_path(clip: Clip, settings: Settings, rate: int) -> Path:
    version = get_code_version(*_TRACKING_PACKAGES)
    key = compute_digest(version, clip.name, clip.version, rate, settings.dump_vision_settings())
    return get_cache_directory() / "tracks" / f"{key}.safetensors"


def write_tracks(clip: Clip, settings: Settings, pack: Pack) -> None:
    """Cache the clip's tracks. A video passes through the hand tracker."""
    recording, spans = clip.load()
    if recording.topics == (SKELETON_TOPIC,):
        inputs = list(recording.read_messages())
        first_stamp, last_stamp = inputs[0].stamp, inputs[-1].stamp
        outputs = list(append_flush_frames(inputs))
    else:
        playback = Playback(recording, settings, pack)
        outputs = [
            output for output in playback.iterate_outputs() if isinstance(output, HandSkeleton)
        ]
        first_stamp, last_stamp = playback.first_stamp or 0, playback.last_stamp
    skeletons = (output for output in outputs if isinstance(output, HandSkeleton))
    tensors = _collect_tensors(skeletons, settings, pack.manifest.rate)
    timeline = json.dumps(astuple(ClipTimeline(first_stamp, last_stamp, tuple(spans))))
    with replace_atomically(get_tracks_path(clip, settings, pack.manifest.rate)) as temporary_path:
        save_file(tensors, temporary_path, {"timeline": timeline})


def _collect_tensors(
    skeletons: Iterable[HandSkeleton], settings: Settings, rate: int
) -> dict[str, Array]:
    grouper, decimator = HandGrouper[HandSkeleton](), FrameDecimator(rate)
    sequences: list[list[Observation]] = []
    # Each live track's observer, and the index of its sequence.
    live_tracks: dict[int, tuple[ObservationSampler, int]] = {}
    updates = []
    for skeleton in skeletons:
        group = grouper.add_message(skeleton)
        if group is None or not decimator.accept_frame(group.stamp):
            continue
        previous_tracks, live_tracks = {} if decimator.has_time_jump else live_tracks, {}
        for track_id, message in group.hands.items():
            observer, sequence_index = previous_tracks.get(track_id) or (
                ObservationSampler("skeleton", Preprocessing(), settings, rate),
                -1,
            )
            observations = observer.sample_observations(message)
            for observation in observations:
                if observation.is_restart or sequence_index < 0:
                    sequence_index = len(sequences)
                    sequences.append([])
                sequences[sequence_index].append(observation)
            if observations:
                offset = len(sequences[sequence_index]) - 1
                updates.append((group.stamp, track_id, sequence_index, offset))
            live_tracks[track_id] = observer, sequence_index
    starts = np.cumsum([0, *map(len, sequences)])
    rows = [observation for sequence in sequences for observation in sequence]
    return {
        "joints": np.array([_NO_JOINTS if row.frame is None else row.frame for row in rows]),
        "track": np.array([row.track_row for row in rows]),
        "visibility": np.array([row.visibility for row in rows], np.uint8),
        "side": np.array([row.side for row in rows], np.uint8),
        "sequence_ends": starts[1:].copy(),
        "updates": np.array(
            [
                (stamp, track_id, starts[index] + offset)
                for stamp, track_id, index, offset in updates
            ]
        ),
    }

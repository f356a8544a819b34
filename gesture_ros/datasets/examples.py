"""Network inputs, computed from clips by the live pipeline stages and cached on disk."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track
from safetensors import safe_open
from safetensors.numpy import save_file

from gesture_ros.arrays import Array
from gesture_ros.classification.observation_sampler import ObservationSampler
from gesture_ros.classification.preprocessing import Observation, get_frame_shape
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import DetectionState, HandSkeleton
from gesture_ros.core.ticks import stamp_to_tick
from gesture_ros.datasets.clips import Clip, compute_digest, get_cache_directory, get_code_version
from gesture_ros.errors import GestureError
from gesture_ros.files import replace_atomically
from gesture_ros.packs.manifest import Modality, Preprocessing
from gesture_ros.parallel import map_in_processes
from gesture_ros.pipeline.graph import build_vision_stage, plan_modality_stages
from gesture_ros.pipeline.runner import InputMessage, Pipeline
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.primary_hand import select_primary_hand
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs

# A source change in any of these subpackages invalidates the cache.
_PREPROCESSING_PACKAGES = (
    "core",
    "imaging",
    "tracking",
    "classification",
    "stages",
    "pipeline",
    "recordings",
    "datasets",
)
_MAX_GAP_SECONDS = 3600
_NO_FRAME = -1
# Fewer clips do not repay the start of a process.
_MIN_CLIPS_PER_PROCESS = 32


@dataclass(frozen=True)
class Example:
    """One preprocessed clip in one modality.

    `frame_indices[tick]` indexes the stored frames, and is -1 where no hand is detected.
    """

    path: Path
    frame_indices: Array
    track: Array
    spans: tuple[Span, ...]

    @classmethod
    def open(cls, path: Path) -> Example:
        with safe_open(path, "numpy") as file:
            spans = tuple(Span(*fields) for fields in json.loads(file.metadata()["spans"]))
            return cls(path, file.get_tensor("rows"), file.get_tensor("track"), spans)

    def read_frames(self, indices: Array) -> Array:
        """Return the frames at `indices`, reading only the file range that contains them."""
        with safe_open(self.path, "numpy") as file:
            stored_frames = file.get_slice("frames")
            if not len(indices):
                return np.zeros((0, *stored_frames.get_shape()[1:]), np.float16)
            start, stop = int(indices.min()), int(indices.max()) + 1
            return np.asarray(stored_frames[start:stop][indices - start])

    def iter_observations(self) -> Iterator[Observation]:
        """Yield the classifier's input for each tick."""
        with safe_open(self.path, "numpy") as file:
            states = file.get_tensor("states").tolist()
            stored_frames = file.get_slice("frames")
            for index, position, (visibility, is_restart) in zip(
                self.frame_indices.tolist(), self.track, states, strict=True
            ):
                frame = None
                if index != _NO_FRAME:
                    frame = stored_frames[index : index + 1][0].astype(np.float32)
                yield Observation(
                    DetectionState(visibility), frame, position, is_restart=bool(is_restart)
                )


@dataclass(frozen=True)
class ExampleCache:
    """The on-disk cache of examples for one preprocessing configuration."""

    inputs: Mapping[Modality, Preprocessing]
    rate: int
    settings: Settings

    def get_path(self, clip: Clip, modality: Modality) -> Path:
        key = compute_digest(
            get_code_version(*_PREPROCESSING_PACKAGES),
            clip.name,
            clip.version,
            clip.label,
            self.inputs[modality].model_dump(),
            self.rate,
            self.settings.dump_vision_settings(),
        )
        return get_cache_directory() / "examples" / modality / f"{key}.safetensors"

    def is_cached(self, clip: Clip) -> bool:
        return all(self.get_path(clip, modality).is_file() for modality in self.inputs)

    def prepare_all(self, clips: Sequence[Clip], job_count: int = 1) -> None:
        """Preprocess all uncached clips, then raise one error that lists every unreadable clip."""
        uncached_clips = [clip for clip in clips if not self.is_cached(clip)]
        job_count = min(job_count, len(uncached_clips) // _MIN_CLIPS_PER_PROCESS)
        results = track(
            map_in_processes(self._try_prepare, uncached_clips, job_count),
            description="Preparing clips",
            total=len(uncached_clips),
            console=Console(stderr=True),
            disable=not uncached_clips,
        )
        if error_messages := [message for message in results if message is not None]:
            raise GestureError("\n".join(error_messages))

    def _try_prepare(self, clip: Clip) -> str | None:
        """Return the error message if `clip` is unreadable."""
        try:
            self.prepare(clip)
        except GestureError as error:
            return str(error)
        return None

    def prepare(self, clip: Clip) -> None:
        """Preprocess and cache all modalities of `clip` in a single pass."""
        try:
            recording, spans = clip.load()
            collectors = self._collect_observations(recording.topics, recording.read_messages())
        except GestureError as error:
            raise GestureError(f"clip {clip.name}: {error}") from None
        for modality, collector in collectors.items():
            tensors = collector.to_tensors(get_frame_shape(modality, self.inputs[modality]))
            stored_spans = spans
            if not spans and clip.label:
                stored_spans = [Span(0, len(collector.ticks) / self.rate, clip.label)]
            metadata = {"spans": json.dumps([astuple(span) for span in stored_spans])}
            with replace_atomically(self.get_path(clip, modality)) as temporary_path:
                save_file(tensors, temporary_path, metadata)

    def _collect_observations(
        self, topics: tuple[str, ...], messages: Iterable[InputMessage]
    ) -> dict[Modality, _ObservationCollector]:
        single_hand_settings = self.settings.apply_overrides({"max_hands": 1})
        if topics == (SKELETON_TOPIC,):
            messages = select_primary_hand(
                message for message in messages if isinstance(message, HandSkeleton)
            )
        remaining_messages = iter(messages)
        first_message = next(remaining_messages, None)
        if first_message is None:
            raise GestureError("the recording has no frames")

        collectors = {}
        stages = []
        for spec in plan_modality_stages(self.settings, self.inputs, topics):
            stage: Stage
            if spec.modality is None:
                stage = build_vision_stage(spec, single_hand_settings, self.rate)
            else:
                observer = ObservationSampler(
                    spec.modality, spec.preprocessing, self.settings, self.rate
                )
                stage = _ObservationCollector(observer, first_message.stamp, self.rate)
                collectors[spec.modality] = stage
            stages.append((spec, stage))
        pipeline = Pipeline(stages)
        for _ in pipeline.process_messages(chain([first_message], remaining_messages)):
            pass

        for modality in self.inputs:
            if modality not in collectors or not collectors[modality].ticks:
                reason = (
                    "; ".join(pipeline.get_warnings()) or f"available topics: {', '.join(topics)}"
                )
                raise GestureError(f"no frames for {modality} ({reason})")
        return collectors


class _TickRecord(NamedTuple):
    frame_index: int
    position: Array
    visibility: DetectionState
    is_restart: bool


class _ObservationCollector(Stage):
    """Replaces a classifier stage, and records the observations that it would receive.

    Annotation times are relative to `start_stamp`, so each observation is stored at the tick of
    its own stamp, and gaps are padded.
    """

    def __init__(self, observer: ObservationSampler, start_stamp: int, rate: int) -> None:
        self._observer = observer
        self._start_tick = stamp_to_tick(start_stamp, rate)
        self._rate = rate
        self._last_frame: Array | None = None
        self._frames: list[Array] = []
        self.ticks: list[_TickRecord] = []

    def process_message(self, topic: str, message: InputMessage, now: float) -> StageOutputs:
        observations = self._observer.sample_observations(message)
        if not observations:
            return []
        new_tick_count = (
            stamp_to_tick(message.stamp, self._rate) - self._start_tick + 1 - len(self.ticks)
        )
        if new_tick_count > _MAX_GAP_SECONDS * self._rate:
            raise GestureError(f"timestamps on {topic} jump by more than {_MAX_GAP_SECONDS} s")
        if new_tick_count > 0:
            padding = [Observation(DetectionState.BLIND)] * (new_tick_count - len(observations))
            for observation in (padding + observations)[-new_tick_count:]:
                self._record_observation(observation)
        return []

    def to_tensors(self, shape: tuple[int, ...]) -> dict[str, Array]:
        return {
            "rows": np.array([tick.frame_index for tick in self.ticks], np.int32),
            "track": np.array([tick.position for tick in self.ticks]),
            "states": np.array(
                [(tick.visibility, tick.is_restart) for tick in self.ticks], np.uint8
            ),
            "frames": np.array(self._frames, np.float16).reshape(-1, *shape),
        }

    def _record_observation(self, observation: Observation) -> None:
        frame_index = _NO_FRAME
        if observation.frame is not None:
            if observation.frame is not self._last_frame:
                self._frames.append(observation.frame.astype(np.float16))
                self._last_frame = observation.frame
            frame_index = len(self._frames) - 1
        self.ticks.append(
            _TickRecord(
                frame_index, observation.track_row, observation.visibility, observation.is_restart
            )
        )

"""Runs the stage graph in one process, without ROS."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gesture_ros.core.hand_groups import HandGrouper
from gesture_ros.core.messages import CROP_TOPIC, SKELETON_TOPIC
from gesture_ros.core.observations import (
    NANOSECONDS_PER_SECOND,
    Capture,
    DetectionState,
    HandCrop,
    HandSkeleton,
)
from gesture_ros.errors import BadImageError
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.graph import StageSpec, build_stage, plan_graph
from gesture_ros.pipeline.routing import Endpoint, route_messages
from gesture_ros.settings.parameters import Settings
from gesture_ros.stages.stage import Stage, StageOutputs

InputMessage = Capture | HandCrop | HandSkeleton

_FLUSH_FRAME_COUNT = 30
_REPEATED_FRAME_COUNT = 10
_FLUSH_FPS = 30


def get_input_topic(message: InputMessage) -> str:
    if isinstance(message, Capture):
        return message.stream
    return CROP_TOPIC if isinstance(message, HandCrop) else SKELETON_TOPIC


class StreamClock:
    """A monotonic clock: the elapsed seconds of the longest stream, excluding stamp jumps."""

    _MAX_GAP_SECONDS = 2.0

    def __init__(self) -> None:
        self._streams: dict[str, tuple[int, float]] = {}
        self.now = 0.0

    def advance_time(self, message: InputMessage) -> float:
        topic = get_input_topic(message)
        stamp, elapsed = self._streams.get(topic, (message.stamp, self.now))
        delta_seconds = (message.stamp - stamp) / NANOSECONDS_PER_SECOND
        elapsed = (
            elapsed + delta_seconds if abs(delta_seconds) < self._MAX_GAP_SECONDS else self.now
        )
        self._streams[topic] = (message.stamp, elapsed)
        self.now = max(self.now, elapsed)
        return self.now


class Pipeline:
    """Delivers each message to the stages that subscribe to it, timed by the input stamps."""

    def __init__(self, stages: Sequence[tuple[StageSpec, Stage]]) -> None:
        self._stages = stages
        self._clock = StreamClock()
        self.modalities = [stage_spec.modality for stage_spec, _ in stages if stage_spec.modality]
        self.image_errors: set[str] = set()
        # A bound method here would form a reference cycle, and the networks' native memory, which
        # the garbage collector does not count, would outlive the pipeline.
        self._endpoints = [
            Endpoint.from_stage_spec(
                stage_spec, partial(_deliver_message, stage, self._clock, self.image_errors)
            )
            for stage_spec, stage in stages
        ]

    @classmethod
    def from_settings(
        cls,
        settings: Settings,
        pack: Pack,
        input_topics: Collection[str],
        overlay: bool = False,
        hands: bool = False,
    ) -> Pipeline:
        stage_specs = plan_graph(settings, pack, input_topics, overlay, hands)
        return cls(
            [(stage_spec, build_stage(stage_spec, settings, pack)) for stage_spec in stage_specs]
        )

    def process_message(self, message: InputMessage) -> StageOutputs:
        """Return the outputs of all stages that result from `message`."""
        self._clock.advance_time(message)
        return route_messages(self._endpoints, [(get_input_topic(message), message)])

    def flush_pending(self) -> StageOutputs:
        """Complete the ticks that are still waiting for a stream."""
        outputs: StageOutputs = []
        for _, stage in self._stages:
            pending_outputs = stage.poll_outputs(self._clock.now + 1.0)
            outputs += pending_outputs + route_messages(self._endpoints, pending_outputs)
        return outputs

    def process_messages(self, messages: Iterable[InputMessage]) -> Iterator[tuple[str, Any]]:
        for message in messages:
            yield from self.process_message(message)
        yield from self.flush_pending()

    def get_warnings(self) -> list[str]:
        return sorted(self.image_errors) + [
            warning for _, stage in self._stages for warning in stage.get_warnings()
        ]


def _deliver_message(
    stage: Stage, clock: StreamClock, image_errors: set[str], topic: str, message: Any
) -> StageOutputs:
    try:
        return stage.process_message(topic, message, clock.now)
    except BadImageError as error:
        image_errors.add(f"dropping {topic} frames: {error}")
        return []


def generate_flush_frames(last_messages: Collection[InputMessage]) -> Iterator[InputMessage]:
    """Repeat `last_messages`, then yield empty frames, to complete a gesture in progress."""
    for frame_number in range(1, _FLUSH_FRAME_COUNT + 1):
        for message in last_messages:
            stamp = message.stamp + frame_number * NANOSECONDS_PER_SECOND // _FLUSH_FPS
            if frame_number <= _REPEATED_FRAME_COUNT:
                yield replace(message, stamp=stamp)
            elif isinstance(message, Capture):
                value = np.uint16(0) if message.stream == "depth" else np.uint8(128)
                yield replace(message, stamp=stamp, decode=partial(np.full, (24, 32), value))
            else:
                blank = type(message)(stamp, DetectionState.BLIND, track_id=message.track_id)
                yield replace(blank, frame_id=message.frame_id, track_ids=message.track_ids)


def append_flush_frames(messages: Iterable[InputMessage]) -> Iterator[InputMessage]:
    last_messages: dict[str, list[InputMessage]] = {}
    groupers: dict[str, HandGrouper[HandCrop | HandSkeleton]] = defaultdict(HandGrouper)
    for message in messages:
        if isinstance(message, Capture):
            last_messages[message.stream] = [message]
        elif group := groupers[get_input_topic(message)].add_message(message):
            last_messages[get_input_topic(message)] = list(group.hands.values())
        yield message
    yield from generate_flush_frames(
        [message for frame in last_messages.values() for message in frame]
    )

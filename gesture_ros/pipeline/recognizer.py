"""The Python API: converts timestamped frames to gesture events."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import Event, Gesture, Hand, Hands
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, STREAMS, Capture, Stream
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.errors import GestureError
from gesture_ros.imaging.conversion import validate_image
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import (
    InputMessage,
    Pipeline,
    generate_flush_frames,
    get_input_topic,
)
from gesture_ros.settings.parameters import load_settings

__all__ = ["Event", "GestureError", "Hand", "Intrinsics", "Recognizer"]


class Recognizer:
    """Recognises gestures in one camera's frames, with the stages that the nodes run.

    `model` is a model pack's directory or name. Any node parameter can be given by keyword, such as
    `mirror=True` or `gestures=["swipe_left", "swipe_right"]`. Invalid input raises
    `GestureError`. `hands` holds the hands of the latest tick.
    """

    def __init__(self, model: str | Path = "incar", **parameters: Any) -> None:
        self._settings = load_settings({**parameters, "model": str(model)})
        self._pack = Pack.open(model)
        self._pipeline: Pipeline | None = self._build_pipeline()
        self._last_inputs: dict[str, InputMessage] = {}
        self._pixel_scales: dict[Stream, tuple[str, PixelScale]] = {}
        self.hands: list[Hand] = []

    @property
    def labels(self) -> tuple[str, ...]:
        return self._pack.manifest.labels

    def feed(
        self,
        seconds: float,
        *,
        color: Array | None = None,
        depth: Array | None = None,
        infrared: Array | None = None,
        camera: Intrinsics | None = None,
    ) -> list[Event]:
        """Process the images captured at `seconds`, and return the gestures that they complete.

        `color` is RGB. `depth` is integer millimetres or float metres. `camera` describes these
        images; feed streams with different intrinsics in separate calls. Event times use
        the same clock as `seconds`.
        """
        if not math.isfinite(seconds) or seconds < 0:
            raise GestureError(f"a frame's time must be 0 or more seconds, not {seconds}")
        captures = []
        for stream, image in zip(STREAMS, (color, depth, infrared), strict=True):
            if image is not None:
                # Copy: the caller may reuse its buffer while the frame is queued for its tick.
                pixels = np.array(image, order="C")
                validate_image(stream, pixels)
                captures.append(
                    Capture(
                        stream=stream,
                        stamp=round(seconds * NANOSECONDS_PER_SECOND),
                        decode=partial(np.asarray, pixels),
                        camera=camera,
                        pixel_scale=self._get_pixel_scale(stream, pixels.dtype.name),
                    )
                )
        self._last_inputs.update({get_input_topic(capture): capture for capture in captures})
        self._pipeline = pipeline = self._pipeline or self._build_pipeline()
        return self._collect_events(
            output for capture in captures for output in pipeline.process_message(capture)
        )

    def finish(self) -> list[Event]:
        """Return the event of a gesture that is still in progress, and reset all state."""
        pipeline, self._pipeline = self._pipeline, None
        events = []
        if pipeline is not None:
            flush_frames = generate_flush_frames(self._last_inputs.values())
            events = self._collect_events(pipeline.process_messages(flush_frames))
        self._last_inputs, self._pixel_scales, self.hands = {}, {}, []
        return events

    def _build_pipeline(self) -> Pipeline:
        return Pipeline.from_settings(self._settings, self._pack, STREAMS, hands=True)

    def _get_pixel_scale(self, stream: Stream, dtype_name: str) -> PixelScale:
        """Return the estimates for `stream`, which are reset when its dtype changes."""
        previous_dtype_name, pixel_scale = self._pixel_scales.get(stream, ("", PixelScale()))
        if dtype_name != previous_dtype_name:
            pixel_scale = PixelScale()
            self._pixel_scales[stream] = dtype_name, pixel_scale
        return pixel_scale

    def _collect_events(self, outputs: Iterable[tuple[str, Any]]) -> list[Event]:
        last_stamp = max((message.stamp for message in self._last_inputs.values()), default=0)
        events = []
        for _, output in outputs:
            if isinstance(output, Gesture):
                events.append(Event.from_gesture(output, 0, last_stamp))
            elif isinstance(output, Hands):
                self.hands = list(output.hands)
        return events

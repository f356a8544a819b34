"""Prompts for gestures on the camera's clock, and annotates the observed motion."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import compute_palm_length, landmarks_to_rays
from gesture_ros.core.observations import HandSkeleton
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span

_MIN_PALM_LENGTHS_PER_SECOND = 1.2
_MIN_HAND_SECONDS = 0.3
_MIN_SPAN_SECONDS = 0.8
_MAX_RETRY_COUNT = 2
# Varied examples generalise better to later use.
_VARIATIONS = (
    "as you usually would",
    "quicker",
    "slower and larger",
    "from further back, or to one side",
    "smaller, with the hand turned a little",
    "casually, without looking",
)


class Prompt(NamedTuple):
    """One example to record. The label `none` requests motion that is not a gesture."""

    label: str
    duration_seconds: float


class RecordingPrompter:
    """Counts down to each prompt, and appends one span to `spans` for each attempt."""

    def __init__(
        self,
        prompts: Sequence[Prompt],
        *,
        countdown_seconds: float,
        show_message: Callable[[str], None],
    ) -> None:
        self._pending_prompts = deque(prompts)
        self._countdown_seconds = countdown_seconds
        self._show_message = show_message
        self._start_time: float | None = None
        self._current_time = 0.0
        self._shown_countdown: int | None = None
        self._retry_count = 0
        self._observations: list[tuple[float, HandSkeleton]] = []
        self.spans: list[Span] = []

    @property
    def is_done(self) -> bool:
        return not self._pending_prompts

    def update_prompt(self, time: float, skeleton: HandSkeleton) -> None:
        """Advance to `time`, in seconds since the first frame."""
        if self.is_done:
            return
        self._current_time = time
        prompt = self._pending_prompts[0]
        if self._start_time is None:
            self._start_time = time + self._countdown_seconds
            self._shown_countdown = None
            self._observations = []
            self._announce_prompt(prompt)
        countdown = max(math.ceil(self._start_time - time), 0)
        if countdown != self._shown_countdown:
            self._shown_countdown = countdown
            self._show_message(f"  {countdown}" if countdown else "  Go")
        if time >= self._start_time and skeleton.landmarks is not None:
            self._observations.append((time, skeleton))
        if time >= self._start_time + prompt.duration_seconds:
            self._finish_attempt(prompt.label, self._start_time)
            self._start_time = None

    def abort_current_prompt(self) -> None:
        """Annotate an incomplete gesture as ignored, so that it is no example of any class."""
        if self._start_time is None or self._current_time <= self._start_time:
            return
        if self._pending_prompts[0].label != NONE_LABEL:
            self.spans.append(Span(self._start_time, self._current_time, IGNORE_LABEL))

    def _announce_prompt(self, prompt: Prompt) -> None:
        if prompt.label == NONE_LABEL:
            instruction = f"move about for {prompt.duration_seconds:g} s, with no gesture"
        else:
            example_count = sum(span.label == prompt.label for span in self.spans)
            instruction = f"{prompt.label}, {_VARIATIONS[example_count % len(_VARIATIONS)]}"
        self._show_message(f"Next: {instruction} ({len(self._pending_prompts)} to go)")

    def _finish_attempt(self, label: str, start_time: float) -> None:
        span: Span | None
        if label == NONE_LABEL:
            span = Span(start_time, self._current_time, NONE_LABEL)
        else:
            span = self._find_motion_span(label)
        self.spans.append(span or Span(start_time, self._current_time, IGNORE_LABEL))
        if span is None and self._retry_count < _MAX_RETRY_COUNT:
            self._retry_count += 1
            self._show_message("  No moving hand was seen. Come nearer, or add light; once more.")
            return
        self._show_message("  Rest" if span else "  No moving hand was seen; skipping this one.")
        self._retry_count = 0
        self._pending_prompts.popleft()

    def _find_motion_span(self, label: str) -> Span | None:
        """Return the interval from the first to the last frame in which the hand moves."""
        times = np.array([time for time, _ in self._observations])
        if not times.size or times[-1] - times[0] < _MIN_HAND_SECONDS:
            return None
        rays = np.array(
            [
                landmarks_to_rays(skeleton.landmarks, skeleton.camera)
                for _, skeleton in self._observations
                if skeleton.landmarks is not None and skeleton.camera
            ]
        )
        displacements = np.linalg.norm(np.diff(rays[..., :2], axis=0), axis=-1).mean(axis=1)
        relative_displacements = displacements / compute_palm_length(rays[1:])
        moving_indices = np.flatnonzero(
            relative_displacements > _MIN_PALM_LENGTHS_PER_SECOND * np.diff(times)
        )
        if not moving_indices.size:
            return None
        start = float(times[moving_indices[0]])
        end = float(times[moving_indices[-1] + 1])
        return Span(start, max(end, start + _MIN_SPAN_SECONDS), label)

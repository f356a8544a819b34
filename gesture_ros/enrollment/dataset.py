"""The input of one enrollment: the preprocessed recordings and their usable examples."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gesture_ros.classification.prototype_matcher import MIN_DETECTION_COUNT
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.clips import Clip
from gesture_ros.datasets.examples import Example, ExampleCache
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import Modality
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.graph import plan_graph
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.settings.parameters import Settings

_MIN_EXAMPLE_COUNT = 2


class ExampleKey(NamedTuple):
    """Identifies one annotated gesture."""

    recording_index: int
    span: Span


class EnrollmentDataset:
    """`recordings` holds each clip in the `modalities` that all clips provide."""

    def __init__(self, base_pack: Pack, clips: Sequence[Clip], settings: Settings) -> None:
        manifest = base_pack.manifest
        self._clip_names = [clip.name for clip in clips]
        self.modalities = _find_common_modalities(base_pack, clips, settings)
        inputs = {modality: manifest.modalities[modality].input for modality in self.modalities}
        cache = ExampleCache(inputs, manifest.rate, settings)
        cache.prepare_all(clips)
        self.recordings = [
            {modality: Example.open(cache.get_path(clip, modality)) for modality in inputs}
            for clip in clips
        ]
        self.example_keys = [
            ExampleKey(recording_index, span)
            for recording_index, recording in enumerate(self.get_recordings(self.modalities[0]))
            for span in recording.spans
            if span.label not in (NONE_LABEL, IGNORE_LABEL)
        ]
        self.labels = tuple(dict.fromkeys(key.span.label for key in self.example_keys))
        self.skip_messages: dict[ExampleKey, str] = {}
        self._skip_examples_without_hand(manifest.rate)
        self._validate_example_counts(manifest.labels)

    def get_recordings(
        self, modality: Modality, ignored_labels: Collection[str] = ()
    ) -> list[Example]:
        """Return the recordings in `modality`, with `ignored_labels` relabelled as `ignore`."""
        examples = [recording[modality] for recording in self.recordings]
        return [
            _ignore_spans(example, [span for span in example.spans if span.label in ignored_labels])
            for example in examples
        ]

    def skip_example(self, key: ExampleKey, reason: str) -> None:
        """Relabel the example as `ignore`, so that it is neither a positive nor a negative."""
        index, span = key
        self.example_keys.remove(key)
        self.recordings[index] = {
            modality: _ignore_spans(example, [span])
            for modality, example in self.recordings[index].items()
        }
        self.skip_messages[key] = (
            f"skipped the {span.label} at {span.start:.1f} s of {self._clip_names[index]}: {reason}"
        )

    def _skip_examples_without_hand(self, rate: int) -> None:
        modality = "skeleton" if "skeleton" in self.modalities else self.modalities[0]
        for key in list(self.example_keys):
            ticks = slice(max(round(key.span.start * rate), 0), round(key.span.end * rate))
            frame_indices = self.recordings[key.recording_index][modality].frame_indices[ticks]
            if np.count_nonzero(frame_indices >= 0) < MIN_DETECTION_COUNT:
                self.skip_example(key, f"the {modality} modality detects no hand in it")

    def _validate_example_counts(self, base_labels: Collection[str]) -> None:
        counts = Counter(key.span.label for key in self.example_keys)
        for label in self.labels:
            if label in base_labels or counts[label] >= _MIN_EXAMPLE_COUNT:
                continue
            reasons = [text for key, text in self.skip_messages.items() if key.span.label == label]
            detail = f" ({reasons[0]})" if reasons else ""
            raise GestureError(
                f"{label} has {'one' if counts[label] else 'no'} usable example{detail}; "
                f"a new gesture requires {_MIN_EXAMPLE_COUNT}, and 5 are recommended"
            )


def _find_common_modalities(
    pack: Pack, clips: Sequence[Clip], settings: Settings
) -> list[Modality]:
    modalities = list(pack.manifest.modalities)
    for clip in clips:
        recording, _ = clip.load()
        available = {stage.modality for stage in plan_graph(settings, pack, recording.topics)}
        modalities = [modality for modality in modalities if modality in available]
    if not modalities:
        raise GestureError("the recordings have no modality in common")
    return modalities


def _ignore_spans(example: Example, ignored_spans: Collection[Span]) -> Example:
    spans = tuple(
        replace(span, label=IGNORE_LABEL) if span in ignored_spans else span
        for span in example.spans
    )
    return replace(example, spans=spans)

"""Validates enrolled models by replaying the user's recordings through the live stages."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from gesture_ros.core.messages import Event, Scores
from gesture_ros.enrollment.dataset import EnrollmentDataset, ExampleKey
from gesture_ros.enrollment.idle_motion import find_idle_spans
from gesture_ros.evaluation.cached_scores import replay_modalities
from gesture_ros.evaluation.threshold_sweep import replay_fusion
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import Manifest, Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import Settings

_FOLD_COUNT = 5
_WARM_UP_SECONDS = 1.0
_MAX_EVENT_LATENCY_SECONDS = 1.0
_MAX_LABEL_DELAY_SECONDS = 1.0
_DELAY_MARGIN_SECONDS = 0.25
_MAX_IDLE_SECONDS = 180

Models = Mapping[Modality, ModalityModel]


def get_replay_ticks(start: float, end: float, rate: int) -> range:
    """Return the ticks from a warm-up before `start` until the last event for `end` is due."""
    first_tick = max(round((start - _WARM_UP_SECONDS) * rate), 0)
    return range(first_tick, round((end + 2 * _MAX_EVENT_LATENCY_SECONDS) * rate))


def detect_events(scores: Sequence[Scores], settings: Settings, pack: Pack) -> list[Event]:
    """Return the events for `scores`, with all gestures enabled and no wake or stop gesture."""
    settings = settings.apply_overrides({"gestures": [], "wake_gesture": "", "stop_gesture": ""})
    return replay_fusion(scores, tuple(pack.manifest.modalities), settings, pack)


class EnrollmentValidator:
    def __init__(
        self, dataset: EnrollmentDataset, pack_directory: Path, settings: Settings
    ) -> None:
        self._dataset = dataset
        self._pack_directory = pack_directory
        self._settings = settings

    def cross_validate(
        self, build_models: Callable[[Collection[ExampleKey]], Models], manifest: Manifest
    ) -> dict[ExampleKey, list[Scores]]:
        """Return each example's scores from `build_models(fold)`, which must exclude that fold."""
        dataset, pack = self._dataset, Pack(self._pack_directory, manifest)
        folds: list[list[ExampleKey]] = [[] for _ in range(_FOLD_COUNT)]
        label_counts = Counter[str]()
        for key in dataset.example_keys:
            folds[label_counts[key.span.label] % _FOLD_COUNT].append(key)
            label_counts[key.span.label] += 1
        scores = {}
        for fold in filter(None, folds):
            models = build_models(fold)
            for key in fold:
                ticks = get_replay_ticks(key.span.start, key.span.end, manifest.rate)
                recording = dataset.recordings[key.recording_index]
                scores[key] = replay_modalities(recording, models, pack, ticks)
        return {key: scores[key] for key in dataset.example_keys}

    def detect_example_events(
        self, key: ExampleKey, scores: Sequence[Scores], manifest: Manifest
    ) -> list[Event]:
        """Return the example's events, including late ones until shortly after the next starts."""
        deadline = key.span.end + _MAX_EVENT_LATENCY_SECONDS
        for recording_index, span in self._dataset.example_keys:
            if recording_index == key.recording_index and span.start > key.span.start:
                deadline = min(deadline, span.start + _MAX_EVENT_LATENCY_SECONDS / 2)
        events = detect_events(scores, self._settings, Pack(self._pack_directory, manifest))
        return [event for event in events if key.span.start <= event.time <= deadline]

    def add_label_delays(
        self, held_out_scores: Mapping[ExampleKey, Sequence[Scores]], manifest: Manifest
    ) -> Manifest:
        """Delay each network label that is emitted just before the event of an enrolled gesture."""
        configs = dict(manifest.label_configs)
        for key, scores in held_out_scores.items():
            if not manifest.get_label_config(key.span.label).matched:
                continue
            events = self.detect_example_events(key, scores, manifest)
            hit = next((event for event in events if event.label == key.span.label), None)
            if hit is None:
                continue
            for event in events:
                lead_seconds = hit.time - event.time
                config = configs.get(event.label, LabelConfig())
                if 0 < lead_seconds <= _MAX_LABEL_DELAY_SECONDS and not config.matched:
                    delay = max(lead_seconds + _DELAY_MARGIN_SECONDS, config.delay)
                    delay = round(min(delay, _MAX_LABEL_DELAY_SECONDS), 2)
                    configs[event.label] = config.model_copy(update={"delay": delay})
        return manifest.model_copy(update={"label_configs": configs})

    def detect_idle_events(self, models: Models, manifest: Manifest) -> tuple[list[str], float]:
        """Return the labels of the events in the idle spans, and the seconds replayed."""
        pack = Pack(self._pack_directory, manifest)
        labels: list[str] = []
        idle_seconds = 0.0
        for recording in self._dataset.recordings:
            for span in find_idle_spans(next(iter(recording.values())), manifest.rate):
                end = min(span.end, span.start + _MAX_IDLE_SECONDS - idle_seconds)
                if end <= span.start:
                    continue
                ticks = get_replay_ticks(span.start, end, manifest.rate)
                scores = replay_modalities(recording, models, pack, ticks)
                events = detect_events(scores, self._settings, pack)
                # The preceding gesture's event may be late.
                start = span.start + _MAX_EVENT_LATENCY_SECONDS / 2 if span.start > 0 else 0.0
                labels += [event.label for event in events if start <= event.time <= end]
                idle_seconds += end - span.start
        return labels, idle_seconds

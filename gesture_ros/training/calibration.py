"""Selects a pack's thresholds by replaying validation streams through the live stages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.datasets.examples import Example
from gesture_ros.evaluation.cached_scores import replay_modalities
from gesture_ros.evaluation.matching import match_events
from gesture_ros.evaluation.streams import filter_enabled_spans
from gesture_ros.evaluation.threshold_sweep import iterate_subsets, replay_fusion
from gesture_ros.evaluation.thresholds import SWEEP_THRESHOLDS, select_threshold
from gesture_ros.packs.manifest import Modality, make_modality_key
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings


def choose_thresholds(
    pack: Pack, streams: Sequence[Mapping[Modality, Example]]
) -> dict[str, float]:
    """Return a threshold for each subset of the modalities of any stream, by modality key."""
    models = {modality: load_model(pack, modality) for modality in pack.manifest.modalities}
    sweep_settings = [load_settings({"threshold": threshold}) for threshold in SWEEP_THRESHOLDS]
    # One row per threshold: the hit count and the false event count.
    counts: dict[str, Array] = defaultdict(lambda: np.zeros((len(SWEEP_THRESHOLDS), 2), int))
    for examples in streams:
        scores = replay_modalities(examples, models, pack)
        annotated_spans = next(iter(examples.values())).spans
        spans = filter_enabled_spans(annotated_spans, load_settings(), pack.manifest)
        for modalities in iterate_subsets(examples):
            key = make_modality_key(modalities)
            for index, settings in enumerate(sweep_settings):
                matches = match_events(spans, replay_fusion(scores, modalities, settings, pack))
                counts[key][index] += (len(matches.hits), len(matches.false_events))
    return {
        key: select_threshold(
            counts=dict(zip(SWEEP_THRESHOLDS, rows.tolist(), strict=True)),
            modality_count=len(key.split("+")),
        )
        for key, rows in counts.items()
    }

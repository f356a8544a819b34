import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gesture_ros.core.messages import Gesture, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.decision.thresholds import get_threshold
from gesture_ros.evaluation.threshold_sweep import ThresholdSweep
from gesture_ros.evaluation.thresholds import select_threshold
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

PACK = Pack.open("incar")
ALL_MODALITIES = ("depth", "normals", "skeleton")


def create_scores(label, score, modalities):
    labels = PACK.manifest.labels
    probabilities = np.zeros(len(labels))
    probabilities[[labels.index(label), labels.index("none")]] = score, 1 - score
    hand = DetectionState.HAND
    return [
        Scores(tick * NANOSECONDS_PER_SECOND // 15, modality, hand, hand, labels, probabilities, 0)
        for tick in range(15)
        for modality in modalities
    ]


@given(
    label=st.sampled_from(PACK.manifest.labels),
    modalities=st.sets(st.sampled_from(ALL_MODALITIES), min_size=1),
    values=st.lists(st.floats(0.01, 1), min_size=2, max_size=2).map(sorted),
)
def test_threshold_is_monotonic_in_the_setting(label, modalities, values):
    low, high = (
        get_threshold(label, modalities, load_settings({"threshold": value}), PACK.manifest)
        for value in values
    )
    assert values[0] <= low <= high + 1e-12


@pytest.mark.parametrize("threshold", [0.0, 0.8])
def test_raising_the_threshold_keeps_label_margins(threshold):
    stage = FusionStage(load_settings({"threshold": threshold}), PACK.manifest)
    outputs = [
        output
        for scores in create_scores("pull_in", 0.9, ["skeleton"])
        for _, output in stage.process_message("", scores, scores.stamp / NANOSECONDS_PER_SECOND)
    ]
    assert any(isinstance(output, Scores) for output in outputs)
    assert not any(isinstance(output, Gesture) for output in outputs)


@pytest.mark.parametrize(("modalities", "event_count"), [(["skeleton"], 0), (ALL_MODALITIES, 1)])
def test_sweep_applies_the_margin_of_the_fused_modalities(modalities, event_count):
    sweep = ThresholdSweep(modalities, load_settings(), PACK)
    for scores in create_scores("pull_in", 0.9, modalities):
        sweep.add_scores(scores)
    assert len(sweep.replays_by_threshold[0.65].gestures) == event_count


def test_threshold_under_one_half_can_be_selected_for_three_modalities():
    counts = {step / 100: (5, 0) for step in range(35, 100, 5)} | {0.45: (9, 0)}
    assert select_threshold(counts, modality_count=3) == 0.45
    assert select_threshold(counts, modality_count=2) > 0.5

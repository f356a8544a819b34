"""Rejection reasons, from the fusion stage to the diagnostics, on synthetic scores."""

from dataclasses import replace

import numpy as np
import pytest

from gesture_ros.core.messages import Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.core.rejection import RejectionReason, select_reason
from gesture_ros.decision.no_event_diagnostics import NoEventDiagnostics
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import EventTiming, Manifest, ModalityConfig
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

LABELS = ("left", "right", "click", "slow", "taught", "none")
MANIFEST = Manifest(
    name="test",
    labels=LABELS,
    rate=15,
    modalities={"skeleton": ModalityConfig(architecture="", window=2, frames=2)},
    meanings={
        "left": LabelConfig(return_stroke="right"),
        "slow": LabelConfig(delay=0.6),
        "taught": LabelConfig(matched=True),
    },
    timing=EventTiming(return_stroke=2),
)


def run_fusion(runs, settings):
    """Return the fused scores of `runs`, which are pairs of a label and a tick count."""
    stage, hand, fused = FusionStage(settings, MANIFEST), DetectionState.HAND, []
    for tick, label in enumerate(label for label, count in runs for _ in range(count)):
        stamp = tick * NANOSECONDS_PER_SECOND // 15
        probabilities = np.eye(len(LABELS))[LABELS.index(label)]
        scores = Scores(stamp, "skeleton", hand, hand, LABELS, probabilities, 0)
        outputs = stage.process_message("", scores, tick / 15)
        fused += [output for _, output in outputs if isinstance(output, Scores)]
    return fused


@pytest.mark.parametrize(
    ("runs", "settings", "label", "expected"),
    [
        ([("click", 1)], {}, "click", "DEBOUNCE"),
        ([("click", 20)], {}, "click", "NOT_RELEASED"),
        ([("left", 3), ("click", 4)], {}, "click", "COOLDOWN"),
        ([("left", 3), ("none", 12), ("right", 4)], {}, "right", "PAIR_COOLDOWN"),
        ([("slow", 3)], {}, "slow", "DELAYED"),
        ([("slow", 3), ("taught", 3)], {}, "slow", "MATCHED_GESTURE"),
        ([("slow", 3), ("click", 3)], {"stop_gesture": "click"}, "slow", "STOP_ACTIVE"),
        ([("click", 4)], {"gestures": "left"}, "click", "DISABLED"),
        ([("click", 4)], {"wake_gesture": "left"}, "click", "NOT_ARMED"),
        ([("click", 4)], {"wake_gesture": "click"}, "click", "WAKE_GESTURE"),
    ],
)
def test_fused_scores_carry_the_reason(runs, settings, label, expected):
    fused = run_fusion([("none", 8), *runs, ("none", 2)], load_settings(settings))
    reason = select_reason(scores.rejection_reasons.get(label) for scores in fused)
    assert reason is RejectionReason[expected]


@pytest.mark.parametrize(
    ("has_reasons", "suffix"), [(True, ", but gestures does not list it"), (False, "")]
)
def test_diagnostics_print_a_reason_that_follows_the_peak_and_never_infer_one(has_reasons, suffix):
    settings = load_settings({"gestures": "left"})
    diagnostics = NoEventDiagnostics(settings, MANIFEST)
    for scores in run_fusion([("none", 8), ("click", 6), ("none", 30), ("click", 1)], settings):
        diagnostics.add_message(scores if has_reasons else replace(scores, rejection_reasons={}))
    expected = f"click scored 1.00, over its threshold of 0.90{suffix}"
    assert diagnostics.get_findings()["best rejected"] == expected

"""Error causes and the threshold sweep, on synthetic scores and the real fusion stage."""

import io
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from gesture_ros.core.messages import FUSED_MODALITY, Event, Gesture, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.core.rejection import RejectionReason
from gesture_ros.evaluation.error_analysis import ErrorAnalyzer
from gesture_ros.evaluation.explanations import explain_errors
from gesture_ros.evaluation.matching import MatchCriteria, match_events
from gesture_ros.evaluation.threshold_sweep import FusionReplay, ThresholdSweep
from gesture_ros.evaluation.trace import Trace
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.annotations import Span
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

PACK = Pack.open("incar")
LABELS, RATE = PACK.manifest.labels, PACK.manifest.rate
MODALITIES = ("depth", "skeleton")
SWIPE_SPAN = Span(2, 3, "swipe_left")


def make_scores(tick, modality, scores_by_label, state=DetectionState.HAND):
    scores_by_label = scores_by_label | {"none": 1 - sum(scores_by_label.values())}
    stamp = tick * NANOSECONDS_PER_SECOND // RATE
    return Scores(
        stamp=stamp,
        modality=modality,
        window_state=state,
        visibility=state,
        labels=LABELS,
        probabilities=np.array([scores_by_label.get(label, 0.0) for label in LABELS]),
        onset=max(stamp - NANOSECONDS_PER_SECOND, 0),
    )


def make_pulse_messages(pulses, get_state=lambda _: DetectionState.HAND):
    """Yield 7 s of scores. Each pulse is (start, end, label, depth score, skeleton score)."""
    for tick in range(7 * RATE):
        time = tick / RATE
        for index, modality in enumerate(MODALITIES):
            scores_by_label = {
                label: scores[index] for start, end, label, *scores in pulses if start <= time < end
            }
            yield make_scores(tick, modality, scores_by_label, get_state(time))


def analyze_errors(messages, spans=(SWIPE_SPAN,), **overrides):
    settings = load_settings({"threshold": 0.7} | overrides)
    fusion = FusionStage(settings, PACK.manifest)
    trace = Trace(io.BytesIO(), settings, include_images=False)
    events = []
    for message in messages:
        trace.add_message(message)
        now = message.stamp / NANOSECONDS_PER_SECOND
        for _, output in fusion.process_message("", message, now):
            trace.add_message(output)
            if isinstance(output, Gesture):
                events.append(Event.from_gesture(output, 0, output.stamp))
    analyzer = ErrorAnalyzer(settings, PACK.manifest, events)
    read_excerpt = partial(trace.read_excerpt, 0)
    return explain_errors(match_events(spans, events), MatchCriteria(), analyzer, read_excerpt)


@pytest.mark.parametrize(
    ("pulses", "expected_causes", "expected_message"),
    [
        ([(2.4, 3, "swipe_left", 0.5, 0.5)], ["low score"], "0.50, under its threshold of 0.70"),
        ([(2.4, 3, "swipe_left", 0.9, 0.1)], ["modalities disagree"], "depth 0.90, skeleton 0.10"),
        ([(2.4, 3, "click", 0.6, 0.6)], ["looked like another"], "click scored 0.60"),
        ([(2.4, 3, "click", 1, 1)], ["wrong label"], "click was emitted during swipe_left"),
        ([(2.39, 2.45, "swipe_left", 1, 1)], ["too brief"], RejectionReason.DEBOUNCE.value),
        ([(4.5, 5.2, "swipe_left", 1, 1)], ["out of time"] * 2, "s after its end"),
        (
            [(1.55, 2, "click", 1, 1), (2, 2.3, "swipe_left", 1, 1)],
            ["other motion", "held back"],
            f"{RejectionReason.COOLDOWN.value}; click was emitted",
        ),
        # The recent click is not the cause: its cooldown has ended.
        (
            [(0.1, 0.5, "click", 1, 1), (2.39, 2.45, "swipe_left", 1, 1)],
            ["other motion", "too brief"],
            RejectionReason.DEBOUNCE.value,
        ),
    ],
)
def test_cause_of_a_miss(pulses, expected_causes, expected_message):
    errors = analyze_errors(make_pulse_messages(pulses))
    assert [error.cause.name for error in errors] == expected_causes
    assert expected_message in errors[-1].cause.message
    assert set(errors[-1].panels[0].curves) == {FUSED_MODALITY, *MODALITIES}


@pytest.mark.parametrize(
    ("get_state", "expected_cause"),
    [
        (lambda _: DetectionState.BLIND, "blind"),
        (lambda _: DetectionState.NO_HAND, "no hand"),
        (lambda time: DetectionState.HAND if time < 2.3 else DetectionState.NO_HAND, "hand lost"),
    ],
)
def test_cause_of_a_miss_without_a_hand(get_state, expected_cause):
    (error,) = analyze_errors(make_pulse_messages([], get_state))
    assert error.cause.name == expected_cause


def test_cause_of_a_miss_ignores_the_scores_of_the_next_gesture():
    messages = make_pulse_messages([(3.3, 4, "click", 1, 1)])
    (error,) = analyze_errors(messages, [SWIPE_SPAN, Span(3.1, 4, "click")])
    assert error.cause.name == "low score"


def test_cause_of_a_miss_while_disarmed():
    messages = make_pulse_messages([(2.4, 3, "swipe_left", 1, 1)])
    (error,) = analyze_errors(messages, wake_gesture="ok")
    assert error.cause.name == "not armed"
    assert RejectionReason.NOT_ARMED.value in error.cause.message


@pytest.mark.parametrize(
    ("label", "expected_cause"), [("swipe_right", "return stroke"), ("click", "hand leaving")]
)
def test_cause_of_a_false_event(label, expected_cause):
    def get_state(time):
        return DetectionState.HAND if time < 4.9 else DetectionState.NO_HAND

    errors = analyze_errors(make_pulse_messages([(4.6, 4.9, label, 1, 1)], get_state))
    assert errors[-1].cause.name == expected_cause


def test_each_hand_has_a_separate_score_panel():
    (error,) = analyze_errors(
        replace(
            make_scores(tick, "skeleton", {"swipe_left": score}), track_id=hand_id, track_ids=(1, 2)
        )
        for tick in range(5 * RATE)
        for hand_id, score in ((1, 0.0), (2, 0.5))
    )
    assert [panel.title for panel in error.panels] == ["swipe_left, hand 2", "swipe_left, hand 1"]
    final_y_values = [panel.curves[FUSED_MODALITY].rpartition(",")[2] for panel in error.panels]
    assert final_y_values == ["36", "72"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides", [{}, {"wake_gesture": "ok", "gesture_thresholds": "click=0.2"}]
)
def test_sweep_skips_idle_intervals_without_changing_the_gestures(overrides, monkeypatch):
    rng = np.random.default_rng(0)
    scores_by_tick = []
    for _ in range(14):
        label = rng.choice(["ok", "click", "swipe_left", "swipe_right"])
        scores_by_tick += [{}] * rng.choice([2, 20, 70, 200])
        scores_by_tick += [{label: rng.uniform(0.1, 1)}] * rng.integers(1, 20)
        scores_by_tick += [{label: 0.25}] * rng.choice([0, 0, 90])
    settings = load_settings(overrides)
    subset_reference = FusionReplay(MODALITIES, settings, PACK)
    threshold_settings = settings.apply_overrides({"threshold": 0.5})
    threshold_reference = FusionReplay(MODALITIES, threshold_settings, PACK)
    monkeypatch.setattr("gesture_ros.evaluation.threshold_sweep.SWEEP_THRESHOLDS", [0.5])
    sweep = ThresholdSweep([*MODALITIES, "normals"], settings, PACK)
    for tick, scores_by_label in enumerate(scores_by_tick):
        for modality in MODALITIES:
            for receiver in (subset_reference, threshold_reference, sweep):
                receiver.add_scores(make_scores(tick, modality, scores_by_label))
    assert subset_reference.gestures
    assert threshold_reference.gestures
    assert sweep.replays_by_modalities["depth+skeleton"].gestures == subset_reference.gestures
    assert sweep.replays_by_threshold[0.5].gestures == threshold_reference.gestures

    processed_stamps = []
    process_message = FusionStage.process_message

    def record_message(stage, topic, message, now):
        processed_stamps.append(message.stamp)
        return process_message(stage, topic, message, now)

    monkeypatch.setattr(FusionStage, "process_message", record_message)
    for tick in range(len(scores_by_tick), len(scores_by_tick) + 30 * RATE):
        processed_stamps.clear()
        for modality in MODALITIES:
            sweep.add_scores(make_scores(tick, modality, {}))
    assert processed_stamps == []

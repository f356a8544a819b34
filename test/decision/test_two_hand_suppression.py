import numpy as np
import pytest

from gesture_ros.core.messages import Gesture, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.decision.no_event_diagnostics import NoEventDiagnostics
from gesture_ros.decision.two_hand_suppression import OtherHandState, TwoHandSuppressor
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

HAND_POSITION = (0, 0, 0.8)


def get_final_state(get_other_position, tick_count=20):
    suppressor = TwoHandSuppressor(15)
    for tick in range(tick_count):
        other = get_other_position(tick)
        positions = {0: np.array(HAND_POSITION)} | ({} if other is None else {1: np.array(other)})
        states = suppressor.update_states(tick, positions)
    return states.get(0, OtherHandState.ABSENT)


def get_approaching_position(tick):
    return (max(0.4 - 0.03 * tick, 0.1), 0, 0.8)


@pytest.mark.parametrize(
    ("get_other_position", "expected"),
    [
        (lambda tick: (0.3, 0.02 * tick, 0.8), OtherHandState.MOVING),
        (lambda tick: (0.6 + 0.02 * tick, 0, 0.8), OtherHandState.MOVING),
        (get_approaching_position, OtherHandState.JOINED),
        (lambda tick: (0.3, 0, 0.8), OtherHandState.ABSENT),
        (lambda tick: (0.1, 0, 0.8), OtherHandState.ABSENT),
        (lambda tick: (1.2, 0.02 * tick, 0.8), OtherHandState.ABSENT),
        (lambda tick: np.multiply(get_approaching_position(tick), 2.5), OtherHandState.ABSENT),
    ],
    ids=[
        "moving beside it",
        "spreading away from it",
        "approaching it",
        "resting beside it",
        "resting where it passes",
        "another person's",
        "far behind it",
    ],
)
def test_only_the_same_persons_moving_hand_changes_the_state(get_other_position, expected):
    assert get_final_state(get_other_position) == expected


def test_state_expires_when_the_other_hand_leaves_or_stops():
    assert (
        get_final_state(lambda tick: get_approaching_position(tick) if tick < 10 else None, 40)
        == OtherHandState.ABSENT
    )
    assert get_final_state(get_approaching_position, 60) == OtherHandState.ABSENT


def run_swipe(get_other_position, manifest, **changes):
    """Return the labels detected for a swipe with score 1, and the rejection message."""
    settings, labels = load_settings(changes), manifest.labels
    stage, diagnostics, detected_labels = (
        FusionStage(settings, manifest),
        NoEventDiagnostics(settings, manifest),
        [],
    )
    for tick in range(20):
        for hand, position in enumerate((HAND_POSITION, get_other_position(tick))):
            label = "swipe_left" if hand == 0 and tick > 12 else "none"
            scores = Scores(
                tick * NANOSECONDS_PER_SECOND // 15,
                "skeleton",
                DetectionState.HAND,
                DetectionState.HAND,
                labels,
                np.equal(labels, label) * 1.0,
                0,
                track_id=hand,
                track_ids=(0, 1),
                position=np.array(position),
            )
            diagnostics.add_message(scores)
            for _, output in stage.process_message("", scores, tick / 15):
                diagnostics.add_message(output)
                if isinstance(output, Gesture):
                    detected_labels.append(output.label)
    return detected_labels, diagnostics.get_findings().get("best rejected", "")


def test_joined_hands_give_no_command_but_stop():
    manifest = Pack.open("incar").manifest
    detected_labels, reason = run_swipe(get_approaching_position, manifest)
    assert detected_labels == []
    assert reason.endswith("the other hand was moving beside it")
    assert run_swipe(get_approaching_position, manifest, stop_gesture="swipe_left")[0] == [
        "swipe_left"
    ]
    assert run_swipe(lambda tick: (0.4, 0.02 * tick, 0.8), manifest)[0] == ["swipe_left"]


def test_a_pack_without_a_two_hand_margin_ignores_the_other_hand():
    manifest = Pack.open("incar").manifest.model_copy(update={"two_hand_margin": 0.0})
    assert run_swipe(get_approaching_position, manifest)[0] == ["swipe_left"]

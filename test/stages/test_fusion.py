import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gesture_ros.core.messages import Gesture, Scores, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.decision.event_detector import EventDetector
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import get_default_label_configs, infer_label_configs
from gesture_ros.packs.manifest import Manifest, ModalityConfig
from gesture_ros.packs.migration import migrate_manifest
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

LABELS = ("swipe_left", "swipe_right", "ok", "none", "palm", "fist")
MODALITY_CONFIG = ModalityConfig(architecture="any", window=8, frames=8)
MANIFEST = Manifest(
    name="toy",
    labels=LABELS,
    rate=15,
    modalities={"depth": MODALITY_CONFIG, "skeleton": MODALITY_CONFIG},
    meanings=infer_label_configs(LABELS)
    | {pose: get_default_label_configs()[pose] for pose in ("ok", "palm")},
    default_threshold=0.6,
)


def create_scores(tick, modality, label, state=DetectionState.HAND, labels=LABELS):
    probabilities = 0.88 * np.eye(6)[LABELS.index(label)] + 0.03 * (np.arange(6) < 4)
    return Scores(
        tick * NANOSECONDS_PER_SECOND // 15, modality, state, state, labels, probabilities, 0
    )


def collect_outputs(
    script, message_type=Gesture, depth_arguments=None, manifest=MANIFEST, **settings
):
    """`script` has one label per second. `depth_arguments` overrides it for depth."""
    stage, outputs = FusionStage(load_settings(settings), manifest), []
    for tick, label in enumerate(np.repeat(script.split(), 15)):
        for message in (
            create_scores(tick, "skeleton", label),
            create_scores(tick, "depth", *(depth_arguments or [label])),
        ):
            outputs += [
                output
                for _, output in stage.process_message("", message, tick / 15)
                if isinstance(output, message_type)
            ]
    return outputs


def detect_labels(script, **settings):
    return [gesture.label for gesture in collect_outputs(script, **settings)]


def test_fusion_is_the_mean_or_a_weighted_mean():
    np.testing.assert_allclose(
        collect_outputs("ok", Scores, ["none"])[-1].probabilities, [0.03, 0.03, 0.47, 0.47, 0, 0]
    )
    weighted = collect_outputs("ok", Scores, ["none"], fusion_weights="skeleton=3")
    np.testing.assert_allclose(weighted[-1].probabilities, [0.03, 0.03, 0.69, 0.25, 0, 0])


def test_a_blind_branch_is_excluded_but_one_without_a_hand_scores_none():
    (gesture,) = collect_outputs("ok", depth_arguments=["none", DetectionState.BLIND])
    assert (gesture.label, gesture.class_id, gesture.modalities) == ("ok", 2, ("skeleton",))
    assert collect_outputs("ok", depth_arguments=["none", DetectionState.NO_HAND]) == []


def test_a_branch_with_other_labels_is_refused():
    stage = FusionStage(load_settings(), MANIFEST)
    outputs = [
        output
        for tick in range(20)
        for _, output in stage.process_message(
            "", create_scores(tick, "depth", "ok", labels=LABELS[::-1]), tick / 15
        )
    ]
    assert all(
        isinstance(output, Status) and output.visibility == DetectionState.BLIND
        for output in outputs
    )
    assert "depth branch: its labels differ" in stage.get_warnings()[0]


def test_status_turns_blind_within_half_a_second():
    stage = FusionStage(load_settings(), MANIFEST)
    assert (
        stage.process_message("", create_scores(0, "depth", "ok"), 0)[-1][1].visibility
        == DetectionState.HAND
    )
    assert stage.poll_outputs(0.4)[-1][1].visibility == DetectionState.BLIND


@pytest.mark.parametrize(
    ("script", "settings", "expected"),
    [
        ("ok ok ok ok", {}, ["ok"]),
        ("ok none ok", {}, ["ok", "ok"]),
        ("swipe_left swipe_right", {}, ["swipe_left", "swipe_right"]),
        ("palm swipe_left", {}, ["swipe_left"]),
        ("palm palm swipe_left", {"gestures": "palm,swipe_left"}, ["palm", "swipe_left"]),
        ("palm swipe_left", {"wake_gesture": "palm"}, ["swipe_left"]),
        ("ok palm swipe_left", {"wake_gesture": "ok", "stop_gesture": "palm"}, ["palm"]),
        ("ok none swipe_left", {"gestures": "[swipe_left]"}, ["swipe_left"]),
        ("ok none swipe_left", {"gesture_thresholds": "ok=0.95"}, ["swipe_left"]),
        (
            "swipe_left none ok none swipe_right none none none swipe_left",
            {"wake_gesture": "ok", "wake_seconds": 3},
            ["swipe_right"],
        ),
        (
            "swipe_left",
            {"wake_gesture": "ok", "stop_gesture": "swipe_left", "gestures": "ok"},
            ["swipe_left"],
        ),
    ],
)
def test_command_selection(script, settings, expected):
    assert detect_labels(script, **settings) == expected


@pytest.mark.parametrize("setting", ["gestures", "wake_gesture", "stop_gesture"])
def test_an_unknown_gesture_is_refused_by_name(setting):
    with pytest.raises(GestureError, match=f"{setting}.*okay"):
        detect_labels("ok", **{setting: "okay"})


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0.3, 1), st.integers(1, 20)), max_size=20))
def test_each_event_is_debounced_and_followed_by_a_cooldown(runs):
    # A final stroke ensures that a detector without events fails.
    runs = [*runs, (3, 1, 15), (0, 0.9, 2)]
    rows = [score * np.eye(6)[label] for label, score, ticks in runs for _ in range(ticks)]
    detector = EventDetector(MANIFEST)
    events = {
        tick: event
        for tick, row in enumerate(rows)
        if (event := detector.detect_event(tick, row, np.full(6, 0.6)).detection)
    }
    assert events[len(rows) - 1] == (0, pytest.approx(0.9))
    for tick, (label, _) in events.items():
        assert label != 3
        assert min(rows[tick - 1][label], rows[tick][label]) >= 0.6
    assert all(gap >= 10 for gap in np.diff(list(events)))


@pytest.mark.parametrize(
    ("script", "settings", "expected"),
    [
        ("swipe_left swipe_right", {}, ["swipe_left"]),
        ("swipe_left none none swipe_right", {}, ["swipe_left", "swipe_right"]),
        ("swipe_left swipe_right", {"stop_gesture": "swipe_right"}, ["swipe_left", "swipe_right"]),
    ],
)
def test_a_released_pack_discards_a_return_stroke_unless_it_is_the_stop(script, settings, expected):
    content = MANIFEST.model_dump(mode="json", exclude={"label_configs", "timing"}) | {
        "format_version": 1
    }
    released = Manifest.model_validate(migrate_manifest(content))
    assert detect_labels(script, manifest=released, **settings) == expected


def test_the_stop_gesture_ignores_the_cooldown():
    detector, labels = EventDetector(MANIFEST), [0, 0, 1, 1]
    detector.select_gestures(stop_gesture="swipe_right")
    events = [
        detector.detect_event(tick, np.eye(6)[i], np.full(6, 0.6)).detection
        for tick, i in enumerate(labels)
    ]
    assert events == [None, (0, 1), None, (1, 1)]


@pytest.mark.parametrize(("skeleton_state", "count"), [("HAND", 1), ("BLIND", 1), ("NO_HAND", 0)])
def test_skeleton_without_a_hand_rejects_a_depth_false_positive(skeleton_state, count):
    manifest, state, outputs = Pack.open("incar").manifest, DetectionState[skeleton_state], []
    stage, labels = FusionStage(load_settings(), manifest), manifest.labels
    swipe, none_one_hot = (
        np.array([label == name for label in labels]) for name in ("swipe_left", "none")
    )
    for tick, name in itertools.product(range(15), ("skeleton", "depth", "normals")):
        modality_state = state if name == "skeleton" else DetectionState.HAND
        row = (
            0.8 * swipe + 0.2 * none_one_hot
            if modality_state == DetectionState.HAND
            else 1.0 * none_one_hot
        )
        message = Scores(
            tick * NANOSECONDS_PER_SECOND // 15,
            name,
            modality_state,
            modality_state,
            labels,
            row,
            0,
        )
        outputs += [
            output
            for _, output in stage.process_message("", message, tick / 15)
            if isinstance(output, Gesture)
        ]
    assert len(outputs) == count

"""Which tracks inherit the detector of a lost hand, on synthetic scores."""

import numpy as np
import pytest

from gesture_ros.core.messages import Gesture, Scores
from gesture_ros.core.observations import (
    NANOSECONDS_PER_SECOND,
    STOP_ONLY_ID,
    DetectionState,
    attach_track_ids,
)
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import Manifest, ModalityConfig
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage

LABELS = ("delayed", "stop", "none")
MANIFEST = Manifest(
    name="test",
    labels=LABELS,
    rate=15,
    modalities={"skeleton": ModalityConfig(architecture="", window=2, frames=2)},
    meanings={"delayed": LabelConfig(delay=0.6)},
)
STOP_TRACK_ID = STOP_ONLY_ID + 1


@pytest.mark.parametrize(
    ("first_label", "next_hands", "expected"),
    [
        ("delayed", {0: "none", STOP_TRACK_ID: "none"}, [("delayed", 0)]),
        ("stop", {0: "none", STOP_TRACK_ID: "stop"}, [("stop", 0), ("stop", STOP_ONLY_ID)]),
        ("stop", {2: "stop"}, [("stop", 0)]),
    ],
    ids=["no duplicated delayed event", "no inherited latch", "an ordinary track inherits"],
)
def test_stop_only_track_gets_a_fresh_detector(first_label, next_hands, expected):
    stage = FusionStage(load_settings({"stop_gesture": "stop"}), MANIFEST)
    state, events = DetectionState.HAND, []
    for tick, hands in enumerate([{0: "none"}] * 8 + [{0: first_label}] * 3 + [next_hands] * 15):
        stamp = tick * NANOSECONDS_PER_SECOND // 15
        messages = [
            Scores(stamp, "skeleton", state, state, LABELS, probabilities, 0, track_id=track_id)
            for track_id, label in hands.items()
            for probabilities in [np.eye(len(LABELS))[LABELS.index(label)]]
        ]
        for message in attach_track_ids(messages):
            outputs = stage.process_message("", message, tick / 15)
            events += [output for _, output in outputs if isinstance(output, Gesture)]
    assert [(event.label, event.hand_id) for event in events] == expected

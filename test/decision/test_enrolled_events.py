import numpy as np
import pytest

from gesture_ros.decision.event_detector import EventDetector
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import Manifest, ModalityConfig

MANIFEST = Manifest(
    name="taught",
    labels=("swipe", "none", "plus"),
    rate=15,
    modalities={"skeleton": ModalityConfig(architecture="", window=2, frames=2)},
    meanings={"swipe": LabelConfig(delay=0.6), "plus": LabelConfig(matched=True)},
)


@pytest.mark.parametrize(
    ("pulses", "stop", "expected"),
    [
        ({0: "swipe"}, "", [(10, "swipe")]),
        ({0: "swipe", 6: "plus"}, "", [(7, "plus")]),
        ({0: "plus", 14: "swipe"}, "", [(1, "plus")]),
        ({0: "plus", 30: "swipe"}, "", [(1, "plus"), (40, "swipe")]),
        ({0: "swipe", 6: "plus"}, "swipe", [(1, "swipe"), (7, "plus")]),
    ],
)
def test_match_discards_a_delayed_event_but_never_a_stop(pulses, stop, expected):
    detector, events = EventDetector(MANIFEST), []
    detector.select_gestures(stop_gesture=stop)
    for tick in range(60):
        label = pulses.get(tick) or pulses.get(tick - 1) or "none"
        scores = np.array([name == label for name in MANIFEST.labels], float)
        if detection := detector.detect_event(tick, scores, np.full(3, 0.7)).detection:
            events.append((tick, MANIFEST.labels[detection.class_id]))
    assert events == expected

"""The label-by-label cooldown table of pack format 3."""

import numpy as np
import pytest
from pydantic import ValidationError

from gesture_ros.decision.event_detector import EventDetector
from gesture_ros.packs.manifest import Manifest
from gesture_ros.packs.migration import migrate_manifest

LABELS = ["swipe_left", "swipe_right", "click", "none"]
CONTENT = {
    "name": "test",
    "labels": LABELS,
    "rate": 15,
    "modalities": {"skeleton": {"architecture": "", "window": 2, "frames": 2}},
    "meanings": {"swipe_left": {"return_stroke": "swipe_right"}},
}


def create_manifest(**timing):
    return Manifest.model_validate(CONTENT | {"timing": timing})


@pytest.mark.parametrize(
    ("timing", "second_label", "stop_gesture", "is_detected"),
    [
        ({}, "swipe_right", "", True),
        ({"return_stroke": 2}, "swipe_right", "", False),
        ({"return_stroke": 2}, "click", "", True),
        ({"cooldowns": {"swipe_left": {"click": 2}}}, "click", "", False),
        ({"cooldowns": {"swipe_left": {"click": 2}}}, "click", "click", True),
        ({"cooldowns": {"swipe_left": {"click": 0.9}}}, "click", "", True),
        ({"cooldowns": {"click": {"swipe_left": 2}}}, "click", "", True),
        ({"return_stroke": 2, "cooldowns": {"swipe_left": {"click": 2}}}, "swipe_right", "", False),
        (
            {"return_stroke": 2, "cooldowns": {"swipe_left": {"swipe_right": 0}}},
            "swipe_right",
            "",
            True,
        ),
    ],
)
def test_second_gesture_after_one_second(timing, second_label, stop_gesture, is_detected):
    detector, events = EventDetector(create_manifest(**timing)), []
    detector.select_gestures(stop_gesture=stop_gesture)
    for tick, label in enumerate(["swipe_left"] * 3 + ["none"] * 12 + [second_label] * 3):
        result = detector.detect_event(tick, np.eye(4)[LABELS.index(label)], np.full(4, 0.6))
        if result.detection:
            events.append(LABELS[result.detection.class_id])
    assert events == (["swipe_left", second_label] if is_detected else ["swipe_left"])


@pytest.mark.parametrize(("version", "seconds"), [(1, 2.0), (2, 1.6), (3, 1.6)])
def test_migration_fills_the_table_from_return_strokes(version, seconds):
    content = CONTENT | {"format_version": version, "timing": {"return_stroke": 1.6}}
    manifest = Manifest.model_validate(migrate_manifest(content))
    assert manifest.format_version == 3
    assert manifest.timing.return_stroke == seconds
    assert manifest.get_cooldowns("swipe_left") == {"swipe_right": seconds}


def test_return_stroke_override_on_a_dumped_manifest_takes_effect():
    content = create_manifest(return_stroke=2, cooldowns={"swipe_left": {"click": 1}}).model_dump()
    content["timing"]["return_stroke"] = 0.5
    cooldowns = Manifest.model_validate(content).get_cooldowns("swipe_left")
    assert cooldowns == {"swipe_right": 0.5, "click": 1}


@pytest.mark.parametrize(
    ("cooldowns", "message"),
    [
        ({"clack": {"click": 1}}, "no label clack"),
        ({"click": {"clack": 1}}, "no label clack"),
        ({"click": {"click": -1}}, "greater than or equal to 0"),
        ({"click": {"click": 11}}, "less than or equal to 10"),
    ],
)
def test_invalid_cooldowns_are_rejected(cooldowns, message):
    with pytest.raises(ValidationError, match=message):
        create_manifest(cooldowns=cooldowns)

import numpy as np

from gesture_ros.datasets.examples import Example
from gesture_ros.datasets.targets import build_stream_targets
from gesture_ros.packs.labels import get_default_label_configs
from gesture_ros.recordings.annotations import Span

LABELS = ("swipe_left", "ok", "palm", "none")


def targets(*spans, rows=None):
    example = Example(None, np.arange(100) if rows is None else rows, None, spans)
    return build_stream_targets(example, LABELS, get_default_label_configs(), 10, 40)


def required(found, label):
    return np.flatnonzero(
        found.loss_mask & found.is_strict_target & (found.classes == LABELS.index(label))
    )


def test_an_ignored_stretch_is_learnt_neither_as_a_gesture_nor_as_none():
    found = targets(Span(2, 5, "ignore"))
    assert not found.loss_mask[20:51].any()
    assert {19, 60} <= set(required(found, "none"))


def test_strokes_a_second_apart_are_separate_pulses():
    found = targets(Span(2, 2.6, "swipe_left"), Span(3.6, 4.2, "swipe_left"))
    assert {26, 42} <= set(required(found, "swipe_left"))
    assert {20, 33, 36, 50} <= set(required(found, "none"))


def test_a_pose_scores_while_it_is_held_and_a_resting_pose_is_none():
    found = targets(Span(0, 6, "ok"), Span(7, 9, "palm"))
    assert required(found, "ok").tolist() == list(range(9, 61))
    assert set(range(70, 91)) <= set(required(found, "none"))


def test_what_was_not_seen_is_not_required():
    found = targets(Span(6, 7, "swipe_left"), rows=np.where(np.arange(100) < 10, 0, -1))
    assert not len(required(found, "swipe_left"))
    assert np.flatnonzero(found.loss_mask).max() == 48

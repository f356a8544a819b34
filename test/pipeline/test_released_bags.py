"""Bags that version 0.1.0 wrote, whose messages have no hand ids."""

from pathlib import Path

import pytest

from gesture_ros.pipeline.codec import decode_value
from gesture_ros.recordings.bags.storage import Bag

BAG_PATHS = [Path(__file__).parent / "released_bags" / name for name in ("mcap", "sqlite")]


@pytest.mark.parametrize("path", BAG_PATHS, ids=lambda path: path.name)
def test_every_message_is_read(path):
    bag = Bag(path)
    messages = [
        (topic, decode_value(message)) for topic, _, message in bag.read_messages(bag.topics)
    ]
    last_messages = dict(messages)
    assert bag.warnings == []
    assert len(messages) > 40
    assert (last_messages["/hand/crop"].track_id, last_messages["/hand/crop"].patch.box.height) == (
        7,
        4,
    )
    assert last_messages["/probabilities/depth"].probabilities.tolist() == [0.75, 0.25]
    assert (last_messages["/gesture"].label, last_messages["/gesture"].hand_id) == ("ok", 0)
    assert (
        last_messages["/gesture/status"].branches,
        last_messages["/gesture/status"].refused,
    ) == (("depth",), "")


def test_recorded_landmarks_are_recognised(run_installed_cli):
    status, output, errors = run_installed_cli("recognize", BAG_PATHS[0])
    assert (status, errors) == (0, "")
    assert [line.split()[-2] for line in output.splitlines()] == ["swipe_left"]

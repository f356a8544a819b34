"""Several inputs in one command, and the interaction zone on recorded landmarks."""

import pytest
from PIL import Image

from gesture_ros.cli import recognize
from gesture_ros.recordings.inputs import open_input
from gesture_ros.recordings.primary_hand import select_primary_hand
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import make_scripted_motion
from support import write_bag, write_landmarks


@pytest.fixture
def swipe_path(tmp_path):
    return write_landmarks(tmp_path / "swipe.csv", make_scripted_motion(["swipe_left"]))


def test_a_crash_does_not_skip_the_other_inputs(run_cli, swipe_path, monkeypatch):
    def open_or_crash(name, *arguments):
        if name == "crash":
            raise TypeError("unexpected")
        return open_input(name, *arguments)

    monkeypatch.setattr(recognize, "open_input", open_or_crash)
    status, output, errors = run_cli("recognize", "crash", "missing", swipe_path)
    assert (status, "swipe_left" in output) == (70, True)
    assert "crash: crashed with TypeError" in errors
    assert "no such file: missing" in errors


@pytest.mark.slow
def test_every_file_of_a_directory_is_read_or_reported(run_installed_cli, swipe_path, tmp_path):
    frames = [Image.new("L", (64, 48), level) for level in (100, 120, 140)]
    frames[0].save(tmp_path / "clip.gif", save_all=True, append_images=frames[1:], duration=100)
    (tmp_path / "a_dangling.mp4").symlink_to(tmp_path / "missing")
    (tmp_path / "notes.odt").write_text("notes")
    (tmp_path / "clip.csv").write_text("start,end,label\n")
    status, output, errors = run_installed_cli("recognize", tmp_path)
    assert (status, "swipe_left" in output) == (2, True)
    assert "clip.gif: no gesture" in errors
    assert "a_dangling.mp4" in errors
    assert "landmark table: notes.odt\n" in errors


@pytest.mark.parametrize("is_bag", [False, True])
def test_a_hand_outside_the_zone_gives_only_the_stop_gesture(run_cli, tmp_path, is_bag):
    path = write_landmarks(
        tmp_path / "hand.csv", make_scripted_motion(["swipe_left", "two_fingers"])
    )
    if is_bag:
        path = write_bag(tmp_path / "bag", open_input(str(path), load_settings()).read_messages())

    def recognize_labels(*assignments):
        _, output, errors = run_cli("recognize", path, *(f"--set={text}" for text in assignments))
        return output.split()[3::5], "outside the interaction zone" in errors

    assert recognize_labels("zone_top=0.02") == (["swipe_left", "two_fingers"], False)
    assert recognize_labels("zone_bottom=0.02") == ([], True)
    assert recognize_labels("zone_bottom=0.02", "stop_gesture=two_fingers")[0] == ["two_fingers"]


def test_a_stop_only_hand_is_never_the_primary_hand(swipe_path):
    settings = load_settings({"zone_bottom": 0.02, "stop_gesture": "palm"})
    hands = list(select_primary_hand(open_input(str(swipe_path), settings).read_messages()))
    assert {(hand.track_id, hand.landmarks is None) for hand in hands} == {(0, True)}

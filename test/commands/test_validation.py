"""Command maps that the planned graph can, and cannot, trigger."""

import shutil

import pytest
import yaml

from gesture_ros.bringup.sources import describe_launch
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import NVGESTURE_LABELS
from support import REPOSITORY_ROOT


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ({"commands": "robot", "color_topic": "image"}, "goal_pose requires depth"),
        ({"commands": "robot", "modalities": "depth"}, "requires hand landmarks"),
        ({"commands": "infotainment", "modalities": "depth"}, "requires hand landmarks"),
        ({"commands": "teleoperation", "gestures": "swipe_left"}, "disables all of its commands"),
    ],
)
def test_a_map_that_cannot_act_is_rejected(arguments, expected_error):
    with pytest.raises(GestureError, match=expected_error):
        describe_launch(arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"commands": "robot"},
        {"commands": "teleoperation", "gestures": "thumb_up"},
        {"commands": "infotainment", "gestures": "ok"},
    ],
)
def test_a_map_that_can_act_is_accepted(arguments):
    assert "commands" in [process.name for process in describe_launch(arguments).processes]


def test_the_upgrade_step_for_format_1_packs_gives_a_valid_launch(tmp_path):
    # A format-1 manifest with the vocabulary of release 0.1.0. Planning loads no network.
    pack_directory = shutil.copytree(
        REPOSITORY_ROOT / "test/packs/format_1/trained", tmp_path / "pack"
    )
    manifest_path, map_path = pack_directory / "manifest.yaml", tmp_path / "map.yaml"
    manifest = yaml.safe_load(manifest_path.read_text()) | {"labels": [*NVGESTURE_LABELS, "none"]}
    manifest_path.write_text(yaml.safe_dump(manifest))
    bundled_map = (REPOSITORY_ROOT / "config/commands/teleoperation.yaml").read_text()
    map_path.write_text(bundled_map.replace("stop_gesture: palm", "stop_gesture: shake_hand"))
    launch = describe_launch({"model": str(pack_directory), "commands": str(map_path)})
    assert launch.processes[0].parameters["stop_gesture"] == "shake_hand"

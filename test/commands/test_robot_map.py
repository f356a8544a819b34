"""The robot map behind the fusion stage, on synthetic scores and on real waves."""

import numpy as np
import pytest

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandDispatcher
from gesture_ros.core.messages import SKELETON_TOPIC, Gesture, Scores, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.landmark_archives import read_webcam_people
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import Pipeline
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.fusion import FusionStage
from support import require_dataset

ROBOT_MAP, PACK = CommandMap.open("robot"), Pack.open("incar")
SETTINGS = load_settings(ROBOT_MAP.get_fusion_settings())
# Each segment is a label, a pose and a duration in seconds. A label of None is a camera gap.
PALM, SHAKE = ("palm", "palm", 1), ("shake_hand", "palm", 1)
WAVE = [("none", "palm", 0.9), SHAKE]
LONG_PALM, EDGE_ON_SHAKE = ("palm", "palm", 2), ("shake_hand", "none", 2)


def make_pause(seconds):
    return ("none", "none", seconds)


def collect_commands(outputs):
    dispatcher, actions = CommandDispatcher(ROBOT_MAP), []
    for _, output in outputs:
        if isinstance(output, Status):
            now = output.stamp / NANOSECONDS_PER_SECOND
            actions += dispatcher.handle_status(output, now) + dispatcher.poll_actions(now)
        elif isinstance(output, Gesture):
            actions += dispatcher.handle_gesture(output, output.stamp / NANOSECONDS_PER_SECOND)
    return [action.command.message.get("data", action.command.publish) for action in actions]


def fuse_segments(segments):
    stage, labels, tick = FusionStage(SETTINGS, PACK.manifest), PACK.manifest.labels, 0
    for label, pose, seconds in segments:
        for _ in range(round(15 * seconds)):
            tick += 1
            if label:
                scores = Scores(
                    tick * NANOSECONDS_PER_SECOND // 15,
                    "skeleton",
                    DetectionState.HAND,
                    DetectionState.HAND,
                    labels,
                    np.equal(labels, label) * 1.0,
                    0,
                    position=np.array([0, 0, 1.0]),
                    pose=pose,
                )
                yield from stage.process_message("", scores, tick / 15)


SCENARIOS = {
    "unarmed palm": ([LONG_PALM], []),
    "wave": (WAVE, ["come"]),
    "held palm, then shaken": ([LONG_PALM, SHAKE], []),
    "held palm, then shaken edge-on": ([LONG_PALM, EDGE_ON_SHAKE], []),
    "held palm, then shaken after a gap": ([LONG_PALM, (None, "", 3), *WAVE], []),
    "held palm, release, wave": ([LONG_PALM, make_pause(1), *WAVE], ["come"]),
    "two palms after come": ([*WAVE, *[make_pause(2), PALM] * 2], ["come", "stop"]),
    "shaken palm after come": ([*WAVE, make_pause(2), *WAVE], ["come", "stop"]),
    "shaken palm after the arming expired": ([*WAVE, make_pause(12), *WAVE], ["come", "stop"]),
    "palm that scores as a wave at once": ([*WAVE, make_pause(2), SHAKE], ["come", "stop"]),
    "wave after a stop": (
        [*WAVE, make_pause(2), PALM, make_pause(1), *WAVE],
        ["come", "stop", "come"],
    ),
    "wave long after come": ([*WAVE, make_pause(40), *WAVE, make_pause(3)], ["come", "come"]),
    "palm long after come": ([*WAVE, make_pause(40), PALM, make_pause(2)], ["come", "stop"]),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_palm_stops_only_what_a_wave_started(name):
    segments, expected = SCENARIOS[name]
    assert collect_commands(fuse_segments([make_pause(0.5), *segments])) == expected


def test_real_waves_send_only_come():
    require_dataset("webcam_people")
    clips = read_webcam_people(resolve_data_path("webcam_people"), ("shake_hand",)).clips
    for clip in [clip for clip in clips if clip.split == "train"][::8]:
        outputs = Pipeline.from_settings(SETTINGS, PACK, [SKELETON_TOPIC]).process_messages(
            clip.load()[0].read_messages()
        )
        assert collect_commands(outputs) == ["come"], clip.name

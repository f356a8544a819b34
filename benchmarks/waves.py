"""The robot map's output on real landmarks: python benchmarks/waves.py [SPLIT]"""

import sys
from collections import Counter

import numpy as np

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandDispatcher
from gesture_ros.core.messages import SKELETON_TOPIC, Gesture, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.landmark_archives import list_signing_clips, list_webcam_people_clips
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import Pipeline
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.settings.parameters import load_settings

ROBOT_MAP = CommandMap.open("robot")
SIGNING_SECONDS = 600


def collect_commands(landmarks, clip, pack):
    """Return the text of each message on robot/command, and the topic of each other message."""
    recording = make_landmark_recording(
        np.arange(len(landmarks)) / clip.fps, landmarks, clip.camera
    )
    pipeline = Pipeline.from_settings(
        load_settings(ROBOT_MAP.get_fusion_settings()), pack, [SKELETON_TOPIC]
    )
    dispatcher, actions = CommandDispatcher(ROBOT_MAP), []
    for _, output in pipeline.process_messages(recording.read_messages()):
        if isinstance(output, Status):
            actions += dispatcher.handle_status(output, output.stamp / NANOSECONDS_PER_SECOND)
            actions += dispatcher.poll_actions(output.stamp / NANOSECONDS_PER_SECOND)
        elif isinstance(output, Gesture):
            actions += dispatcher.handle_gesture(output, output.stamp / NANOSECONDS_PER_SECOND)
    return [action.command.message.get("data", action.command.publish) for action in actions]


def load_landmarks(clip, hold_seconds=0.0):
    """Return (frames, 2, 21, 3), with the first tracked frame repeated for `hold_seconds`."""
    hands = clip.load_hands()
    landmarks = np.stack([*hands, np.full_like(hands[0], np.nan)][:2], axis=1)
    if not hold_seconds:
        return landmarks
    landmarks = landmarks[np.isfinite(landmarks[:, 0, 0, 0]).argmax() :]
    return np.concatenate([landmarks[:1].repeat(round(hold_seconds * clip.fps), 0), landmarks])


def main(split="validation"):
    pack = Pack.open("incar")
    clips = list_webcam_people_clips(resolve_data_path("webcam_people"))
    waves = [clip for clip in clips if (clip.label, clip.split) == ("shake_hand", split)]
    for hold_seconds in (0, 1, 2):
        outcomes = Counter(
            " ".join(collect_commands(load_landmarks(clip, hold_seconds), clip, pack)) or "nothing"
            for clip in waves
        )
        print(f"{len(waves)} waves, first frame held for {hold_seconds} s: {dict(outcomes)}")
    signs = [
        clip for clip in list_signing_clips(resolve_data_path("signing")) if clip.split == split
    ]
    landmarks = np.concatenate([load_landmarks(clip) for clip in signs])
    commands = collect_commands(landmarks[: round(SIGNING_SECONDS * signs[0].fps)], signs[0], pack)
    print(f"{SIGNING_SECONDS} s of signing: {dict(Counter(commands))}")


if __name__ == "__main__":
    main(*sys.argv[1:])

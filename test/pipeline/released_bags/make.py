"""Wrote the bags beside it, from the synthetic hand, when run with the code of version 0.1.0."""

from pathlib import Path

import numpy as np

from gesture_ros.recognition.messages import Gesture, Scores, Status
from gesture_ros.recordings.bag_writer import new_bag
from gesture_ros.recordings.landmark_files import skeletons
from gesture_ros.synthesis.demo import CAMERA, scripted_motion
from gesture_ros.synthesis.sensor import visible_landmarks
from gesture_ros.vision.camera import Box
from gesture_ros.vision.observations import HandCrop, Patch, Side, Sight

SEEN = Sight.HAND
PATCH = Patch(np.full((4, 4), 0.5, np.float32), CAMERA, Box(1, 2, 3, 4), np.array([0, 0, 0.5]))
OTHERS = {
    "/hand/crop": HandCrop(5, SEEN, PATCH, 7),
    "/probabilities/depth": Scores(
        5, "depth", SEEN, SEEN, ("ok", "none"), np.array([0.75, 0.25]), 3
    ),
    "/gesture": Gesture(5, "ok", 24, 0.75, 3, Side.RIGHT, ("depth",)),
    "/gesture/status": Status(5, SEEN, True, True, ("depth",)),
}

landmarks = visible_landmarks(scripted_motion(["swipe_left"]), CAMERA)[::2]
for name in ("mcap", "sqlite"):
    with new_bag(Path(__file__).parent / name, sqlite=name == "sqlite") as bag:
        for topic, value in OTHERS.items():
            bag.write(topic, value.stamp, bag.encoder.encode(value))
        for skeleton in skeletons(
            ((tick / 15, hand) for tick, hand in enumerate(landmarks)), CAMERA
        ):
            bag.add(skeleton)

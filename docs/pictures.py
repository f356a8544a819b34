"""Renders the manual's animations from the synthetic hand.

Usage: python docs/pictures.py [demo [MODEL] | gallery]
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import INDEX_TIP, MIDDLE_MCP, THUMB_MCP, THUMB_TIP, WRIST, XY
from gesture_ros.core.observations import Frame
from gesture_ros.imaging.shading import shade_depth
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.inputs import Playback
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import make_control_demo_motions, render_recording
from gesture_ros.synthesis.hand import make_rotation_matrix
from gesture_ros.synthesis.motion import FPS, animate_poses
from gesture_ros.synthesis.renderer import draw_forearm, draw_hand
from gesture_ros.synthesis.scripts import (
    FINGER_PAIR_POSE,
    FIST_POSE,
    OPEN_POSE,
    RELAXED_POSE,
    SPREAD_POSE,
    STATIC_POSES,
    make_scripted_gesture,
)
from gesture_ros.synthesis.sensor import make_empty_depth_buffer

OUTPUT_DIRECTORY = Path(__file__).parent / "images"
IMAGE_SIZE = 300
DISTANCE_METRES = 0.9
MARGIN_METRES = 0.045
FRAME_STEP = 3
LAST_FRAME_MILLISECONDS = 1200
PATH_COLOR = (70, 200, 140)
# A view is (elevation, azimuth toward the thumb's side) in degrees.
REAR_VIEW, SIDE_VIEW = (12, 20), (12, 68)
VIEW_BY_LABEL = {
    **dict.fromkeys(
        ["click", "beckon", "push_forward", "pull_in", "two_fingers_forward"], SIDE_VIEW
    ),
    **dict.fromkeys(["open_hand", "close_twice", "fist"], (5, 60)),
    **dict.fromkeys(["push_up", "push_down"], (28, 55)),
    "thumb_up": (0, 75),
    "thumb_down": (0, 80),
    "ok": (0, 68),
}
# Canonical poses, without the random variation of the training data.
POSE_BY_LABEL = STATIC_POSES | {
    "palm": SPREAD_POSE,
    "fist": FIST_POSE,
    "thumb_up": FIST_POSE.replace(thumb=0, roll=-86, pitch=88),
    "thumb_down": FIST_POSE.replace(thumb=0, roll=108, pitch=88),
}
OK_POSE = SPREAD_POSE.replace(curls=(0.62, 0.2, 0.1, 0), pitch=0)
THUMB_JOINTS = slice(THUMB_MCP, THUMB_TIP + 1)
OK_THUMB_POSITIONS = np.array([[42, -32, -34], [44, -50, -58], [40, -78, -62]]) / 1000
OFFSET_BY_DIRECTION = {"left": (0.22, 0), "right": (-0.22, 0), "up": (0, -0.18), "down": (0, 0.18)}


def render_demo(model="incar"):
    first_hand, second_hand = make_control_demo_motions()
    camera = Intrinsics.from_field_of_view(640, 480, 70)
    recording = render_recording(first_hand, camera, [second_hand])
    settings = load_settings({"wake_gesture": "ok", "stop_gesture": "palm"})
    playback = Playback(recording, settings, Pack.open(model), overlay=True)
    images = [
        output.image
        for output in playback.iterate_outputs()
        if isinstance(output, Frame) and output.stamp <= playback.last_stamp
    ]
    resized_images = [
        cv2.resize(image, (720, 384), interpolation=cv2.INTER_AREA) for image in images[8:-6:2]
    ]
    save_gif("demo", resized_images, frame_seconds=2 / 15, color_count=96)


def make_gesture_motion(label):
    if label == "ok":
        # The kinematic model's thumb cannot reach the index finger, so its joints are set directly.
        motion = animate_poses(SPREAD_POSE.replace(pitch=0), [(0.5, OK_POSE)])
        progress = np.linspace(0, 1, len(motion.joints))[:, None, None]
        correction = OK_THUMB_POSITIONS - motion.joints[-1, THUMB_JOINTS]
        motion.joints[:, THUMB_JOINTS] += progress * correction
        return motion
    if label in POSE_BY_LABEL:
        pose = POSE_BY_LABEL[label]
        return animate_poses(pose.replace(curls=RELAXED_POSE.curls, thumb=0.55), [(0.5, pose)])
    prefix, _, direction = label.rpartition("_")
    if prefix in ("swipe", "two_fingers") and direction in OFFSET_BY_DIRECTION:
        pose = (OPEN_POSE if prefix == "swipe" else FINGER_PAIR_POSE).replace(pitch=0)
        end_pose = pose.translate(*OFFSET_BY_DIRECTION[direction])
        return animate_poses(pose, [(0.3, pose), (0.7, end_pose)])
    return make_scripted_gesture(label, np.random.default_rng(0))


def render_gesture(label):
    """Return the images of a right hand that performs `label`, from the user's viewpoint."""
    elevation, azimuth = VIEW_BY_LABEL.get(label, REAR_VIEW)
    rotation = make_rotation_matrix(0, elevation, 0) @ make_rotation_matrix(0, 0, 180 - azimuth)
    joints = make_gesture_motion(label).joints
    joints = np.concatenate([joints[:-1:FRAME_STEP], joints[-1:]]) @ rotation.T
    min_corner, max_corner = joints.min(axis=(0, 1)), joints.max(axis=(0, 1))
    joints += (0, 0, DISTANCE_METRES) - (min_corner + max_corner) / 2
    half_extent = (max_corner - min_corner)[XY].max() / 2 + MARGIN_METRES
    field_of_view = 2 * np.degrees(np.arctan(half_extent / DISTANCE_METRES))
    camera = Intrinsics.from_field_of_view(2 * IMAGE_SIZE, 2 * IMAGE_SIZE, field_of_view)
    tip_path = np.stack(camera.project_points(joints[:, INDEX_TIP]), axis=1)
    tip_path = tip_path.round().astype(np.int32)
    images = []
    for frame_index, hand in enumerate(joints):
        depth_buffer = make_empty_depth_buffer(camera)
        draw_hand(depth_buffer, camera, hand)
        elbow = hand[WRIST] + 3 * (hand[WRIST] - hand[MIDDLE_MCP])
        draw_forearm(depth_buffer, camera, hand, elbow)
        image = shade_depth(np.nan_to_num(depth_buffer, posinf=0), camera)
        if label not in POSE_BY_LABEL:
            cv2.polylines(image, [tip_path[: frame_index + 1]], False, PATH_COLOR, 5, cv2.LINE_AA)
        images.append(cv2.resize(image, (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_AREA))
    return images


def save_gif(name, images, frame_seconds, color_count):
    """Write `images` with one shared palette, so that each frame stores only changed pixels."""
    palette_sample = Image.fromarray(np.vstack(images[:: max(len(images) // 10, 1)]))
    palette = palette_sample.quantize(color_count, Image.Quantize.FASTOCTREE)
    first_frame, *other_frames = (
        Image.fromarray(image).quantize(palette=palette, dither=Image.Dither.NONE)
        for image in images
    )
    first_frame.save(
        OUTPUT_DIRECTORY / f"{name}.gif",
        save_all=True,
        append_images=other_frames,
        duration=[round(1000 * frame_seconds)] * len(other_frames) + [LAST_FRAME_MILLISECONDS],
        loop=0,
    )


def render_gallery():
    for label in DEFAULT_LABELS:
        save_gif(label, render_gesture(label), frame_seconds=FRAME_STEP / FPS, color_count=48)


if __name__ == "__main__":
    if sys.argv[1:2] != ["gallery"]:
        render_demo(*sys.argv[2:])
    if sys.argv[1:2] != ["demo"]:
        render_gallery()

"""Real recordings for the benchmarks, upscaled to common camera resolutions."""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import cv2
import numpy as np

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.nvgesture import read_nvgesture
from gesture_ros.imaging.decoding import decode_image_message
from gesture_ros.recordings.bags.camera import read_image_encodings
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.recordings.videos import read_video_frames

FPS = 30
VGA_SIZE = (640, 480)


def load_real_recordings(size=VGA_SIZE, step=1, depth_size=None):
    """Yield the decoded frames and the gesture span of each untrimmed NVGesture recording."""
    dataset = read_nvgesture(resolve_data_path("nvgesture"), trimmed=False, skip_missing=True)
    sizes = {"color": size, "depth": depth_size or size}
    for clip in dataset.clips[::step]:
        recording, (span,) = clip.load()
        captures = recording.read_messages()
        yield [_resize_capture(capture, sizes[capture.stream]) for capture in captures], span


def generate_moving_hand_frames(step=1):
    """Yield (data set name, frames) at 640x480 and 30 Hz. Frames of 10 Hz clips are repeated."""
    body_paths = sorted(resolve_data_path("upper_body_rgbd").glob("*_color.mp4"))
    webcam_paths = sorted(resolve_data_path("webcam_clips").glob("ipn_*.mp4"))
    sources = (("upper_body_rgbd", body_paths, 3), ("webcam_clips", webcam_paths, 1))
    for name, paths, repeat_count in sources:
        for path in paths[::step]:
            images = (cv2.resize(bgr[..., ::-1], VGA_SIZE) for _, bgr in read_video_frames(path))
            yield name, _make_captures(image for image in images for _ in range(repeat_count))


def generate_empty_room_frames(seconds=20):
    """Return one real image from a robot's camera, repeated with simulated sensor noise."""
    bag = Bag(resolve_data_path("bags") / "ros1/compressed.bag")
    encodings = read_image_encodings(bag)
    color_topic = next(topic for topic, encoding in encodings.items() if encoding == "rgb8")
    room_image = cv2.resize(decode_image_message(bag.read_first_message(color_topic)), VGA_SIZE)
    noise_images = np.random.default_rng(0).normal(0, 3, (15, *room_image.shape))
    images = [np.clip(room_image + noise, 0, 255).astype(np.uint8) for noise in noise_images]
    return _make_captures(islice(cycle(images), FPS * seconds))


def repeat_frames(frames, seconds):
    """Loop `frames` for `seconds`, with increasing stamps that start at 1 s."""
    period = frames[-1].stamp + NANOSECONDS_PER_SECOND // FPS
    end_stamp = seconds * NANOSECONDS_PER_SECOND
    for loop_index in range(int(end_stamp // period) + 1):
        for frame in frames:
            if (stamp := frame.stamp + loop_index * period) < end_stamp:
                yield replace(frame, stamp=stamp + NANOSECONDS_PER_SECOND)


def _make_captures(images):
    return [
        Capture("color", index * NANOSECONDS_PER_SECOND // FPS, partial(np.asarray, image))
        for index, image in enumerate(images)
    ]


def _resize_capture(capture, size):
    """Resize a 4:3 capture, and pad it horizontally to preserve the aspect ratio."""
    width, height = size
    interpolation = cv2.INTER_NEAREST if capture.stream == "depth" else cv2.INTER_LINEAR
    content_width = height * 4 // 3
    image = cv2.resize(capture.decode(), (content_width, height), interpolation=interpolation)
    padding = (width - content_width) // 2
    image = cv2.copyMakeBorder(image, 0, 0, padding, padding, cv2.BORDER_CONSTANT)
    camera = capture.camera.scale_to_size(content_width, height)
    camera = replace(camera, width=width, cx=camera.cx + padding)
    return replace(capture, decode=partial(np.asarray, image), camera=camera)

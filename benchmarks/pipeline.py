"""CPU time of the default pipeline, relative to MediaPipe's tracker on every colour frame."""

import argparse
import time
from collections import Counter
from contextlib import contextmanager
from importlib import import_module

import cv2
from recordings import (
    FPS,
    generate_empty_room_frames,
    generate_moving_hand_frames,
    load_real_recordings,
)

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.runner import Pipeline
from gesture_ros.settings.parameters import load_settings
from gesture_ros.tracking.hand_model import load_task

TOTAL_CATEGORY = "all"


@contextmanager
def open_mediapipe_tracker(hand_count):
    """Yield a function that runs `HandLandmarker` on a frame, with MediaPipe's default options."""
    from mediapipe import Image, ImageFormat
    from mediapipe.tasks.python import BaseOptions, vision

    options = vision.HandLandmarkerOptions(
        base_options=BaseOptions(model_asset_buffer=load_task()),
        running_mode=vision.RunningMode.VIDEO,
        num_hands=hand_count,
    )
    with vision.HandLandmarker.create_from_options(options) as landmarker:
        yield lambda frame: landmarker.detect_for_video(
            Image(ImageFormat.SRGB, frame.decode()), frame.stamp // 1_000_000
        )


def get_gesture_phase(frame, span):
    if span.start <= frame.stamp / NANOSECONDS_PER_SECOND < span.end:
        return "during a gesture"
    return "before and after"


def iter_clips(input_name, clip_step):
    """Yield each clip's frames, and the report category of each frame."""
    if input_name == "depth":
        for frames, span in load_real_recordings(step=clip_step):
            yield frames, [get_gesture_phase(frame, span) for frame in frames]
    elif input_name == "busy":
        for dataset_name, frames in generate_moving_hand_frames(clip_step):
            yield frames, [dataset_name] * len(frames)
    else:
        frames = generate_empty_room_frames()
        yield frames, [TOTAL_CATEGORY] * len(frames)


def main(arguments):
    cv2.setNumThreads(1)
    # The locator imports this lazily. Import time is excluded from the measurement.
    import_module("scipy.optimize")
    settings, pack = load_settings({"max_hands": arguments.max_hands}), Pack.open("incar")
    pipeline_seconds, mediapipe_seconds, video_seconds = Counter(), Counter(), Counter()
    for frames, categories in iter_clips(arguments.input, arguments.step):
        pipeline = Pipeline.from_settings(settings, pack, {frame.stream for frame in frames})
        with open_mediapipe_tracker(1 if arguments.input == "depth" else 2) as track_hands:
            for frame, frame_category in zip(frames, categories, strict=True):
                start_time = time.process_time()
                pipeline.process_message(frame)
                pipeline_end_time = time.process_time()
                if frame.stream == "color":
                    track_hands(frame)
                mediapipe_end_time = time.process_time()
                for category in {TOTAL_CATEGORY, frame_category}:
                    pipeline_seconds[category] += pipeline_end_time - start_time
                    mediapipe_seconds[category] += mediapipe_end_time - pipeline_end_time
                    if frame.stream == "color":
                        video_seconds[category] += 1 / FPS
    for category, seconds in sorted(video_seconds.items()):
        pipeline_cores = pipeline_seconds[category] / seconds
        mediapipe_cores = mediapipe_seconds[category] / seconds
        print(
            f"{category:18} {seconds:4.0f} s  pipeline {pipeline_cores:.3f} cores  "
            f"MediaPipe {mediapipe_cores:.3f} cores  ratio {pipeline_cores / mediapipe_cores:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", choices=["depth", "busy", "empty"])
    parser.add_argument("--step", type=int, default=1, help="use every STEP-th clip")
    parser.add_argument("--max-hands", type=int, default=2)
    main(parser.parse_args())

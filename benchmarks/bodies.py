"""Tracking recall on the raised hands of `upper_body_rgbd`.

Usage: python benchmarks/bodies.py [FIRST_CLIP_INDEX [CLIP_STEP]]
"""

import sys
import time
from collections import Counter, defaultdict
from functools import partial

import cv2
import numpy as np

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import compute_palm_centre, estimate_metric_joints
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture, HandCrop
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.pipeline.graph import build_vision_stage, plan_modality_stages
from gesture_ros.pipeline.runner import Pipeline
from gesture_ros.recordings.tables import read_table
from gesture_ros.recordings.videos import read_video_frames
from gesture_ros.settings.parameters import load_settings

CAMERA = Intrinsics.from_field_of_view(320, 240, 58)
FPS = 10
TICK_RATE = 15
# A hand is raised if the centre of its box is above this pixel row.
RAISED_HAND_ROW = 150
SETTINGS = load_settings({"max_range": 2.0})
COLOR_ONLY, COLOR_AND_DEPTH = ("color",), ("color", "depth")


def read_captures(directory, clip_name):
    depth_frames = read_video_frames(directory / f"{clip_name}_depth.mp4", FPS)
    color_frames = read_video_frames(directory / f"{clip_name}_color.mp4", FPS)
    for (stamp, depth_image), (_, bgr) in zip(depth_frames, color_frames, strict=False):
        grey_levels = depth_image[..., 0]
        is_valid = (grey_levels >= 12) & (grey_levels <= 250)
        millimetres = np.where(is_valid, 800 + 4.6 * grey_levels, 0).astype(np.uint16)
        yield Capture("depth", stamp, partial(np.asarray, millimetres), CAMERA)
        yield Capture("color", stamp, partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB), CAMERA)


def track_hand_centres(captures, streams):
    """Return the pixel coordinates of the hands, by ("crop" or "skeleton", frame index)."""
    # The last stage is the classifier, which is not needed.
    specs = plan_modality_stages(SETTINGS, {"skeleton": Preprocessing()}, streams)[:-1]
    pipeline = Pipeline([(spec, build_vision_stage(spec, SETTINGS, TICK_RATE)) for spec in specs])
    selected_captures = (capture for capture in captures if capture.stream in streams)
    centres = defaultdict(list)
    for _, output in pipeline.process_messages(selected_captures):
        frame_index = round(output.stamp * FPS / NANOSECONDS_PER_SECOND)
        if isinstance(output, HandCrop):
            if output.patch:
                centres["crop", frame_index].append(CAMERA.project_points(output.patch.centre))
        elif output.landmarks is not None:
            centre = compute_palm_centre(estimate_metric_joints(output.landmarks, output.camera))
            centres["skeleton", frame_index].append(CAMERA.project_points(centre))
    return centres


def read_raised_hand_boxes(directory):
    """Return (frame index, left, top, right, bottom) of each raised hand, by clip name."""
    boxes_by_clip = defaultdict(list)
    columns = ("clip", "frame", "left", "top", "right", "bottom")
    for _, (clip_name, *cells) in read_table(directory / "hands.csv", columns):
        frame_number, left, top, right, bottom = map(int, cells)
        if (top + bottom) / 2 < RAISED_HAND_ROW:
            # The table's frame numbers start at -1.
            boxes_by_clip[clip_name].append((frame_number + 1, left, top, right, bottom))
    return boxes_by_clip


def count_covered_boxes(boxes, centres, output_type):
    return sum(
        any(left <= x <= right and top <= y <= bottom for x, y in centres[output_type, frame_index])
        for frame_index, left, top, right, bottom in boxes
    )


def main(first_clip_index=0, clip_step=1):
    cv2.setNumThreads(1)
    directory = resolve_data_path("upper_body_rgbd")
    clips = sorted(read_raised_hand_boxes(directory).items())[first_clip_index::clip_step]
    hand_count = sum(len(boxes) for _, boxes in clips)
    skeleton_hits_by_streams = {}
    for streams in (COLOR_ONLY, COLOR_AND_DEPTH):
        skeleton_hits, crop_hits = Counter(), Counter()
        start_time, frame_count = time.process_time(), 0
        for clip_name, boxes in clips:
            captures = list(read_captures(directory, clip_name))
            frame_count += len(captures) // 2
            centres = track_hand_centres(captures, streams)
            skeleton_hits[clip_name] = count_covered_boxes(boxes, centres, "skeleton")
            crop_hits[clip_name] = count_covered_boxes(boxes, centres, "crop")
        skeleton_hits_by_streams[streams] = list(skeleton_hits.values())
        print(
            f"{' and '.join(streams)}: {hand_count} hands in {len(clips)} clips, "
            f"skeleton recall {skeleton_hits.total() / hand_count:.1%}, "
            f"crop recall {crop_hits.total() / hand_count:.1%}; "
            f"{1000 * (time.process_time() - start_time) / frame_count:.0f} ms per frame"
        )
    gains = np.subtract(
        skeleton_hits_by_streams[COLOR_AND_DEPTH], skeleton_hits_by_streams[COLOR_ONLY]
    )
    print(f"depth raises recall in {(gains > 0).sum()} clips, and lowers it in {(gains < 0).sum()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

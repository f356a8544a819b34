"""Frame skipping in the skeleton stage."""

from dataclasses import replace

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.skeleton import SkeletonStage
from support import filter_stream, render_swipe


def test_empty_scene_skips_every_second_frame_and_detects_a_hand_within_one_tick():
    frames, decoded = filter_stream("color", render_swipe()), []
    images = [frames[0].decode()] * 60 + [frames[len(frames) // 2].decode()] * 4
    stage, visibilities = SkeletonStage(load_settings(), 15), []
    for tick, image in enumerate(images):

        def decode(tick=tick, image=image):
            decoded.append(tick)
            return image

        capture = replace(frames[0], stamp=tick * NANOSECONDS_PER_SECOND // 15, decode=decode)
        visibilities += [
            skeleton.visibility
            for _, skeleton in stage.process_message("color", capture, tick / 15)
        ]
    assert sum(30 <= tick < 60 for tick in decoded) == 15
    assert len(visibilities) == len(images)
    assert visibilities.index(DetectionState.HAND) in (60, 61)

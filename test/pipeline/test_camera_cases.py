"""Robustness to camera faults and difficult scenes, on synthetic frames."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.messages import Gesture, Scores, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.pipeline.codec import CaptureFactory, MessageEncoder, get_message_typestore
from gesture_ros.synthesis.demo import CAMERA, START_STAMP, make_scripted_motion, render_hand
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import animate_poses, apply_smoothstep
from gesture_ros.synthesis.robot_camera import EgoMotion, render_person_recording
from gesture_ros.synthesis.scene import Scene, draw_person, draw_wheel
from gesture_ros.synthesis.scripts import OPEN_POSE, RELAXED_POSE
from gesture_ros.synthesis.sensor import make_empty_depth_buffer
from support import (
    PERFORMED_LABELS,
    edit_stream,
    filter_stream,
    make_playback,
    recognize_labels,
    render_frames,
    render_gesture_sequence,
    replace_image,
)

pytestmark = pytest.mark.slow

MOTION = make_scripted_motion(PERFORMED_LABELS)
MIDDLE_STAMP = START_STAMP + round(MOTION.spans[1].start - 1) * NANOSECONDS_PER_SECOND


def shift_stamps(frames, seconds, stream=None):
    return [
        replace(frame, stamp=frame.stamp + round(seconds * NANOSECONDS_PER_SECOND))
        if stream in (None, frame.stream)
        else frame
        for frame in frames
    ]


def resize_frame(frame, width, height):
    image = cv2.resize(frame.decode(), (width, height), interpolation=cv2.INTER_NEAREST)
    return replace_image(frame, image, camera=frame.camera.scale_to_size(width, height))


def transform_images(edit):
    return [
        replace_image(frame, np.ascontiguousarray(edit(frame.decode())), camera=None)
        for frame in render_gesture_sequence()
    ]


def add_scenery(draw):
    scenery = make_empty_depth_buffer(CAMERA)
    draw(scenery)
    return edit_stream("depth", lambda depth: np.minimum(depth, scenery * 1000).astype(np.uint16))


def recognize_with_warnings(frames, **settings):
    playback = make_playback(frames, **settings)
    return [event.label for event in playback.collect_events()], " ".join(playback.warnings)


@pytest.mark.parametrize("stream", ["depth", "color"])
def test_a_single_stream_is_sufficient(stream):
    assert recognize_labels(filter_stream(stream)) == PERFORMED_LABELS


def test_infrared_alone_with_projector_dots():
    dots = np.random.default_rng(0).random((240, 320)) < 0.03
    infrared_images = [
        np.where(dots, 255, frame.decode()[..., 0]).astype(np.uint16) * 4
        for frame in filter_stream("color")
    ]
    frames = [
        replace_image(frame, image, stream="infrared")
        for frame, image in zip(filter_stream("color"), infrared_images, strict=True)
    ]
    assert recognize_labels(frames) == PERFORMED_LABELS


def test_float_depth_with_nan_holes_gives_finite_scores():
    frames = edit_stream(
        "depth", lambda depth: np.where(depth < 1400, depth / 1000, np.nan).astype("f4")
    )
    outputs = list(make_playback(frames).iterate_outputs())
    assert [output.label for output in outputs if isinstance(output, Gesture)] == PERFORMED_LABELS
    scores = [output.probabilities for output in outputs if isinstance(output, Scores)]
    assert np.isfinite(np.concatenate(scores)).all()


def test_tenths_of_a_millimetre_need_depth_scale():
    frames = filter_stream("depth", edit_stream("depth", lambda depth: depth * 10))
    labels, warnings = recognize_with_warnings(frames)
    assert labels == []
    assert "depth_scale" in warnings
    assert recognize_labels(frames, depth_scale=0.0001) == PERFORMED_LABELS


def test_invalid_frames_are_dropped_and_reported_once():
    frames = [
        replace_image(frame, np.zeros((4, 4), "u1"))
        if index % 41 == 0 and frame.stream == "depth"
        else frame
        for index, frame in enumerate(render_gesture_sequence())
    ]
    labels, warnings = recognize_with_warnings(frames)
    assert labels == PERFORMED_LABELS
    assert warnings.count("8-bit depth") == 1


FRAME_FACTORIES = {
    "15 Hz": lambda: [
        frame for index, frame in enumerate(render_gesture_sequence()) if index % 4 < 2
    ],
    "90 Hz": lambda: sorted(
        (
            frame
            for copy_index in range(3)
            for frame in shift_stamps(render_gesture_sequence(), copy_index / 90)
        ),
        key=lambda frame: frame.stamp,
    ),
    "20 % frame loss": lambda: [
        frame
        for frame, random_value in zip(
            render_gesture_sequence(), np.random.default_rng(1).random(9999), strict=False
        )
        if random_value > 0.2
    ],
    "size change": lambda: [
        resize_frame(frame, 640, 480) if frame.stamp > MIDDLE_STAMP else frame
        for frame in render_gesture_sequence()
    ],
    "clock jumps": lambda: [
        frame
        if frame.stamp < MIDDLE_STAMP
        else replace(frame, stamp=frame.stamp - 500 * NANOSECONDS_PER_SECOND)
        for frame in render_gesture_sequence()
    ],
    "late frame": lambda: [
        *render_gesture_sequence()[:110],
        render_gesture_sequence()[0],
        *render_gesture_sequence()[110:],
    ],
    "repeated stamps": lambda: [
        duplicate for frame in render_gesture_sequence() for duplicate in (frame, frame)
    ],
    "clock offset": lambda: shift_stamps(render_gesture_sequence(), 7 * 3600),
    "unequal stamps": lambda: shift_stamps(render_gesture_sequence(), 0.013, "color"),
    "colour stops": lambda: [
        frame
        for frame in render_gesture_sequence()
        if frame.stream == "depth" or frame.stamp < MIDDLE_STAMP
    ],
    "depth stops": lambda: [
        frame
        for frame in render_gesture_sequence()
        if frame.stream == "color" or frame.stamp < MIDDLE_STAMP
    ],
    "depth starts late": lambda: [
        frame
        for frame in render_gesture_sequence()
        if frame.stream == "color" or frame.stamp > MIDDLE_STAMP
    ],
    "wheel in front": lambda: add_scenery(
        lambda depth: draw_wheel(depth, CAMERA, np.array([0.14, 0.24, 0.27]), 0)
    ),
    "torso behind": lambda: add_scenery(
        lambda depth: draw_person(depth, CAMERA, np.array([0.1, 0.1, 0.72]))
    ),
    "at the edge": lambda: render_frames(MOTION.translate(np.array([-0.13, -0.09, 0]))),
    "16:9": lambda: render_frames(MOTION, Intrinsics.from_field_of_view(424, 240, 87)),
}


@pytest.mark.parametrize("case", FRAME_FACTORIES)
def test_events_are_invariant(case):
    assert recognize_labels(FRAME_FACTORIES[case]()) == PERFORMED_LABELS


def test_full_hd_gives_the_same_events():
    def enlarge_image(frame):
        image = cv2.resize(frame.decode(), (1440, 1080), interpolation=cv2.INTER_NEAREST)
        return cv2.copyMakeBorder(image, 0, 0, 240, 240, cv2.BORDER_REPLICATE)

    frames = [
        replace(frame, decode=partial(enlarge_image, frame), camera=None)
        for frame in render_gesture_sequence()
    ]
    assert recognize_labels(frames, field_of_view=86) == PERFORMED_LABELS


def test_each_loop_gives_the_same_events():
    assert recognize_labels(render_gesture_sequence() * 2) == PERFORMED_LABELS * 2


@pytest.mark.parametrize("stamp", [0, START_STAMP])
def test_constant_stamps_are_replaced_by_arrival_times(stamp):
    encoder = MessageEncoder(get_message_typestore().types.__getitem__)
    factory = CaptureFactory("depth")
    header = encoder.encode_header(stamp, "camera")
    frames = [
        factory.make_capture(encoder.encode_image(header, frame.decode()), frame.stamp)
        for frame in filter_stream("depth")
    ]
    assert recognize_labels(frames) == PERFORMED_LABELS


def test_a_lagging_stream_is_excluded_and_reported():
    labels, warnings = recognize_with_warnings(
        shift_stamps(render_gesture_sequence(), -0.7, "color")
    )
    assert labels == PERFORMED_LABELS
    assert "color is silent or lags" in warnings


def test_black_colour_is_reported_and_depth_is_still_used():
    labels, warnings = recognize_with_warnings(edit_stream("color", np.zeros_like))
    assert labels == PERFORMED_LABELS
    assert "color image is black" in warnings


def test_a_left_hand_gives_the_same_events():
    assert recognize_labels(transform_images(np.fliplr)) == ["swipe_right", "two_fingers"]


@pytest.mark.parametrize(
    ("edit", "settings"),
    [
        (np.fliplr, {"mirror": True}),
        (np.rot90, {"rotation": 90, "field_of_view": 55}),
        (lambda image: image[::-1, ::-1], {"rotation": 180}),
    ],
)
def test_mirrored_and_rotated_cameras(edit, settings):
    assert recognize_labels(transform_images(edit), **settings) == PERFORMED_LABELS


@pytest.mark.parametrize("is_moving", [False, True])
def test_a_second_hand_resting_or_moving_outside_the_zone(is_moving):
    other_joints, frames = make_static_motion(OPEN_POSE, 0.1).joints[0] + (-0.24, 0.02, 0), []
    for index, (depth, color) in enumerate(
        zip(filter_stream("depth"), filter_stream("color"), strict=True)
    ):
        if is_moving or not index:
            hand = render_hand(other_joints + (0, 0.06 * np.sin(index / 4), 0))
        nearest = np.where(hand > 0, np.minimum(hand * 1000, depth.decode()), depth.decode())
        frames += [replace_image(depth, nearest.astype(np.uint16)), color]
    assert recognize_labels(frames, zone_left=0.27 if is_moving else 0.0) == PERFORMED_LABELS


@pytest.mark.parametrize("y_offset", [0.0, 5.0], ids=["resting hand", "empty scene"])
@pytest.mark.parametrize("seed", range(3))
def test_an_empty_scene_or_a_resting_hand_gives_no_event(y_offset, seed):
    motion = make_static_motion(RELAXED_POSE, 6).translate(np.array([0, y_offset, 0]))
    scene = Scene(motion, CAMERA, np.random.default_rng(seed))
    frames = [
        replace_image(
            filter_stream("depth")[0],
            scene.render_depth(index),
            stamp=START_STAMP + index * NANOSECONDS_PER_SECOND // 30,
        )
        for index in range(0, 180, 2)
    ]
    assert recognize_labels(frames) == []


def insert_pause(motion, time, seconds):
    frames = np.arange(len(motion.joints), dtype=float)
    return motion.sample_frames(
        np.insert(frames, round(30 * time), np.full(round(30 * seconds), round(30 * time)))
    )


def test_a_pose_held_for_ten_seconds_is_one_event():
    motion = make_scripted_motion(["two_fingers"])
    assert recognize_labels(render_frames(insert_pause(motion, motion.spans[0].end, 10))) == [
        "two_fingers"
    ]


def render_horizontal_moves(*moves):
    """Render an open hand that rises, pauses, and performs `moves`, each (seconds, x)."""
    lowered_pose = OPEN_POSE.translate(y=0.4)
    keyframes = [
        (0.5, OPEN_POSE),
        (1.5, OPEN_POSE),
        *((seconds, OPEN_POSE.translate(x=x)) for seconds, x in moves),
    ]
    return render_frames(
        animate_poses(lowered_pose, [(0.4, lowered_pose), *keyframes]).translate(
            np.array([-0.08, 0.08, 0.48])
        )
    )


@pytest.mark.parametrize(
    "moves",
    [
        [(0.2, 0.11), (0.25, 0.11), (0.2, 0.22), (2.5, 0.22)],
        [(0.35, 0.2), (0.15, 0.2), (0.5, 0), (2.5, 0)],
        [(0.35, 0.2), (1.0, 0.2), (0.4, 0), (2.5, 0)],
    ],
    ids=["pause mid-swipe", "return at once", "return after a wait"],
)
def test_a_swipe_is_one_event(moves):
    assert recognize_labels(render_horizontal_moves(*moves)) == ["swipe_left"]


@pytest.mark.parametrize("label", PERFORMED_LABELS)
def test_the_same_gesture_twice_is_two_events(label):
    assert (
        recognize_labels(render_frames(make_scripted_motion([label] * 2, rest_seconds=0.05)))
        == [label] * 2
    )


def test_stereo_shadows_and_an_offset_colour_camera():
    def add_stereo_shadow(depth):
        depth[(np.roll(depth, -14, axis=1) < 1000) & (depth > 1000)] = 0
        return depth

    color = filter_stream(
        "color",
        render_frames(
            MOTION.translate(np.array([0.04, 0, 0])), Intrinsics.from_field_of_view(400, 300, 60)
        ),
    )
    frames = [
        frame
        for pair in zip(
            filter_stream("depth", edit_stream("depth", add_stereo_shadow)), color, strict=True
        )
        for frame in pair
    ]
    assert recognize_labels(frames) == PERFORMED_LABELS


def test_colour_is_used_when_the_hand_is_too_close_for_depth():
    frames = edit_stream("depth", lambda depth: np.where(depth > 1000, depth, 0))
    assert recognize_labels(frames) == PERFORMED_LABELS
    end_stamp = START_STAMP + MOTION.spans[1].end * NANOSECONDS_PER_SECOND
    _, warnings = recognize_with_warnings([frame for frame in frames if frame.stamp < end_stamp])
    assert "too close" in warnings


def test_a_covered_lens_is_blind():
    frames = edit_stream("color", np.zeros_like, edit_stream("depth", np.zeros_like))
    assert {
        output.visibility
        for output in make_playback(frames).iterate_outputs()
        if isinstance(output, Status) and output.stamp < MIDDLE_STAMP
    } == {DetectionState.BLIND}


@pytest.mark.parametrize("ego_motion", list(EgoMotion)[1:])
def test_camera_motion_is_no_gesture(ego_motion):
    frames = list(
        render_person_recording(
            make_static_motion(OPEN_POSE, 7),
            1.2,
            ego_motion,
            Intrinsics.from_field_of_view(320, 240, 70),
        ).read_messages()
    )
    assert recognize_labels(frames, max_range=3.2) == []


@pytest.mark.parametrize("seed", range(4))
def test_an_object_that_moves_like_a_swipe_is_no_gesture(seed):
    scene = Scene(MOTION, CAMERA, np.random.default_rng(seed), is_hard_negative=True)
    frames = [
        replace_image(frame, scene.render_depth(index))
        for index, frame in enumerate(filter_stream("depth"))
        if index % 2 == 0
    ]
    assert recognize_labels(frames) == []


@pytest.mark.parametrize("is_panning", [True, False])
def test_a_colour_camera_that_pans_past_a_resting_hand(is_panning):
    """The same hand images are a swipe only if the background is static."""
    noise = np.random.default_rng(0).integers(30, 140, (20, 40, 3), np.uint8)
    background, frames = cv2.resize(noise, (640, 240)), []
    hand = filter_stream(
        "color",
        render_frames(make_static_motion(OPEN_POSE, 0.1).translate(np.array([-0.09, 0, 0]))),
    )[0]
    mask = np.any(hand.decode() != hand.decode()[0, 0], axis=2, keepdims=True)
    for index in range(150):
        shift = round(100 * float(apply_smoothstep(np.clip((index - 60) / 11, 0, 1))))
        shifted_background = np.roll(background, shift if is_panning else 0, axis=1)[:, :320]
        image = np.where(
            np.roll(mask, shift, axis=1), np.roll(hand.decode(), shift, axis=1), shifted_background
        )
        frames.append(
            replace_image(hand, image, stamp=START_STAMP + index * NANOSECONDS_PER_SECOND // 30)
        )
    assert recognize_labels(frames) == ([] if is_panning else ["swipe_left"])

"""Diagnoses a camera setup from sampled topics, and derives its launch command."""

from __future__ import annotations

import importlib.util
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.messages import Gesture, Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, Capture, DetectionState, Stream
from gesture_ros.decision.no_event_diagnostics import NoEventDiagnostics
from gesture_ros.errors import BadImageError, GestureError
from gesture_ros.imaging.conversion import (
    compute_median_depth,
    compute_nearest_depth,
    estimate_depth_scale_error,
    standardize_image,
)
from gesture_ros.imaging.decoding import (
    decode_image_message,
    get_declared_encoding,
    time_to_nanoseconds,
)
from gesture_ros.imaging.image_quality import describe_out_of_range
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.codec import CaptureFactory
from gesture_ros.recordings.bags.topic_selection import classify_image_topic, select_camera_topics
from gesture_ros.recordings.inputs import Playback
from gesture_ros.recordings.recording import Recording, merge_by_stamp
from gesture_ros.recordings.samples import TopicSample
from gesture_ros.settings.cameras import (
    find_matching_preset,
    load_camera_presets,
    strip_transport_suffix,
)
from gesture_ros.settings.parameters import Settings, read_parameters
from gesture_ros.tracking.hand_model import load_task

_ROBOT_PARAMETER_FILE = "robot"
_DEPTH_SAMPLE_COUNT = 8


def find_missing_dependencies(hand_model: str) -> list[str]:
    features_by_module = {
        "onnxruntime": "recognition",
        "ai_edge_litert": "the hand tracker",
        "rclpy": "the nodes",
        "launch_ros": "ros2 launch",
        "torch": "training",
    }
    errors = [
        f"{name} is missing, which {feature} needs"
        for name, feature in features_by_module.items()
        if not importlib.util.find_spec(name)
    ]
    try:
        load_task(hand_model)
    except GestureError as error:
        errors.append(str(error))
    return errors


def describe_topic(topic: str, sample: TopicSample, settings: Settings) -> str:
    if not sample.messages:
        return f"{topic}: no frames"
    arrival_times = np.array([arrival for arrival, _ in sample.messages])
    _, first_message = sample.messages[0]
    stream = classify_image_topic(topic, get_declared_encoding(first_message))
    properties = [stream or "not a camera", get_declared_encoding(first_message)]
    try:
        depth_unit = sample.depth_unit or settings.depth_scale
        image = standardize_image(
            stream or "color", decode_image_message(first_message), depth_unit
        )
        properties.append(f"{image.shape[1]}x{image.shape[0]}")
        if stream == "depth":
            properties.append(f"median {compute_median_depth(image):.2f} m")
    except BadImageError as error:
        properties.append(f"unreadable: {error}")
    if arrival_times[-1] > arrival_times[0]:
        duration = arrival_times[-1] - arrival_times[0]
        properties.append(f"{(len(arrival_times) - 1) * NANOSECONDS_PER_SECOND / duration:.0f} Hz")
    properties.append(sample.reliability)
    stamps = np.array([time_to_nanoseconds(message.header.stamp) for _, message in sample.messages])
    if stamps.any():
        lag_seconds = np.median(arrival_times - stamps) / NANOSECONDS_PER_SECOND
        properties.append(f"stamps {lag_seconds:+.2f} s behind the host's clock")
    else:
        properties.append("stamps are zero, so arrival times are used")
    properties.append(
        "CameraInfo" if sample.has_info else "no CameraInfo, so field_of_view is used"
    )
    return f"{topic}: {', '.join(filter(None, properties))}"


def diagnose_setup(
    samples: Mapping[str, TopicSample],
    settings: Settings,
    *,
    bag_path: str,
    user_arguments: Mapping[str, str],
) -> Iterator[str]:
    """Yield the findings, and then a launch command that includes `user_arguments`."""
    encodings = {
        topic: get_declared_encoding(sample.messages[0][1])
        for topic, sample in samples.items()
        if sample.messages
    }
    if not (camera_topics := select_camera_topics(encodings, settings)):
        driver_commands = [
            f"  {name}: {preset['driver']}" for name, preset in load_camera_presets().items()
        ]
        advice = (
            []
            if bag_path
            else ["Check ROS_DOMAIN_ID, use camera:=webcam, or start a driver:", *driver_commands]
        )
        raise GestureError("\n".join(["no camera frames were found.", *advice]))
    launch_arguments = {"bag": bag_path} if bag_path else {}
    if not bag_path and (preset := find_matching_preset(*camera_topics.values())):
        launch_arguments["camera"] = preset
    else:
        launch_arguments |= {
            f"{stream}_topic": strip_transport_suffix(topic)
            for stream, topic in camera_topics.items()
        }
    launch_arguments |= user_arguments
    if "depth" in camera_topics:
        if depth_unit := samples[camera_topics["depth"]].depth_unit:
            settings = settings.apply_overrides({"depth_scale": depth_unit})
        if (
            depth := _select_nearest_depth_image(samples[camera_topics["depth"]], settings)
        ) is not None:
            if not depth_unit and (factor := estimate_depth_scale_error(depth)) != 1:
                scale = settings.depth_scale * factor
                depth = depth * factor
                yield f"The depth values are implausible; their unit is probably {scale:g} m."
                settings = settings.apply_overrides({"depth_scale": scale})
                launch_arguments["depth_scale"] = f"{scale:g}"
            if (nearest_depth := compute_nearest_depth(depth)) > settings.max_range:
                yield f"{describe_out_of_range(nearest_depth, settings.zone).capitalize()}."
                robot_parameters = read_parameters(_ROBOT_PARAMETER_FILE)
                # Never override a range that the user specified.
                has_user_range = bool({"params_file", *robot_parameters} & set(launch_arguments))
                if nearest_depth < robot_parameters["max_range"] and not has_user_range:
                    settings = settings.apply_overrides(robot_parameters)
                    launch_arguments["params_file"] = _ROBOT_PARAMETER_FILE
    yield from _run_recognition(
        {stream: samples[topic] for stream, topic in camera_topics.items()}, settings
    )
    quoted_arguments = [shlex.quote(f"{name}:={value}") for name, value in launch_arguments.items()]
    yield " ".join(["Start with: ros2 launch gesture_ros incar.launch.py", *quoted_arguments])


def _select_nearest_depth_image(sample: TopicSample, settings: Settings) -> Array | None:
    """Return the sampled depth image, in metres, that contains the nearest surface."""
    depth_images = []
    for _, message in sample.messages[:: max(len(sample.messages) // _DEPTH_SAMPLE_COUNT, 1)]:
        with suppress(BadImageError):
            depth_images.append(
                standardize_image("depth", decode_image_message(message), settings.depth_scale)
            )
    return min(filter(compute_nearest_depth, depth_images), key=compute_nearest_depth, default=None)


def _run_recognition(samples: Mapping[Stream, TopicSample], settings: Settings) -> Iterator[str]:
    def make_captures(stream: Stream) -> list[Capture]:
        factory = CaptureFactory(stream, (message for _, message in samples[stream].messages))
        factory.camera = samples[stream].camera
        return [
            factory.make_capture(message, arrival) for arrival, message in samples[stream].messages
        ]

    recording = Recording(tuple(samples), lambda: merge_by_stamp(map(make_captures, samples)))
    pack = Pack.open(settings.model)
    playback = Playback(recording, settings, pack)
    diagnostics = NoEventDiagnostics(settings, pack.manifest, playback.is_recorded)
    modalities_with_hand, labels = set(), []
    for output in playback.iterate_outputs(diagnostics.add_message):
        if isinstance(output, Scores) and output.visibility == DetectionState.HAND:
            modalities_with_hand.add(output.modality)
        elif isinstance(output, Gesture):
            labels.append(output.label)
    yield from playback.warnings
    yield from [f"Recognised: {', '.join(labels)}."] if labels else diagnostics.format_summary()
    if modalities := [name for name in playback.modalities if name in modalities_with_hand]:
        yield f"A hand is seen by: {', '.join(modalities)}."
    else:
        yield f"Move a hand {settings.min_range:g} to {settings.max_range:g} m from the camera."

"""Conversion between pipeline values and gesture_ros messages, for rclpy and rosbags."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.core.messages import Gesture, Hands, Scores, Status
from gesture_ros.core.observations import (
    Capture,
    DetectionState,
    Frame,
    HandCrop,
    HandSkeleton,
    Patch,
    Side,
    Stream,
)
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.imaging.decoding import (
    decode_image_message,
    get_declared_encoding,
    time_to_nanoseconds,
)
from gesture_ros.pipeline.hand_codec import decode_hands, decode_point, encode_hand
from gesture_ros.pipeline.standard_codec import StandardMessageEncoder

MessageValue = HandCrop | HandSkeleton | Scores | Gesture | Status | Hands

MESSAGE_TYPE_PREFIX = "gesture_ros/msg/"
_ENCODING_BY_DTYPE_AND_CHANNELS = {
    ("|u1", 1): "mono8",
    ("|u1", 3): "rgb8",
    ("<u2", 1): "16UC1",
    ("<f4", 1): "32FC1",
    ("<f4", 3): "32FC3",
}
_EMPTY_INTRINSICS = Intrinsics(0, 0, 0.0, 0.0, 0.0, 0.0)
_UNKNOWN_POSITION = (0.0, 0.0, 0.0)
_EMPTY_PATCH = Patch(np.zeros((0, 0), np.float32), _EMPTY_INTRINSICS, Box(0, 0, 0, 0), np.zeros(3))


@cache
def get_message_typestore() -> Typestore:
    """Return the gesture_ros types and the standard ones, which are unchanged since Humble."""
    typestore = get_typestore(Stores.ROS2_JAZZY)
    for path in (Path(__file__).parents[1] / "definitions").glob("*.msg"):
        typestore.register(
            get_types_from_msg(path.read_text(encoding="utf-8"), MESSAGE_TYPE_PREFIX + path.stem)
        )
    return typestore


def infer_image_encoding(image: Array) -> str:
    """Return the `sensor_msgs/Image` encoding for the dtype and channel count of `image`."""
    return _ENCODING_BY_DTYPE_AND_CHANNELS[image.dtype.str, np.atleast_3d(image).shape[2]]


class MessageEncoder(StandardMessageEncoder):
    """Encodes images and the gesture_ros message types."""

    def encode_value(self, value: MessageValue | Frame) -> Any:
        header = self.encode_header(value.stamp, value.frame_id)
        if isinstance(value, HandCrop):
            return self._encode_crop(header, value)
        if isinstance(value, HandSkeleton):
            return self._encode_skeleton(header, value)
        if isinstance(value, Scores):
            return self._encode_scores(header, value)
        if isinstance(value, Gesture):
            return self._encode_gesture(header, value)
        if isinstance(value, Status):
            return self._encode_status(header, value)
        if isinstance(value, Hands):
            hands = [encode_hand(self, hand) for hand in value.hands]
            return self._get_type("HandArray")(header=header, hands=hands)
        return self.encode_image(header, value.image)

    def encode_image(self, header: Any, image: Array) -> Any:
        height, width, channel_count = np.atleast_3d(image).shape
        return self.types("sensor_msgs/msg/Image")(
            header=header,
            height=height,
            width=width,
            is_bigendian=0,
            encoding=infer_image_encoding(image),
            step=width * channel_count * image.itemsize,
            data=self.sequence(np.ascontiguousarray(image).reshape(-1).view(np.uint8)),
        )

    def _encode_crop(self, header: Any, crop: HandCrop) -> Any:
        patch = crop.patch or _EMPTY_PATCH
        return self._get_type("HandCrop")(
            header=header,
            state=int(crop.visibility),
            track_id=crop.track_id,
            image=self.encode_image(header, patch.image),
            camera=self._encode_intrinsics(patch.camera),
            box=np.array(astuple(patch.box), np.int32),
            centre=patch.centre.astype(np.float32),
            track_ids=self._encode_track_ids(crop),
            camera_moves=crop.camera_moves,
            has_motion=crop.has_motion,
        )

    def _encode_skeleton(self, header: Any, skeleton: HandSkeleton) -> Any:
        landmarks = np.zeros(0) if skeleton.landmarks is None else skeleton.landmarks
        return self._get_type("HandSkeleton")(
            header=header,
            state=int(skeleton.visibility),
            track_id=skeleton.track_id,
            hand=int(skeleton.side),
            source=skeleton.source,
            camera=self._encode_intrinsics(skeleton.camera or _EMPTY_INTRINSICS),
            landmarks=self._encode_floats(landmarks),
            track_ids=self._encode_track_ids(skeleton),
            camera_moves=skeleton.camera_moves,
        )

    def _encode_scores(self, header: Any, scores: Scores) -> Any:
        position = _UNKNOWN_POSITION if scores.position is None else scores.position
        return self._get_type("GestureProbabilities")(
            header=header,
            modality=scores.modality,
            state=int(scores.window_state),
            frame_state=int(scores.visibility),
            labels=list(scores.labels),
            hand=int(scores.side),
            probabilities=self._encode_floats(scores.probabilities),
            start=self.encode_time(scores.onset),
            track_id=scores.track_id,
            track_ids=self._encode_track_ids(scores),
            pose=scores.pose,
            position=np.asarray(position, np.float32),
            threshold=scores.threshold,
            is_armed=scores.is_armed,
        )

    def _encode_gesture(self, header: Any, gesture: Gesture) -> Any:
        return self._get_type("GestureStamped")(
            header=header,
            label=gesture.label,
            class_id=gesture.class_id,
            confidence=gesture.confidence,
            start=self.encode_time(gesture.start),
            hand=int(gesture.side),
            modalities=list(gesture.modalities),
            hand_id=gesture.hand_id,
            position=self.encode_point(gesture.position),
        )

    def _encode_status(self, header: Any, status: Status) -> Any:
        return self._get_type("GestureStatus")(
            header=header,
            state=int(status.visibility),
            armed=status.armed,
            needs_wake=status.needs_wake,
            branches=list(status.branches),
            armed_seconds=float(status.armed_seconds),
            refused=status.refused,
            woken=self.encode_time(status.woken),
        )

    def _encode_intrinsics(self, camera: Intrinsics) -> Any:
        return self._get_type("Pinhole")(
            width=camera.width,
            height=camera.height,
            fx=float(camera.fx),
            fy=float(camera.fy),
            cx=float(camera.cx),
            cy=float(camera.cy),
        )

    def _encode_track_ids(self, value: HandCrop | HandSkeleton | Scores) -> Any:
        return self.sequence(np.array(value.track_ids or [value.track_id], np.uint32))

    def _encode_floats(self, values: Array) -> Any:
        return self.sequence(np.asarray(values, np.float32).ravel())

    def _get_type(self, type_name: str) -> Any:
        return self.types(MESSAGE_TYPE_PREFIX + type_name)


def decode_value(message: Any) -> MessageValue:
    """Return the pipeline value of a gesture_ros message."""
    # The class name is gesture_ros__msg__HandCrop in rosbags, and HandCrop in rclpy.
    decoder = _DECODERS[type(message).__name__.rpartition("__")[2]]
    return decoder(message, time_to_nanoseconds(message.header.stamp), message.header.frame_id)


def _decode_crop(message: Any, stamp: int, frame_id: str) -> HandCrop:
    visibility, patch = DetectionState(message.state), None
    if visibility == DetectionState.HAND:
        box, centre = Box(*map(int, message.box)), np.asarray(message.centre)
        patch = Patch(
            decode_image_message(message.image), _decode_intrinsics(message.camera), box, centre
        )
    return HandCrop(
        stamp=stamp,
        visibility=visibility,
        patch=patch,
        track_id=message.track_id,
        frame_id=frame_id,
        track_ids=_decode_track_ids(message),
        camera_moves=message.camera_moves,
        has_motion=message.has_motion,
    )


def _decode_skeleton(message: Any, stamp: int, frame_id: str) -> HandSkeleton:
    visibility, landmarks, camera = DetectionState(message.state), None, None
    if visibility == DetectionState.HAND:
        landmarks = np.asarray(message.landmarks).reshape(JOINT_COUNT, 3)
        camera = _decode_intrinsics(message.camera)
    return HandSkeleton(
        stamp=stamp,
        visibility=visibility,
        landmarks=landmarks,
        camera=camera,
        source=message.source,
        side=Side(message.hand),
        track_id=message.track_id,
        frame_id=frame_id,
        track_ids=_decode_track_ids(message),
        camera_moves=message.camera_moves,
    )


def _decode_scores(message: Any, stamp: int, frame_id: str) -> Scores:
    _, _, distance = message.position
    return Scores(
        stamp=stamp,
        modality=message.modality,
        window_state=DetectionState(message.state),
        visibility=DetectionState(message.frame_state),
        labels=tuple(message.labels),
        probabilities=np.asarray(message.probabilities),
        onset=time_to_nanoseconds(message.start),
        side=Side(message.hand),
        frame_id=frame_id,
        track_id=message.track_id,
        track_ids=_decode_track_ids(message),
        position=np.asarray(message.position) if distance > 0 else None,
        pose=message.pose or NONE_LABEL,
        threshold=message.threshold,
        is_armed=message.is_armed,
    )


def _decode_gesture(message: Any, stamp: int, frame_id: str) -> Gesture:
    return Gesture(
        stamp=stamp,
        label=message.label,
        class_id=message.class_id,
        confidence=message.confidence,
        start=time_to_nanoseconds(message.start),
        side=Side(message.hand),
        modalities=tuple(message.modalities),
        frame_id=frame_id,
        hand_id=message.hand_id,
        position=decode_point(message.position),
    )


def _decode_status(message: Any, stamp: int, frame_id: str) -> Status:
    return Status(
        stamp=stamp,
        visibility=DetectionState(message.state),
        armed=message.armed,
        needs_wake=message.needs_wake,
        branches=tuple(message.branches),
        frame_id=frame_id,
        armed_seconds=message.armed_seconds,
        refused=message.refused,
        woken=time_to_nanoseconds(message.woken),
    )


def _decode_track_ids(message: Any) -> tuple[int, ...]:
    return tuple(map(int, message.track_ids))


def _decode_intrinsics(pinhole: Any) -> Intrinsics:
    return Intrinsics(pinhole.width, pinhole.height, pinhole.fx, pinhole.fy, pinhole.cx, pinhole.cy)


_DECODERS: dict[str, Callable[[Any, int, str], MessageValue]] = {
    "HandCrop": _decode_crop,
    "HandSkeleton": _decode_skeleton,
    "GestureProbabilities": _decode_scores,
    "GestureStamped": _decode_gesture,
    "GestureStatus": _decode_status,
    "HandArray": decode_hands,
}


class CaptureFactory:
    """Wraps one stream's image messages. Arrival times replace header stamps that are constant."""

    _MAX_REPEAT_COUNT = 5

    def __init__(self, stream: Stream, initial_messages: Iterable[Any] = ()) -> None:
        """`initial_messages` lets constant stamps be detected before the first capture."""
        self.stream = stream
        self.camera: Intrinsics | None = None
        self._previous_stamp: int | None = None
        self._repeat_count = 0
        self._encoding = ""
        self._pixel_scale = PixelScale()
        stamps = [
            time_to_nanoseconds(message.header.stamp)
            for message in islice(initial_messages, self._MAX_REPEAT_COUNT + 1)
        ]
        if len(stamps) > 1 and len(set(stamps)) == 1:
            self._previous_stamp, self._repeat_count = stamps[0], len(stamps)

    def make_capture(self, message: Any, arrival_stamp: int) -> Capture:
        stamp = time_to_nanoseconds(message.header.stamp)
        self._repeat_count = self._repeat_count + 1 if stamp == self._previous_stamp else 0
        self._previous_stamp = stamp
        # A single zero stamp is valid: it is the start of a video or a simulation.
        is_constant = self._repeat_count > (self._MAX_REPEAT_COUNT if stamp > 0 else 0)
        encoding = get_declared_encoding(message)
        if encoding != self._encoding:
            self._encoding, self._pixel_scale = encoding, PixelScale()
        return Capture(
            stream=self.stream,
            stamp=arrival_stamp if is_constant else stamp,
            decode=partial(decode_image_message, message, self._pixel_scale),
            camera=self.camera,
            frame_id=message.header.frame_id,
            pixel_scale=self._pixel_scale,
        )

"""The bit depth and the depth unit are estimated per stream, not per frame."""

from types import SimpleNamespace

import numpy as np
import pytest

from gesture_ros.classification.preprocessing import decode_frame
from gesture_ros.pipeline.codec import CaptureFactory
from gesture_ros.pipeline.recognizer import Recognizer
from gesture_ros.pipeline.runner import Pipeline
from gesture_ros.recordings.frame_files import read_frame_captures
from gesture_ros.settings.parameters import load_settings
from support import make_image_message

SHAPE = (48, 64)
HEADER = SimpleNamespace(stamp=SimpleNamespace(sec=1, nanosec=0), frame_id="camera")


def make_images(dtype, *levels, shape=SHAPE):
    return [np.full(shape, level, dtype) for level in levels]


def make_message_captures(stream, images, encodings):
    factory = CaptureFactory(stream)
    messages = map(make_image_message, images, encodings)
    return [
        factory.make_capture(SimpleNamespace(**vars(message) | {"header": HEADER}), 0)
        for message in messages
    ]


def decode_levels(captures):
    settings = load_settings({})
    return [decode_frame(capture, settings).image.max() for capture in captures]


@pytest.fixture(params=["messages", "files", "recognizer"])
def make_captures(request, tmp_path, monkeypatch):
    """Return a function that passes one stream's images through a source of captures."""

    def make_from_messages(stream, images):
        encoding = {"color": "rgb16", "infrared": "mono16", "depth": "32FC1"}[stream]
        return make_message_captures(stream, images, [encoding] * len(images))

    def make_from_files(stream, images):
        paths = [tmp_path / f"{index}.npy" for index in range(len(images))]
        for path, image in zip(paths, images, strict=True):
            np.save(path, image)
        return list(read_frame_captures(paths, stream, fps=15))

    def make_from_recognizer(stream, images):
        captures = []
        monkeypatch.setattr(
            Pipeline, "process_message", lambda _, capture: captures.append(capture) or []
        )
        recognizer = Recognizer()
        for index, image in enumerate(images):
            recognizer.feed(index / 15, **{stream: image})
        return captures

    return {
        "messages": make_from_messages,
        "files": make_from_files,
        "recognizer": make_from_recognizer,
    }[request.param]


@pytest.mark.parametrize(("stream", "shape"), [("infrared", SHAPE), ("color", (*SHAPE, 3))])
def test_bit_depth_only_increases(make_captures, stream, shape):
    images = make_images("u2", 0, 3200, 800, shape=shape)
    assert decode_levels(make_captures(stream, images)) == [0, 200, 50]


def test_depth_unit_is_set_by_the_first_frame_with_enough_valid_depth(make_captures):
    empty, sparse, wall, covered = make_images("f4", np.nan, 0, 800, 50)
    sparse[0, 0] = 1
    levels = decode_levels(make_captures("depth", [empty, sparse, wall, covered]))
    assert levels[2:] == pytest.approx([0.8, 0.05])


def test_distant_background_does_not_change_the_unit_from_metres():
    captures = make_message_captures("depth", make_images("f4", 0.8, 100), ["32FC1"] * 2)
    assert decode_levels(captures) == pytest.approx([0.8, 100])


def test_saturated_frame_does_not_increase_the_bit_depth():
    captures = make_message_captures("infrared", make_images("u2", 65535, 800), ["mono16"] * 2)
    assert decode_levels(captures) == [255, 200]


def test_encoding_change_resets_the_estimate():
    images = make_images("u2", 3200, 800, 800)
    captures = make_message_captures("infrared", images, ["mono16", "mono16", "16UC1"])
    assert decode_levels(captures) == [200, 50, 200]

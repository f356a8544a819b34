import json
from dataclasses import replace

import pytest
from rosbags.convert import convert

from gesture_ros.core.messages import Gesture, Scores, Status
from gesture_ros.core.observations import HandCrop, HandSkeleton
from gesture_ros.errors import GestureError
from gesture_ros.pipeline.codec import MessageEncoder, decode_value, get_message_typestore
from gesture_ros.recordings.bags.topic_selection import select_camera_topics
from gesture_ros.recordings.bags.writer import create_bag
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import START_STAMP
from support import (
    PERFORMED_LABELS,
    filter_stream,
    make_playback,
    render_gesture_sequence,
    require_dataset,
    write_bag,
)


def write_bag_in_format(bag_format, directory):
    bag = write_bag(
        directory / "bag", compress=bag_format == "compressed", sqlite=bag_format == "sqlite"
    )
    if bag_format != "ros1":
        return bag
    convert([bag], directory / "old.bag", "sqlite3", 8, None, "file", None, None, [], [], [], [])
    return directory / "old.bag"


def parse_labels(output):
    return [json.loads(line)["label"] for line in output.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("bag_format", ["mcap", "sqlite", "compressed", "ros1"])
def test_each_bag_format_is_read_intact_and_truncated(run_cli, tmp_path, bag_format):
    bag = write_bag_in_format(bag_format, tmp_path)
    status, output, errors = run_cli("recognize", bag, "--json")
    assert (status, parse_labels(output), errors) == (0, PERFORMED_LABELS, "")

    (file,) = [bag] if bag.is_file() else [path for path in bag.iterdir() if path.suffix != ".yaml"]
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.55)])
    if bag_format == "mcap":
        (bag / "metadata.yaml").unlink()
    status, output, errors = run_cli("recognize", bag, "--json")
    assert (status, parse_labels(output)) == (0, PERFORMED_LABELS[:1])
    assert "cut short" in errors


@pytest.mark.slow
@pytest.mark.parametrize("is_constant", [False, True])
def test_zero_based_and_constant_stamps_give_the_same_event_times(run_cli, tmp_path, is_constant):
    with create_bag(tmp_path / "bag") as bag:
        for frame in filter_stream("depth"):
            header = bag.encoder.encode_header(
                0 if is_constant else frame.stamp - START_STAMP, "camera"
            )
            bag.write_message(
                "/depth", frame.stamp, bag.encoder.encode_image(header, frame.decode())
            )
    times = [
        json.loads(line)["time"]
        for line in run_cli("recognize", tmp_path / "bag", "--json")[1].splitlines()
    ]
    assert times == pytest.approx(
        [event.time for event in make_playback(filter_stream("depth")).collect_events()], abs=0.14
    )


@pytest.mark.slow
def test_ambiguous_or_missing_topics_are_listed(run_cli):
    bag = require_dataset("bags") / "ros2/spot_raw_mcap"
    assert run_cli("recognize", bag, "--json")[:2] == (0, "")
    status, _, errors = run_cli("recognize", bag, "--set", "depth_topic=/absent")
    assert status == 2
    assert "/spot/depth/frontleft/image" in errors
    with pytest.raises(GestureError, match=r"color_topic=/a/image\n  color_topic=/b/image"):
        select_camera_topics({"/a/image": "rgb8", "/b/image": "bgr8"}, load_settings())


def test_realsense_topics_are_selected_automatically():
    encodings = {
        "color/image_raw": "rgb8",
        "color/image_raw/compressed": "rgb8",
        "depth/image_rect_raw": "16uc1",
    }
    encodings |= {
        "aligned_depth_to_color/image_raw": "16uc1",
        "infra1/image_rect_raw": "mono8",
        "infra2/image_rect_raw": "mono8",
    }
    chosen = select_camera_topics(
        {f"/camera/camera/{topic}": encoding for topic, encoding in encodings.items()},
        load_settings(),
    )
    assert [topic.split("/", 3)[3] for topic in chosen.values()] == [
        "color/image_raw",
        "depth/image_rect_raw",
        "infra1/image_rect_raw",
    ]


@pytest.mark.slow
def test_messages_round_trip_through_cdr():
    typestore = get_message_typestore()
    encoder = MessageEncoder(typestore.types.__getitem__)
    value_types = set()
    for value in make_playback(render_gesture_sequence()[:200]).iterate_outputs():
        message = encoder.encode_value(value)
        serialized = typestore.serialize_cdr(message, message.__msgtype__)
        restored = decode_value(typestore.deserialize_cdr(serialized, message.__msgtype__))
        assert (
            typestore.serialize_cdr(encoder.encode_value(restored), message.__msgtype__)
            == serialized
        )
        if isinstance(value, Gesture):
            assert replace(restored, confidence=value.confidence) == value
        value_types.add(type(restored))
    assert value_types == {HandCrop, HandSkeleton, Scores, Gesture, Status}

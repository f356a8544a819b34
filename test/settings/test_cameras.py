import pytest

from gesture_ros.recordings.bags.topic_selection import select_camera_topics
from gesture_ros.settings import cameras
from gesture_ros.settings.parameters import load_settings


@pytest.mark.parametrize(
    ("preset", "topics"),
    [
        ("realsense", ["/camera/camera/depth/image_rect_raw"]),
        (
            "realsense_d405",
            ["/camera/camera/color/image_rect_raw", "/camera/camera/depth/image_rect_raw"],
        ),
        (
            "zed_legacy",
            [
                "/zed/zed_node/rgb/image_rect_color/compressed",
                "/zed/zed_node/depth/depth_registered",
            ],
        ),
        ("azure_kinect", ["/rgb/image_raw", "/depth/image_raw/zstd", "/ir/image_raw"]),
    ],
)
def test_preset_is_matched_by_all_topics(preset, topics):
    assert cameras.find_matching_preset(*topics) == preset


@pytest.mark.parametrize(
    ("topic", "stream", "expected_suffix"),
    [
        ("/image", "color", "/compressed"),
        ("/image", "infrared", "/compressed"),
        ("/image", "depth", "/compressedDepth"),
        ("/image", None, "/compressed"),
        ("/oak/stereo/image_raw", None, "/compressedDepth"),
    ],
)
def test_selected_transport_supports_the_stream(topic, stream, expected_suffix):
    available_topics = [
        topic + transport for transport in ("/compressedDepth", "/compressed", "/zstd")
    ]
    assert (
        cameras.select_transport_topic(topic, stream, available_topics) == topic + expected_suffix
    )


def test_zstd_topic_is_not_treated_as_a_second_camera():
    encodings = {"/a/image": "rgb8", "/a/image/zstd": "rgb8", "/a/depth/zstd": "16uc1"}
    assert select_camera_topics(encodings, load_settings()) == {
        "color": "/a/image",
        "depth": "/a/depth/zstd",
    }

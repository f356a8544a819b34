import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gesture_ros.errors import BadImageError
from gesture_ros.imaging.conversion import standardize_image
from gesture_ros.imaging.decoding import decode_image_message, get_declared_encoding
from gesture_ros.recordings.bags.storage import Bag
from support import make_image_message, require_dataset

ROWS, COLUMNS = np.indices((48, 64))
RGB = np.dstack([60 + 2 * COLUMNS, 200 - 2 * ROWS, 30 + ROWS + COLUMNS // 2]).astype(np.uint8)
DEPTH = ((400 + 7 * ROWS + COLUMNS) * (COLUMNS % 9 > 1)).astype(np.uint16)
SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)


def make_bayer_mosaic(pattern):
    channels = np.array(["rgb".index(letter) for letter in pattern]).reshape(2, 2)
    return RGB[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


def make_nv12_planes():
    planes = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420)
    return np.vstack([planes[:48], planes[48:].reshape(2, -1).T.reshape(24, 64)])


def make_compressed_message(image_format, payload):
    return SimpleNamespace(format=image_format, data=bytes(payload))


def encode_rvl(depth):
    integers, previous, values = [], 0, depth.ravel().tolist()
    while values:
        zero_count = next((i for i, value in enumerate(values) if value), len(values))
        value_count = next(
            (i for i, value in enumerate(values[zero_count:]) if not value),
            len(values) - zero_count,
        )
        integers += [zero_count, value_count]
        for value in values[zero_count : zero_count + value_count]:
            integers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
        values = values[zero_count + value_count :]
    digits = "".join(
        f"{(integer >> shift) & 7 | (8 if integer >> shift > 7 else 0):x}"
        for integer in integers
        for shift in range(0, max(integer.bit_length(), 1), 3)
    )
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", depth.shape[1], depth.shape[0], *words)


COLOR_IMAGES = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "rgba8": cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA),
    "bgra8": cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA),
    "yuv422": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY),
    "yuv422_yuy2": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2),
    "nv12": make_nv12_planes(),
    "nv24": np.vstack(
        [
            make_nv12_planes()[:48],
            make_nv12_planes()[48:].reshape(24, 32, 2).repeat(2, 0).repeat(2, 1).reshape(96, 64),
        ]
    ),
    "rgb16": RGB.astype("u2") << 8,
    "bgr16": RGB[..., ::-1].astype("u2") << 4,
    "bayer_grbg16": make_bayer_mosaic("grbg").astype("u2") << 2,
    **{
        f"bayer_{pattern}8": make_bayer_mosaic(pattern)
        for pattern in ("rggb", "bggr", "gbrg", "grbg")
    },
}


@pytest.mark.parametrize("encoding", COLOR_IMAGES)
def test_every_colour_encoding_decodes_to_the_same_rgb(encoding):
    message = make_image_message(COLOR_IMAGES[encoding], encoding, height=48)
    assert np.abs(decode_image_message(message).astype(int) - RGB).mean() < 2


@pytest.mark.parametrize("encoding", ["mono8", "8UC1", "mono16"])
def test_8_and_10_bit_infrared_convert_to_uint8(encoding):
    grey = RGB[..., 1]
    pixels = grey.astype(np.uint16) * 4 if encoding == "mono16" else grey
    assert np.array_equal(
        standardize_image("infrared", decode_image_message(make_image_message(pixels, encoding))),
        grey,
    )


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("16UC1", DEPTH),
        ("mono16", DEPTH),
        (
            "32FC1",
            np.where(DEPTH, DEPTH / 1000, np.resize([np.nan, np.inf, -np.inf], DEPTH.shape)).astype(
                "f4"
            ),
        ),
        ("32FC1", DEPTH.astype("f4")),
    ],
)
def test_depth_converts_to_metres(encoding, pixels):
    depth = standardize_image("depth", decode_image_message(make_image_message(pixels, encoding)))
    np.testing.assert_allclose(depth, DEPTH / 1000, rtol=1e-6)


@given(
    st.sampled_from([("u1", "mono8"), ("u2", "16UC1")]), st.data(), st.integers(0, 7), st.booleans()
)
def test_decoding_is_invariant_to_padding_and_byte_order(pixel_format, data, padding, big_endian):
    dtype, encoding = pixel_format
    image = data.draw(arrays(dtype, SHAPES))
    assert np.array_equal(
        decode_image_message(make_image_message(image, encoding, padding, big_endian)), image
    )


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"step": 10}, "step is 10"),
        ({"data": b"123"}, "3 bytes"),
        ({"width": 0}, "empty"),
        ({"encoding": "sepia"}, "sepia"),
        ({"width": 9000, "height": 9000}, "limit"),
    ],
)
def test_malformed_image_error_names_the_cause(overrides, expected_message):
    with pytest.raises(BadImageError, match=expected_message):
        decode_image_message(SimpleNamespace(**vars(make_image_message(RGB, "rgb8")) | overrides))


@given(
    st.sampled_from(["jpeg", "16UC1; compressedDepth", "16UC1; compressedDepth rvl", "zstd"]),
    st.binary(max_size=60),
)
def test_random_bytes_raise_only_bad_image_error(image_format, payload):
    try:
        assert decode_image_message(make_compressed_message(image_format, payload)).ndim == 2
    except BadImageError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("image_format", "suffix"),
    [("jpg", ".jpg"), ("rgb8; jpeg compressed bgr8", ".jpg"), ("png", ".png")],
)
def test_compressed_colour_decodes_to_rgb(image_format, suffix):
    decoded = decode_image_message(
        make_compressed_message(image_format, cv2.imencode(suffix, RGB[..., ::-1])[1])
    )
    assert np.abs(decoded.astype(int) - RGB).mean() < 2


def test_png_keeps_16_bits():
    assert np.array_equal(
        decode_image_message(
            make_compressed_message("16UC1; png compressed ", cv2.imencode(".png", DEPTH)[1])
        ),
        DEPTH,
    )


def test_compressed_image_over_the_pixel_limit_is_rejected():
    with pytest.raises(BadImageError, match="limit"):
        decode_image_message(
            make_compressed_message(
                "png", cv2.imencode(".png", np.zeros((4200, 4200), np.uint8))[1]
            )
        )


@given(arrays("u2", SHAPES))
def test_rvl_round_trip(depth):
    assert np.array_equal(
        decode_image_message(
            make_compressed_message("16UC1; compressedDepth rvl", bytes(12) + encode_rvl(depth))
        ),
        depth,
    )


def test_quantised_inverse_depth_decodes_to_metres():
    values = np.array([[0, 9091, 19191]], np.uint16)
    payload = struct.pack("<iff", 0, 10100, -1009) + cv2.imencode(".png", values)[1].tobytes()
    np.testing.assert_allclose(
        decode_image_message(make_compressed_message("32FC1; compressedDepth png", payload)),
        [[0, 1, 0.5]],
    )


@pytest.mark.parametrize(
    "bag_names",
    [
        ("ros1/raw.bag", "ros1/compressed.bag", "ros1/compressedDepth.bag"),
        ("ros2/spot_raw_mcap", "ros2/spot_compressed_mcap", "ros2/spot_compressed_depth_db3"),
    ],
)
def test_recorded_compressed_topics_match_their_raw_topics(bag_names):
    bags = [Bag(require_dataset("bags") / name) for name in bag_names]
    images = {
        topic: decode_image_message(message)
        for bag in bags
        for topic, _, message in bag.read_messages(bag.topics)
    }
    topic_pairs = [
        (topic, topic.rpartition("/compressed")[0]) for topic in images if "/compressed" in topic
    ]
    assert len(topic_pairs) == 5
    for topic, raw_topic in topic_pairs:
        assert images[topic].shape == images[raw_topic].shape
        # A depth stream's "compressed" topic is an 8-bit JPEG.
        if not ("depth" in raw_topic and topic.endswith("compressed")):
            assert np.abs(images[topic].astype(int) - images[raw_topic]).mean() < 6, topic


@pytest.mark.parametrize("highlight_level", [65535, 30000])
def test_specular_highlight_does_not_change_the_estimated_bit_depth(highlight_level):
    pixels = RGB[..., 1].astype(np.uint16) * 4
    pixels = cv2.resize(pixels, (320, 240), interpolation=cv2.INTER_NEAREST)
    expected = pixels // 4
    pixels[0, 0], expected[0, 0] = highlight_level, 255
    assert np.array_equal(standardize_image("infrared", pixels), expected)


def test_jpeg_declared_as_yuv422_is_decoded():
    jpeg = cv2.imencode(".jpg", RGB[..., ::-1])[1].tobytes()
    message = SimpleNamespace(
        **vars(make_image_message(COLOR_IMAGES["yuv422"], "yuv422")) | {"data": jpeg}
    )
    assert np.abs(decode_image_message(message).astype(int) - RGB).mean() < 2


@pytest.mark.parametrize("compress", [zstandard.compress, zlib.compress])
def test_zstd_transport_preserves_the_encoding(compress):
    header = struct.pack("<IIBII", 48, 64, 0, 128, 5) + b"16UC1"
    message = make_compressed_message("zstd", header + compress(DEPTH.tobytes()))
    assert get_declared_encoding(message) == "16uc1"
    assert np.array_equal(decode_image_message(message), DEPTH)


def test_video_packet_error_names_the_codec_and_a_workaround():
    with pytest.raises(BadImageError, match=r"h264.*republish"):
        decode_image_message(make_compressed_message("h264", b"\0\0\0\1"))

"""Decodes Image, CompressedImage and CameraInfo messages, from live topics and from bags."""

import io
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np
import zstandard
from PIL import Image, UnidentifiedImageError

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.errors import BadImageError
from gesture_ros.imaging.message_types import (
    CameraInfoMessage,
    ImageMessage,
    RawImageMessage,
    TimeMessage,
)
from gesture_ros.imaging.rvl import decode_rvl

MAX_PIXELS = 4096 * 4096


class _PixelFormat(NamedTuple):
    dtype: str
    channel_count: int
    rgb_conversion: int | None = None


@dataclass(frozen=True)
class _ZstdImage:
    """The fields of the Image inside a zstd message, whose `data` is still compressed."""

    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: Array


# OpenCV names a Bayer pattern by its second row.
_PIXEL_FORMATS = {
    "rgb8": _PixelFormat("u1", 3),
    "bgr8": _PixelFormat("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc3": _PixelFormat("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": _PixelFormat("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": _PixelFormat("u1", 4, cv2.COLOR_BGRA2RGB),
    "8uc4": _PixelFormat("u1", 4, cv2.COLOR_BGRA2RGB),
    "rgb16": _PixelFormat("u2", 3),
    "bgr16": _PixelFormat("u2", 3, cv2.COLOR_BGR2RGB),
    "rgba16": _PixelFormat("u2", 4, cv2.COLOR_RGBA2RGB),
    "bgra16": _PixelFormat("u2", 4, cv2.COLOR_BGRA2RGB),
    "yuv422": _PixelFormat("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": _PixelFormat("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": _PixelFormat("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": _PixelFormat("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": _PixelFormat("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": _PixelFormat("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "nv24": _PixelFormat("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "bayer_rggb8": _PixelFormat("u1", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": _PixelFormat("u1", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": _PixelFormat("u1", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": _PixelFormat("u1", 1, cv2.COLOR_BayerGB2RGB),
    "bayer_rggb16": _PixelFormat("u2", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr16": _PixelFormat("u2", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg16": _PixelFormat("u2", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg16": _PixelFormat("u2", 1, cv2.COLOR_BayerGB2RGB),
    "mono8": _PixelFormat("u1", 1),
    "8uc1": _PixelFormat("u1", 1),
    "mono16": _PixelFormat("u2", 1),
    "16uc1": _PixelFormat("u2", 1),
    "32fc1": _PixelFormat("f4", 1),
    "32fc3": _PixelFormat("f4", 3),
}
# The compression format, and the scale and offset of inverse depth quantisation.
_DEPTH_HEADER = struct.Struct("<iff")
# Width and height.
_RVL_HEADER = struct.Struct("<II")
# Height, width, byte order, step, and the length of the encoding's name.
_ZSTD_HEADER = struct.Struct("<IIBII")
_MAX_ENCODING_LENGTH = 64
_MAX_BYTES_PER_PIXEL = 16
_JPEG_SIGNATURE = b"\xff\xd8\xff"
# Maps a substring of CompressedImage.format to FFmpeg's codec name.
_VIDEO_CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc", "av1": "av1", "vp9": "vp9"}


def decode_image_message(message: ImageMessage, pixel_scale: PixelScale | None = None) -> Array:
    """Return uint8 RGB for a colour image, and otherwise the publisher's dtype and units."""
    data = np.frombuffer(message.data, np.uint8)
    try:
        if hasattr(message, "encoding"):
            image = _decode_raw_image(cast(RawImageMessage, message), data)
        elif message.format == "zstd":
            image = _decode_zstd_image(data)
        else:
            image = _decode_compressed_image(message.format, data)
    except (cv2.error, struct.error, zlib.error, zstandard.ZstdError) as error:
        raise BadImageError("the image data is damaged or does not match its encoding") from error
    if image.ndim == 3 and image.dtype == np.uint16:
        return (pixel_scale or PixelScale()).convert_to_uint8(image)
    return image


def get_video_codec(image_format: str) -> str | None:
    """Return FFmpeg's codec name if `image_format` uses inter-frame compression."""
    image_format = image_format.lower()
    return next((codec for token, codec in _VIDEO_CODECS.items() if token in image_format), None)


def get_declared_encoding(message: ImageMessage) -> str:
    """Return the encoding that `message` declares, in lower case."""
    encoding = message.encoding if hasattr(message, "encoding") else message.format
    if encoding == "zstd":
        with suppress(struct.error):
            encoding = _parse_zstd_header(np.frombuffer(message.data, np.uint8)).encoding
    return str(encoding).partition(";")[0].strip().lower()


def time_to_nanoseconds(time: TimeMessage) -> int:
    return int(time.sec) * NANOSECONDS_PER_SECOND + int(time.nanosec)


def parse_camera_info(info: CameraInfoMessage) -> Intrinsics | None:
    """Return the intrinsics of a ROS 1 or ROS 2 CameraInfo, or None if it is uncalibrated."""
    camera_matrix = info.k if hasattr(info, "k") else info.K
    fx, _, cx, _, fy, cy = map(float, camera_matrix[:6])
    if not (min(fx, fy, info.width, info.height) > 0 and np.isfinite([fx, fy, cx, cy]).all()):
        return None
    return Intrinsics(int(info.width), int(info.height), fx, fy, cx, cy)


def validate_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise BadImageError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise BadImageError(f"a {width}x{height} image is over the limit of {MAX_PIXELS} pixels")


def _decode_raw_image(message: RawImageMessage, data: Array) -> Array:
    """Decode the pixels in `data`, whose layout `message` describes."""
    encoding = get_declared_encoding(message)
    if data[: len(_JPEG_SIGNATURE)].tobytes() == _JPEG_SIGNATURE:
        # usb_cam's raw_mjpeg declares JPEG data as yuv422. Raw pixels can match the signature too.
        with suppress(BadImageError):
            return _decode_compressed_image("jpeg", data)
    if encoding not in _PIXEL_FORMATS:
        raise BadImageError(f"unknown image encoding '{message.encoding}'")
    native_dtype, channel_count, rgb_conversion = _PIXEL_FORMATS[encoding]
    width, height, step = int(message.width), int(message.height), int(message.step)
    validate_image_size(width, height)
    # In the semi-planar formats, the chroma rows follow the luma rows.
    chroma_row_count = {"nv12": height // 2, "nv21": height // 2, "nv24": 2 * height}.get(
        encoding, 0
    )
    row_count = height + chroma_row_count
    dtype = np.dtype((">" if message.is_bigendian else "<") + native_dtype)
    row_bytes = width * channel_count * dtype.itemsize
    if step < row_bytes:
        raise BadImageError(f"step is {step}, but a row of {encoding} needs {row_bytes} bytes")
    if data.size < step * (row_count - 1) + row_bytes:
        raise BadImageError(f"the image has {data.size} bytes of data and needs {step * row_count}")
    if encoding == "nv24":
        data, row_count = _convert_nv24_to_nv12(data, height, step), height * 3 // 2
    strides = (step, channel_count * dtype.itemsize, dtype.itemsize)
    view: Array = np.ndarray((row_count, width, channel_count), dtype, data, strides=strides)
    image = np.ascontiguousarray(view[..., 0] if channel_count == 1 else view, dtype=native_dtype)
    return image if rgb_conversion is None else cv2.cvtColor(image, rgb_conversion)


def _convert_nv24_to_nv12(data: Array, height: int, step: int) -> Array:
    """Subsample the chroma plane, since OpenCV does not support NV24."""
    padded_data = np.resize(data, 3 * height * step)
    luma, chroma = np.split(padded_data, [height * step])
    return np.concatenate([luma, chroma.reshape(height, step, 2)[::2, ::2].ravel()])


def _parse_zstd_header(data: Array) -> _ZstdImage:
    height, width, is_bigendian, step, encoding_length = _ZSTD_HEADER.unpack_from(data.data)
    encoding, payload = np.split(data[_ZSTD_HEADER.size :], [encoding_length])
    return _ZstdImage(
        height=height,
        width=width,
        encoding=encoding[:_MAX_ENCODING_LENGTH].tobytes().decode(errors="replace"),
        is_bigendian=is_bigendian,
        step=step,
        data=payload,
    )


def _decode_zstd_image(data: Array) -> Array:
    """Decode a zstd_image_transport message. Early releases of that transport use zlib."""
    message = _parse_zstd_header(data)
    validate_image_size(message.width, message.height)
    max_bytes = message.width * message.height * _MAX_BYTES_PER_PIXEL
    payload = message.data.tobytes()
    if payload.startswith(zstandard.FRAME_HEADER):
        pixels = zstandard.ZstdDecompressor().stream_reader(payload).read(max_bytes)
    else:
        pixels = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(payload, max_bytes)
    return _decode_raw_image(message, np.frombuffer(pixels, np.uint8))


def _decode_compressed_image(image_format: str, data: Array) -> Array:
    if video_codec := get_video_codec(image_format):
        raise BadImageError(
            f"{video_codec} video is decoded only from bags, from its first key frame on; "
            "use the camera's raw or JPEG topic, or create one with image_transport's republish"
        )
    encoding, _, compression = image_format.lower().partition(";")
    if "compresseddepth" in image_format.lower():
        return _decode_compressed_depth(encoding, data, is_rvl="rvl" in compression)
    image = _decode_image_file(image_format, data)
    if image.ndim == 2:
        is_bayer = "bayer" in encoding and encoding in _PIXEL_FORMATS
        rgb_conversion = _PIXEL_FORMATS[encoding].rgb_conversion if is_bayer else None
        return image if rgb_conversion is None else cv2.cvtColor(image, rgb_conversion)
    # The format's last token is the channel order that the publisher passed to OpenCV.
    if compression.strip().endswith("rgb8"):
        return image[..., :3]
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _decode_compressed_depth(encoding: str, data: Array, *, is_rvl: bool) -> Array:
    _, scale, offset = _DEPTH_HEADER.unpack_from(data.data)
    payload = data[_DEPTH_HEADER.size :]
    if is_rvl:
        width, height = _RVL_HEADER.unpack_from(payload.data)
        validate_image_size(width, height)
        values = decode_rvl(payload[_RVL_HEADER.size :], width * height).reshape(height, width)
    else:
        values = _decode_image_file("compressedDepth", payload)
    if not encoding.startswith("32fc1"):
        return values
    # Floating-point depth is stored as quantised inverse depth.
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.float32(0))


def _decode_image_file(image_format: str, data: Array) -> Array:
    # Validate the size in the header first, since a small file can decompress to gigabytes.
    try:
        validate_image_size(*Image.open(io.BytesIO(data.data)).size)
    except Image.DecompressionBombError as error:
        raise BadImageError(f"the image is over the limit of {MAX_PIXELS} pixels") from error
    except (UnidentifiedImageError, OSError, ValueError) as error:
        raise BadImageError(
            f"the compressed image ({image_format!r}) is neither JPEG nor PNG"
        ) from error
    image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    if image is None:
        raise BadImageError(f"the compressed image is damaged (format {image_format!r})")
    return image

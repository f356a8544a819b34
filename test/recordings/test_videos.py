"""Synthetic video files, whose pixels and times must not depend on a library's version."""

import av
import numpy as np
import pytest

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.errors import GestureError
from gesture_ros.recordings.videos import open_video, read_video_frames

LUMA, BLUE_CHROMA, RED_CHROMA = 120, 100, 170
BT709, UNSPECIFIED, BT601 = 1, 2, 5
LIMITED_RANGE, FULL_RANGE = 1, 2


def write_video(path, frame_count=1, title="", **codec_attributes):
    planes = np.repeat(np.uint8([LUMA, BLUE_CHROMA, RED_CHROMA]), [4096, 1024, 1024])
    with av.open(str(path), "w") as container:
        container.metadata["title"] = title
        stream = container.add_stream("libx264", rate=25, options={"qp": "1"})
        for name, value in {"width": 64, "height": 64, **codec_attributes}.items():
            setattr(stream.codec_context, name, value)
        for _ in range(frame_count):
            frame = av.VideoFrame.from_ndarray(planes.reshape(96, 64), format="yuv420p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("colorspace", "color_range", "red_weight", "blue_weight"),
    [
        (BT709, LIMITED_RANGE, 0.2126, 0.0722),
        (BT709, FULL_RANGE, 0.2126, 0.0722),
        (BT601, LIMITED_RANGE, 0.299, 0.114),
        (UNSPECIFIED, LIMITED_RANGE, 0.299, 0.114),
    ],
)
def test_the_colour_matrix_and_range_tags_are_applied(
    tmp_path, colorspace, color_range, red_weight, blue_weight
):
    path = write_video(tmp_path / "clip.mp4", colorspace=colorspace, color_range=color_range)
    is_full_range = color_range == FULL_RANGE
    luma = LUMA if is_full_range else (LUMA - 16) * 255 / 219
    chroma_gain = 2 if is_full_range else 2 * 255 / 224
    red = luma + chroma_gain * (1 - red_weight) * (RED_CHROMA - 128)
    blue = luma + chroma_gain * (1 - blue_weight) * (BLUE_CHROMA - 128)
    green = (luma - red_weight * red - blue_weight * blue) / (1 - red_weight - blue_weight)
    (capture,) = open_video(str(path)).read_messages()
    np.testing.assert_allclose(capture.decode()[32, 32], [red, green, blue], atol=2.5)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv", "ts"])
def test_frames_are_evenly_stamped_from_zero_in_every_container(tmp_path, suffix):
    warnings = []
    frames = read_video_frames(write_video(tmp_path / f"clip.{suffix}", 12), warnings=warnings)
    assert [stamp for stamp, _ in frames] == [
        index * NANOSECONDS_PER_SECOND // 25 for index in range(12)
    ]
    assert warnings == []


def test_metadata_that_is_not_utf8_is_ignored(tmp_path):
    path = write_video(tmp_path / "clip.avi", title="cafe")
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert len(list(read_video_frames(path))) == 1


def test_an_unknown_codec_is_refused(tmp_path):
    path = write_video(tmp_path / "clip.avi")
    path.write_bytes(path.read_bytes().replace(b"H264", b"QQQQ"))
    with pytest.raises(GestureError, match="readable video"):
        list(read_video_frames(path))

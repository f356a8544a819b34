"""Files written by third-party tools."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from itertools import islice

import av
import numpy as np
import pytest
import zstandard

from gesture_ros.imaging.conversion import standardize_image
from gesture_ros.recordings.annotations import read_annotations
from gesture_ros.recordings.bags.storage import Bag
from gesture_ros.recordings.bags.writer import create_bag
from gesture_ros.recordings.inputs import open_input
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import make_scripted_motion
from support import (
    PERFORMED_LABELS,
    edit_stream,
    filter_stream,
    render_gesture_sequence,
    require_dataset,
    write_bag,
    write_landmarks,
)


def get_fixture_path(name):
    return require_dataset("faults") / "files" / name


def read_captures(path):
    recording = open_input(str(path), load_settings())
    return list(recording.read_messages()), recording.warnings


def read_images(path):
    frames, warnings = read_captures(path)
    assert warnings == []
    return np.array([standardize_image(frame.stream, frame.decode()) for frame in frames])


@pytest.mark.slow
def test_the_rotation_tag_of_a_video_is_applied(run_installed_cli):
    assert run_installed_cli("recognize", get_fixture_path("phone_portrait.mov"))[1].split()[
        3::5
    ] == ["swipe_left"]
    with av.open(str(get_fixture_path("phone_portrait.mov"))) as video:
        stored = next(video.decode(video=0))
    upright = np.rot90(stored.to_ndarray(format="rgb24"), stored.rotation // 90)
    assert stored.rotation
    assert (
        np.abs(read_images(get_fixture_path("phone_portrait.mov"))[0].astype(int) - upright).mean()
        < 3
    )


@pytest.mark.parametrize("name", ["viewer_quarter_mm.bag", "ros1_profile.mcap", "alone.mcap.zstd"])
def test_one_depth_clip_in_four_containers(name):
    np.testing.assert_allclose(
        read_images(get_fixture_path(name)),
        read_images(get_fixture_path("viewer_1mm.bag")),
        atol=1e-3,
    )


def test_realsense_viewer_states_its_intrinsics():
    assert read_captures(get_fixture_path("viewer_1mm.bag"))[0][0].camera.fx == 224.5


@pytest.mark.parametrize("name", ["realsense_sdk258.db3", "realsense_tenth_mm.db3.zstd"])
@pytest.mark.slow
def test_realsense_sdk_states_its_intrinsics_and_depth_unit(run_installed_cli, name):
    assert read_captures(get_fixture_path(name))[0][0].camera.fx == pytest.approx(228.504, abs=1e-3)
    np.testing.assert_allclose(
        read_images(get_fixture_path(name)),
        read_images(get_fixture_path("realsense_sdk258.db3")),
        atol=1e-3,
    )
    status, output, _ = run_installed_cli("doctor", get_fixture_path(name))
    assert (status, "swipe_right" in output, "no CameraInfo" in output) == (0, True, False)


@pytest.mark.parametrize("name", ["elan.tsv", "several_videos.csv", "thousands.csv"])
def test_exported_annotations_give_the_one_span(tmp_path, name):
    path = shutil.copy(get_fixture_path(f"labels_{name}"), tmp_path / f"swipe.labels{name[-4:]}")
    (span,) = read_annotations(path)
    assert (span.start, span.end, span.label) == (2, pytest.approx(3.8), "swipe_left")


def test_h264_topics_are_decoded():
    packets = read_images(get_fixture_path("ffmpeg_packets"))
    assert packets.shape == (50, 360, 640, 3)
    assert np.array_equal(packets, read_images(get_fixture_path("h264_compressed")))
    assert packets[0].std() > 10


def test_h264_that_starts_between_key_frames(tmp_path):
    encoder, frames = av.CodecContext.create("libx264", "w"), filter_stream("color")[40:70]
    encoder.width, encoder.height, encoder.pix_fmt = 320, 240, "yuv420p"
    encoder.options = {"x264-params": "keyint=10:scenecut=0", "tune": "zerolatency"}
    with create_bag(tmp_path / "bag") as bag:
        for index, frame in enumerate(frames):
            (packet,) = encoder.encode(av.VideoFrame.from_ndarray(frame.decode(), "rgb24"))
            if index > 3:
                write_compressed_image(bag, frame.stamp, "h264", bytes(packet))
    decoded, _ = read_captures(tmp_path / "bag")
    assert [frame.stamp for frame in decoded] == [frame.stamp for frame in frames[10:]]
    assert np.abs(decoded[-1].decode().astype(int) - frames[-1].decode()).mean() < 4


def write_compressed_image(bag, stamp, variant, payload):
    message = bag.encoder.types("sensor_msgs/msg/CompressedImage")(
        bag.encoder.encode_header(stamp, "camera"), variant, np.frombuffer(payload, np.uint8)
    )
    bag.write_message("/image/compressed", stamp, message)


@pytest.mark.slow
def test_an_input_with_no_readable_frame_fails_and_names_the_format(run_installed_cli, tmp_path):
    for variant in ("h264", "theora"):
        with create_bag(tmp_path / variant) as bag:
            for frame in filter_stream("color")[:20]:
                write_compressed_image(bag, frame.stamp, variant, b"junk" * 9)
    status, _, errors = run_installed_cli("recognize", tmp_path / "h264", tmp_path / "theora")
    first, second = errors.splitlines()
    assert status == 2
    assert "no frame could be decoded: h264 video" in first
    assert "no frame could be decoded: the compressed image ('theora')" in second


@pytest.mark.parametrize("sqlite", [True, False])
@pytest.mark.parametrize(
    "variant", ["single file", "upper case", "no metadata", "zstd", "special characters"]
)
def test_an_intact_bag_has_no_damage_warning(tmp_path, sqlite, variant):
    bag = write_bag(tmp_path / "bag", filter_stream("depth")[:5], sqlite=sqlite)
    (path,) = (file for file in bag.iterdir() if file.suffix != ".yaml")
    if variant == "upper case":
        path = path.rename(tmp_path / path.name.upper())
    elif variant == "no metadata":
        (bag / "metadata.yaml").unlink()
        path = bag
    elif variant == "zstd":
        compressed, path = zstandard.compress(path.read_bytes()), tmp_path / f"{path.name}.zstd"
        path.write_bytes(compressed)
    elif variant == "special characters":
        path = bag.rename(tmp_path / os.fsdecode(b"caf\xe9 #1?"))
    assert len(read_images(path)) == 5


def test_a_humble_sqlite_file_without_type_definitions_is_read(tmp_path):
    path = write_bag(tmp_path / "bag", filter_stream("depth")[:5], sqlite=True) / "bag.db3"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    assert len(read_images(path)) == 5


def test_a_missing_storage_file_causes_a_warning(tmp_path):
    metadata = write_bag(tmp_path / "bag", filter_stream("depth")[:5]) / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("  - bag.mcap", "  - bag.mcap\n  - more.mcap"))
    assert "cut short" in Bag(tmp_path / "bag").warnings[0]


@pytest.mark.slow
def test_a_directory_with_non_utf8_file_names_is_processed(run_installed_cli, tmp_path):
    name, directory = os.fsdecode(b"caf\xe9"), tmp_path / "all"
    hand = write_landmarks(directory / f"{name}.csv", make_scripted_motion(PERFORMED_LABELS[:1]))
    (directory / "notes.csv").write_text("start,end,label\n")
    write_bag(directory / "short", filter_stream("depth")[:5])
    video = directory / "videos" / f"{name}.mp4"
    status, output, _ = run_installed_cli("recognize", hand, "--overlay", video)
    assert (status, "caf\\udce9.csv" in output) == (0, True)
    status, _, errors = run_installed_cli("recognize", directory, "--draft")
    assert status == 0, errors
    drafts = {path.name for path in directory.rglob("*.csv")}
    assert drafts == {f"{name}.csv", f"{name}.labels.csv", "notes.csv", "short.csv"}
    assert video.with_suffix(".csv").exists()


@pytest.mark.slow
def test_three_layouts_and_three_annotation_files_give_one_hit_each(run_installed_cli, tmp_path):
    annotation_files = ["labels_boris.tsv", "labels_frames.csv", "labels_seconds.csv"]
    for track, labels in zip(["swipe", "interleaved", "long"], annotation_files, strict=True):
        shutil.copy(get_fixture_path(f"{track}.csv"), tmp_path)
        shutil.copy(get_fixture_path(labels), tmp_path / f"{track}.labels{labels[-4:]}")
    options = ["--fps", 12, "--size", "476x360", "--json", "--jobs", 2]
    overall = json.loads(run_installed_cli("evaluate", tmp_path, *options)[1])["overall"]
    assert (overall["gestures"], overall["hits"], overall["false_events"]) == (3, 3, 0)


@pytest.mark.slow
def test_doctor_distinguishes_a_distant_person_from_a_wrong_depth_unit(run_installed_cli, tmp_path):
    frames = filter_stream("depth", list(islice(render_gesture_sequence(), 120, 150)))
    distant_frames = edit_stream(
        "depth", lambda depth: np.where(depth > 1000, 7000, 2900).astype("u2"), frames
    )
    bag = write_bag(tmp_path / "bag", distant_frames)
    for options, ending in [
        ([], "params_file:=robot"),
        (["--params-file", "robot", "--mirror"], "params_file:=robot mirror:=true"),
    ]:
        status, output, _ = run_installed_cli("doctor", bag, *options)
        assert (status, "depth_scale" in output) == (0, False), output
        assert output.rstrip().endswith(ending)

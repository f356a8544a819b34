from collections import Counter
from itertools import pairwise

import cv2
import numpy as np
import pytest

from gesture_ros.core.landmarks import WRIST, X
from gesture_ros.datasets.clips import resolve_data_path
from gesture_ros.datasets.examples import Example, ExampleCache
from gesture_ros.datasets.landmark_archives import list_webcam_people_clips, load_arrays
from gesture_ros.datasets.motion_library import LibraryPaths, load_motion_library
from gesture_ros.datasets.readers import DataSource, read_source
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import Preprocessing
from gesture_ros.recordings.landmark_files import extract_landmarks
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import make_scripted_motion
from support import PERFORMED_LABELS, filter_stream, require_dataset, write_bag


def read_dataset(reader, path, **options):
    return read_source(DataSource(reader=reader, path=str(path), **options), load_settings())


def prepare_examples(clips, modality, settings=None, **spec):
    example_cache = ExampleCache(
        {modality: Preprocessing(**spec)}, 15, load_settings(settings or {})
    )
    example_cache.prepare_all(clips)
    return [Example.open(example_cache.get_path(clip, modality)) for clip in clips]


@pytest.mark.parametrize(
    ("reader", "name", "expected_sizes"),
    [
        ("nvgesture-landmarks", "nvgesture_landmarks", (1000, 482)),
        ("shrec17", "shrec17", (1960, 840)),
        ("shrec17-depth", "shrec17_depth_crops", (1960, 840)),
        ("sfinge3d", "sfinge3d", (468 + 24, 48)),
    ],
)
def test_datasets_have_official_splits_with_disjoint_subjects(reader, name, expected_sizes):
    clips = read_dataset(reader, require_dataset(name)).clips
    counts = Counter(clip.split for clip in clips)
    assert (counts["train"] + counts["validation"], counts["test"]) == expected_sizes
    assert len({(clip.subject, clip.split) for clip in clips}) == len(
        {clip.subject for clip in clips}
    )


@pytest.mark.parametrize(
    ("reader", "name", "modality"),
    [
        ("shrec17", "shrec17", "skeleton"),
        ("shrec17-depth", "shrec17_depth_crops", "normals"),
        ("sfinge3d", "sfinge3d", "skeleton"),
    ],
)
def test_swipe_left_moves_toward_plus_x(reader, name, modality):
    clips = [
        clip
        for clip in read_dataset(reader, require_dataset(name)).clips
        if clip.label == "swipe_left"
    ][:12]
    x_tracks = [
        example.track[example.frame_indices >= 0, X]
        for example in prepare_examples(clips, modality)
    ]
    assert np.mean([np.diff(x).max() > -np.diff(x).min() for x in x_tracks]) > 0.7


def test_nvgesture_yields_40_ticks_and_reports_missing_videos():
    with pytest.raises(GestureError, match=r"videos are missing.*class_01"):
        read_dataset("nvgesture", require_dataset("nvgesture"))
    clips = read_dataset(
        "nvgesture", require_dataset("nvgesture"), skip_missing=True, streams=["depth", "infrared"]
    ).clips
    assert clips[0].label == "swipe_left"
    assert [
        len(prepare_examples(clips[:1], name, region="frame")[0].frame_indices)
        for name in ("depth", "infrared")
    ] == [40, 40]


@pytest.mark.parametrize(
    ("reader", "name", "expected_counts"),
    [
        ("signing", "signing", {"train": 6814, "validation": 1365}),
        ("webcam-clips", "webcam_clips", {None: 70}),
        ("full-body-depth", "full_body_depth", {"train": 31, "validation": 34}),
        ("hand-poses", "hand_poses.npz", {"train": 1100, "validation": 275}),
    ],
)
def test_event_datasets_have_expected_splits_and_no_clip_labels(reader, name, expected_counts):
    clips = read_dataset(reader, require_dataset(name)).clips
    assert Counter(clip.split for clip in clips) == expected_counts
    assert not any(clip.label for clip in clips)
    assert len(list(clips[-1].load()[0].read_messages())) > 10


def test_training_library_excludes_validation_subjects():
    directory = resolve_data_path(str(require_dataset("webcam_people")))
    library = load_motion_library(LibraryPaths(people=str(directory)), "train", all_subjects=True)
    sources = {
        (clip.split, clip.subject)
        for clip in list_webcam_people_clips(directory)
        if clip.label == "ok"
    }
    assert "validation" in dict(sources)
    assert len(library.gestures["ok"]) == sum(split == "train" for split, _ in sources)


def test_archived_hand_is_read_from_either_slot():
    for clip in list_webcam_people_clips(resolve_data_path(str(require_dataset("webcam_people"))))[
        ::20
    ]:
        archive = load_arrays(clip.path)
        present = np.split(archive["present"], archive["lengths"].cumsum())[clip.index]
        is_detected = np.isfinite(np.array(clip.load_hands())[..., WRIST, X])
        np.testing.assert_array_equal(is_detected.any(axis=0), present.any(axis=1))


def test_concatenated_streams_are_reproducible_from_the_seed():
    (recording, spans), (repeated_recording, repeated_spans), (_, other_spans) = (
        read_dataset("nvgesture-streams", require_dataset("nvgesture_landmarks"), seed=seed)
        .clips[-2]
        .load()
        for seed in (0, 0, 1)
    )
    assert spans == repeated_spans != other_spans
    np.testing.assert_array_equal(
        extract_landmarks(recording.read_messages()),
        extract_landmarks(repeated_recording.read_messages()),
    )
    assert all(0.99 < span.start - previous.end < 4.01 for previous, span in pairwise(spans))


def test_briareo_reader_parses_the_documented_layout(tmp_path):
    for gesture in ("g04", "g12_test"):
        directory = tmp_path / "tof/test/033" / gesture / "00/tof"
        for index, frame in enumerate(filter_stream("depth")[:50]):
            (directory / "depth").mkdir(parents=True, exist_ok=True)
            np.savez(directory / f"depth/{index:03}_z.npz", frame.decode()[::4, ::4] / 1000)
    (clip,) = read_dataset("briareo", tmp_path).clips
    assert (clip.label, clip.subject, clip.split) == ("swipe_right", "033", "test")
    assert len(prepare_examples([clip], "normals", region="frame")[0].frame_indices) == 40


def test_infrared_frame_directories_yield_skeletons_and_corrupt_clip_is_reported(tmp_path):
    for clip in ("ann/Swipe Left/1", "bob/swipe_left/1"):
        (tmp_path / clip).mkdir(parents=True)
        for index, frame in enumerate(filter_stream("color")[40:70]):
            cv2.imwrite(str(tmp_path / clip / f"frame_{index}.png"), frame.decode()[..., 0])
    (tmp_path / "bob/swipe_left/1/frame_4.png").write_bytes(b"junk")
    dataset = read_dataset("folders", tmp_path, layout="subject/class", stream="infrared")
    assert (dataset.labels, [clip.subject for clip in dataset.clips]) == (
        ("swipe_left",),
        ["ann", "bob"],
    )
    assert (prepare_examples(dataset.clips[:1], "skeleton")[0].frame_indices >= 0).mean() > 0.6
    with pytest.raises(GestureError, match=r"clip bob/swipe_left/1.*frame_4\.png"):
        prepare_examples(dataset.clips, "skeleton")


def test_annotated_reader_parses_labels_and_subjects_of_bags(tmp_path):
    write_bag(
        tmp_path / "ann/drive", filter_stream("depth"), make_scripted_motion(PERFORMED_LABELS).spans
    )
    dataset = read_dataset("annotated", tmp_path)
    assert (list(dataset.labels), dataset.clips[0].subject) == (PERFORMED_LABELS, "ann")
    assert [
        span.label for span in prepare_examples(dataset.clips, "depth")[0].spans
    ] == PERFORMED_LABELS


def test_rendered_streams_have_hand_detections_during_gestures():
    clips = read_dataset(
        "synthetic",
        require_dataset("nvgesture_landmarks"),
        streams=2,
        validation_streams=0,
        depth=True,
    ).clips
    detection_rates = [
        (example.frame_indices[round(15 * span.start) : round(15 * span.end)] >= 0).mean()
        # Some streams show a distant person, so the recipes extend the range.
        for example in prepare_examples(clips, "depth", {"max_range": 3.2})
        for span in example.spans
    ]
    assert np.mean(detection_rates) > 0.8

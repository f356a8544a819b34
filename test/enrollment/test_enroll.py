"""Enrollment through the command line, with synthetic hands and the shipped weights."""

import json
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from gesture_ros.classification.stream_classifier import load_model
from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack
from gesture_ros.recordings.annotations import Span, write_annotations
from gesture_ros.synthesis.demo import make_scripted_motion
from gesture_ros.synthesis.idle import make_static_motion
from gesture_ros.synthesis.motion import animate_poses, concatenate_motions, make_transition
from gesture_ros.synthesis.scripts import FIST_POSE, ONE_FINGER_POSE, RELAXED_POSE
from support import PERFORMED_LABELS, recognize_labels, render_frames, write_bag, write_landmarks

HORNS_POSE = FIST_POSE.replace(curls=(0, 1, 1, 0), spread=0.8)
OUT_OF_VIEW_MOTION = make_static_motion(RELAXED_POSE, 1.2).translate(np.array([0, 0.45, 0]))
BASE_ONLY_FILES = ("benchmark.test.json", "benchmark.validation.json", "recipe.yaml")


def make_pose_motion(pose, rng):
    pose = pose.rotate(*rng.normal(0, 7, 3))
    return animate_poses(RELAXED_POSE, [(rng.uniform(0.2, 0.4), pose), (1.4, pose)])


def make_path_motion(pose, waypoints, rng):
    pose = pose.rotate(*rng.normal(0, 6, 3))
    scale = rng.uniform(0.8, 1.2)
    keyframes = [
        (rng.uniform(0.35, 0.5), pose.translate(x * scale, y * scale)) for x, y in waypoints
    ]
    _, final_pose = keyframes[-1]
    return animate_poses(pose, [(0.2, pose), *keyframes, (0.3, final_pose)])


MOTION_FACTORIES = {
    "horns": lambda rng: make_pose_motion(HORNS_POSE, rng),
    "fist": lambda rng: make_pose_motion(FIST_POSE, rng),
    "next": lambda rng: make_path_motion(HORNS_POSE.rotate(roll=90), [(0.22, 0)], rng),
    "back": lambda rng: make_path_motion(HORNS_POSE.rotate(roll=90), [(-0.22, 0)], rng),
    "zed": lambda rng: make_path_motion(
        ONE_FINGER_POSE, [(-0.16, 0), (0, 0.14), (-0.16, 0.14)], rng
    ),
}


def make_sequence(names, seed=0):
    """Concatenate gestures. The name `horns:zed` is the motion `horns` annotated as `zed`."""
    rng = np.random.default_rng(seed)
    segments = [OUT_OF_VIEW_MOTION]
    for name in names:
        motion_name, _, label = name.partition(":")
        if motion_name == "no_hand":
            motion = OUT_OF_VIEW_MOTION
        else:
            motion = MOTION_FACTORIES[motion_name](rng).recenter()
        motion = replace(motion, spans=(Span(0, motion.duration, label or motion_name),))
        for segment in (motion, OUT_OF_VIEW_MOTION):
            transition = make_transition(segments[-1], segment, 0.9)
            segments += [replace(transition, tracked=np.zeros_like(transition.tracked)), segment]
    return concatenate_motions(segments)


def write_annotated_landmarks(path, motion):
    write_annotations(path.with_suffix(".labels.csv"), motion.spans)
    return write_landmarks(path, motion)


def render_depth_frames(motion):
    return [frame for frame in render_frames(motion)[::4] if frame.stream == "depth"]


def recognize_motion(run_command, pack_directory, motion):
    path = write_landmarks(pack_directory.parent / "query.csv", motion)
    _, output, _ = run_command("recognize", path, "--model", pack_directory, "--json")
    return [json.loads(line)["label"] for line in output.splitlines()]


@pytest.fixture(scope="module")
def enrollment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("enrollment")
    base_directory = shutil.copytree(Pack.open("incar").directory, directory / "base")
    for file_name in BASE_ONLY_FILES:
        (base_directory / file_name).write_text("{}")
    names = ["horns", "fist", "next", "zed"] * 4 + ["no_hand:horns", "fist:zed"]
    path = write_annotated_landmarks(directory / "examples.csv", make_sequence(names))
    options = ["--model", base_directory, "-o", directory / "pack", "--size", "640x480"]
    process = subprocess.run(
        ["gesture-ros", "teach", path, *options], capture_output=True, text=True, check=True
    )
    return SimpleNamespace(
        pack_directory=directory / "pack", stdout=process.stdout, stderr=process.stderr
    )


@pytest.mark.slow
def test_new_and_base_gestures_emit_once_and_the_reverse_direction_never(
    run_installed_cli, enrollment
):
    new_motion = make_sequence(["horns", "next", "back", "zed", "fist"], seed=1)
    motion = concatenate_motions([new_motion, make_scripted_motion(PERFORMED_LABELS)])
    labels = recognize_motion(run_installed_cli, enrollment.pack_directory, motion)
    new_labels = [label for label in labels if label in MOTION_FACTORIES]
    assert new_labels == ["horns", "next", "zed", "fist"]
    assert labels[:2] == ["horns", "next"]
    assert labels[-2:] == PERFORMED_LABELS


@pytest.mark.slow
def test_teach_reports_accuracy_label_configs_and_skipped_examples(enrollment):
    assert "Held out: 16 of 16 examples gave their event" in enrollment.stdout
    assert "horns: a pose" in enrollment.stdout
    assert "next: a stroke, one way only" in enrollment.stdout
    assert "skipped the horns at" in enrollment.stderr
    assert "detects no hand in it" in enrollment.stderr
    assert "skipped the zed at" in enrollment.stderr


@pytest.mark.slow
def test_enrolled_pack_does_not_inherit_the_recipe_or_benchmark_results(enrollment):
    file_names = {path.name for path in enrollment.pack_directory.iterdir()}
    assert "skeleton.window.onnx" in file_names
    assert file_names.isdisjoint(BASE_ONLY_FILES)


@pytest.mark.slow
def test_depth_modalities_remain_and_do_not_suppress_a_skeleton_gesture(enrollment):
    manifest = Pack.open(enrollment.pack_directory).manifest
    assert list(manifest.modalities) == ["skeleton", "depth", "normals"]
    frames = render_frames(make_sequence(["zed"], seed=2))
    assert "zed" in recognize_labels(frames, model=str(enrollment.pack_directory))


@pytest.mark.slow
def test_mirror_pairs_are_inferred_and_survive_a_second_enrollment(run_cli, tmp_path):
    first_pack, second_pack = tmp_path / "first", tmp_path / "second"
    path = write_annotated_landmarks(tmp_path / "pair.csv", make_sequence(["next", "back"] * 3))
    assert run_cli("teach", path, "-o", first_pack)[0] == 0
    assert Pack.open(first_pack).manifest.get_label_config("next").mirror == "back"

    duplicates = concatenate_motions([make_sequence(["zed"])] * 2)
    path = write_annotated_landmarks(tmp_path / "zed.csv", duplicates)
    options = ["--model", first_pack, "-o", second_pack, "--one-way", "zed", "--fps", 30]
    _, output, warnings = run_cli("teach", path, *options)
    assert "zed: a stroke, one way only" in output
    assert "the examples of zed are too alike" in warnings

    expected = ["back", "zed", "next"]
    labels = recognize_motion(run_cli, second_pack, make_sequence(expected, seed=1))
    assert [label for label in labels if label in MOTION_FACTORIES] == expected


@pytest.mark.slow
def test_lenient_lowers_the_thresholds(run_cli, tmp_path):
    path = write_annotated_landmarks(tmp_path / "zed.csv", make_sequence(["zed"] * 2))
    mean_thresholds = {}
    for name, options in (("default", []), ("lenient", ["--lenient"])):
        assert run_cli("teach", path, "-o", tmp_path / name, *options)[0] == 0
        model = load_model(Pack.open(tmp_path / name), "skeleton")
        mean_thresholds[name] = model.prototypes.thresholds.mean()
    assert mean_thresholds["lenient"] < mean_thresholds["default"]


@pytest.mark.slow
def test_depth_adapter_recognizes_a_new_gesture_in_unseen_frames(run_cli, tmp_path):
    motion = make_sequence(["horns"] * 2)
    bag_path = write_bag(tmp_path / "examples", render_depth_frames(motion), motion.spans)
    options = ["--modalities", "depth", "--poses", "horns", "-o", tmp_path / "pack"]
    assert run_cli("teach", bag_path, *options)[0] == 0
    test_frames = render_depth_frames(make_sequence(["horns"], seed=1))
    assert "horns" in recognize_labels(test_frames, model=str(tmp_path / "pack"))


@pytest.mark.parametrize(
    ("names", "options", "expected_message"),
    [
        (["horns", "no_hand:horns"], [], "horns has one usable example (skipped the horns at"),
        (["horns"] * 2, ["--poses", "hrons"], "teach no new gesture hrons"),
        (["horns"] * 2, ["--poses", "horns", "--strokes", "horns"], "both name horns"),
    ],
)
def test_invalid_input_is_rejected_in_one_line(run_cli, tmp_path, names, options, expected_message):
    path = write_annotated_landmarks(tmp_path / "examples.csv", make_sequence(names))
    status, _, error_output = run_cli("teach", path, "-o", tmp_path / "pack", *options)
    assert status == 2
    assert not (tmp_path / "pack").exists()
    assert expected_message in error_output.splitlines()[-1]


@pytest.mark.slow
@pytest.mark.parametrize("file_name", ["motion.onnx", "motion.taught.safetensors"])
def test_error_names_the_corrupt_or_missing_file(enrollment, tmp_path, file_name):
    directory = shutil.copytree(enrollment.pack_directory, tmp_path / "pack")
    (directory / file_name).write_bytes(b"corrupt")
    with pytest.raises(GestureError, match=file_name):
        load_model(Pack.open(directory), "skeleton")
    (directory / file_name).unlink()
    with pytest.raises(GestureError, match=f"lacks {file_name}"):
        Pack.open(directory)


def test_pack_without_prototypes_does_not_load_the_encoder(run_cli, tmp_path):
    directory = shutil.copytree(Pack.open("incar").directory, tmp_path / "pack")
    (directory / "motion.onnx").write_bytes(b"corrupt")
    motion = make_scripted_motion(PERFORMED_LABELS)
    assert recognize_motion(run_cli, directory, motion) == PERFORMED_LABELS

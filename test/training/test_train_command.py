"""`gesture-ros train` and `gesture-ros reproduce`, on synthetic data."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml

from gesture_ros.packs.pack import Pack
from gesture_ros.synthesis.demo import make_scripted_motion
from gesture_ros.synthesis.scripts import make_scripted_gesture
from gesture_ros.training.warm_start import read_convolution_weights
from support import write_landmarks

LABELS = ["close_twice", "push_down", "two_fingers"]
EPOCH_COUNT = 40
CLIP_MODE_EPOCH_COUNT = 12
CLIP_MODE_OPTIONS = [
    "--set=mode=clip",
    f"--set=modalities.skeleton.schedule.epochs={CLIP_MODE_EPOCH_COUNT}",
]


@pytest.fixture(scope="module")
def recipe_path(tmp_path_factory):
    """A recipe on synthetic landmark clips of five subjects, of which the last is for testing."""
    directory = tmp_path_factory.mktemp("training")
    rng = np.random.default_rng(0)
    for subject, label_index, repetition in np.ndindex(5, len(LABELS), 3):
        label = LABELS[label_index]
        motion = make_scripted_gesture(label, rng).retime(rng.uniform(0.8, 1.2))
        split = "test" if subject == 4 else "train"
        path = directory / "clips" / split / label / f"subject{subject}_{repetition}.csv"
        write_landmarks(path, motion)
    model_recipe = {
        "architecture": "compact-joints",
        "settings": {"width": 32, "depth": 1},
        "data": [{"reader": "folders", "path": str(directory / "clips")}],
        "schedule": {
            "epochs": EPOCH_COUNT,
            "batch": 8,
            "learning_rate": 0.005,
            "keep": "last",
            "workers": 0,
        },
        "augment": {"rotate": 10, "speed": 0.2},
    }
    path = directory / "recipe.yaml"
    path.write_text(yaml.safe_dump({"name": "toy", "modalities": {"skeleton": model_recipe}}))
    return path


def load_skeleton_checkpoint(run_directory):
    return torch.load(run_directory / "skeleton/checkpoint.pt")


def test_train_writes_a_calibrated_pack_and_resumes_exactly_after_a_kill(
    run_cli, recipe_path, tmp_path
):
    complete_run, killed_run = tmp_path / "complete", tmp_path / "killed"
    assert run_cli("train", recipe_path, "--run", complete_run)[0] == 0
    pack = Pack.open(complete_run / "pack")
    assert pack.manifest.labels == (*LABELS, "none")
    assert list(pack.manifest.thresholds) == ["skeleton"]
    assert any((complete_run / "skeleton/tensorboard").iterdir())
    recording = write_landmarks(
        tmp_path / "input.csv", make_scripted_motion(["two_fingers"], seed=9)
    )
    _, stdout, _ = run_cli("recognize", recording, "--model", pack.directory)
    assert "two_fingers" in stdout

    _, _, stderr = run_cli("train", recipe_path, "--run", complete_run)
    assert "already exists" in stderr
    _, _, stderr = run_cli(
        "train", recipe_path, "--run", complete_run, "--set=seed=1", "--only=skeleton"
    )
    assert "another recipe" in stderr

    # The killed run uses a data loader worker, which must not change the result.
    arguments = ["train", recipe_path, "--run", killed_run, "--only=skeleton"]
    worker_option = "--set=modalities.skeleton.schedule.workers=1"
    command = [sys.executable, "-m", "gesture_ros", *arguments, worker_option]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if f"skeleton 3/{EPOCH_COUNT}" in line)
        process.kill()
    _, _, stderr = run_cli(*arguments)
    assert "resuming after epoch" in stderr
    torch.testing.assert_close(
        load_skeleton_checkpoint(killed_run)["weights"],
        load_skeleton_checkpoint(complete_run)["weights"],
        atol=0,
        rtol=0,
    )


def test_metrics_on_training_clips_are_not_labelled_validation(
    run_installed_cli, recipe_path, tmp_path
):
    overrides = ["--set=train_on_validation=true", "--set=modalities.skeleton.schedule.epochs=1"]
    _, stdout, stderr = run_installed_cli(
        "train", recipe_path, "--run", tmp_path, "--only=skeleton", *overrides
    )
    assert "on clips that it trained on" in stdout
    assert stderr.count("skeleton 1/1  loss/train") == 1
    assert "validation" not in stdout + stderr


def test_open_recipe_trains_without_data_sets_and_keeps_frozen_layers(
    run_cli, tmp_path, monkeypatch
):
    monkeypatch.delenv("GESTURE_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    source = {"reader": "scripted", "path": ".", "validation_streams": 1}
    schedule = {"epochs": 1, "workers": 0}
    modalities = {
        "skeleton": {"data": [source | {"streams": 12}], "schedule": schedule},
        "depth": {
            "data": [source | {"streams": 2, "depth": True}],
            "schedule": schedule,
            "start_from": "incar",
            "frozen_layers": 3,
        },
    }
    recipe = {"extends": "open", "modalities": modalities}
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(recipe))
    status, _, stderr = run_cli("train", "small.yaml")
    assert status == 0, stderr

    pack, bundled_pack = Pack.open(tmp_path / "runs/open/pack"), Pack.open("incar")
    assert pack.manifest.labels == bundled_pack.manifest.labels
    assert pack.manifest.get_label_config("palm").kind == "resting_pose"
    assert "NVGesture" not in (pack.directory / "README.md").read_text()
    trained = read_convolution_weights(pack.directory / "depth.frame.onnx")
    pretrained = read_convolution_weights(bundled_pack.directory / "depth.frame.onnx")
    is_unchanged = [
        torch.equal(weight, pretrained_weight)
        for (weight, _), (pretrained_weight, _) in zip(trained, pretrained, strict=True)
    ]
    assert is_unchanged == [True, True, True, False, False]


def test_cross_validation_reports_each_fold_and_stops_early(run_cli, recipe_path, tmp_path):
    schedule = "{keep: best, patience: 1, learning_rate: 0.3, decay: none}"
    overrides = ["--set=mode=clip", f"--set=modalities.skeleton.schedule={schedule}"]
    status, stdout, stderr = run_cli(
        "train", recipe_path, "--run", tmp_path, "--folds=2", *overrides
    )
    assert status == 0
    assert stdout.count(",") == 1
    assert stderr.count(f"skeleton 1/{EPOCH_COUNT}") == 2
    assert f"{EPOCH_COUNT}/{EPOCH_COUNT}" not in stderr

    _, _, stderr = run_cli("train", recipe_path, "--run", tmp_path, "--folds=5")
    assert "as many subjects" in stderr


def test_reproduce_reports_test_accuracy(run_cli, recipe_path, tmp_path):
    status, stdout, _ = run_cli("reproduce", recipe_path, "--runs", tmp_path, *CLIP_MODE_OPTIONS)
    assert status == 0
    assert "9 of 9" in stdout
    assert json.loads((tmp_path / "toy/report.json").read_text())["clips"] == 9


def test_two_cpu_processes_train_one_pack(recipe_path, tmp_path):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    arguments = ["train", recipe_path, "--run", tmp_path, *CLIP_MODE_OPTIONS]
    result = subprocess.run(
        [*launcher, "-m", "--", "gesture_ros", *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Wrote") == 1
    assert result.stderr.count(f"skeleton 1/{CLIP_MODE_EPOCH_COUNT}") == 1
    checkpoint = load_skeleton_checkpoint(tmp_path)
    assert checkpoint["progress"]["best_accuracy"] == 1
    # 27 clips in batches of 8 take 4 steps per epoch in one process, and 2 steps in two.
    assert checkpoint["optimizer"]["state"][0]["step"] == CLIP_MODE_EPOCH_COUNT * 2

"""A recipe with every step of the default one, on a benchmark of synthetic archives."""

import numpy as np
import pytest
import torch
import yaml

from gesture_ros.benchmark.table import read_table
from gesture_ros.datasets.readers import DataSource, read_source
from gesture_ros.errors import GestureError
from gesture_ros.packs.checksum import compute_pack_hash, open_pinned_pack
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings
from gesture_ros.synthesis.demo import CAMERA, make_scripted_motion
from gesture_ros.synthesis.idle import sample_idle_motion
from gesture_ros.synthesis.sensor import project_visible_landmarks
from gesture_ros.training.averaging import MovingAverage, interpolate_weights

BASE_PACK = f"incar@sha256:{compute_pack_hash(Pack.open('incar'))}"


def write_archive(path, motions, labels):
    tracks = [project_visible_landmarks(motion, CAMERA) for motion in motions]
    landmarks = np.concatenate(tracks)
    slots = np.stack([np.full_like(landmarks, np.nan), landmarks], axis=1)
    coordinates = np.rint(np.nan_to_num(slots) * 1000).astype(np.int16).transpose(1, 2, 3, 0)
    count = len(labels)
    path.parent.mkdir(exist_ok=True)
    np.savez(
        path,
        steps=np.diff(coordinates, prepend=0).astype(np.int16),
        present=~np.isnan(slots[..., 0, 0]),
        lengths=[len(track) for track in tracks],
        source_label=labels,
        sign=labels,
        alike=[False] * count,
        person=["a"] * count,
        recording=["first"] * count,
        fps=[30.0] * count,
        aspect=[CAMERA.width / CAMERA.height] * count,
    )


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    idle_motions = [sample_idle_motion(rng).retime(0.3) for _ in range(3)]
    for name in ("signing/train", "signing/validation", "everyday_motion/validation"):
        write_archive(tmp_path / f"{name}.npz", idle_motions, ["sign"] * 3)
    gestures = [make_scripted_motion([label]) for label in ("swipe_left", "click", "one_finger")]
    write_archive(
        tmp_path / "ipn_hand/validation.npz",
        [idle_motions[0], *gestures],
        ["no_gesture", "throw_left", "click_one_finger", "point_one_finger"],
    )
    monkeypatch.setenv("GESTURE_DATA", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ("default", ["swipe_left", "click", "ignore"]),
        ("ipn", ["throw_left", "click_one_finger", "point_one_finger"]),
    ],
)
def test_ipn_segments_form_one_recording(data_directory, classes, expected):
    source = DataSource(reader="ipn-hand", path="ipn_hand", classes=classes)
    (clip,) = read_source(source, load_settings()).clips
    _, spans = clip.load()
    assert [span.label for span in spans] == expected
    assert 0 < spans[0].start < spans[0].end == spans[1].start


@pytest.mark.slow
def test_train_selects_calibrates_and_inherits(run_cli, data_directory):
    # The learning rate destroys the trained weights, so the pretrained ones must be selected.
    schedule = {"epochs": 1, "batch": 2, "learning_rate": 0.5, "workers": 0}
    recipe = {
        "name": "tuned",
        "inherit": {"pack": BASE_PACK, "models": ["depth", "motion"]},
        "benchmark": {
            "sets": ["ipn_hand"],
            "start_weights": [0, 1],
            "search": {"timing.rest": [0.6]},
        },
        "modalities": {
            "skeleton": {
                "architecture": "causal-joints",
                "start_from": BASE_PACK,
                "distill_from": [BASE_PACK],
                "data": [
                    {"reader": "scripted", "path": ".", "streams": 6, "validation_streams": 2}
                ],
                "schedule": schedule | {"consistency_loss": 1, "ema_decay": 0.5},
            }
        },
    }
    recipe_path, run_directory = data_directory / "recipe.yaml", data_directory / "run"
    recipe_path.write_text(yaml.safe_dump(recipe))
    status, _, stderr = run_cli("train", recipe_path, "--run", run_directory, "--jobs=1")
    assert status == 0, stderr

    pack, base = Pack.open(run_directory / "pack"), Pack.open("incar")
    table = read_table(pack.directory, "validation")
    assert table.compute_selection_score() == 1
    destroyed = read_table(run_directory / "skeleton/candidates/final-start-0", "validation")
    assert destroyed.compute_selection_score() < 1
    assert pack.manifest.thresholds["skeleton"] == table.fixed_rate_threshold
    assert pack.manifest.timing.cooldown == 0.6
    assert list(pack.manifest.modalities) == ["skeleton", "depth"]
    for name in ("depth.window.onnx", "motion.onnx"):
        assert (pack.directory / name).read_bytes() == (base.directory / name).read_bytes()
    assert (
        yaml.safe_load((pack.directory / "recipe.yaml").read_text())["inherit"] == recipe["inherit"]
    )


def test_a_pack_with_another_hash_is_refused():
    assert open_pinned_pack(BASE_PACK).manifest.name == "incar"
    with pytest.raises(GestureError, match="but the recipe requires 00"):
        open_pinned_pack("incar@sha256:00")


def test_moving_average_follows_the_source_with_a_lag():
    source = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(source.weight)
    average = MovingAverage(source, decay=0.75)
    for _ in range(100):
        average.update_weights()
    torch.nn.init.ones_(source.weight)
    average.update_weights()
    assert average.network.weight.item() == pytest.approx(0.25)


def test_interpolation_keeps_counters():
    start = {"weight": torch.tensor(4.0), "count": torch.tensor(1)}
    end = {"weight": torch.tensor(0.0), "count": torch.tensor(9)}
    assert interpolate_weights(start, end, start_weight=0.25) == {"weight": 1, "count": 9}

from unittest.mock import patch

import numpy as np
import pytest
import torch

from gesture_ros.datasets.motion_samples import MotionSample
from gesture_ros.enrollment.negative_embeddings import NegativeEmbeddings
from gesture_ros.errors import GestureError
from gesture_ros.packs.motion import ROW_WIDTH, MotionEncoder, get_encoder_paths, resample_rows
from gesture_ros.training import loop, motion_trainer
from gesture_ros.training.motion_export import export_motion_encoder
from gesture_ros.training.recipe import MotionRecipe


@pytest.fixture
def movements():
    """Random rows: one static pose and two movements for each of two classes."""
    rng = np.random.default_rng(0)
    return [
        MotionSample(
            rng.normal(0, 0.3, (row_count, ROW_WIDTH)).astype(np.float32), class_name, "none"
        )
        for class_name in "ab"
        for row_count in (1, 12, 20)
    ]


def train_encoder(movements, directory, step_count=4):
    recipe = MotionRecipe(steps=step_count, batch=8)
    trainer = motion_trainer.MotionTrainer(recipe, movements, directory=directory, seed=0)
    return trainer.train_network()


def test_interrupted_run_resumes_to_identical_weights(movements, tmp_path, monkeypatch):
    expected = train_encoder(movements, tmp_path / "uninterrupted")
    monkeypatch.setattr(motion_trainer, "_STEPS_PER_EPOCH", 2)
    # The loop logs after it has written each checkpoint.
    interrupt_on_log = patch.object(loop.logger, "info", side_effect=KeyboardInterrupt)
    with interrupt_on_log, pytest.raises(KeyboardInterrupt):
        train_encoder(movements, tmp_path / "interrupted")
    assert torch.load(tmp_path / "interrupted/checkpoint.pt")["step"] == 2

    resumed = train_encoder(movements, tmp_path / "interrupted")
    torch.testing.assert_close(resumed.state_dict(), expected.state_dict(), atol=0, rtol=0)
    with pytest.raises(GestureError, match="another recipe"):
        train_encoder(movements, tmp_path / "interrupted", step_count=5)


def test_exported_encoder_matches_pytorch(movements, tmp_path):
    network = train_encoder(movements, tmp_path / "run", step_count=2)
    export_motion_encoder(network, movements, pack_directory=tmp_path, seed=0)
    graph_path, negatives_path = get_encoder_paths(tmp_path)
    rows = movements[1].rows
    with torch.no_grad():
        expected = network(torch.from_numpy(resample_rows(rows))[None])[0].numpy()
    assert MotionEncoder(graph_path).embed_motion(rows) == pytest.approx(expected, abs=2e-3)
    assert NegativeEmbeddings.open(negatives_path).is_stationary.sum() == 2
    assert graph_path.stat().st_size < 1.5e6

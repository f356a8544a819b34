"""The weighting and masking of the loss terms, on small networks with random weights."""

from math import log

import pytest
import torch

from gesture_ros.models.architectures import build_network
from gesture_ros.training.batches import Batch
from gesture_ros.training.objective import Objective
from gesture_ros.training.pose_rules import UNKNOWN_POSE
from gesture_ros.training.recipe import ModelRecipe
from gesture_ros.training.task import TrainingTask

LABELS = ("swipe_left", "swipe_right", "none")
PROBABILITIES = (0.1, 0.6, 0.3)
TICK_COUNT = 12


def create_objective(teacher_encoder=None, **schedule):
    """The classifier outputs `PROBABILITIES` at every tick, whatever its input."""
    model_recipe = ModelRecipe.model_validate(
        {
            "architecture": "causal-joints",
            "data": [{"reader": "scripted", "path": "."}],
            "schedule": schedule,
        }
    )
    torch.manual_seed(0)
    network = build_network("causal-joints", len(LABELS), settings={"width": 8})
    with torch.no_grad():
        network.classifier.weight.zero_()
        network.classifier.bias.copy_(torch.tensor(PROBABILITIES).log())
    task = TrainingTask("skeleton", model_recipe, LABELS, tick_rate=15, is_stream=True)
    return Objective(network, task, teacher_encoder)


@pytest.fixture
def batch():
    """One sequence: 4 ticks of the first gesture, 2 masked ticks of the second, 6 of `none`."""
    frames = torch.randn(TICK_COUNT, 21, 3, generator=torch.Generator().manual_seed(0))
    classes = torch.tensor([[0] * 4 + [1] * 2 + [2] * 6])
    return Batch(
        frames=frames,
        joints=frames.clone(),
        poses=torch.full((TICK_COUNT,), UNKNOWN_POSE),
        frame_indices=torch.arange(TICK_COUNT)[None],
        track=torch.ones(1, TICK_COUNT, 4),
        classes=classes,
        is_strict_target=torch.ones(1, TICK_COUNT, dtype=torch.bool),
        loss_mask=classes != 1,
        clip_indices=torch.zeros(1, dtype=torch.long),
    )


@pytest.mark.parametrize("gesture_weight", [1, 3])
def test_loss_is_the_weighted_mean_over_unmasked_ticks(batch, gesture_weight):
    output = create_objective(gesture_weight=gesture_weight)(batch)
    expected = -(4 * gesture_weight * log(0.1) + 6 * log(0.3)) / (4 * gesture_weight + 6)
    assert output.loss.item() == pytest.approx(expected)
    assert output.false_positive_losses.tolist() == pytest.approx([-log(0.3)])


def test_fully_masked_batch_has_zero_loss(batch):
    output = create_objective()(batch._replace(loss_mask=torch.zeros_like(batch.loss_mask)))
    assert output.loss.item() == 0
    assert output.false_positive_losses.tolist() == [0]


def test_label_smoothing_blends_in_the_uniform_cross_entropy(batch):
    unsmoothed = create_objective()(batch).loss.item()
    uniform = -sum(map(log, PROBABILITIES)) / len(LABELS)
    smoothed = create_objective(label_smoothing=0.2)(batch).loss.item()
    assert smoothed == pytest.approx(0.8 * unsmoothed + 0.2 * uniform)


@pytest.mark.parametrize(
    "key", ["label_smoothing", "peak_loss", "recall_loss", "pose_loss", "teacher_loss"]
)
def test_optional_terms_apply_in_training_mode_only(batch, key):
    baseline = pytest.approx(create_objective()(batch).loss.item())
    teacher = build_network("causal-joints", len(LABELS), settings={"width": 8}).eval()
    objective = create_objective(
        teacher.encode_frames if key == "teacher_loss" else None, **{key: 0.5}
    )
    assert objective.train()(batch).loss.item() != baseline
    assert objective.eval()(batch).loss.item() == baseline


def test_frames_without_joints_add_no_loss_and_keep_gradients_finite(batch):
    teacher = build_network("causal-joints", len(LABELS), settings={"width": 8}).eval()
    objective = create_objective(teacher.encode_frames, pose_loss=1, teacher_loss=1)
    loss = objective(batch._replace(joints=torch.full_like(batch.joints, torch.nan))).loss
    loss.backward()
    assert loss.item() == pytest.approx(create_objective()(batch).loss.item())
    assert all(parameter.grad.isfinite().all() for parameter in objective.parameters())


def test_pose_head_is_trained_on_frames_with_a_known_pose(batch):
    objective = create_objective()
    with torch.no_grad():
        objective.network.pose[-1].weight.zero_()
        objective.network.pose[-1].bias.zero_()
    pose_count = objective.network.pose[-1].out_features
    baseline = objective(batch).loss.item()
    batch.poses[:3] = 0
    expected = 0.3 * log(pose_count) * 3 / TICK_COUNT
    assert objective(batch).loss.item() - baseline == pytest.approx(expected, abs=1e-4)

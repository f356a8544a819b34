import cv2
import numpy as np
import pytest
import timm
import torch

from gesture_ros.classification.observation_sampler import ObservationSampler
from gesture_ros.core.observations import Capture
from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings
from gesture_ros.stages.normals import NormalsStage
from gesture_ros.training.checkpoint_import import get_published_preprocessing, load_checkpoint

ENCODER_NAMES = [f"self_attention.encoder.{index}" for index in range(6)]


def write_synthetic_checkpoint(path):
    """Write random weights under the documented keys. No real checkpoint has been tested."""
    torch.manual_seed(0)
    backbone = timm.create_model("resnet18", in_chans=1).eval()
    weights = {f"backbone.{key}": tensor for key, tensor in backbone.state_dict().items()}
    encoder_shapes = {f"attention.fc_{role}": (512, 512) for role in "qkvo"}
    encoder_shapes |= {"fc.0": (1024, 512), "fc.3": (512, 1024), "layer_norm": (512,)}
    shapes = {
        f"{encoder}.{layer}": shape
        for encoder in ENCODER_NAMES
        for layer, shape in encoder_shapes.items()
    }
    shapes["classifier"] = (12, 512)
    for layer, shape in shapes.items():
        mean = 1 if layer.endswith("layer_norm") else 0
        weights[f"{layer}.weight"] = torch.randn(shape) / 22 + mean
        weights[f"{layer}.bias"] = torch.randn(shape[0]) / 22
    state_dict = {f"module.{key}": tensor for key, tensor in weights.items()}
    torch.save({"epoch": 3, "state_dict": state_dict}, path)
    return backbone, weights


def compute_reference_logits(backbone, weights, frames):
    """Evaluate Eq. 6 to 9 of D'Eusanio et al. directly."""

    def apply_linear(layer, inputs):
        return inputs @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]

    dimensions = torch.arange(512)
    angles = torch.arange(len(frames))[:, None] / 10000 ** (dimensions // 2 * 2 / 512)
    positional_encoding = torch.where(dimensions % 2 == 0, angles.sin(), angles.cos())
    tokens = backbone.forward_features(frames).mean((2, 3)) + positional_encoding
    for encoder in ENCODER_NAMES:
        projections = [
            apply_linear(f"{encoder}.attention.fc_{role}", tokens).split(64, 1) for role in "qkv"
        ]
        heads = [
            (query @ key.T / 8).softmax(1) @ value
            for query, key, value in zip(*projections, strict=True)
        ]
        attended = apply_linear(f"{encoder}.attention.fc_o", torch.cat(heads, 1))
        hidden = apply_linear(f"{encoder}.fc.0", attended).relu()
        tokens = torch.layer_norm(
            tokens + apply_linear(f"{encoder}.fc.3", hidden),
            (512,),
            weights[f"{encoder}.layer_norm.weight"],
            weights[f"{encoder}.layer_norm.bias"],
        )
    return apply_linear("classifier", tokens.mean(0))


@torch.no_grad()
def test_imported_checkpoint_matches_the_published_equations(run_cli, tmp_path):
    path = tmp_path / "depth.pth"
    backbone, weights = write_synthetic_checkpoint(path)
    frames = torch.randn(5, 1, 64, 64)
    network = load_checkpoint(path, class_count=12, channel_count=1)
    logits = network(frames[None], torch.ones(1, 5, 4))[0]
    expected = compute_reference_logits(backbone, weights, frames)
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)

    status, _, stderr = run_cli(
        "import-checkpoint", f"depth={path}", "--dataset=briareo", "-o", tmp_path / "pack"
    )
    assert status == 0, stderr
    assert Pack.open(tmp_path / "pack").manifest.modalities["depth"].input.size == 224


@pytest.mark.parametrize("modality", ["depth", "normals"])
def test_nvgesture_preprocessing_reproduces_the_published_depth_levels(modality):
    rows, columns = np.indices((240, 320))
    levels = (120 + 60 * np.sin(rows / 30) * np.cos(columns / 40)).astype(np.float32)
    message = Capture("depth", 0, lambda: (800 - 2.5 * levels) / 1000)
    preprocessing = get_published_preprocessing("nvgesture")
    expected = cv2.resize(levels[24:216, 32:288], (224, 224))
    if modality == "normals":
        ((_, message),) = NormalsStage(load_settings(), 15, preprocessing).process_message(
            "depth", message, 0
        )
        expected = -np.gradient(expected, axis=0)
    (observation,) = ObservationSampler(
        modality, preprocessing, load_settings(), 15
    ).sample_observations(message)
    assert np.corrcoef(observation.frame[0].ravel(), expected.ravel())[0, 1] > 0.98


def test_checkpoint_with_pickled_objects_is_rejected(run_cli, tmp_path):
    path = tmp_path / "module.pth"
    torch.save({"state_dict": {}, "model": torch.nn.Linear(1, 1)}, path)
    status, _, stderr = run_cli(
        "import-checkpoint", f"depth={path}", "--dataset=briareo", "-o", tmp_path / "pack"
    )
    assert status == 2
    assert "plain weights" in stderr
    assert not (tmp_path / "pack").exists()


def test_files_that_hold_no_state_dict_are_rejected(tmp_path):
    path = tmp_path / "invalid.pth"
    torch.save([torch.zeros(1000)], path)
    tensor_list = path.read_bytes()
    for content in (tensor_list, tensor_list[:-100], b"", b"hello", b"text", b"<html></html>"):
        path.write_bytes(content)
        with pytest.raises(GestureError, match="plain weights"):
            load_checkpoint(path, class_count=12, channel_count=1)

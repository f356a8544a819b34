import json

import numpy as np
import pytest
import torch

from gesture_ros.classification.feature_buffer import FeatureBuffer
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.core.observations import DetectionState
from gesture_ros.models.architectures import (
    ARCHITECTURES,
    CAUSAL_ARCHITECTURES,
    SKELETON_ARCHITECTURES,
    build_network,
)
from gesture_ros.models.attention import SelfAttention
from gesture_ros.models.causal import RECEPTIVE_FIELD
from gesture_ros.models.export import export_network
from gesture_ros.models.motion_features import compute_motion_features
from gesture_ros.models.quantization import quantize_graphs
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack

# One Transformer block has the same operators as several, and exports faster.
SINGLE_BLOCK_ARCHITECTURES = ("resnet18-transformer", "jointsformer", "jointsformer-linear")


def compute_embedding(model, frames, track):
    features = np.stack([model.encode_frame(frame) for frame in frames.numpy()])
    _, embedding = model.run_base_network(features, track.numpy())
    return embedding


@pytest.mark.parametrize(
    ("architecture", "expected_millions"), [("resnet18-transformer", 23.8), ("jointsformer", 8.8)]
)
def test_parameter_count_matches_the_paper(run_cli, architecture, expected_millions):
    _, stdout, _ = run_cli("describe", architecture, "--json")
    assert json.loads(stdout)["parameters"] / 1e6 == pytest.approx(expected_millions, abs=0.05)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_network_accepts_any_length_exports_and_quantizes(tmp_path, architecture):
    torch.manual_seed(0)
    settings = {"depth": 1} if architecture in SINGLE_BLOCK_ARCHITECTURES else {}
    network = build_network(architecture, class_count=5, channel_count=2, settings=settings).eval()
    tick_count = RECEPTIVE_FIELD if architecture in CAUSAL_ARCHITECTURES else 12
    frame_shape = (21, 3) if architecture in SKELETON_ARCHITECTURES else (2, 48, 48)
    frames = torch.randn(tick_count, *frame_shape)
    track = torch.cat([torch.randn(tick_count, 3) / 10, torch.ones(tick_count, 1)], 1)
    assert network(frames[None, :7], track[None, :7]).shape == (1, 5)

    export_network(network, tmp_path, "flow", frames, track)
    float_embedding = compute_embedding(ModalityModel(tmp_path, "flow"), frames, track)
    quantize_graphs(tmp_path, "flow", frames.numpy())
    int8_embedding = compute_embedding(ModalityModel(tmp_path, "flow"), frames, track)
    assert np.corrcoef(float_embedding, int8_embedding)[0, 1] > 0.98


@torch.no_grad()
def test_causal_stream_embeddings_equal_window_embeddings():
    torch.manual_seed(0)
    network = build_network("causal-joints", class_count=5).eval()
    has_hand = torch.rand(1, 90, 1) > 0.3
    features = torch.where(has_hand, network.encode_frames(torch.randn(90, 21, 3))[None], 0)
    track = torch.cat([torch.randn(1, 90, 3) / 10, torch.ones(1, 90, 1)], -1)
    track = torch.where(has_hand, track, 0)
    stream_embeddings = network.embed_stream(features, track)
    for end in (9, RECEPTIVE_FIELD, 71, 90):
        window = slice(max(end - RECEPTIVE_FIELD, 0), end)
        embedding = network.embed_window(features[:, window], track[:, window])
        torch.testing.assert_close(embedding, stream_embeddings[:, end - 1], atol=1e-4, rtol=1e-4)


def test_stateful_inference_equals_full_window_inference_after_skipped_ticks():
    model = ModalityModel(Pack.open("incar").directory, "skeleton")
    rng = np.random.default_rng(0)
    window_length, feature_width = model.window_shape
    window = FeatureBuffer(window_length, feature_width, 15)
    for tick in range(4 * window_length):
        if tick == 3 * window_length:
            window.clear()
        track_row = np.array([*rng.normal(0, 0.05, 3), 1], np.float32)
        window.append(
            Observation(DetectionState.HAND, track_row=track_row), rng.random(feature_width)
        )
        is_skipped = tick % 7 >= 4 or window_length < tick < 2.2 * window_length
        if not is_skipped:
            logits = model.classify_window(window.features, window.track, window.network_state)
            assert logits == pytest.approx(
                model.classify_window(window.features, window.track), abs=1e-3
            )


def test_jointsformer_embedding_shape_matches_the_paper():
    network = build_network("jointsformer", class_count=12)
    assert network.embedding(torch.zeros(2, 32, 21, 3)).shape == (2, 16, 512)


def test_drop_attention_masks_the_same_keys_for_every_query():
    torch.manual_seed(0)
    attention = SelfAttention(width=8, head_count=1, drop_columns=0.5)
    tokens = torch.randn(1, 20, 8, requires_grad=True)
    attention(tokens)[0, :5].sum().backward()
    masked_count = (tokens.grad[0, 5:].abs().sum(1) == 0).sum()
    assert 2 < masked_count < 13
    attention.eval()
    assert torch.equal(attention(tokens), attention(tokens))


def test_motion_features_are_invariant_to_distance_and_translation():
    x = torch.linspace(0, 0.4, 9)
    near_track = torch.stack([x, torch.zeros(9), torch.full((9,), -1.6), torch.ones(9)], 1)
    offset = torch.tensor([0.2, 0.1, -np.log(3), 0])
    far_track = near_track * torch.tensor([1 / 3, 1, 1, 1]) + offset
    torch.testing.assert_close(
        compute_motion_features(near_track[None]),
        compute_motion_features(far_track[None]),
        atol=1e-4,
        rtol=0,
    )

from copy import deepcopy

import numpy as np
import onnx
import pytest
import torch

from gesture_ros.errors import GestureError
from gesture_ros.models.architectures import build_network
from gesture_ros.models.motion import MotionNetwork
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.motion import get_encoder_paths
from gesture_ros.packs.pack import Pack
from gesture_ros.training.warm_start import (
    load_pretrained_motion_encoder,
    load_pretrained_skeleton_model,
)


def test_pretrained_skeleton_model_loads_with_reordered_and_new_labels():
    pack = Pack.open("incar")
    pretrained_model = ModalityModel(pack.directory, "skeleton")
    labels = (*reversed(pack.manifest.labels), "new")
    network = build_network("causal-joints", len(labels)).eval()
    network.enable_pose_gates(labels)
    load_pretrained_skeleton_model(network, "incar", labels)

    rng = np.random.default_rng(0)
    frames = rng.normal(0, 0.4, (pretrained_model.window_shape[0], 21, 3)).astype(np.float32)
    track = np.float32(rng.normal([0, 0, -2, 1], [0.03, 0.03, 0.03, 0], (len(frames), 4)))
    logits = network(torch.tensor(frames)[None], torch.tensor(track)[None])[0].detach().numpy()
    features = np.stack([pretrained_model.encode_frame(frame) for frame in frames])
    expected = pretrained_model.classify_window(features, track)
    np.testing.assert_allclose(logits[:-1], expected[::-1], atol=0.01)


def test_pretrained_skeleton_model_of_another_width_is_rejected():
    network = build_network("causal-joints", class_count=2, settings={"width": 32})
    with pytest.raises(GestureError, match="no skeleton model that matches"):
        load_pretrained_skeleton_model(network, "incar", ["palm", "none"])


def test_pretrained_motion_encoder_loads_all_layers_except_the_classifier():
    network = MotionNetwork().eval().whole
    initial_classifier = deepcopy(network.classifier)
    load_pretrained_motion_encoder(network, "incar")
    assert torch.equal(network.classifier.weight, initial_classifier.weight)

    graph_path, _ = get_encoder_paths(Pack.open("incar").directory)
    (expected,) = (
        onnx.numpy_helper.to_array(initializer)
        for initializer in onnx.load(graph_path).graph.initializer
        if initializer.name.startswith("whole.pair.weight")
    )
    assert np.array_equal(network.pair.weight.detach().numpy(), expected)

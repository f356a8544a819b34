"""Initialises a network from the ONNX graphs of a pack: the recipe's `start_from`."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from gesture_ros.errors import GestureError
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.causal import CausalNetwork, build_causal_joints
from gesture_ros.models.half_precision import HALF_PRECISION_SUFFIX
from gesture_ros.models.motion import MotionJoints
from gesture_ros.packs.checksum import open_pinned_pack
from gesture_ros.packs.motion import MotionEncoder, get_encoder_paths
from gesture_ros.packs.pack import get_graph_paths
from gesture_ros.training.task import TrainingTask


def load_pretrained_weights(network: GestureNetwork, task: TrainingTask) -> None:
    pack_name = task.model_recipe.pretrained_pack
    if isinstance(network, MotionJoints):
        load_pretrained_motion_encoder(network, pack_name)
    elif task.modality == "skeleton":
        load_pretrained_skeleton_model(network, pack_name, task.labels)
    else:
        load_pretrained_convolutions(
            network, pack_name, task.modality, task.model_recipe.frozen_layer_count
        )


def load_pretrained_convolutions(
    network: GestureNetwork, pack_name: str, modality: str, frozen_layer_count: int
) -> None:
    """Load the frame encoder's convolutions, and freeze the first `frozen_layer_count`."""
    pack = open_pinned_pack(pack_name)
    layers = getattr(network, "encoder", None)
    mismatch_error = GestureError(
        f"start_from: '{pack_name}' has no {modality} encoder that matches this architecture"
    )
    if not isinstance(layers, nn.Sequential) or modality not in pack.manifest.modalities:
        raise mismatch_error
    convolutions = {
        index: layer for index, layer in enumerate(layers) if isinstance(layer, nn.Conv2d)
    }
    frame_path, _ = get_graph_paths(pack.directory, modality)
    pretrained = read_convolution_weights(frame_path)
    expected_shapes = [convolution.weight.shape for convolution in convolutions.values()]
    if [weight.shape for weight, _ in pretrained] != expected_shapes:
        raise mismatch_error
    for convolution_index, (layer_index, convolution) in enumerate(convolutions.items()):
        weight, bias = pretrained[convolution_index]
        is_trainable = convolution_index >= frozen_layer_count
        convolution.weight = nn.Parameter(weight, requires_grad=is_trainable)
        convolution.bias = nn.Parameter(bias, requires_grad=is_trainable)
        # The export folded the batch normalisation that follows into these weights.
        layers[layer_index + 1] = nn.Identity()


def load_pretrained_skeleton_model(
    network: GestureNetwork, pack_name: str, labels: Sequence[str]
) -> None:
    """Load all weights. The classifier rows of labels that the pack lacks stay unchanged."""
    pack = open_pinned_pack(pack_name)
    mismatch_error = GestureError(
        f"start_from: '{pack_name}' has no skeleton model that matches this architecture"
    )
    if "skeleton" not in pack.manifest.modalities:
        raise mismatch_error
    pretrained: dict[str, Tensor] = {}
    for path in get_graph_paths(pack.directory, "skeleton"):
        pretrained |= _read_state_dict(path)
    state_dict = network.state_dict()
    keys = _list_backbone_keys(network)
    if any(key not in pretrained or pretrained[key].shape != state_dict[key].shape for key in keys):
        raise mismatch_error
    network.load_state_dict({key: pretrained[key] for key in keys}, strict=False)
    for key in ("classifier.weight", "classifier.bias"):
        for label, row in zip(pack.manifest.labels, pretrained[key], strict=False):
            if label in labels:
                state_dict[key][labels.index(label)] = row


def load_skeleton_network(pack_name: str, labels: Sequence[str]) -> CausalNetwork:
    """Return the pack's causal skeleton model, which must have all `labels`."""
    pack = open_pinned_pack(pack_name)
    config = pack.manifest.modalities.get("skeleton")
    has_labels = set(labels) <= set(pack.manifest.labels)
    if config is None or config.architecture != "causal-joints" or not has_labels:
        raise GestureError(
            f"distill_from: '{pack_name}' has no causal-joints model with the recipe's labels"
        )
    _, window_path = get_graph_paths(pack.directory, "skeleton")
    width = len(_read_state_dict(window_path)["norm.weight"])
    network = build_causal_joints(len(labels), width=width)
    network.enable_pose_gates(labels)
    load_pretrained_skeleton_model(network, pack_name, labels)
    return network


def load_pretrained_motion_encoder(network: MotionJoints, pack_name: str) -> None:
    """Load all weights except the classifier's."""
    graph_path, _ = get_encoder_paths(open_pinned_pack(pack_name).directory)
    if not graph_path.is_file():
        raise GestureError(f"start_from: '{pack_name}' has no motion encoder")
    # Opening the encoder validates the file.
    MotionEncoder(graph_path)
    pretrained = _get_initializers(_load_graph(graph_path))
    keys = _list_backbone_keys(network)
    if missing_keys := [key for key in keys if f"whole.{key}" not in pretrained]:
        raise GestureError(
            f"start_from: the motion encoder of '{pack_name}' lacks the tensor {missing_keys[0]}"
        )
    network.load_state_dict({key: pretrained[f"whole.{key}"] for key in keys}, strict=False)


def read_convolution_weights(path: Path) -> list[list[Tensor]]:
    """Return the weight and bias of each Conv node whose parameters are initializers."""
    graph = _load_graph(path)
    initializers = _get_initializers(graph)
    parameter_names = [node.input[1:] for node in graph.node if node.op_type == "Conv"]
    return [
        [initializers[name] for name in names]
        for names in parameter_names
        if all(name in initializers for name in names)
    ]


def _list_backbone_keys(network: GestureNetwork) -> list[str]:
    """Return the state dict's keys, without the classifier's and the scalar batch counters."""
    return [
        key
        for key, tensor in network.state_dict().items()
        if not key.startswith("classifier") and tensor.ndim > 0
    ]


def _read_state_dict(path: Path) -> dict[str, Tensor]:
    graph = _load_graph(path)
    initializers = _get_initializers(graph)
    state_dict = {name.removeprefix("network."): tensor for name, tensor in initializers.items()}
    # The export transposes and renames the weights of MatMul nodes. The node name, such as
    # /blocks.0/mix/MatMul, identifies the layer.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in initializers:
            layer_name = ".".join(node.name.split("/")[1:-1])
            state_dict.setdefault(f"{layer_name}.weight", initializers[node.input[1]].T)
    return state_dict


def _load_graph(path: Path) -> onnx.GraphProto:
    return onnx.load(path, load_external_data=False).graph


def _get_initializers(graph: onnx.GraphProto) -> dict[str, Tensor]:
    tensors = {}
    for initializer in graph.initializer:
        name = initializer.name.removesuffix(HALF_PRECISION_SUFFIX)
        tensors[name] = torch.tensor(numpy_helper.to_array(initializer)).float()
    return tensors

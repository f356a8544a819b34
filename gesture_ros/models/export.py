"""Exports a network as the frame graph and the window graph of a model pack."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from gesture_ros.core.track_columns import PRESENCE
from gesture_ros.errors import GestureError
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.causal import CausalNetwork
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import get_graph_paths

_MAX_PROBABILITY_ERROR = 1e-3


class _FrameGraph(nn.Module):
    def __init__(self, network: GestureNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, frame: Tensor) -> Tensor:
        return self.network.encode_frames(frame)


class _WindowGraph(nn.Module):
    def __init__(self, network: GestureNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, track: Tensor) -> tuple[Tensor, Tensor]:
        embedding = self.network.embed_window(features, track)
        return self.network.classifier(embedding), embedding


class _StatefulWindowGraph(nn.Module):
    def __init__(self, network: CausalNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, track: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        embedding, next_state = self.network.embed_new_ticks(features, track, state)
        return self.network.classifier(embedding), embedding, next_state


def export_network(
    network: GestureNetwork, pack_directory: Path, modality: str, frames: Tensor, track: Tensor
) -> None:
    """Write both graphs, and verify them against PyTorch on the window `frames` and `track`."""
    network = network.cpu().eval()
    frame_path, window_path = get_graph_paths(pack_directory, modality)
    write_onnx_graph(
        _FrameGraph(network),
        frame_path,
        inputs={"frame": frames[:1]},
        output_names=["features"],
        dynamic_axes={"frame": {0: "frames"}} if modality == "skeleton" else None,
    )
    _write_window_graph(network, window_path, track)

    error = _measure_probability_error(
        network, ModalityModel(pack_directory, modality), frames, track
    )
    if np.isnan(error) or error > _MAX_PROBABILITY_ERROR:
        raise GestureError(
            f"the probabilities of the exported {modality} model differ from PyTorch's by "
            f"{error:.2g}; the tolerance is {_MAX_PROBABILITY_ERROR}"
        )


def _write_window_graph(network: GestureNetwork, path: Path, track: Tensor) -> None:
    inputs = {"features": torch.zeros(1, len(track), network.feature_width), "track": track[None]}
    if not isinstance(network, CausalNetwork):
        write_onnx_graph(
            _WindowGraph(network), path, inputs=inputs, output_names=["logits", "embedding"]
        )
        return
    write_onnx_graph(
        _StatefulWindowGraph(network),
        path,
        inputs=inputs | {"state": network.create_initial_state()},
        output_names=["logits", "embedding", "next_state"],
        dynamic_axes={name: {1: "ticks"} for name in inputs},
    )
    onnx_model = onnx.load(path)
    onnx.helper.set_model_props(onnx_model, {"window": str(len(track))})
    onnx.save(onnx_model, path)


@torch.no_grad()
def _measure_probability_error(
    network: GestureNetwork, model: ModalityModel, frames: Tensor, track: Tensor
) -> float:
    expected = network(frames[None], track[None])[0].softmax(-1)
    features = np.stack([model.encode_frame(frame) for frame in frames.numpy()])
    logits = model.classify_window(features * track[:, PRESENCE].numpy(), track.numpy())
    return float((torch.tensor(logits).softmax(-1) - expected).abs().max())


def write_onnx_graph(
    module: nn.Module,
    path: Path,
    *,
    inputs: Mapping[str, Tensor],
    output_names: Sequence[str],
    fold_constants: bool = True,
    dynamic_axes: Mapping[str, Mapping[int, str]] | None = None,
) -> None:
    """Trace `module` on `inputs`. Without `fold_constants`, the weights keep their names."""
    # `start_from` finds weights by the node names that the TorchScript exporter writes, and the
    # dynamo exporter embeds source paths. The former warns of its deprecation and of traced shapes.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(output_names),
            opset_version=17,
            dynamo=False,
            do_constant_folding=fold_constants,
            dynamic_axes=dynamic_axes,
        )

"""Single-thread time of one network update against eager PyTorch, and of normals against NumPy."""

import copy
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from recordings import load_real_recordings
from torch import nn

from gesture_ros.core.track_columns import TRACK_WIDTH
from gesture_ros.imaging.normals import compute_gradient_normals, compute_metric_normals
from gesture_ros.models.architectures import build_network
from gesture_ros.models.causal import RECEPTIVE_FIELD, CausalNetwork
from gesture_ros.models.export import export_network
from gesture_ros.models.quantization import quantize_graphs
from gesture_ros.packs.model import ModalityModel, RecurrentState

CLASS_COUNT = 25
MIN_REPEATS = 3
BASELINE_BUDGET_SECONDS = 3
MAX_WARM_UP_SECONDS = 0.2
# Architecture, frame shape, window length, and whether it is quantised to int8.
NETWORKS = (
    ("resnet18-transformer", (3, 224, 224), 40, True),
    ("jointsformer", (21, 3), 32, True),
    ("causal-frames", (3, 48, 48), RECEPTIVE_FIELD, False),
    ("causal-joints", (21, 3), RECEPTIVE_FIELD, False),
    ("compact-frames", (3, 48, 48), 40, False),
    ("compact-joints", (21, 3), 40, False),
)


def compare_timings(title, candidate, baselines, max_repeats=15):
    """Print median CPU times. Runs are interleaved, so that system load affects both equally."""
    for name, baseline in baselines.items():
        timings = {candidate: [], baseline: []}
        for repeat_index in range(max_repeats):
            if repeat_index >= MIN_REPEATS and sum(timings[baseline]) >= BASELINE_BUDGET_SECONDS:
                break
            for function, durations in timings.items():
                # Warm the CPU caches, unless the function is slow.
                if not durations or durations[-1] < MAX_WARM_UP_SECONDS:
                    function()
                start_time = time.process_time()
                function()
                durations.append(time.process_time() - start_time)
        candidate_ms = 1000 * statistics.median(timings[candidate])
        baseline_ms = 1000 * statistics.median(timings[baseline])
        print(
            f"{title:34} {candidate_ms:7.2f} ms  {name:26} {baseline_ms:8.2f} ms  "
            f"speed-up {baseline_ms / candidate_ms:6.1f}"
        )


class Conv3dAdapter(nn.Module):
    """The paper's Conv3d in place of a Conv2d, applied to an input with a third axis of size 1."""

    def __init__(self, conv2d):
        super().__init__()
        tick_kernel, joint_kernel = conv2d.kernel_size
        tick_padding, joint_padding = conv2d.padding
        self.convolution = nn.Conv3d(
            in_channels=conv2d.in_channels,
            out_channels=conv2d.out_channels,
            kernel_size=(tick_kernel, joint_kernel, joint_kernel),
            stride=(*conv2d.stride, 1),
            padding=(tick_padding, joint_padding, joint_padding),
            bias=False,
        )

    def forward(self, feature_maps):
        return self.convolution(feature_maps[..., None])[..., 0]


def convert_to_conv3d(network):
    network = copy.deepcopy(network)
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Conv2d):
                setattr(module, name, Conv3dAdapter(child))
    return network


def benchmark_network(name, frame_shape, window_length, is_quantized, directory):
    channel_count = 3 if len(frame_shape) == 2 else frame_shape[0]
    network = build_network(name, CLASS_COUNT, channel_count).eval()
    frames = torch.randn(window_length, *frame_shape)
    track = torch.ones(window_length, TRACK_WIDTH)
    export_network(network, directory, name, frames, track)
    if is_quantized:
        quantize_graphs(directory, name, frames.numpy()[:8])
    model = ModalityModel(directory, name)
    torch_features = network.encode_frames(frames)
    onnx_features = np.stack([model.encode_frame(frame) for frame in frames.numpy()])
    expected_logits = network(frames[None], track[None])[0].numpy()
    onnx_logits = model.classify_window(onnx_features, track.numpy())
    correlation = np.corrcoef(onnx_logits, expected_logits)[0, 1]

    state = RecurrentState()

    def update_onnx():
        model.encode_frame(frames.numpy()[0])
        state.pending_tick_count = 1
        model.classify_window(onnx_features, track.numpy(), state)

    def update_eager_cached():
        network.encode_frames(frames[:1])
        network.classifier(network.embed_window(torch_features[None], track[None]))

    baselines = {"eager, cached features": update_eager_cached}
    if isinstance(network, CausalNetwork):
        initial_state = network.create_initial_state()
        new_ticks = slice(initial_state.shape[1], None)
        new_inputs = (torch_features[None, new_ticks], track[None, new_ticks], initial_state)

        def update_eager_recurrent():
            network.encode_frames(frames[:1])
            network.classifier(network.embed_new_ticks(*new_inputs)[0])

        baselines = {"eager, recurrent state": update_eager_recurrent}
    if name == "resnet18-transformer":
        baselines["eager, whole window"] = lambda: network(frames[None], track[None])
    if name == "jointsformer":
        conv3d_network = convert_to_conv3d(network)
        baselines["eager, Conv3d"] = lambda: conv3d_network(frames[None], track[None])
    compare_timings(f"{name} (int8)" if is_quantized else name, update_onnx, baselines)
    print(f"{'':34} correlation with PyTorch's logits: {correlation:.4f}")


def compute_numpy_normals(depth):
    dz_dy, dz_dx = np.gradient(depth * 1000)
    vectors = np.dstack([-dz_dx, -dz_dy, np.ones_like(depth)])
    return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


def benchmark_normals():
    frames, _ = next(load_real_recordings())
    frame = [frame for frame in frames if frame.stream == "depth"][180]
    depth = np.where(frame.decode() > 0, frame.decode(), 950).astype(np.float32) / 1000
    baselines = {"NumPy": lambda: compute_numpy_normals(depth)}
    candidates = {
        "normals, Eq. 10-12": lambda: compute_gradient_normals(depth),
        "normals, metric": lambda: compute_metric_normals(depth, frame.camera),
    }
    for title, candidate in candidates.items():
        compare_timings(title, candidate, baselines, max_repeats=50)


@torch.no_grad()
def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as directory:
        for name, frame_shape, window_length, is_quantized in NETWORKS:
            benchmark_network(name, frame_shape, window_length, is_quantized, Path(directory))
    benchmark_normals()


if __name__ == "__main__":
    main()

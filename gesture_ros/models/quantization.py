"""int8 quantisation, which makes the large networks about twice as fast on a CPU."""

from collections.abc import Iterable
from pathlib import Path

import onnx

from gesture_ros.arrays import Array
from gesture_ros.packs.pack import get_graph_paths
from gesture_ros.packs.sessions import import_onnxruntime

quantization = import_onnxruntime("quantization")

_WEIGHT_OPTIONS = {
    "per_channel": True,
    # Restricts weights to 7 bits, because 8 bits overflow on processors without VNNI.
    "reduce_range": True,
    "weight_type": quantization.QuantType.QInt8,
}


class _CalibrationFrameReader(quantization.CalibrationDataReader):  # type: ignore[misc,name-defined]
    def __init__(self, frames: Iterable[Array]) -> None:
        self._inputs = ({"frame": frame[None]} for frame in frames)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def quantize_graphs(
    pack_directory: Path, modality: str, calibration_frames: Iterable[Array]
) -> None:
    """Quantise both graphs in place. `calibration_frames` set the convolutions' input ranges."""
    frame_path, window_path = get_graph_paths(pack_directory, modality)
    for path in (frame_path, window_path):
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    frame_model = onnx.load(frame_path)
    if any(node.op_type == "Conv" for node in frame_model.graph.node):
        quantization.quantize_static(
            frame_model,
            frame_path,
            calibration_data_reader=_CalibrationFrameReader(calibration_frames),
            # In the default QDQ format, ONNX Runtime runs most ResNet convolutions in float32.
            quant_format=quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
            **_WEIGHT_OPTIONS,
        )
    quantization.quantize_dynamic(
        onnx.load(window_path), window_path, op_types_to_quantize=["MatMul"], **_WEIGHT_OPTIONS
    )

"""Opens a graph on ONNX Runtime."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from gesture_ros.errors import GestureError


def import_onnxruntime(submodule: str = "") -> Any:
    """Return ONNX Runtime or its `submodule`. Telemetry must be disabled before import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module(f"onnxruntime.{submodule}".rstrip("."))


def open_session(path: Path, device: str) -> Any:
    # Only classifier processes pay for this import.
    onnxruntime = import_onnxruntime()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The graphs are small, and idle worker threads would spin on a robot's few cores.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Otherwise weights could be read from any file that the graph names.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path)
    )
    provider = f"{device.upper()}ExecutionProvider"
    cuda_error = GestureError(
        "device is cuda, but ONNX Runtime cannot use a GPU here. Replace onnxruntime with "
        "onnxruntime-gpu and check the NVIDIA driver, or set device to cpu."
    )
    if provider not in onnxruntime.get_available_providers():
        raise cuda_error
    # The CUDA libraries that pip installs are on no search path.
    if device == "cuda":
        onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=[provider])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise GestureError(f"{path} is not a usable ONNX model: {error}") from None
    if provider not in session.get_providers():
        raise cuda_error
    return session

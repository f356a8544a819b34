"""Hand-gesture commands from a depth or colour camera."""

import os
from importlib import import_module
from pkgutil import extend_path
from typing import Any

# `import_onnxruntime` sets this too, but another library may import ONNX Runtime before it runs.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# colcon generates `gesture_ros.msg` in a different directory.
__path__ = extend_path(__path__, __name__)

__version__ = "0.2.0"
__all__ = ["Event", "GestureError", "Hand", "Intrinsics", "Recognizer"]


def __getattr__(name: str) -> Any:
    """Import the public API on first use, so that `gesture_ros.msg` requires only ROS."""
    if name not in __all__:
        raise AttributeError(f"module 'gesture_ros' has no attribute '{name}'")
    return getattr(import_module("gesture_ros.pipeline.recognizer"), name)

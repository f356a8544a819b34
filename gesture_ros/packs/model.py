"""A pack's networks on ONNX Runtime."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.track_columns import TRACK_WIDTH
from gesture_ros.packs.linear_adapter import (
    LinearAdapter,
    compute_adapter_features,
    get_enrollment_paths,
)
from gesture_ros.packs.motion import MotionEncoder, get_encoder_paths
from gesture_ros.packs.pack import get_graph_paths
from gesture_ros.packs.prototypes import Prototypes, get_prototype_path
from gesture_ros.packs.sessions import open_session


@dataclass
class RecurrentState:
    """A causal network's state for one stream, and the number of ticks since its last update."""

    values: Array | None = None
    pending_tick_count: int = 0


class ModalityModel:
    """One modality's two graphs on ONNX Runtime, with its adapter and prototypes."""

    def __init__(self, directory: Path, modality: str, device: str = "cpu") -> None:
        self._frame_session, self._window_session = (
            open_session(path, device) for path in get_graph_paths(directory, modality)
        )
        shapes = {item.name: item.shape for item in self._window_session.get_inputs()}
        self._reads_track = "track" in shapes
        self.frame_shape = tuple(self._frame_session.get_inputs()[0].shape[1:])
        self.window_shape = tuple(shapes.get("features", [])[1:])
        self._empty_state = np.zeros(shapes["state"], np.float32) if "state" in shapes else None
        # A stateful graph accepts any number of ticks, so its metadata gives the window length.
        if window_length := self._window_session.get_modelmeta().custom_metadata_map.get("window"):
            self.window_shape = (int(window_length), *self.window_shape[1:])
        self.adapter = LinearAdapter.open(get_enrollment_paths(directory, modality)[1])
        base_class_count = self._window_session.get_outputs()[0].shape[-1]
        self.class_count = len(self.adapter.bias) if self.adapter else base_class_count
        self.prototypes = (
            Prototypes.open(get_prototype_path(directory)) if modality == "skeleton" else None
        )
        self.motion_encoder = (
            MotionEncoder(get_encoder_paths(directory)[0]) if self.prototypes else None
        )
        # Format 3 graphs give the logits of every new tick; earlier ones, of the last tick only.
        has_tick_axis = len(self._window_session.get_outputs()[0].shape) == 3
        self.supports_batches = has_tick_axis and not (self.adapter or self.prototypes)

    def encode_frame(self, frame: Array) -> Array:
        return np.asarray(self._frame_session.run(None, {"frame": frame[None]})[0][0])

    def encode_frames(self, frames: Array) -> Array:
        """Return the features of many frames in one call. Requires `supports_batches`."""
        return np.asarray(self._frame_session.run(None, {"frame": frames})[0])

    def classify_stream(self, features: Array, track: Array) -> Array:
        """Return the logits of every tick, from an empty window. Requires `supports_batches`."""
        state = self._state_without_hand
        padding = ((self.window_shape[0] - state.shape[1] - 1, 0), (0, 0))
        inputs = {
            "features": np.pad(features, padding)[None],
            "track": np.pad(track, padding)[None],
        }
        return np.asarray(self._window_session.run(["logits"], inputs | {"state": state})[0][0])

    @cached_property
    def _state_without_hand(self) -> Array:
        state = RecurrentState()
        track = np.zeros((self.window_shape[0], TRACK_WIDTH), np.float32)
        self.run_base_network(np.zeros(self.window_shape, np.float32), track, state)
        return np.asarray(state.values)

    def classify_window(
        self, features: Array, track: Array, state: RecurrentState | None = None
    ) -> Array:
        """Return the logits of one window. With `state`, only the new ticks are computed."""
        logits, embedding = self.run_base_network(features, track, state)
        return (
            self.adapter.adapt_logits(logits, compute_adapter_features(embedding, track))
            if self.adapter
            else logits
        )

    def run_base_network(
        self, features: Array, track: Array, state: RecurrentState | None = None
    ) -> tuple[Array, Array]:
        """Return the logits without the adapter, and the embedding."""
        inputs = {
            "features": features[None],
            **({"track": track[None]} if self._reads_track else {}),
        }
        if self._empty_state is None:
            logits, embedding = self._window_session.run(None, inputs)
            return logits[0], embedding[0]
        state, state_length = state or RecurrentState(), self._empty_state.shape[1]
        if state.values is None or state.pending_tick_count > state_length:
            inputs["state"] = self._empty_state
        else:
            inputs = {
                name: rows[:, state_length + 1 - state.pending_tick_count :]
                for name, rows in inputs.items()
            }
            inputs["state"] = state.values
        logits, embedding, values = self._window_session.run(None, inputs)
        state.values, state.pending_tick_count = values if np.isfinite(logits).all() else None, 0
        return np.atleast_2d(logits[0])[-1], np.atleast_2d(embedding[0])[-1]

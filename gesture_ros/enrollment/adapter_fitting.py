"""Fits one modality's linear adapter to a few examples and the pack's replay buffer."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from safetensors.numpy import save_file
from scipy.optimize import minimize
from scipy.special import softmax

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.examples import Example
from gesture_ros.enrollment.dataset import ExampleKey
from gesture_ros.enrollment.replay_buffer import WindowBatch
from gesture_ros.enrollment.window_sampling import WindowSampler
from gesture_ros.errors import GestureError
from gesture_ros.packs.linear_adapter import PATH_FEATURE_COUNT, LinearAdapter, get_enrollment_paths
from gesture_ros.packs.manifest import Manifest, Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack

_MAX_STORED_WINDOWS = 600
_MAX_IDLE_WINDOWS = 1500
# The loss weight of an augmented window. A window of the replay buffer has weight 1.
_NEW_WINDOW_WEIGHT = 0.15
_L2_COEFFICIENT = 3.0
_NOISE_SCALE = 1.5
# Scaling an input up weakens the L2 penalty on its weights.
_PATH_INPUT_SCALE = 2.0
_BIAS_INPUT_SCALE = 10.0
_MAX_ITERATIONS = 80


class AdapterFitter:
    def __init__(
        self,
        model: ModalityModel,
        manifest: Manifest,
        modality: Modality,
        replay_buffer: WindowBatch,
        examples: Sequence[Example],
    ) -> None:
        self._labels = manifest.labels
        self._modality = modality
        self._replay_buffer = replay_buffer
        self._none_index = manifest.labels.index(NONE_LABEL)
        # Idle windows have the key None.
        self._keyed_batches: list[tuple[ExampleKey | None, WindowBatch]] = []
        rng = np.random.default_rng(0)
        max_idle_count = _MAX_IDLE_WINDOWS // len(examples) + 1
        for recording_index, example in enumerate(examples):
            sampler = WindowSampler(example, model, manifest, modality, rng)
            for span, batch in sampler.sample_gesture_windows():
                self._keyed_batches.append((ExampleKey(recording_index, span), batch))
            self._keyed_batches.append((None, sampler.sample_idle_windows(max_idle_count)))
        batches = [batch for _, batch in self._keyed_batches]
        if not any(len(batch) for batch in batches):
            raise GestureError(f"the {modality} modality detects no hand in the recordings")
        self._new_windows = WindowBatch.concatenate(batches)
        self._full_adapter = self._fit_windows(self._new_windows)

    def fit_adapter(self, held_out: Collection[ExampleKey] = ()) -> LinearAdapter:
        """Return the adapter fitted to all examples except `held_out`."""
        is_included = np.concatenate(
            [np.full(len(batch), key not in held_out) for key, batch in self._keyed_batches]
        )
        if is_included.all():
            return self._full_adapter
        return self._fit_windows(self._new_windows[is_included])

    def save_adapter(self, pack: Pack) -> None:
        """Write the adapter, and the replay buffer extended by a subsample of the new windows."""
        _, adapter_path = get_enrollment_paths(pack.directory, self._modality)
        tensors = {
            "weight": self._full_adapter.weight,
            "bias": self._full_adapter.bias,
            "none": np.array([self._none_index]),
        }
        save_file(tensors, adapter_path)
        window_count = len(self._new_windows)
        indices = np.arange(0, window_count, window_count // _MAX_STORED_WINDOWS + 1)
        extended_buffer = WindowBatch.concatenate([self._replay_buffer, self._new_windows[indices]])
        extended_buffer.save_replay_buffer(pack, self._modality)

    def measure_recall_loss(self) -> dict[tuple[str, str], float]:
        """Return the fraction of replay windows that become wrong, by true and predicted label."""
        buffer = self._replay_buffer
        base_classes = buffer.logits.argmax(axis=1)
        adapted_logits = self._full_adapter.adapt_logits(buffer.logits, buffer.adapter_features)
        adapted_classes = adapted_logits.argmax(axis=1)
        is_lost = (base_classes == buffer.classes) & (adapted_classes != base_classes)
        confusions = Counter(zip(base_classes[is_lost], adapted_classes[is_lost], strict=True))
        class_counts = np.bincount(buffer.classes)
        return {
            (self._labels[actual], self._labels[predicted]): count / class_counts[actual]
            for (actual, predicted), count in confusions.items()
        }

    def _fit_windows(self, new_windows: WindowBatch) -> LinearAdapter:
        """Fit an L2-regularised logistic regression as a residual on the network's logits."""
        buffer, class_count = self._replay_buffer, len(self._labels)
        noisy_windows = WindowBatch(
            adapter_features=new_windows.adapter_features
            + self._sample_within_class_noise(len(new_windows)),
            logits=new_windows.logits,
            classes=new_windows.classes,
        )
        windows = WindowBatch.concatenate([buffer, noisy_windows])
        sample_weights = np.full((len(windows), 1), _NEW_WINDOW_WEIGHT)
        sample_weights[: len(buffer)] = 1.0
        feature_mean = buffer.adapter_features.mean(axis=0)
        input_scales = np.ones(len(feature_mean))
        input_scales[-PATH_FEATURE_COUNT:] = _PATH_INPUT_SCALE
        scaled_features = (windows.adapter_features - feature_mean) * input_scales
        bias_column = np.full((len(windows), 1), _BIAS_INPUT_SCALE)
        inputs = np.hstack([scaled_features, bias_column]).astype(np.float32)
        zero_adapter = LinearAdapter(
            np.zeros((len(feature_mean), class_count)), np.zeros(class_count), self._none_index
        )
        base_logits = zero_adapter.adapt_logits(windows.logits, windows.adapter_features)
        targets = np.eye(class_count)[windows.classes]

        def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            matrix = parameters.reshape(-1, class_count)
            probabilities = softmax(base_logits + inputs @ matrix.astype(np.float32), axis=-1)
            cross_entropy = -(sample_weights * targets * np.log(probabilities + 1e-12)).sum()
            loss = cross_entropy + _L2_COEFFICIENT * (parameters @ parameters)
            gradient = inputs.T @ (sample_weights * (probabilities - targets)).astype(np.float32)
            return float(loss), (gradient + 2 * _L2_COEFFICIENT * matrix).ravel()

        solution = minimize(
            compute_loss_and_gradient,
            x0=np.zeros(inputs.shape[1] * class_count),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MAX_ITERATIONS},
        ).x.reshape(-1, class_count)
        weight = solution[:-1] * input_scales[:, None]
        bias = _BIAS_INPUT_SCALE * solution[-1] - feature_mean @ weight
        return LinearAdapter(weight.astype(np.float32), bias.astype(np.float32), self._none_index)

    def _sample_within_class_noise(self, sample_count: int) -> Array:
        """Sample the replay buffer's residuals, so that the fit generalises to other subjects."""
        features, classes = self._replay_buffer.adapter_features, self._replay_buffer.classes
        unique_classes, mean_indices = np.unique(classes, return_inverse=True)
        means = np.stack([features[classes == index].mean(axis=0) for index in unique_classes])
        residuals = features - means[mean_indices]
        noise = residuals[np.random.default_rng(0).integers(len(residuals), size=sample_count)]
        noise[:, -PATH_FEATURE_COUNT:] = 0
        return np.asarray(_NOISE_SCALE * noise)

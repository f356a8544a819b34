"""Random geometric and temporal augmentation."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gesture_ros.arrays import Array
from gesture_ros.core.track_columns import POSITION, PRESENCE, XY
from gesture_ros.synthesis.hand import make_rotation_matrix
from gesture_ros.training.recipe import AugmentationConfig

_SPEED_KNOT_COUNT = 4


def sample_time_warp(
    tick_count: int, config: AugmentationConfig, rng: np.random.Generator
) -> Array:
    """Return times in ticks from 0 at a varying speed. A dropped frame repeats the last time."""
    knot_speeds = 1 + rng.uniform(-1, 1, _SPEED_KNOT_COUNT) * config.max_speed_change
    knot_positions = np.linspace(0, _SPEED_KNOT_COUNT - 1, tick_count)
    times = np.cumsum(np.interp(knot_positions, np.arange(_SPEED_KNOT_COUNT), knot_speeds))
    drop_samples = rng.random(tick_count)
    # Frames are dropped in one clip of three.
    drop_probability = rng.choice([0, 0, config.frame_drop_probability])
    is_kept = drop_samples >= drop_probability
    is_kept[-1] = True
    source_indices = np.maximum.accumulate(np.where(is_kept, np.arange(tick_count), 0))
    return np.asarray(times[source_indices] - times[0])


class BatchAugmenter:
    """Applies one random transform per clip of a batch.

    In each method, `clip_indices` gives the clip of each element along the first axis.
    """

    def __init__(
        self, config: AugmentationConfig, clip_count: int, rng: np.random.Generator
    ) -> None:
        def sample_uniform(limit: float, *shape: int) -> Array:
            return rng.uniform(-limit, limit, (clip_count, *shape))

        self._config = config
        self._rng = rng
        self.is_flipped = rng.random(clip_count) < config.flip_probability
        axis_signs = np.where(self.is_flipped[:, None], [-1, 1, 1], 1)[:, None]
        roll = sample_uniform(config.max_roll_degrees)
        pitch = sample_uniform(config.max_tilt_degrees)
        yaw = sample_uniform(config.max_tilt_degrees)
        self._roll_and_flip = _to_float_tensor(make_rotation_matrix(roll, 0, 0) * axis_signs)
        self._tilt = _to_float_tensor(make_rotation_matrix(0, pitch, yaw))
        self._axis_scales = _to_float_tensor(1 + sample_uniform(config.max_axis_scale_change, 3))
        self._scale = _to_float_tensor(1 + sample_uniform(config.max_scale_change))
        # The sampling grid spans 2 units, from -1 to 1.
        self._shift = _to_float_tensor(sample_uniform(2 * config.max_shift_fraction, 2))
        self._amplitudes = _to_float_tensor(1 + sample_uniform(config.max_amplitude_change, 3))

    def augment_frames(self, modality: str, frames: Tensor, clip_indices: Array) -> Tensor:
        """Return the augmented network input. Images are modified in place."""
        if modality == "skeleton":
            joints = self.transform_joints(frames, clip_indices)
            return self._add_noise(joints @ self._tilt[clip_indices].transpose(1, 2))
        if self._has_image_transform():
            self._warp_images(modality, frames, clip_indices)
        return self._add_noise(frames).contiguous(memory_format=torch.channels_last)

    def transform_joints(self, joints: Tensor, clip_indices: Array) -> Tensor:
        """Apply the roll, flip and axis scales that the images get."""
        matrices = self._roll_and_flip * self._axis_scales[..., None]
        return joints @ matrices[clip_indices].transpose(1, 2)

    def transform_track(self, track: Tensor, clip_indices: Array) -> Tensor:
        """Scale the track's amplitude about its mean, and apply the roll and flip."""
        position, presence = track[..., POSITION], track[..., PRESENCE]
        mean = position.sum(1, keepdim=True) / presence.sum(1, keepdim=True).clamp(min=1)
        scaled = mean + (position - mean) * self._amplitudes[clip_indices, None]
        rotated = scaled @ self._roll_and_flip[clip_indices].transpose(1, 2)
        return torch.cat([rotated * presence, presence], -1)

    def _has_image_transform(self) -> bool:
        config = self._config
        limits = (
            config.max_roll_degrees,
            config.flip_probability,
            config.max_scale_change,
            config.max_axis_scale_change,
            config.max_shift_fraction,
        )
        return any(limits)

    def _add_noise(self, frames: Tensor) -> Tensor:
        if self._config.noise_std == 0:
            return frames
        noise = self._rng.standard_normal(frames.shape, np.float32)
        return frames + torch.from_numpy(noise) * self._config.noise_std

    def _warp_images(self, modality: str, images: Tensor, clip_indices: Array) -> None:
        rotations = self._roll_and_flip[:, XY, XY]
        transforms = rotations * (self._scale[:, None] * self._axis_scales[:, XY])[..., None]
        inverse_transforms = torch.cat([transforms.inverse(), self._shift[..., None]], -1)
        grids = functional.affine_grid(
            inverse_transforms, [len(rotations), *images.shape[1:]], align_corners=False
        )
        clip_starts = np.flatnonzero(np.diff(clip_indices, prepend=-1)).tolist()
        clips = images.tensor_split(clip_starts[1:])
        for clip_index, frames in zip(clip_indices[clip_starts], clips, strict=True):
            # Warping a clip's frames as channels of one image computes the interpolation once.
            channels = frames.flatten(0, 1)[None]
            warped = functional.grid_sample(channels, grids[clip_index, None], align_corners=False)
            frames.copy_(warped.view_as(frames))
            if modality == "normals":
                _transform_vector_field(frames, rotations[clip_index])
            elif modality == "flow":
                # Flow is a displacement, so it is scaled as well as rotated.
                _transform_vector_field(frames, transforms[clip_index])


def _transform_vector_field(frames: Tensor, matrix: Tensor) -> None:
    """Multiply the x and y channels of `frames` by the 2 x 2 `matrix`, in place."""
    x, y = frames[:, XY].unbind(1)
    original_x = x.clone()
    (xx, xy), (yx, yy) = matrix.tolist()
    x.mul_(xx).add_(y, alpha=xy)
    y.mul_(yy).add_(original_x, alpha=yx)


def _to_float_tensor(values: Array) -> Tensor:
    return torch.from_numpy(values.astype(np.float32))

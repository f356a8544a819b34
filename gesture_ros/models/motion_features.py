"""Hand-crafted features of a hand track, the motion input of the temporal models."""

import torch
from torch import Tensor
from torch.nn import functional

from gesture_ros.core.track_columns import LOG_SIZE, POSITION, PRESENCE, XY

MOTION_FEATURE_WIDTH = 10
PATH_FEATURE_WIDTH = 5
_LAGS = (1, 3, 7)
MAX_LAG = max(_LAGS)
# Presence; a displacement, its tanh and a validity flag per lag; the gap displacement.
CAUSAL_MOTION_FEATURE_WIDTH = 1 + 7 * len(_LAGS) + 3
# Converts a change of the log size to about the scale of a lateral displacement in palm lengths.
_LOG_SIZE_GAIN = 4


def compute_motion_features(track: Tensor) -> Tensor:
    """Return position and velocity in palm lengths, invariant to focal length and distance."""
    track = track.float()
    position, presence = track[..., POSITION], track[..., PRESENCE]
    position_sum = (position * presence).sum(1, keepdim=True)
    mean_position = position_sum / presence.sum(1, keepdim=True).clamp(min=1)
    offset = position - mean_position
    lateral_offset = offset[..., XY] / mean_position[..., LOG_SIZE].exp()
    depth_offset = _LOG_SIZE_GAIN * offset[..., LOG_SIZE]
    normalized = torch.cat([lateral_offset, depth_offset], -1).clamp(-6, 6) * presence
    steps = (normalized[:, 1:] - normalized[:, :-1]) * presence[:, 1:] * presence[:, :-1]
    velocity = torch.cat([torch.zeros_like(steps[:, :1]), steps], 1)
    return torch.cat(
        [normalized, 2 * velocity.clamp(-2, 2), torch.tanh(8 * velocity), presence], -1
    )


def compute_causal_motion_features(track: Tensor) -> Tensor:
    """Return displacements in palm lengths: over each lag, and since the previous detection."""
    track = track.float()
    padded = functional.pad(track, (0, 0, MAX_LAG, 0))
    ticks = torch.arange(track.shape[1])
    # Axis 2 is the lag, from 1 to MAX_LAG.
    lagged = padded[:, ticks[:, None] + torch.arange(MAX_LAG - 1, -1, -1)]
    position, presence = track[:, :, None, POSITION], track[:, :, None, PRESENCE]
    inverse_size = (-position[..., LOG_SIZE]).exp()
    scale = torch.cat([inverse_size, inverse_size, _LOG_SIZE_GAIN * presence], -1)
    validity = presence * lagged[..., PRESENCE]
    displacements = ((position - lagged[..., POSITION]) * scale).clamp(-8, 8) * validity
    # The mask selects the shortest valid lag, which spans a tracking gap.
    gap_displacement = (displacements * (validity.cumsum(2) == 1)).sum(2)

    lag_indices = [lag - 1 for lag in _LAGS]
    lags = track.new_tensor(_LAGS)[:, None]
    displacements, validity = displacements[:, :, lag_indices], validity[:, :, lag_indices]
    linear = displacements * (1.5 / lags**0.7)
    saturated = torch.tanh(displacements * (8 / lags**0.5))
    lag_features = torch.cat([linear, saturated, validity], -1)
    return torch.cat([track[..., PRESENCE], lag_features.flatten(2), gap_displacement / 2], -1)


def compute_path_features(points: Tensor) -> Tensor:
    """Return the scale-normalised points of a 2-D path, their headings, and its RMS radius."""
    centered = points - points.mean(1, keepdim=True)
    radius = (centered.square().sum(2, keepdim=True).mean(1, keepdim=True) + 0.02).sqrt()
    scaled = centered / radius
    steps = torch.cat([scaled[:, 1:2] - scaled[:, :1], scaled[:, 1:] - scaled[:, :-1]], 1)
    headings = steps / (steps.square().sum(2, keepdim=True) + 0.02).sqrt()
    # Adding zeros broadcasts the radius to every point.
    radius_column = torch.tanh(radius) + 0 * scaled[..., :1]
    return torch.cat([scaled, headings, radius_column], -1)

"""Random 2D figures drawn in the air, each with several perturbed variants."""

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array

_MAX_STROKES = 5
_POINTS_PER_STROKE = 8


def sample_random_paths(
    figure_count: int, variant_count: int, point_count: int, rng: Generator
) -> Array:
    """Return paths in palm lengths, with shape (`figure_count`, `variant_count`, `point_count`, 2).

    A figure is a sequence of lines and arcs. Points are computed as complex numbers.
    """

    def sample_noise(std: float, count: int = _MAX_STROKES) -> Array:
        return rng.normal(0, std, (figure_count, variant_count, count))

    shape = (figure_count, 1, _MAX_STROKES)
    stroke_counts = rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 5], (figure_count, 1, 1))
    headings = rng.uniform(0, 2 * np.pi, shape) + sample_noise(0.17) + sample_noise(0.14, count=1)
    arc_angles = rng.normal(0, 3, shape)
    arc_angles = np.where(rng.random(shape) < 0.25, arc_angles, 0) + sample_noise(0.55)
    lengths = rng.uniform(0.45, 1, shape) * np.exp(sample_noise(0.2))
    lengths = np.where(np.arange(_MAX_STROKES) < stroke_counts, lengths, 0)
    offsets = np.linspace(-0.5, 0.5, _POINTS_PER_STROKE)
    strokes = lengths[..., None] * np.exp(
        1j * (headings[..., None] + arc_angles[..., None] * offsets)
    )

    # Each variant may have a lead-in and a lead-out, in random directions.
    lead_lengths = np.abs(sample_noise(0.22, count=2))
    lead_lengths = np.where(sample_noise(1, count=2) > 0, lead_lengths, 0)
    lead_lengths *= lengths.sum(-1, keepdims=True) ** 0.7
    leads = lead_lengths * np.exp(1j * sample_noise(9, count=2))
    lead_in, lead_out = np.split(
        np.repeat(leads[..., None], _POINTS_PER_STROKE, axis=-1), 2, axis=2
    )
    steps = np.concatenate([lead_in, strokes, lead_out], axis=2)

    path_count = figure_count * variant_count
    paths = _resample_paths(steps.reshape(path_count, -1) / _POINTS_PER_STROKE, point_count, rng)
    log_scales = rng.normal(0.8, 0.45, (path_count, 1, 1)) + rng.normal(0, 0.18, (path_count, 1, 2))
    paths = np.stack([paths.real, paths.imag], axis=-1) * np.exp(log_scales)
    paths += rng.normal(0, 0.04, paths.shape) * rng.uniform(0, 2, (path_count, 1, 1))
    return np.asarray(paths.reshape(figure_count, variant_count, point_count, 2), np.float32)


def _resample_paths(steps: Array, point_count: int, rng: Generator) -> Array:
    """Sample each path at random arc-length intervals, without its ends, and smooth its corners."""
    progress = np.cumsum(np.abs(steps) + 1e-6, axis=1)
    progress = (progress - progress[:, :1]) / (progress[:, -1:] - progress[:, :1])
    samples = np.cumsum(np.exp(rng.normal(0, 0.45, (len(steps), point_count + 1))), axis=1)
    # Disjoint ranges let a single np.interp call handle all paths.
    offsets = 2 * np.arange(len(steps))[:, None]
    samples = samples[:, :-1] / samples[:, -1:] + offsets
    paths = np.interp(samples, (progress + offsets).ravel(), np.cumsum(steps, axis=1).ravel())
    paths[:, 1:-1] += rng.uniform(0, 0.3, (len(paths), 1)) * np.diff(paths, 2, axis=1)
    return np.asarray(paths)

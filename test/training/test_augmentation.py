import numpy as np
import pytest
import torch

from gesture_ros.imaging.normals import compute_gradient_normals
from gesture_ros.training.augmentation import BatchAugmenter
from gesture_ros.training.recipe import AugmentationConfig


@pytest.mark.parametrize(("modality", "channel_count"), [("normals", 3), ("flow", 2)])
@pytest.mark.parametrize("seed", range(4))
def test_vector_fields_rotate_with_the_image(modality, channel_count, seed):
    rows, columns = np.indices((64, 64), dtype=np.float32)
    depth = 1 + 0.002 * columns + 0.0005 * rows
    normals = torch.from_numpy(compute_gradient_normals(depth)).permute(2, 0, 1)
    vectors = normals[None, :channel_count].contiguous()
    config = AugmentationConfig(rotate=60, flip=0.5)
    augmenter = BatchAugmenter(config, clip_count=1, rng=np.random.default_rng(seed))
    clip_indices = np.zeros(1, int)

    warped_depth = augmenter.augment_frames("depth", torch.tensor(depth)[None, None], clip_indices)
    warped_vectors = augmenter.augment_frames(modality, vectors, clip_indices)

    expected = compute_gradient_normals(warped_depth[0, 0].numpy())[32, 32, :2]
    np.testing.assert_allclose(warped_vectors[0, :2, 32, 32], expected, atol=0.01)

"""Random hand poses and recorded hand shapes for scripted gestures."""

from collections.abc import Mapping, Sequence

from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.synthesis.hand import Pose
from gesture_ros.synthesis.scripts import FINGER_PAIR_POSE, OPEN_POSE

# Recorded shapes by pose name, as upright right hands with the wrist at the origin.
# A `scoop` entry is a (start, end) pair of shapes, each centered on its palm.
HandShapes = Mapping[str, Sequence[Array]]

_RECORDED_SHAPE_PROBABILITY = 0.6


def sample_open_pose(rng: Generator) -> Pose:
    curls = rng.uniform(0, 0.16) + rng.normal(0, 0.025, 4)
    return OPEN_POSE.replace(curls=curls, thumb=rng.uniform(0, 0.55), spread=rng.uniform(-0.1, 0.9))


def sample_finger_pair_pose(rng: Generator) -> Pose:
    extended, curled = rng.uniform(0, 0.15), rng.uniform(0.7, 1)
    spread = rng.uniform(-0.3, 0.5)
    return FINGER_PAIR_POSE.replace(
        curls=(extended, extended, curled, curled), thumb=rng.uniform(0.6, 1), spread=spread
    )


def sample_recorded_shape(shapes: HandShapes, pose_name: str, rng: Generator) -> Array | None:
    """Return a recorded shape of `pose_name`, or None to use the hand model's shape."""
    candidates = shapes.get(pose_name, ())
    if candidates and rng.random() < _RECORDED_SHAPE_PROBABILITY:
        return candidates[int(rng.integers(len(candidates)))]
    return None

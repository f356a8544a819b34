"""The motion encoder, which embeds a skeleton sequence of any length, and its input rows."""

from pathlib import Path

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import ALL_TIPS, INDEX_TIP, JOINT_COUNT, XY
from gesture_ros.core.track_columns import POSITION, ROW_JOINTS, ROW_LOG_SIZE_COLUMN, ROW_XY
from gesture_ros.errors import GestureError
from gesture_ros.packs.sessions import open_session

RESAMPLED_FRAME_COUNT = 20
# A row is one detection: the joints in palm lengths, then x/z, y/z and the logarithm of the size.
ROW_WIDTH = 3 * JOINT_COUNT + 3
# An embedding is three unit vectors: of the whole movement, of its path, and of the hand's shape.
MOTION_SLICE, PATH_SLICE, SHAPE_SLICE = slice(0, 96), slice(96, 120), slice(120, 144)
EMBEDDING_WIDTH = SHAPE_SLICE.stop
MIRROR_SIGNS = np.tile(np.array([-1, 1, 1], np.float32), JOINT_COUNT + 1)
# A narrower path is a line, not a figure.
MIN_FIGURE_WIDTH_PALMS = 0.3
POSE_SECONDS = 0.5
_MAX_STEP_PALMS = 0.6
_MIN_STEP_PALMS = 0.06
_MAX_STATIONARY_PALMS = 0.2


def build_motion_rows(frames: Array, track: Array) -> Array:
    joints = frames.reshape(*frames.shape[:-2], 3 * JOINT_COUNT)
    return np.concatenate([joints, track[..., POSITION]], axis=-1, dtype=np.float32)


def extract_joints(rows: Array) -> Array:
    return rows[..., ROW_JOINTS].reshape(*rows.shape[:-1], JOINT_COUNT, 3)


def compute_palm_path(rows: Array) -> Array:
    """Return the palm's path in the image plane, in palm lengths."""
    return np.asarray(rows[:, ROW_XY] / np.exp(rows[:, ROW_LOG_SIZE_COLUMN].mean()))


def compute_drawn_path(rows: Array) -> Array:
    """Return a blend of the palm and index tip paths, since either may draw a figure."""
    return np.asarray(compute_palm_path(rows) + 0.5 * extract_joints(rows)[:, INDEX_TIP, XY])


def compute_path_width(rows: Array) -> float:
    """Return the drawn path's standard deviation on its minor axis, in palm lengths."""
    points = compute_drawn_path(resample_rows(rows))
    return float(np.sqrt(max(np.linalg.eigvalsh(np.cov(points.T))[0], 0)))


def compute_motion_progress(rows: Array) -> Array:
    """Return the cumulative motion at each row, to which a pause adds little."""
    palm = np.linalg.norm(np.diff(compute_palm_path(rows), axis=0), axis=1)
    tips = np.linalg.norm(np.diff(extract_joints(rows)[:, ALL_TIPS, XY], axis=0), axis=2).mean(
        axis=1
    )
    steps = np.minimum(palm + tips, _MAX_STEP_PALMS) + _MIN_STEP_PALMS
    return np.concatenate([[0], np.cumsum(steps, dtype=np.float64)])


def is_stationary(rows: Array, rate: int, strictness: float = 1) -> bool:
    """Return whether the palm and fingertips are still, apart from jitter and slow drift."""
    tips = compute_palm_path(rows)[:, None] + extract_joints(rows)[:, ALL_TIPS, XY]
    deviations = np.sort(np.sqrt(np.square(tips - tips.mean(axis=0)).sum(axis=2)).mean(axis=1))
    return bool(
        deviations[(len(rows) - 1) * 9 // 10] * strictness
        < _MAX_STATIONARY_PALMS * max(len(rows) / rate, 1)
    )


def interpolate_rows(rows: Array, progress: Array, targets: Array) -> Array:
    """Interpolate `rows` at the points where `progress` equals `targets`."""
    indices = np.interp(targets, progress, np.arange(len(progress)))
    lower = indices.astype(int)
    fraction = (indices - lower)[..., None].astype(np.float32)
    return np.asarray(
        rows[lower] * (1 - fraction) + rows[np.minimum(lower + 1, len(rows) - 1)] * fraction
    )


def resample_rows(rows: Array) -> Array:
    progress = compute_motion_progress(rows)
    return interpolate_rows(rows, progress, np.linspace(0, progress[-1], RESAMPLED_FRAME_COUNT))


class MotionEncoder:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path, "cpu")
        shapes = [
            tensor.shape for tensor in (*self._session.get_inputs(), *self._session.get_outputs())
        ]
        if shapes != [[1, RESAMPLED_FRAME_COUNT, ROW_WIDTH], [1, EMBEDDING_WIDTH]]:
            raise GestureError(f"{path} is not a motion encoder")

    def embed_motion(self, rows: Array) -> Array:
        return np.asarray(self._session.run(None, {"rows": resample_rows(rows)[None]})[0][0])


def get_encoder_paths(directory: Path) -> tuple[Path, Path]:
    """Return the paths of the encoder and its background motion samples."""
    return directory / "motion.onnx", directory / "motion.background.safetensors"

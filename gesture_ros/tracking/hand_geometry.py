"""A hand in metres: its joints, its palm's orientation, its pointing direction and its pinch."""

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import (
    BONES,
    FINGER_TIPS,
    INDEX_MCP,
    INDEX_TIP,
    JOINT_COUNT,
    MIDDLE_MCP,
    PALM_JOINTS,
    THUMB_IP,
    THUMB_MCP,
    THUMB_TIP,
    WRIST,
    XY,
    X,
    Y,
    Z,
    compute_palm_centre,
    compute_palm_length,
    compute_palm_normal,
    unproject_joints,
)
from gesture_ros.core.observations import Patch, Side

# One row per finger, excluding the thumb, with its joints from the MCP to the tip.
_FINGERS = np.arange(INDEX_MCP, JOINT_COUNT).reshape(4, 4)
# Each joint's distance behind the surface that the depth camera measures.
_SURFACE_OFFSET_METRES = np.array(
    [0.02, 0.018, 0.013, 0.01, 0.008, *[0.012, 0.01, 0.009, 0.008] * 4]
)
_MIN_MEASURED_JOINT_COUNT = 6
# No camera resolves a hand outside this range, so any other distance is invalid.
MIN_DISTANCE_METRES, MAX_DISTANCE_METRES = 0.01, 20.0
# A joint counts as occluded if its depth differs by this much from the landmarks' prediction.
_OCCLUSION_METRES, _STRAIGHT_FINGER_OCCLUSION_METRES = 0.02, 0.06
# In the crop's pixels: a colour camera may be 6 cm from the depth camera.
_SHIFTS = np.stack(np.meshgrid(*[np.arange(-20, 21, 2)] * 2), axis=-1).reshape(-1, 1, 2)
_SHIFT_COSTS = 0.04 * np.linalg.norm(_SHIFTS[:, 0], axis=1)
_MAX_ALIGNMENT_ERROR_PIXELS = 4.0
_MIN_STRAIGHTNESS = 0.8
_MIN_POINTING_EXTENSION_PALMS = 0.35
_PINCH_RANGE_PALMS = (0.25, 1.2)


def is_valid_distance(metres: Array) -> Array:
    """Return, for each element, whether a hand can be at that distance. NaN is invalid."""
    return (metres > MIN_DISTANCE_METRES) & (metres < MAX_DISTANCE_METRES)


def measure_joints(rays: Array, patch: Patch, is_aligned: bool) -> Array | None:
    """Return the joints in metres, or None if `rays` do not match the depth in `patch`."""
    camera, has_depth = patch.camera, is_valid_distance(patch.image)
    pixels = np.stack(camera.project_points(rays * (1, 1, 0) + (0, 0, 1)), axis=1)
    if not np.isfinite(pixels).all():
        return None
    if not is_aligned:
        if (shift := _find_alignment_shift(has_depth, pixels)) is None:
            return None
        pixels = pixels + shift
        rays = np.column_stack([*camera.unproject_pixels(*pixels.T), rays[:, Z]])
    # A fingertip is thin, so a joint on a hole takes the minimum depth of its neighbourhood.
    # Holes are tested by range, since cv2.erode can return FLT_MAX for an infinite input.
    depth = np.where(has_depth, patch.image, np.inf)
    min_depth = cv2.erode(depth, np.ones((3, 3), np.uint8))
    surface = _sample_image(np.where(has_depth, depth, min_depth), pixels)
    is_measured = is_valid_distance(surface)
    if is_measured.sum() < _MIN_MEASURED_JOINT_COUNT:
        return None
    measured_z = surface + _SURFACE_OFFSET_METRES
    unit_joints = unproject_joints(rays, 1.0)
    relative_depth = unit_joints[:, Z]
    palm_indices = np.intersect1d(PALM_JOINTS, np.flatnonzero(is_measured))
    reference_joints = palm_indices if len(palm_indices) > 2 else is_measured
    # Occlusion only reduces the measured depth, hence a percentile above the median.
    expected_z = relative_depth * np.percentile((measured_z / relative_depth)[reference_joints], 70)
    tolerance = np.full(len(rays), _OCCLUSION_METRES)
    for finger in _FINGERS[_compute_straightness(unit_joints) > _MIN_STRAIGHTNESS]:
        tolerance[finger[1:]] = _STRAIGHT_FINGER_OCCLUSION_METRES
    z = np.where(np.abs(measured_z - expected_z) < tolerance, measured_z, expected_z)
    if not is_valid_distance(z).all():
        return None
    return np.asarray(np.column_stack([rays[:, XY], np.ones(len(z))]) * z[:, None])


def compute_fingertip_distances(joints: Array) -> Array:
    """Return each fingertip's distance from the wrist, in palm lengths."""
    offsets = joints[FINGER_TIPS] - joints[WRIST]
    return np.asarray(np.linalg.norm(offsets, axis=1) / compute_palm_length(joints))


def is_only_index_extended(joints: Array) -> bool:
    index_distance, *other_distances = compute_fingertip_distances(joints)
    return bool(index_distance - max(other_distances) > _MIN_POINTING_EXTENSION_PALMS)


def compute_pointing_direction(joints: Array) -> Array:
    """Return the unit vector along the index finger, or zeros if its joints coincide."""
    return _normalize_vector(np.array([-3, -1, 1, 3]) @ joints[_FINGERS[0]])


def compute_pinch(joints: Array) -> float:
    gap = np.linalg.norm(joints[THUMB_TIP] - joints[INDEX_TIP]) / compute_palm_length(joints)
    return float(np.interp(gap, _PINCH_RANGE_PALMS, (0, 1)))


def compute_palm_axes(joints: Array, side: Side) -> Array:
    """Return two unit vectors: from the wrist toward the fingers, and the palm's normal."""
    finger_axis = _normalize_vector(joints[MIDDLE_MCP] - joints[WRIST])
    normal = _compute_right_palm_normal(joints)
    normal = _normalize_vector(normal - finger_axis * (normal @ finger_axis))
    return np.stack([finger_axis, -normal if side == Side.LEFT else normal])


def compute_handedness_score(joints: Array) -> float:
    """Return a positive value for a right hand: the thumb and fingers flex toward the normal."""
    distal_joints = joints[[THUMB_MCP, THUMB_IP, THUMB_TIP, *FINGER_TIPS]]
    flexion = distal_joints.mean(axis=0) - compute_palm_centre(joints)
    return float(flexion @ _compute_right_palm_normal(joints))


def _compute_straightness(joints: Array) -> Array:
    """Return, for each finger, 1 if it is straight and about 0.4 in a fist."""
    fingers = joints[_FINGERS]
    lengths = np.linalg.norm(np.diff(fingers, axis=1), axis=-1).sum(axis=1)
    return np.asarray(np.linalg.norm(fingers[:, -1] - fingers[:, 0], axis=1) / (lengths + 1e-9))


def _compute_right_palm_normal(joints: Array) -> Array:
    return _normalize_vector(compute_palm_normal(joints))


def _find_alignment_shift(hand_mask: Array, pixels: Array) -> Array | None:
    """Return the smallest shift of `pixels` that puts the bones on `hand_mask`, if there is one."""
    mask_distance = cv2.distanceTransform((~hand_mask).view(np.uint8), cv2.DIST_L2, 3)
    points = np.concatenate([pixels, pixels[np.array(BONES)].mean(axis=1)])
    # In float64, since the distance from an empty mask can be FLT_MAX.
    errors = _sample_image(mask_distance, points + _SHIFTS).mean(axis=1, dtype=np.float64)
    index = (errors + _SHIFT_COSTS).argmin()
    return np.asarray(_SHIFTS[index, 0]) if errors[index] < _MAX_ALIGNMENT_ERROR_PIXELS else None


def _sample_image(image: Array, pixels: Array) -> Array:
    indices = np.rint(pixels).clip(0, np.array(image.shape[::-1]) - 1).astype(int)
    return np.asarray(image[indices[..., Y], indices[..., X]])


def _normalize_vector(vector: Array) -> Array:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9))

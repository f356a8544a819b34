"""The image regions that the landmark detector searches."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Intrinsics, Zone
from gesture_ros.core.landmarks import Z
from gesture_ros.core.observations import Frame, Patch
from gesture_ros.imaging.conversion import resize_image
from gesture_ros.imaging.shading import shade_depth, tint_infrared
from gesture_ros.tracking.hand_locator import CROP_METRES

# Wider than the depth crop, since the colour and depth sensors may be centimetres apart.
_REGION_METRES = CROP_METRES * 1.4
_WIDE_REGION_METRES = 0.7
_MIN_REGION_PIXELS = 160
# A smaller depth crop does not resolve the fingers.
_MIN_DEPTH_CROP_PIXELS = 40


@dataclass(frozen=True)
class SearchRegion:
    """The `box` to search in the image of the stream `source`.

    `crop_image(box, min_size)` returns any box of that image as RGB. It may halve the resolution
    repeatedly, while the longer side keeps at least `min_size` pixels.
    """

    source: str
    camera: Intrinsics
    box: Box
    crop_image: Callable[[Box, float], Array]
    is_full_frame: bool = False


def make_full_frame_region(frame: Frame, zone: Zone) -> SearchRegion:
    box = zone.to_pixel_box(frame.camera.width, frame.camera.height)
    return replace(make_box_region(frame, box), is_full_frame=True)


def make_box_region(frame: Frame, box: Box) -> SearchRegion:
    return SearchRegion(frame.stream, frame.camera, box, partial(_crop_frame, frame))


def make_region_around_joints(frame: Frame, joints: Array) -> SearchRegion:
    return _make_square_region(frame, joints.mean(axis=0), _WIDE_REGION_METRES)


def make_depth_guided_region(frame: Frame, patch: Patch) -> SearchRegion:
    return _make_square_region(frame, patch.centre, _REGION_METRES)


def make_fallback_region(frame: Frame, patch: Patch) -> SearchRegion:
    """Return a tight region for a small hand, else a wide one in case `patch` is on the wrist."""
    box = frame.camera.project_square(patch.centre, _REGION_METRES)
    if box.width > _MIN_REGION_PIXELS * 0.8:
        box = frame.camera.project_square(patch.centre, _WIDE_REGION_METRES)
    return make_box_region(frame, box)


def make_shaded_depth_region(patch: Patch) -> SearchRegion | None:
    """Return `patch`, shaded and padded to `_REGION_METRES`, or None if it is too small."""
    if patch.box.width < _MIN_DEPTH_CROP_PIXELS:
        return None
    size = patch.camera.width
    margin = round(size * (_REGION_METRES / CROP_METRES - 1) / 2)
    return SearchRegion(
        source="depth",
        camera=patch.camera,
        box=Box(-margin, -margin, size + 2 * margin, size + 2 * margin),
        crop_image=lambda box, _: shade_depth(box.crop_image(patch.image), patch.camera),
    )


def _make_square_region(frame: Frame, centre: Array, size_metres: float) -> SearchRegion:
    """Return a region of `size_metres` around `centre`, but of at least `_MIN_REGION_PIXELS`."""
    min_size_metres = _MIN_REGION_PIXELS * centre[Z] / frame.camera.fx
    box = frame.camera.project_square(centre, max(size_metres, min_size_metres))
    return make_box_region(frame, box)


def _crop_frame(frame: Frame, box: Box, min_size: float) -> Array:
    image = box.crop_image(frame.image)
    # The warp to the network's input does the remaining downscaling.
    while max(image.shape[:2]) >= 2 * min_size and min(image.shape[:2]) > 1:
        height, width = image.shape[:2]
        image = resize_image(image, width // 2, height // 2)
    return tint_infrared(image) if frame.stream == "infrared" else image

"""The score curves and the strip of hand images around one error, as SVG paths."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import FINGER_MCPS
from gesture_ros.core.messages import FUSED_MODALITY, Scores
from gesture_ros.core.observations import DetectionState
from gesture_ros.evaluation.error_analysis import ErrorAnalyzer, find_peak_score, get_label_score
from gesture_ros.evaluation.trace import HandShape, TraceExcerpt, TraceImage

# In SVG units.
PANEL_WIDTH, PANEL_HEIGHT = 880, 72
_TILE_SIZE = 200
_TILE_COUNT = 10
_TIME_TOLERANCE_SECONDS = 0.15
# The joint indices of each finger's polyline, and of the line across the knuckles.
_SKELETON_POLYLINES = (
    [0, 1, 2, 3, 4],
    [0, 5, 6, 7, 8],
    [9, 10, 11, 12],
    [13, 14, 15, 16],
    [0, 17, 18, 19, 20],
    FINGER_MCPS,
)

_Polyline = list[tuple[int, int]]


@dataclass(frozen=True)
class ScorePanel:
    """One label's score curve for each modality. A curve has gaps where its modality is blind."""

    title: str
    threshold: float
    curves: dict[str, str]


@dataclass(frozen=True)
class HandTile:
    """Each of `hands` is (hand_id, is_outline, SVG path). `image_box` is x, y, width, height."""

    hands: list[tuple[int, bool, str]]
    jpeg: str = ""
    image_box: Sequence[int] = ()


@dataclass(frozen=True)
class HandStrip:
    """Tiles at evenly spaced times. They share one viewport, so that motion is visible."""

    tiles: list[HandTile]
    width: int
    height: int


def build_score_panel(
    excerpt: TraceExcerpt, label: str, hand_id: int, analyzer: ErrorAnalyzer, *, show_hand_id: bool
) -> ScorePanel:
    polylines_by_modality: dict[str, list[_Polyline]] = defaultdict(lambda: [[]])
    for time, scores in excerpt.filter_by_type(Scores):
        if scores.track_id != hand_id:
            continue
        polylines = polylines_by_modality[scores.modality]
        if scores.window_state == DetectionState.BLIND:
            polylines.append([])
            continue
        x = (time - excerpt.start) / (excerpt.end - excerpt.start) * PANEL_WIDTH
        y = (1 - get_label_score(scores, label)) * PANEL_HEIGHT
        polylines[-1].append((round(x), round(y)))
    curves = {
        modality: format_svg_path(map(_simplify_polyline, polylines_by_modality[modality]))
        for modality in sorted(
            polylines_by_modality, key=lambda name: (name != FUSED_MODALITY, name)
        )
    }
    fused_scores = [
        (time, scores) for time, scores in excerpt.get_fused_scores() if scores.track_id == hand_id
    ]
    _, peak_scores = find_peak_score(fused_scores, label)
    return ScorePanel(
        title=f"{label}, hand {hand_id}" if show_hand_id else label,
        threshold=analyzer.get_threshold(label, excerpt, peak_scores),
        curves=curves,
    )


def build_hand_strip(excerpt: TraceExcerpt) -> HandStrip | None:
    """Return None if `excerpt` has neither a hand nor an image."""
    interval = (excerpt.end - excerpt.start) / _TILE_COUNT
    radius = max(interval / 2, _TIME_TOLERANCE_SECONDS)
    snapshots = [
        _select_snapshot(excerpt.slice_interval(time - radius, time + radius), time)
        for time in excerpt.start + interval * (np.arange(_TILE_COUNT) + 0.5)
    ]
    image_corners = [_compute_corner_rays(image) for _, image in snapshots if image]
    point_sets = image_corners or [shape.points for shapes, _ in snapshots for shape in shapes]
    if not point_sets:
        return None
    all_points = np.concatenate(point_sets)
    low, high = all_points.min(axis=0), all_points.max(axis=0)
    extent = high - low
    if not image_corners:
        extent = np.full(2, 1.1 * max(float(extent.max()), 1e-3))
    origin, scale = (low + high - extent) / 2, _TILE_SIZE / extent.max()

    def project_points(points: Array) -> Array:
        return np.asarray(((points - origin) * scale).round().astype(int))

    def format_shape(shape: HandShape) -> str:
        points = project_points(shape.points)
        if shape.is_outline:
            return format_svg_path([points.tolist()])
        return format_svg_path(points[joints].tolist() for joints in _SKELETON_POLYLINES)

    tiles = []
    for shapes, image in snapshots:
        hands = [(shape.hand_id, shape.is_outline, format_shape(shape)) for shape in shapes]
        if image is None:
            tiles.append(HandTile(hands))
            continue
        top_left, bottom_right = project_points(_compute_corner_rays(image))
        image_box = [*top_left.tolist(), *(bottom_right - top_left).tolist()]
        tiles.append(HandTile(hands, base64.b64encode(image.jpeg).decode(), image_box))
    width, height = (extent * scale).round().astype(int).tolist()
    return HandStrip(tiles, width, height)


def format_svg_path(polylines: Iterable[Sequence[Sequence[float]]]) -> str:
    return "".join(
        "M" + " ".join(f"{x:g},{y:g}" for x, y in polyline) for polyline in polylines if polyline
    )


def _select_snapshot(
    excerpt: TraceExcerpt, time: float
) -> tuple[list[HandShape], TraceImage | None]:
    """Return the hand shapes and the image nearest to `time`, preferring a lit colour image."""
    image = None
    if images := excerpt.filter_by_type(TraceImage):
        time, image = min(images, key=lambda item: (not item[1].is_lit_color, abs(item[0] - time)))
    farthest_first = sorted(
        excerpt.filter_by_type(HandShape), key=lambda item: -abs(item[0] - time)
    )
    nearest_shapes = {
        (not shape.is_outline, shape.hand_id): shape
        for shape_time, shape in farthest_first
        if abs(shape_time - time) <= _TIME_TOLERANCE_SECONDS
    }
    return [nearest_shapes[key] for key in sorted(nearest_shapes)], image


def _compute_corner_rays(image: TraceImage) -> Array:
    camera = image.camera
    columns, rows = np.array([0, camera.width]) - 0.5, np.array([0, camera.height]) - 0.5
    return np.stack(camera.unproject_pixels(columns, rows), axis=1)


def _simplify_polyline(polyline: _Polyline) -> _Polyline:
    """Remove the interior points of horizontal runs."""
    y_values = [y for _, y in polyline]
    return [
        point
        for index, point in enumerate(polyline)
        if index in (0, len(polyline) - 1) or len(set(y_values[index - 1 : index + 2])) > 1
    ]

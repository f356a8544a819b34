"""The data sets of the benchmark, and the metrics that are reported for each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gesture_ros.benchmark import metrics
from gesture_ros.benchmark.metrics import Metric
from gesture_ros.datasets.clips import Clip
from gesture_ros.datasets.readers import DataSource, read_source
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.matching import MatchCriteria
from gesture_ros.settings.parameters import Settings, load_settings, read_parameters

BenchmarkSplit = Literal["validation", "test"]
InputType = Literal["landmarks", "video", "depth"]

_BOTH_SPLITS: tuple[BenchmarkSplit, ...] = ("validation", "test")
_SWIPES = ("swipe_left", "swipe_right", "swipe_up", "swipe_down")
_UNTRIMMED = {"trimmed": False, "skip_missing": True}
_TV_METRICS = (metrics.CORRECT_CLIPS, metrics.create_quiet_clip_metric("stop_with_swipe", _SWIPES))
_CLIP_METRICS = (metrics.CORRECT_CLIPS, metrics.WRONG_LABEL, metrics.QUIET_CLIPS_WITH_EVENT)
_RECORDING_METRICS = (metrics.RECALL, metrics.OTHER_EVENTS)


@dataclass(frozen=True)
class BenchmarkSet:
    """`path` is the data source. A development set has no splits, and counts as validation."""

    name: str
    reader: str
    path: str
    metrics: tuple[Metric, ...]
    input_type: InputType = "landmarks"
    splits: tuple[BenchmarkSplit, ...] = ("validation",)
    is_development_set: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    criteria: MatchCriteria = field(default_factory=MatchCriteria)
    parameter_file: str = ""

    @property
    def has_negatives(self) -> bool:
        return metrics.EVENTS_PER_HOUR in self.metrics

    def load_settings(self) -> Settings:
        return load_settings(read_parameters(self.parameter_file) if self.parameter_file else {})

    def read_clips(self, split: BenchmarkSplit) -> list[Clip]:
        source = DataSource.model_validate(
            {"reader": self.reader, "path": self.path, **self.options}
        )
        clips = read_source(source, self.load_settings()).clips
        return [clip for clip in clips if self.is_development_set or clip.split == split]


BENCHMARK_SETS = (
    BenchmarkSet("webcam_people", "webcam-people", "webcam_people", _CLIP_METRICS),
    BenchmarkSet("webcam_swipes", "webcam-swipes", "webcam_swipes", _TV_METRICS),
    BenchmarkSet(
        "ipn_hand",
        "ipn-hand",
        "ipn_hand",
        (
            metrics.create_recall_metric("throws", _SWIPES),
            metrics.create_recall_metric("clicks_and_close_twice", ("click", "close_twice")),
            metrics.EVENTS_PER_HOUR,
        ),
        splits=_BOTH_SPLITS,
    ),
    BenchmarkSet(
        "nvgesture_streams",
        "nvgesture-streams",
        "nvgesture_landmarks",
        (metrics.F1,),
        splits=_BOTH_SPLITS,
    ),
    BenchmarkSet(
        "nvgesture_series",
        "nvgesture-series",
        "nvgesture_landmarks",
        (metrics.CORRECT_CLIPS,),
        splits=_BOTH_SPLITS,
    ),
    BenchmarkSet(
        "nvgesture_rapid_series",
        "nvgesture-series",
        "nvgesture_landmarks",
        (metrics.CORRECT_CLIPS,),
        splits=_BOTH_SPLITS,
        options={"period": 1.0},
    ),
    BenchmarkSet(
        "webcam_streams",
        "webcam-streams",
        "webcam_streams",
        (metrics.RECALL,),
        splits=("test",),
        criteria=MatchCriteria(late=0),
    ),
    BenchmarkSet("signing", "signing", "signing", (metrics.EVENTS_PER_HOUR,)),
    BenchmarkSet(
        "everyday_motion", "everyday-motion", "everyday_motion", (metrics.EVENTS_PER_HOUR,)
    ),
    BenchmarkSet(
        "sfinge3d_gaps",
        "sfinge3d",
        "sfinge3d",
        (metrics.QUIET_CLIPS_WITH_EVENT,),
        splits=("test",),
        options={"gaps_only": True},
    ),
    BenchmarkSet(
        "swipe_videos",
        "swipe-videos",
        "swipe_videos",
        _TV_METRICS,
        input_type="video",
        is_development_set=True,
    ),
    BenchmarkSet(
        "webcam_clips",
        "webcam-clips",
        "webcam_clips",
        _CLIP_METRICS,
        input_type="video",
        is_development_set=True,
    ),
    BenchmarkSet(
        "nvgesture_color",
        "nvgesture",
        "nvgesture",
        _RECORDING_METRICS,
        input_type="video",
        is_development_set=True,
        options=_UNTRIMMED | {"streams": ["color"]},
        criteria=MatchCriteria(skip=1),
    ),
    BenchmarkSet(
        "nvgesture_depth",
        "nvgesture",
        "nvgesture",
        _RECORDING_METRICS,
        input_type="depth",
        is_development_set=True,
        options=_UNTRIMMED,
        criteria=MatchCriteria(skip=1),
    ),
    BenchmarkSet(
        "full_body_depth",
        "full-body-depth",
        "full_body_depth",
        (metrics.RECALL, metrics.QUIET_CLIPS_WITH_EVENT),
        input_type="depth",
        parameter_file="robot",
    ),
)


def select_sets(names: Collection[str], split: BenchmarkSplit) -> list[BenchmarkSet]:
    """Return the sets of `split` that `names` gives by name or input type; all if it is empty."""
    available = [benchmark_set for benchmark_set in BENCHMARK_SETS if split in benchmark_set.splits]
    choices = [
        *(benchmark_set.name for benchmark_set in available),
        *dict.fromkeys(benchmark_set.input_type for benchmark_set in available),
    ]
    if unknown := [name for name in names if name not in choices]:
        raise GestureError(
            f"the {split} split has no set {', '.join(unknown)}; choose from {', '.join(choices)}"
        )
    return [
        benchmark_set
        for benchmark_set in available
        if not names or benchmark_set.name in names or benchmark_set.input_type in names
    ]

"""Groups the annotated examples by label, infers each label's config and removes outliers."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gesture_ros.datasets.examples import Example
from gesture_ros.enrollment.dataset import ExampleKey
from gesture_ros.enrollment.gesture_examples import (
    GestureExample,
    are_pose_examples,
    extract_motion_rows,
    have_consistent_direction,
)
from gesture_ros.enrollment.prototype_builder import ClassExamples, PrototypeBuilder
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import Manifest


@dataclass(frozen=True)
class LabelOverrides:
    """The user's options. `is_pose` and `one_way` replace the values inferred for a label."""

    is_pose: Mapping[str, bool] = field(default_factory=dict)
    one_way: Mapping[str, bool] = field(default_factory=dict)
    is_lenient: bool = False


def uses_prototype_matcher(label: str, manifest: Manifest) -> bool:
    """Return whether `label` is enrolled as prototypes rather than through the linear adapter."""
    config = manifest.get_label_config(label)
    return label not in manifest.labels or config.matched or config.kind == "resting_pose"


def group_examples_by_class(
    keys: Sequence[ExampleKey],
    recordings: Sequence[Example],
    manifest: Manifest,
    overrides: LabelOverrides,
    builder: PrototypeBuilder,
) -> tuple[list[ClassExamples], list[GestureExample]]:
    """Return the classes of the examples in `keys`, and the outliers removed from them."""
    rate = manifest.rate
    examples_by_label = defaultdict(list)
    for key in keys:
        ticks = np.arange(int(key.span.start * rate), math.ceil(key.span.end * rate))
        rows = extract_motion_rows(recordings[key.recording_index], ticks)
        examples_by_label[key.span.label].append(GestureExample(key, rows, rate))

    classes, outliers = [], []
    for label, examples in examples_by_label.items():
        config = _infer_label_config(label, examples, manifest, overrides)
        if outlier := builder.find_outlier(ClassExamples(label, config, examples)):
            outliers.append(outlier)
            examples.remove(outlier)
            config = _infer_label_config(label, examples, manifest, overrides)
        classes.append(ClassExamples(label, config, examples))

    mirror_labels = builder.find_mirror_pairs(classes)
    for index, gesture_class in enumerate(classes):
        if mirror_label := mirror_labels.get(gesture_class.label):
            config = gesture_class.label_config.model_copy(
                update={"mirror": mirror_label, "return_stroke": mirror_label}
            )
            classes[index] = replace(gesture_class, label_config=config)
    return classes, outliers


def _infer_label_config(
    label: str, examples: Sequence[GestureExample], manifest: Manifest, overrides: LabelOverrides
) -> LabelConfig:
    base_config = manifest.get_label_config(label)
    if label in overrides.is_pose:
        is_pose = overrides.is_pose[label]
    elif label in manifest.labels:
        is_pose = base_config.kind != "stroke"
    else:
        is_pose = are_pose_examples(examples)
    if label in overrides.one_way:
        one_way = overrides.one_way[label]
    elif base_config.matched:
        one_way = base_config.one_way
    else:
        one_way = not is_pose and have_consistent_direction(examples)
    return base_config.model_copy(
        update={"kind": "pose" if is_pose else "stroke", "one_way": one_way, "matched": True}
    )

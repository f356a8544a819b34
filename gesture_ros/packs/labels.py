"""The default vocabulary, and the configuration of a label."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.settings.parameters import StrictModel

# NVGesture's classes, in its order.
NVGESTURE_LABELS = (
    "swipe_left", "swipe_right", "swipe_up", "swipe_down",
    "two_fingers_left", "two_fingers_right", "two_fingers_up", "two_fingers_down",
    "click", "beckon", "open_hand", "shake_hand", "one_finger", "two_fingers", "three_fingers",
    "push_up", "push_down", "push_forward", "pull_in", "rotate_cw", "rotate_ccw",
    "two_fingers_forward", "close_twice", "thumb_up", "ok",
)  # fmt: skip
HELD_POSES = ("one_finger", "two_fingers", "three_fingers", "thumb_up", "ok", "thumb_down")
RESTING_POSES = ("palm", "fist")
CONTINUOUS_GESTURES = ("shake_hand", "rotate_cw", "rotate_ccw", "beckon")
DEFAULT_LABELS = (*NVGESTURE_LABELS, "thumb_down", *RESTING_POSES)
# The classes of the single-frame pose classifier.
POSES = (*HELD_POSES, *RESTING_POSES, "point", NONE_LABEL)

_MIRRORED_WORDS = {"left": "right", "right": "left", "cw": "ccw", "ccw": "cw"}
_REVERSED_WORDS = _MIRRORED_WORDS | {"up": "down", "down": "up"}

GestureType = Literal["stroke", "ongoing", "pose", "resting_pose"]


class LabelConfig(StrictModel):
    """A `stroke` scores when it completes; the candidate kinds score for their whole duration.

    A `resting_pose` is an event only if the settings name it. `mirror` is the label of the mirror
    image, and `return_stroke` the label that the hand's return resembles; each may be empty.

    Only the skeleton modality scores a `matched` label, by similarity to its prototypes. If it is
    `one_way`, its mirror image does not match. An event is delayed by `delay` seconds, and is
    discarded if a matched label is detected during that time.
    """

    kind: GestureType = "stroke"
    # For a label prone to false positives: threshold += (1 - threshold) * margin.
    margin: float = Field(default=0.0, ge=0, lt=1)
    # The minimum margin while no fused modality has depth.
    monocular_margin: float = Field(default=0.0, ge=0, lt=1, alias="flat_margin")
    mirror: str = ""
    return_stroke: str = ""
    matched: bool = False
    one_way: bool = False
    delay: float = Field(default=0, ge=0, le=1)


def get_return_stroke(label: str) -> str:
    """Return the label that the hand's return from `label` resembles."""
    pushes = {"push_forward": "pull_in", "pull_in": "push_forward"}
    return pushes.get(label) or "_".join(
        _REVERSED_WORDS.get(word, word) for word in label.split("_")
    )


def get_mirrored_label(label: str) -> str:
    return "_".join(_MIRRORED_WORDS.get(word, word) for word in label.split("_"))


def infer_label_configs(labels: Sequence[str]) -> dict[str, LabelConfig]:
    """Return stroke configurations for the labels that pair by words such as left and right."""
    configs = {}
    for label in labels:
        mirror, return_stroke = (
            candidate if candidate != label and candidate in labels else ""
            for candidate in (get_mirrored_label(label), get_return_stroke(label))
        )
        if mirror or return_stroke:
            configs[label] = LabelConfig(mirror=mirror, return_stroke=return_stroke)
    return configs


def get_default_label_configs() -> dict[str, LabelConfig]:
    configs = infer_label_configs(DEFAULT_LABELS)
    kinds = {"pose": HELD_POSES, "resting_pose": RESTING_POSES, "ongoing": CONTINUOUS_GESTURES}
    for kind, labels in kinds.items():
        for label in labels:
            configs[label] = configs.get(label, LabelConfig()).model_copy(update={"kind": kind})
    return configs

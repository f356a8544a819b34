"""The schema of a model pack's manifest."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field, model_validator

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.settings.parameters import StrictModel

FORMAT_VERSION = 3
MANIFEST_FILENAME = "manifest.yaml"
MAX_LABELS = 1000
MAX_WINDOW = 600

Modality = Literal["skeleton", "depth", "normals", "color", "infrared", "flow"]
CHANNEL_COUNTS: dict[str, int] = {"depth": 1, "normals": 3, "color": 3, "infrared": 1, "flow": 2}


class Preprocessing(StrictModel):
    """The conversion of one frame to a network input. The skeleton modality ignores it.

    If `farthest` is set, whole-frame depth is measured from that many metres toward the camera.
    """

    region: Literal["hand", "frame"] = "hand"
    size: int = Field(default=48, ge=8, le=1024)
    crop: float = Field(default=1.0, gt=0.1, le=1)
    stretch: bool = False
    normalise: Literal["frame", "window"] = "frame"
    bgr: bool = False
    normals: Literal["metric", "gradient", "published_code"] = "metric"
    units_per_metre: float = Field(default=1000.0, gt=0)
    farthest: float = Field(default=0.0, ge=0)


class ModalityConfig(StrictModel):
    """One modality's model: `window` ticks are resampled to the `frames` that it takes.

    `gesture_odds` multiplies each gesture's odds against `none`. A frame's features end with the
    probabilities of its `poses`.
    """

    architecture: str
    parameters: int = 0
    input: Preprocessing = Preprocessing()
    window: int = Field(ge=2, le=MAX_WINDOW)
    frames: int = Field(ge=2, le=MAX_WINDOW)
    temperature: float = Field(default=1.0, gt=0)
    weight: float = Field(default=1.0, gt=0)
    gesture_odds: float = Field(default=1.0, gt=0)
    poses: tuple[str, ...] = ()


class EventTiming(StrictModel):
    """The durations of event detection, in seconds.

    A score must stay at or over its threshold for `debounce`. It must then stay low for `release`
    (strokes) or `held_release` (other types) before its label can be detected again. No label is
    detected during the `cooldown` after an event or, with `one_at_a_time`, before its release.

    In addition, `cooldowns[previous_label][next_label]` discards `next_label` for that long while
    `previous_label` is the hand's last event. `return_stroke` is the default entry for each label
    and its return stroke. Only explicit entries are stored; see `Manifest.get_cooldowns`.
    """

    debounce: float = Field(default=0.13, gt=0, le=10, alias="confirm")
    release: float = Field(default=0.13, gt=0, le=10)
    held_release: float = Field(default=0.8, gt=0, le=10)
    cooldown: float = Field(default=0.7, ge=0, le=10, alias="rest")
    return_stroke: float = Field(default=0, ge=0, le=10)
    cooldowns: dict[str, dict[str, Annotated[float, Field(ge=0, le=10)]]] = {}
    one_at_a_time: bool = False

    @property
    def max_pair_cooldown(self) -> float:
        """An upper bound on the entries of the cooldown table."""
        explicit = [seconds for row in self.cooldowns.values() for seconds in row.values()]
        return max([self.return_stroke, *explicit])


class Manifest(StrictModel):
    format_version: int = FORMAT_VERSION
    name: str
    labels: tuple[str, ...] = Field(min_length=2, max_length=MAX_LABELS)
    rate: int = Field(ge=1, le=120)
    modalities: dict[Modality, ModalityConfig] = Field(min_length=1)
    label_configs: dict[str, LabelConfig] = Field(default={}, alias="meanings")
    timing: EventTiming = EventTiming()
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    # While a second hand moves nearby, threshold += (1 - threshold) * two_hand_margin.
    two_hand_margin: float = Field(default=0.0, ge=0, lt=1, alias="talking_margin")
    # The factor on the skeleton's weight for a hand that only other modalities detect.
    no_hand_weight: float = Field(default=1.0, gt=0, alias="objection_weight")
    default_threshold: float = Field(default=0.9, gt=0, le=1)

    @model_validator(mode="after")
    def _validate_references(self) -> Manifest:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("a label is listed twice")
        for label, label_config in self.label_configs.items():
            if unknown := {label, label_config.mirror, label_config.return_stroke} - {
                "",
                *self.labels,
            }:
                raise ValueError(f"meanings: there is no label {', '.join(sorted(unknown))}")
        for label, row in self.timing.cooldowns.items():
            if unknown := {label, *row} - set(self.labels):
                names = ", ".join(sorted(unknown))
                raise ValueError(f"timing.cooldowns: there is no label {names}")
        for modality, config in self.modalities.items():
            if modality in ("color", "infrared", "flow") and config.input.region != "frame":
                raise ValueError(f"{modality} needs region: frame")
        return self

    def get_label_config(self, label: str) -> LabelConfig:
        return self.label_configs.get(label) or LabelConfig()

    def get_cooldowns(self, previous_label: str) -> dict[str, float]:
        """Return, by label, the seconds for which it is discarded after `previous_label`."""
        return_stroke = self.get_label_config(previous_label).return_stroke
        defaults = {return_stroke: self.timing.return_stroke} if return_stroke else {}
        return defaults | self.timing.cooldowns.get(previous_label, {})

    def is_resting(self, label: str) -> bool:
        """Return whether `label` is `none` or a resting pose."""
        return label == NONE_LABEL or self.get_label_config(label).kind == "resting_pose"


def make_modality_key(modalities: Iterable[str]) -> str:
    return "+".join(sorted(modalities))

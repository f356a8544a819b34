"""Every parameter, with its description and range. The defaults are in config/incar.yaml."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from gesture_ros.core.camera import Zone
from gesture_ros.core.observations import STREAMS, Stream
from gesture_ros.errors import make_validation_error
from gesture_ros.settings.parameter_files import RUNTIME_PARAMETERS, read_parameter_file
from gesture_ros.settings.yaml_files import CONFIG_DIRECTORY

# These can change while the graph runs.
FUSION_SETTINGS = (
    "fusion_weights",
    "threshold",
    "gesture_thresholds",
    "gestures",
    "wake_gesture",
    "wake_seconds",
    "stop_gesture",
    "extra_gestures",
)
# The settings that each node may override. The others must be equal in all nodes.
NODE_SETTINGS: dict[str, tuple[str, ...]] = {
    "hand_locator": ("min_range", "max_range"),
    "skeleton": ("skeleton_source", "tracker_confidence", "hand_model"),
    "fusion": FUSION_SETTINGS,
    **{f"{name}_classifier": ("device",) for name in (*STREAMS, "normals", "flow", "skeleton")},
    **dict.fromkeys(("normals", "overlay", "commands", "player"), ()),
    "hands": ("publish_tf",),
}


def _parse_name_list(value: Any) -> Any:
    """ROS parameters have no empty lists and no maps, so both can be written as strings."""
    if not isinstance(value, str):
        return value
    return [name.strip("'\"") for name in value.strip(" []{}").replace(",", " ").split()]


def _parse_integer(value: Any) -> Any:
    return int(value) if isinstance(value, str) else value


def _parse_number_map(value: Any) -> Any:
    """Parse `name=number` or `name: number` pairs from a string or a list of strings."""
    if isinstance(value, list):
        value = ",".join(map(str, value))
    if not isinstance(value, str):
        return value
    pairs = _parse_name_list(" ".join(value.replace(":", "=").split()).replace("= ", "="))
    return dict(pair.partition("=")[::2] for pair in pairs)


NameList = Annotated[tuple[str, ...], BeforeValidator(_parse_name_list)]
WeightMap = Annotated[dict[str, Annotated[float, Field(gt=0)]], BeforeValidator(_parse_number_map)]
ProbabilityMap = Annotated[
    dict[str, Annotated[float, Field(gt=0, le=1)]], BeforeValidator(_parse_number_map)
]


class StrictModel(BaseModel):
    """An immutable model that rejects unknown fields and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Return the fields under their stored keys, which are their aliases."""
        return super().model_dump(**{"by_alias": True, **options})


class Settings(StrictModel):
    model: str = Field(description="A model pack: its folder, or the name of a bundled one.")
    modalities: NameList = Field(description="The branches to run; empty for all of the pack's.")
    device: Literal["cpu", "cuda"] = Field(description="Where the classifiers run: cpu or cuda.")

    color_topic: str = Field(description="Colour images, raw or compressed.")
    depth_topic: str = Field(description="Depth images, raw or compressed.")
    infrared_topic: str = Field(description="Infrared images, raw or compressed.")
    field_of_view: float = Field(
        ge=10, le=170, description="Horizontal angle in degrees, used when there is no CameraInfo."
    )
    depth_scale: float = Field(ge=1e-6, le=1, description="Metres per unit of integer depth.")
    mirror: bool = Field(description="The camera's images are mirrored.")
    rotation: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_parse_integer)] = Field(
        description="The clockwise turn that makes the images upright: 0, 90, 180 or 270."
    )

    zone_left: float = Field(ge=0, le=1, description="Interaction zone: share of the width.")
    zone_top: float = Field(ge=0, le=1, description="Interaction zone: share of the height.")
    zone_right: float = Field(ge=0, le=1, description="Interaction zone: share of the width.")
    zone_bottom: float = Field(ge=0, le=1, description="Interaction zone: share of the height.")
    min_range: float = Field(ge=0.05, le=10, description="Interaction zone: nearest metres.")
    max_range: float = Field(ge=0.05, le=10, description="Interaction zone: farthest metres.")

    max_hands: int = Field(ge=1, le=4, description="How many hands are followed at once.")
    skeleton_source: Literal["auto", "color", "infrared", "depth"] = Field(
        description="color, infrared or depth; auto takes the first of these that shows a hand."
    )
    tracker_confidence: float = Field(
        ge=0, le=1, description="The hand tracker's least confidence."
    )
    hand_model: str = Field(description="A hand_landmarker.task file; empty for MediaPipe's own.")
    publish_tf: bool = Field(description="Publish a tf frame for each hand's palm.")

    fusion_weights: WeightMap = Field(description="Such as 'depth=2'; the rest as in the pack.")
    threshold: float = Field(ge=0, le=1, description="Least fused score; 0 for the pack's.")
    gesture_thresholds: ProbabilityMap = Field(
        description="Thresholds by gesture, such as 'ok=0.9'."
    )
    gestures: NameList = Field(description="The gestures that may fire; empty for all.")
    wake_gesture: str = Field(description="A gesture that must come first; empty for none.")
    wake_seconds: float = Field(ge=1, le=3600, description="How long the wake gesture arms for.")
    stop_gesture: str = Field(description="A gesture that fires even when unarmed; empty for none.")
    extra_gestures: NameList = Field(description="Gestures that may fire too, such as fist.")

    @model_validator(mode="after")
    def _validate_consistency(self) -> Settings:
        range_fields = [
            ("zone_left", "zone_right"),
            ("zone_top", "zone_bottom"),
            ("min_range", "max_range"),
        ]
        for min_field, max_field in range_fields:
            if getattr(self, min_field) >= getattr(self, max_field):
                raise ValueError(f"{min_field} must be less than {max_field}")
        if self.wake_gesture and self.wake_gesture == self.stop_gesture:
            raise ValueError("wake_gesture and stop_gesture must differ")
        return self

    @property
    def zone(self) -> Zone:
        return Zone(
            left=self.zone_left,
            top=self.zone_top,
            right=self.zone_right,
            bottom=self.zone_bottom,
            near=self.min_range,
            far=self.max_range,
        )

    def get_stream_topic(self, stream: Stream) -> str:
        return str(getattr(self, f"{stream}_topic"))

    def dump_vision_settings(self) -> dict[str, Any]:
        """Return the settings that affect a classifier's input."""
        excluded_names = {"model", "modalities", "device", "publish_tf", *FUSION_SETTINGS}
        return self.model_dump(exclude=excluded_names)

    def apply_overrides(self, overrides: Mapping[str, Any]) -> Settings:
        return load_settings({**self.model_dump(), **overrides})

    def to_ros_parameters(self) -> dict[str, Any]:
        """Return the settings as values of ROS parameter types."""
        return {name: to_ros_parameter(value) for name, value in self}


def load_settings(overrides: Mapping[str, Any] | None = None) -> Settings:
    try:
        return Settings.model_validate({**_load_defaults(), **(overrides or {})})
    except ValidationError as error:
        raise make_validation_error("invalid setting", error) from None


def read_parameters(name: str) -> dict[str, Any]:
    """Return the settings of all nodes in a parameter file, merged for the offline pipeline."""
    file = read_parameter_file(name, Settings.model_fields, NODE_SETTINGS)
    sections = (file.shared, *file.node_overrides.values())
    return {
        key: value
        for section in sections
        for key, value in section.items()
        if key not in RUNTIME_PARAMETERS
    }


@cache
def _load_defaults() -> dict[str, Any]:
    return read_parameters(str(CONFIG_DIRECTORY / "incar.yaml"))


def to_ros_parameter(value: Any) -> Any:
    if isinstance(value, dict):
        return ",".join(f"{name}={number}" for name, number in value.items())
    return ",".join(value) if isinstance(value, tuple) else value

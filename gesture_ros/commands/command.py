"""The entries of a command map: fixed commands, and bindings of hand values to fields."""

from __future__ import annotations

import math
from copy import deepcopy
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.packs.labels import POSES
from gesture_ros.settings.parameters import StrictModel

POSE_STAMPED_TYPE = "geometry_msgs/msg/PoseStamped"
TWIST_TYPE, TWIST_STAMPED_TYPE = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"


class Vector(StrictModel):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    @property
    def length(self) -> float:
        return math.hypot(self.x, self.y, self.z)


class Velocity(StrictModel):
    linear: Vector = Vector()
    angular: Vector = Vector()


class Command(StrictModel):
    """Publishes `message` on the topic `publish`, or sends it to the service `call`."""

    publish: str = ""
    call: str = ""
    type: str
    message: dict[str, Any] = {}
    seconds: float = Field(default=1.0, gt=0)

    @field_validator("type")
    @classmethod
    def _validate_type_name(cls, name: str) -> str:
        parts = name.split("/")
        if (
            len(parts) != 3
            or parts[1] not in ("msg", "srv")
            or not all(map(str.isidentifier, parts))
        ):
            raise ValueError("must look like std_msgs/msg/String or std_srvs/srv/Trigger")
        return name

    @field_validator("message")
    @classmethod
    def _validate_message(cls, message: dict[str, Any]) -> dict[str, Any]:
        if not _is_finite(message):
            raise ValueError("must not contain NaN or infinity")
        return message

    @model_validator(mode="after")
    def _validate_target(self) -> Command:
        if bool(self.publish) == bool(self.call) or bool(self.call) != ("/srv/" in self.type):
            raise ValueError("needs either publish with a msg type, or call with a srv type")
        return self

    @property
    def target(self) -> str:
        return self.publish or self.call

    @property
    def velocity(self) -> Velocity | None:
        """None unless the type is Twist or TwistStamped."""
        if self.type not in (TWIST_TYPE, TWIST_STAMPED_TYPE):
            return None
        return Velocity.model_validate(
            self.message.get("twist", {}) if self.type == TWIST_STAMPED_TYPE else self.message
        )

    @property
    def is_motion(self) -> bool:
        return self.velocity is not None


class ValueMapping(StrictModel):
    """Maps a hand value to a field. With `start`, the field is a level that integrates it."""

    value: Literal["dial", "pinch", "x", "y", "z", "dx", "dy", "dz"]
    gain: float = 1.0
    zero: float = 0.0
    dead_band: float = Field(default=0.0, ge=0)
    min: float
    max: float
    start: float | None = None
    whole: bool = False

    @model_validator(mode="after")
    def _validate_limits(self) -> ValueMapping:
        if not self.min <= (self.min if self.start is None else self.start) <= self.max:
            raise ValueError("min, start and max must be in this order")
        return self

    def clamp_value(self, number: float) -> float:
        return min(max(number, self.min), self.max)


class GroundPlane(StrictModel):
    """The plane z = 0 of `frame`. A goal at the origin of `robot_frame` cancels a goal."""

    frame: str = Field(min_length=1)
    robot_frame: str = Field(default="base_link", min_length=1)


class ValueBinding(Command):
    """Publishes while a hand holds `while_pose`, turns the dial, or points at the `floor`.

    `feedback` is a topic of the same type, on which the receiver reports its current levels.
    """

    while_pose: str = ""
    fields: dict[str, ValueMapping] = {}
    floor: GroundPlane | None = None
    feedback: str = ""

    @model_validator(mode="after")
    def _validate_binding(self) -> ValueBinding:
        if self.call or not (self.while_pose or self.fields or self.floor):
            raise ValueError("needs publish, and one of while_pose, fields and floor")
        if self.while_pose and self.while_pose not in set(POSES) - {NONE_LABEL}:
            raise ValueError(f"while_pose must be one of {', '.join(POSES[:-1])}")
        if self.floor and (self.type != POSE_STAMPED_TYPE or self.fields or self.message):
            raise ValueError(f"floor needs the type {POSE_STAMPED_TYPE}, and no fields or message")
        if self.velocity is not None and not self.while_pose:
            raise ValueError("a velocity needs while_pose, so that releasing the pose stops it")
        if self.velocity is not None and self.level_paths:
            raise ValueError("a velocity cannot have a start, since it must begin at zero")
        if self.feedback and not self.level_paths:
            raise ValueError("feedback needs a field with a start")
        return self

    @property
    def level_paths(self) -> list[str]:
        return [path for path, mapping in self.fields.items() if mapping.start is not None]

    @property
    def is_motion(self) -> bool:
        return self.floor is not None or super().is_motion

    def fill_fields(self, numbers: dict[str, float]) -> ValueBinding:
        """Return a copy whose message holds `numbers`, which are keyed by dotted field path."""
        message = deepcopy(self.message)
        for path, number in numbers.items():
            *parents, name = path.split(".")
            submessage = message
            for parent in parents:
                if not isinstance(submessage := submessage.setdefault(parent, {}), dict):
                    raise ValueError(f"{path}: {parent} has no fields")
            submessage[name] = round(number) if self.fields[path].whole else float(number)
        return self.model_copy(update={"message": message})

    def fill_limits(self) -> list[ValueBinding]:
        """Return copies with every field at its largest magnitude, its `min` and its `max`."""
        limits = {path: (mapping.min, mapping.max) for path, mapping in self.fields.items()}
        return [
            self.fill_fields({path: select(pair) for path, pair in limits.items()})
            for select in (lambda pair: max(pair, key=abs), min, max)
        ]

    def make_goal(self, frame: str, x: float, y: float, heading: float) -> ValueBinding:
        orientation = {"z": math.sin(heading / 2), "w": math.cos(heading / 2)}
        pose = {"position": {"x": x, "y": y}, "orientation": orientation}
        return self.model_copy(update={"message": {"header": {"frame_id": frame}, "pose": pose}})


def _is_finite(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)

"""The YAML file that maps gestures and hand values to commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, ValidationError, model_validator

from gesture_ros.commands.command import Command, ValueBinding
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import StrictModel
from gesture_ros.settings.yaml_files import CONFIG_DIRECTORY, read_yaml, resolve_config_path

_MountCoordinate = Annotated[float, Field(ge=-1e4, le=1e4)]


class Mode(StrictModel):
    commands: dict[str, Command] = {}
    values: tuple[ValueBinding, ...] = ()


class CameraMount(StrictModel):
    """The camera's pose in `frame`: metres, and degrees of roll, pitch (down) and yaw."""

    frame: str = "base_link"
    position: tuple[_MountCoordinate, _MountCoordinate, _MountCoordinate]
    degrees: tuple[float, float, float] = (0, 0, 0)


class CommandMap(Mode):
    """Top-level commands and values apply in every mode. The first mode is the initial one."""

    wake_gesture: str = ""
    stop_gesture: str = ""
    max_linear: float = Field(default=0.3, gt=0, le=2)
    max_angular: float = Field(default=0.8, gt=0, le=3)
    max_seconds: float = Field(default=3.0, gt=0, le=10)
    max_distance: float = Field(default=3.0, gt=0, le=10)
    on_wake: Command | None = None
    on_stop: Command | None = None
    camera_mount: CameraMount | None = None
    modes: dict[str, Mode] = {}

    @classmethod
    def open(cls, name: str) -> CommandMap:
        try:
            return cls.model_validate(
                read_yaml(resolve_config_path(name, CONFIG_DIRECTORY / "commands"))
            )
        except ValidationError as error:
            raise make_validation_error(f"command map {name}", error) from None

    @model_validator(mode="after")
    def _validate_guards(self) -> CommandMap:
        if not any(self.iter_commands()):
            raise ValueError("it needs commands, values or modes")
        if self.wake_gesture in self.gestures:
            raise ValueError(f"{self.wake_gesture} is the wake gesture, which is never a command")
        if self.on_wake and (self.on_wake.is_motion or not self.wake_gesture):
            raise ValueError("on_wake needs a wake_gesture, and cannot be a motion")
        if self.on_stop and (self.on_stop.is_motion or not self.stop_gesture):
            raise ValueError("on_stop needs a stop_gesture, and cannot be a motion")
        for name, command in self.iter_commands():
            if not command.is_motion:
                continue
            trigger = command.while_pose if isinstance(command, ValueBinding) else name
            if not (self.wake_gesture and self.stop_gesture) or trigger == self.stop_gesture:
                raise ValueError(
                    f"{name} moves, so the map needs a wake_gesture and another stop_gesture"
                )
            requested = {"max_seconds": self.get_duration(command)}
            if (velocity := command.velocity) is not None:
                requested |= {"max_linear": velocity.linear.length}
                requested |= {"max_angular": velocity.angular.length}
            for limit_name, value in requested.items():
                if value > getattr(self, limit_name):
                    raise ValueError(f"{name} requests {value:g}, which is over {limit_name}")
        return self

    @property
    def gestures(self) -> list[str]:
        return [gesture for mode in (self, *self.modes.values()) for gesture in mode.commands]

    @property
    def bindings(self) -> list[ValueBinding]:
        return [binding for mode in (self, *self.modes.values()) for binding in mode.values]

    def iter_commands(self) -> Iterator[tuple[str, Command]]:
        """Yield every command of every mode, with a name for error messages."""
        for mode in (self, *self.modes.values()):
            yield from mode.commands.items()
        for binding in self.bindings:
            for command in binding.fill_limits():
                yield f"the value on {binding.publish}", command
        if self.on_wake:
            yield "on_wake", self.on_wake
        if self.on_stop:
            yield "on_stop", self.on_stop

    def resolve_mode(self, name: str) -> Mode:
        mode = self.modes.get(name, Mode())
        return Mode(commands=self.commands | mode.commands, values=self.values + mode.values)

    def get_duration(self, command: Command) -> float:
        """Return the motion's duration in seconds. A binding's default is `max_seconds`."""
        is_unlimited = (
            isinstance(command, ValueBinding) and "seconds" not in command.model_fields_set
        )
        return self.max_seconds if is_unlimited else command.seconds

    def get_fusion_settings(self) -> dict[str, str]:
        settings = {"wake_gesture": self.wake_gesture, "stop_gesture": self.stop_gesture}
        return {name: gesture for name, gesture in settings.items() if gesture}

    def validate_gestures(self, manifest: Manifest) -> None:
        labels = set(manifest.labels) - {NONE_LABEL}
        poses = {pose for modality in manifest.modalities.values() for pose in modality.poses}
        if unknown := [name for name in self.gestures if name not in labels]:
            raise GestureError(f"command map: the model pack has no gesture {', '.join(unknown)}")
        if unknown := sorted({binding.while_pose for binding in self.bindings} - {"", *poses}):
            raise GestureError(f"command map: the model pack has no pose {', '.join(unknown)}")

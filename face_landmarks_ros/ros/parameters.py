"""ROS parameters that follow from a record of settings."""

import dataclasses
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.settings import Checked, changed


class Parameters[Settings: Checked]:
    """Declares a parameter for each setting, and keeps ``current`` up to date.

    Settings that are not live can change only while ``idle()`` is true.
    """

    def __init__(self, node: Node, defaults: Settings, idle: Callable[[], bool]) -> None:
        self.current = defaults
        self._idle = idle
        self._fields = {field.name: field for field in dataclasses.fields(defaults)}
        try:
            declared = [
                node.declare_parameter(name, field.default, _descriptor(field))
                for name, field in self._fields.items()
            ]
        except ParameterException as error:
            raise InputError(str(error)) from error
        self._apply(declared)
        node.add_on_set_parameters_callback(self._check)
        node.add_post_set_parameters_callback(self._apply)

    def _changes(self, parameters: list[Parameter]) -> dict[str, Any]:
        changes = {each.name: each.value for each in parameters if each.name in self._fields}
        for name, value in changes.items():
            # YAML reads a webcam's number, or a folder such as 2024, as an integer.
            if isinstance(self._fields[name].default, str) and type(value) is int:
                changes[name] = str(value)
        return changes

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            wanted = changed(self.current, self._changes(parameters))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        for name, field in self._fields.items():
            differs = getattr(wanted, name) != getattr(self.current, name)
            if differs and not field.metadata["live"] and not self._idle():
                reason = f"{name} is read once, so it cannot change while the node is configured"
                return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Parameter]) -> None:
        self.current = changed(self.current, self._changes(parameters))


def _descriptor(field: "dataclasses.Field[Any]") -> ParameterDescriptor:
    # The settings check the types themselves, and unlike rclpy they take 10 for 10.0.
    descriptor = ParameterDescriptor(description=field.metadata["text"], dynamic_typing=True)
    if choices := field.metadata["choices"]:
        descriptor.additional_constraints = f"One of: {', '.join(map(str, choices))}"
    if limits := field.metadata["limits"]:
        low, high = map(type(field.default), limits)
        if isinstance(field.default, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor

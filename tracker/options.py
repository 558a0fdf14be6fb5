"""Checks on the options that users pass by keyword."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

Settings = TypeVar("Settings")


def with_options(settings: Settings, options: Mapping[str, Any]) -> Settings:
    """A copy of a settings dataclass with a user's options applied. "part.name" names a tuned number of a component."""
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}  # type: ignore[arg-type]
    plain = [name for name, value in values.items() if not dataclasses.is_dataclass(value)]
    for name, value in options.items():
        part, _, number = name.partition(".")
        if name in plain:
            values[name] = value
        elif part not in plain and number in getattr(values.get(part), "__dataclass_fields__", ()):
            _check_like(name, value, getattr(values[part], number))
            values[part] = dataclasses.replace(values[part], **{number: value})
        else:
            raise ValueError(f"unknown option {name!r}; this tracker takes {', '.join(plain)}")
    return type(settings)(**values)


def changed_options(settings: Any, defaults: Any) -> dict[str, Any]:
    """The options that rebuild `settings` from `defaults`: every plain one, and the tuned numbers that differ."""
    options: dict[str, Any] = {}
    for name, value in dataclasses.asdict(settings).items():
        if isinstance(value, dict):
            usual = dataclasses.asdict(getattr(defaults, name))
            options |= {
                f"{name}.{key}": number for key, number in value.items() if not np.array_equal(number, usual[key])
            }
        else:
            options[name] = value
    return options


def _check_like(name: str, value: Any, default: Any) -> None:
    if np.shape(value) != np.shape(default) or not np.can_cast(np.asarray(value).dtype, np.asarray(default).dtype):
        raise ValueError(f"{name} must be like its default, {default!r}, not {value!r}")


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")


def check_number(name: str, value: Any, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | int | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")

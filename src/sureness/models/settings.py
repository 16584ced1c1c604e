"""What a user says about a model: its options, and values for its parameters."""

import dataclasses
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from sureness.errors import InputError, unknown
from sureness.models.base import Model
from sureness.models.parameters import Parameter

Assignments = Mapping[str, Any] | Iterable[str] | str | None
"""A mapping, or 'NAME=VALUE' texts in which a vector's elements are separated by commas."""


def split(options: Mapping[str, Any], *groups: type) -> list[dict[str, Any]]:
    """Share keyword arguments among the dataclasses that have such a field."""
    fields = [{field.name: field for field in dataclasses.fields(group)} for group in groups]
    known = {name: field for group in fields for name, field in group.items()}
    for name, value in options.items():
        if name not in known:
            raise unknown("option", name, known)
        kind = known[name].type
        if typing.get_origin(kind) is Literal and value not in typing.get_args(kind):
            raise unknown(name, value, typing.get_args(kind))
    return [{name: value for name, value in options.items() if name in group} for group in fields]


def as_mapping(assignments: Assignments, option: str) -> Mapping[str, Any]:
    if isinstance(assignments, Mapping):
        return assignments
    texts = [assignments] if isinstance(assignments, str) else list(assignments or ())
    for text in texts:
        if "=" not in text:
            raise InputError(f'--{option} takes NAME=VALUE, not "{text}".')
    pairs = [[part.strip() for part in text.split("=", 1)] for text in texts]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"--{option} gives one name twice. Keep one.")
    return dict(pairs)


def parameter(model: Model, name: str) -> Parameter:
    parameters = {p.name: p for p in model.parameters}
    if name not in parameters:
        raise unknown(f"{model.name} parameter", name, parameters)
    return parameters[name]


def values(
    model: Model, assignments: Assignments, option: str, people: int = 0, items: int = 0
) -> dict[str, np.ndarray]:
    """Checked values by parameter. Given a number of `people`, each may have their own."""
    found = {}
    for name, given in as_mapping(assignments, option).items():
        about = parameter(model, name)
        try:
            value = np.asarray(given.split(",") if isinstance(given, str) else given, float)
        except (TypeError, ValueError):
            raise InputError(f'--{option} {name} takes numbers, not "{given}".') from None
        if about.per_item:
            if value.size not in (1, items) or not people:
                raise InputError(
                    f"{name} has a value for each item. Give them with --known-items, or all with --set."
                )
            value = np.broadcast_to(value.ravel(), items)
        elif value.size == len(about.columns):
            value = value.reshape(about.shape)
        elif not people or value.shape != (people, *about.shape):
            raise InputError(f"--{option} {name} takes {len(about.columns)} value(s), not {value.size}.")
        low, high = about.domain
        if not (np.isfinite(value) & (value >= low) & (value <= high)).all():
            raise InputError(f"--{option} {name} must lie between {low:g} and {high:g}, not at {given}.")
        if about.ordered and (np.diff(value) < 0).any():
            raise InputError(f"--{option} {name} must rise from one value to the next.")
        if about.replaces and about.replaces[0] in as_mapping(assignments, option):
            raise InputError(f"{name} and {about.replaces[0]} determine each other: --{option} only one.")
        found[name] = value
    return found


def held(model: Model, fix: Assignments, free: Iterable[str] | str | None) -> dict[str, np.ndarray]:
    """Everything that a fit doesn't estimate."""
    fixed = values(model, fix, "fix")
    freed = [free] if isinstance(free, str) else list(free or ())
    for name in freed:
        if refusal := "it is also given to --fix" if name in fixed else parameter(model, name).refusal:
            raise InputError(f"{name} can't be freed: {refusal}.")
    return {p.name: np.asarray(p.typical) for p in model.parameters if p.held and p.name not in freed} | fixed

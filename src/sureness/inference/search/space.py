"""A model's free parameters as one vector, for the search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sureness.models.base import Likelihood, Table
from sureness.models.parameters import Array, Parameter, Values


def in_force(parameters: Collection[Parameter], named: Collection[str]) -> tuple[Parameter, ...]:
    """The parameters, with each alternative that the user named in place of the one that it replaces."""
    replaced = {p.replaces[0] for p in parameters if p.replaces and p.name in named}
    return tuple(p for p in parameters if p.name not in replaced and (not p.replaces or p.name in named))


def assign(values: dict[str, Array], parameter: Parameter, value: Array) -> None:
    values[parameter.name] = value
    if parameter.replaces:
        name, convert = parameter.replaces
        values[name] = convert(values)


@dataclass(frozen=True)
class Space:
    """Coordinates run stage by stage. An ordered parameter is its first element, then its gaps."""

    likelihood: Likelihood
    fixed_names: frozenset[str] = frozenset()
    """Parameters that are not estimated."""

    @cached_property
    def stages(self) -> tuple[tuple[Parameter, ...], ...]:
        return tuple(in_force(stage.parameters, self.fixed_names) for stage in self.likelihood.stages)

    def free(self, stage: int | None = None) -> list[Parameter]:
        stages = self.stages if stage is None else [self.stages[stage]]
        return [p for parameters in stages for p in parameters if p.name not in self.fixed_names]

    def columns(self, stage: int | None = None) -> list[str]:
        return [column for parameter in self.free(stage) for column in parameter.columns]

    def sizes(self) -> dict[str, int]:
        """The number of values of each parameter that the reported likelihood is maximised over."""
        reported = (i for i, stage in enumerate(self.likelihood.stages) if stage.reported)
        return {parameter.name: len(parameter.columns) for i in reported for parameter in self.free(i)}

    def decode(self, point: Array, fixed: Values, stages: int | None = None) -> dict[str, Array]:
        """The values of the first `stages` stages' parameters, from the point's last axis."""
        values: dict[str, Array] = {name: fixed[name] for name in self.fixed_names}
        first = 0
        for parameter in (p for parameters in self.stages[:stages] for p in parameters):
            if parameter.name in self.fixed_names:
                value = fixed[parameter.name]
            else:
                pieces = point[..., first : first + len(parameter.columns)]
                first += len(parameter.columns)
                value = parameter.assemble(parameter.search.undo(pieces), values)
            assign(values, parameter, value)
        return values

    def encode(self, stage: int, values: Values, n: int) -> np.ndarray:
        parts = [np.empty((n, 0))]
        for parameter in self.free(stage):
            value = _columns(values[parameter.name], parameter, n)
            parts.append(parameter.search.apply(parameter.pieces(value, values)))
        return np.hstack(parts)

    def bounds(self, stage: int, limits: Mapping[str, tuple[Array, Array]], n: int) -> list[np.ndarray]:
        """The lower and upper bounds of a stage's coordinates."""
        ends = []
        for side, gap in enumerate((0, np.inf)):
            parts = [np.empty((n, 0))]
            for parameter in self.free(stage):
                value = _columns(limits.get(parameter.name, parameter.bounds)[side], parameter, n)
                value = np.where(parameter.ordered & (np.arange(value.shape[1]) > 0), gap, value)
                with np.errstate(divide="ignore"):
                    parts.append(parameter.search.apply(value))
            ends.append(np.hstack(parts))
        return ends


def _columns(value: Array, parameter: Parameter, n: int) -> np.ndarray:
    return np.broadcast_to(np.asarray(value, float), (n, *parameter.shape)).reshape(n, len(parameter.columns))


@dataclass(frozen=True)
class Loss:
    """One unit's negative log likelihood of one stage."""

    space: Space
    stage: int
    rough: bool = False

    def __call__(self, point: Array, frozen: Array, data: tuple[Values, Table]) -> Array:
        fixed, table = data
        values = self.space.decode(point.__array_namespace__().concat([frozen, point]), fixed, self.stage + 1)
        values |= {p.name: values[p.name][table["item"]] for p in self.space.stages[self.stage] if p.per_item}
        return -(
            table["count"] * self.space.likelihood.stages[self.stage].at(values, table, self.rough)
        ).sum()

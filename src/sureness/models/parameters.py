"""What a model says about each of its parameters and derived quantities."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sureness.models.populations import ByItem, Population, Prior

Array = Any  # A NumPy array on the host or a JAX tracer under `jit`; the links serve both.
Values = Mapping[str, Array]


def library(x: Array) -> Any:
    return getattr(x, "__array_namespace__", lambda: np)()


class Link(NamedTuple):
    """A rising map from a quantity's own units to a scale on which it is better behaved, and back."""

    name: str
    apply: Callable[[Array], Array]
    undo: Callable[[Array], Array]


IDENTITY = Link("identity", lambda x: x, lambda x: x)
LOG = Link("log", lambda x: library(x).log(x), lambda x: library(x).exp(x))
LOGIT = Link(
    "logit",
    lambda x: library(x).log(x) - library(x).log1p(-x),
    lambda x: library(x).exp(-library(x).logaddexp(0.0, -x)),
)


@cache
def logit_between(low: float, high: float) -> Link:
    return Link(
        "logit", lambda x: LOGIT.apply((x - low) / (high - low)), lambda x: low + (high - low) * LOGIT.undo(x)
    )


SQUARE = Link("square", lambda x: x * x, lambda x: library(x).sqrt(library(x).maximum(x, 0)))
# Unlike the log, it reaches 0 and infinity in finitely many steps.
ANGLE = Link("angle", lambda x: library(x).atan(x), lambda x: library(x).tan(x))


@dataclass(frozen=True)
class Quantity:
    """Something that gets a column of estimates, or one column for each of its `labels`."""

    name: str
    meaning: str
    link: Link = IDENTITY
    """The scale on which it is roughly normal across people."""
    labels: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.labels),) if self.labels else ()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.name}_{label}" for label in self.labels) or (self.name,)


_USUAL = Prior()


@dataclass(frozen=True)
class Parameter(Quantity):
    typical: float | tuple[float, ...] | None = None
    """What is simulated unless the user says otherwise. Without it, `Completes.complete` supplies a value."""
    prior: Population = _USUAL
    """Its population in a hierarchy."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """One person's range, which may be wider than the link allows the population."""
    exact: tuple[float, float] | None = None
    """A wider range for values that are given and not estimated."""
    search: Link = IDENTITY
    """The scale on which maximum likelihood looks for it."""
    ordered: bool = False
    """The elements rise. `bounds` and `link` are then those of the first; the others are gaps."""
    unit: Callable[[Values], Array] | None = None
    """It is searched and pooled in multiples of this function of the parameters before it."""
    origin: Callable[[Values], Array] | None = None
    """And it is measured from this one."""
    stretch: Callable[[Values], Array] | None = None
    """In a hierarchy, its link scale is multiplied by this function of the parameters before it."""
    adjusts: bool = False
    """The data pin it down only for given values of the others, so the sampler moves it with them, as if `ordered`."""
    profile: bool = False
    """Curvature misleads, so take its interval from the profile likelihood."""
    fixed: bool = False
    """It stays at `typical` unless freed."""
    why_fixed: str = ""
    """Why it can't be freed."""
    replaces: tuple[str, Callable[[Values], Array]] | None = None
    """It is another way to state the parameter so named, and takes its place when the user names it."""

    def assemble(self, pieces: Array, earlier: Values) -> Array:
        """Its value, from its elements on the last axis: in multiples of `unit`, and as gaps if `ordered`."""
        if self.ordered:
            pieces = pieces @ np.triu(np.ones(self.shape * 2))
        if self.unit:
            pieces = pieces * self.unit(earlier)[..., None]
        if self.origin:
            pieces = pieces + self.origin(earlier)[..., None]
        return pieces if self.shape else pieces[..., 0]

    def pieces(self, value: np.ndarray, earlier: Values) -> np.ndarray:
        """The inverse of `assemble`, for a batch of units."""
        value = value.reshape(len(value), -1)
        if self.origin:
            value = value - np.reshape(self.origin(earlier), (-1, 1))
        if self.unit:
            value = value / np.reshape(self.unit(earlier), (-1, 1))
        return np.diff(value, prepend=0) if self.ordered else value

    @property
    def per_item(self) -> bool:
        return isinstance(self.prior, ByItem)

    @property
    def domain(self) -> tuple[float, float]:
        return self.exact or self.bounds

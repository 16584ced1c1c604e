"""The interface between a model and everything that fits or simulates it.

A model is a frozen dataclass whose fields decide the shape of its likelihood, so equal models share compiled
code. Methods marked JAX see one unit and are batched by the caller; the others see all units, in NumPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from sureness.data.coded import Coded
from sureness.data.tally import Tally
from sureness.models.parameters import Array, Parameter, Values
from sureness.paradigms.base import Paradigm
from sureness.paradigms.screening import Flag

Table = Mapping[str, Array]


@dataclass(frozen=True)
class Stage:
    """One factor of the likelihood. Maximum likelihood fits each with those before it frozen."""

    parameters: tuple[Parameter, ...]
    log_prob: Callable[[Values, Table], Array]
    """JAX: the log probability of one trial in each cell, broadcastable to `table["count"]`."""
    starts: Callable[[Values, Table], Sequence[Values]] = lambda fixed, table: [{}]
    """Where to search from, given what is fixed or already estimated. What it leaves out starts at `typical`."""
    limits: Callable[[Values, Table], Mapping[str, tuple[Array, Array]]] = lambda fixed, table: {}
    """Bounds that depend on a unit's data, in place of a parameter's own."""
    reported: bool = True
    """Whether it is part of `log_likelihood`."""
    rough: Callable[[Values, Table], Array] | None = None
    """JAX: a cheap likeness of `log_prob`. Its gradient may steer, but `log_prob` decides."""
    scored: bool = False
    """For a model's only stage, if it has a `rough` and its cells are trials: their scores spare the Hessian."""

    def at(self, values: Values, table: Table, rough: bool) -> Array:
        return (self.rough if rough and self.rough else self.log_prob)(values, table)


class Likelihood(ABC):
    @property
    @abstractmethod
    def stages(self) -> tuple[Stage, ...]: ...

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(parameter for stage in self.stages for parameter in stage.parameters)

    @property
    def padding(self) -> float:
        """What maximum likelihood adds to the count of each cell."""
        return 0.0


def padded(likelihood: Likelihood, table: Table) -> Table:
    """A table's `pads` say how much of the padding each cell gets, if not all."""
    return {**table, "count": table["count"] + likelihood.padding * table.get("pads", 1)}


@dataclass(frozen=True)
class NoOptions:
    pass


class Model(Likelihood):
    """What every model has. `protocols.py` has what only some can do."""

    name: ClassVar[str]
    paradigm: ClassVar[Paradigm]
    needs: ClassVar[tuple[str, ...]]
    """Roles without which it can't be fitted."""
    uses: ClassVar[tuple[str, ...]] = ()
    """Roles that it reads when the data have them."""
    explains: ClassVar[str]
    """What `log_likelihood` is the probability of. Only models that explain the same can be compared."""
    methods: ClassVar[tuple[str, ...]] = ("mle", "bayes")
    """Its usual one first."""
    Options: ClassVar[type] = NoOptions
    """A dataclass of what the user may choose."""

    @classmethod
    @abstractmethod
    def for_trials(cls, trials: Coded, options: Any) -> Self:
        """The model in the shape that these trials and options call for."""

    @abstractmethod
    def tabulate(self, trials: Coded) -> Tally:
        """The table that the stages read."""

    @abstractmethod
    def simulate(self, key: Array, values: Values, shown: Table) -> dict[str, Array]:
        """JAX: an answer to each of one unit's trials, by role. To replicate sequences, `shown` is their table."""

    def screen(self, trials: Coded) -> list[Flag]:
        """The first flag that holds is a unit's status."""
        return self.paradigm.screen(trials)

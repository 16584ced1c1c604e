"""Draws of every unit's parameters, and what the model makes of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import jax
import numpy as np

from sureness.data.coded import Coded
from sureness.data.tally import Tally
from sureness.inference import runtime, stages
from sureness.inference.cellwise import Cellwise, log_probs
from sureness.inference.hierarchy import Hierarchy, Matrices
from sureness.models.base import Model, Table
from sureness.models.parameters import Array, Values

T = TypeVar("T")


def _by_draw(values: Values, table: Table) -> tuple[Values, Table]:
    """Values with axes (draw, unit) and a table by unit, as one long batch."""
    n_draws, n_units = next(iter(values.values())).shape[:2]
    flat = {name: value.reshape(n_draws * n_units, *value.shape[2:]) for name, value in values.items()}
    return flat, runtime.take(table, np.tile(np.arange(n_units), n_draws))


def derived(model: Model, values: Values) -> dict[str, np.ndarray]:
    found = model.derive(values)
    return {q.name: q.link.undo(found[q.name]) for q in model.derived if q.name in found}


def implied(model: Model, values: Values, trials: Coded) -> dict[str, np.ndarray]:
    """The quantities that take a fit of their own, from values with axes (draw, unit)."""
    if not (shown := model.shown(trials)):
        return {}
    n_draws = len(next(iter(values.values())))

    def work(draws: np.ndarray) -> dict[str, np.ndarray]:
        found = model.implied(*_by_draw(runtime.take(values, draws), shown), stages.solve, log_probs)
        return {
            name: refitted.link.undo(refitted.value).reshape(len(draws), -1)
            for name, refitted in found.items()
        }

    jobs = np.array_split(np.arange(n_draws), min(n_draws, -(-n_draws * trials.n_units // 1000)))
    return jax.tree.map(lambda *parts: np.concatenate(parts), *runtime.in_threads(work, jobs))


def misfit(model: Model, values: Values, predicted: Values, trials: Coded) -> np.ndarray:
    """Units whose data, refitted directly, put a quantity far from where the posterior `predicted` it."""
    far = np.zeros(trials.n_units, bool)
    if not predicted:
        return far
    means = {name: value.mean(0) for name, value in values.items()}
    with np.errstate(all="ignore"):  # A unit with few trials may have no estimate of its own.
        for name, direct in model.refit(means, model.tabulate(trials).table, stages.solve).items():
            draws = direct.link.apply(predicted[name])
            far |= (direct.variance > 0) & (
                (direct.value - draws.mean(0)) ** 2 > 16 * (direct.variance + draws.var(0))
            )
    return far


@dataclass(frozen=True)
class Posterior:
    hierarchy: Hierarchy
    trials: Coded
    person: np.ndarray
    given: Values
    matrices: Sequence[Matrices]
    coefficients: list[np.ndarray]
    effects: list[np.ndarray]
    """Like `coefficients`, by block and with a leading axis of draws. None where people don't differ."""

    @property
    def n_draws(self) -> int:
        return len(self.coefficients[0])

    def evenly(self, n: int) -> np.ndarray:
        return np.linspace(0, self.n_draws - 1, min(n, self.n_draws)).astype(int)

    @cached_property
    def tally(self) -> Tally:
        return self.hierarchy.model.tabulate(self.trials)

    def at(
        self, draws: Array, matrices: Sequence[Matrices], person: np.ndarray, items: Array = None
    ) -> dict[str, np.ndarray]:
        """Values with axes (draw, row), for rows of these designs and people."""
        chosen = runtime.take((self.coefficients, self.effects), draws)
        return self.hierarchy.values(self.hierarchy.predictors(*chosen, matrices, person), self.given, items)

    def values(self, draws: Array, units: Array, table: Table) -> dict[str, np.ndarray]:
        """For these units, whose `table` says which items they saw."""
        return self.at(draws, runtime.take(self.matrices, units), self.person[units], table.get("item"))

    def by_cell(
        self, function: Cellwise, draws: np.ndarray, then: Callable[[np.ndarray, Any], T]
    ) -> Iterator[T]:
        """`then(counts, found)` for a few units at a time, where `found` has axes (draw, unit, cell)."""
        table = self.tally.table

        def work(units: np.ndarray) -> T:
            part = runtime.take(table, units)
            found = function(self.hierarchy.model, *_by_draw(self.values(draws, units, part), part))
            return then(
                part["count"].reshape(len(units), -1),
                jax.tree.map(lambda x: x.reshape(len(draws), len(units), -1), found),
            )

        n = self.trials.n_units
        jobs = np.array_split(np.arange(n), min(n, -(-len(draws) * table["count"].size // 1_000_000)))
        return runtime.in_threads(work, jobs)

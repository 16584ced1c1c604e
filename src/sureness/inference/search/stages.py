"""The maximum of one stage's likelihood for each unit, and its curvature."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import jax
import numpy as np

from sureness.inference.runtime import take
from sureness.inference.search import newton, scoring
from sureness.inference.search.space import Loss, Space
from sureness.models.base import Likelihood, Stage, Table
from sureness.models.parameters import Array, Values
from sureness.models.protocols import Entangled, Solution

_TOLERANCE = 1e-7
_SCOUTING, _ALIKE, _BEHIND = 0.05, 0.2, 4.0  # In log likelihood.


@dataclass(frozen=True)
class Search:
    """One stage of a likelihood for some units, whose earlier stages are `frozen`."""

    space: Space
    stage: int
    frozen: np.ndarray
    fixed: Values
    table: Table

    def take(self, units: np.ndarray) -> Self:
        frozen, fixed, table = take((self.frozen, self.fixed, self.table), units)
        return replace(self, frozen=frozen, fixed=fixed, table=table)

    @property
    def settled(self) -> Values:
        """The fixed values, and the estimates of the earlier stages."""
        return {**self.fixed, **self.space.decode(self.frozen, self.fixed, self.stage)}

    def bounds(self) -> list[np.ndarray]:
        limits = self.space.likelihood.stages[self.stage].limits(self.settled, self.table)
        return self.space.bounds(self.stage, limits, len(self.frozen))

    def starts(self, also_fixed: Mapping[str, float]) -> list[np.ndarray]:
        n = len(self.frozen)
        settled = {**self.settled, **{name: np.full(n, value) for name, value in also_fixed.items()}}
        starts = self.space.likelihood.stages[self.stage].starts(settled, self.table)
        usual = {p.name: p.typical for p in self.space.free(self.stage)}
        return [self.space.encode(self.stage, {**usual, **start, **settled}, n) for start in starts]

    def run(
        self, start: np.ndarray, lower: np.ndarray, upper: np.ndarray, tolerance: float, rough: bool = False
    ) -> newton.Minima:
        problems = newton.Problems(start, lower, upper, self.frozen, (self.fixed, self.table))
        method = scoring if self.scored else newton
        return method.minimise(Loss(self.space, self.stage, rough), problems, tolerance)

    def scout(self, start: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> newton.Minima:
        return self.run(start, lower, upper, _SCOUTING, rough=True)

    @property
    def scored(self) -> bool:
        return self.space.likelihood.stages[self.stage].scored

    def peaks(
        self, also_fixed: Mapping[str, float] | None = None, also: Sequence[np.ndarray] = ()
    ) -> newton.Minima:
        """Where each start leads, with axes (start, unit, ...) and each unit's best first."""
        starts, n = [*also, *self.starts(also_fixed or {})], len(self.frozen)
        units = np.tile(np.arange(n), len(starts))
        start = np.vstack(starts)
        pinned = np.isin(self.space.columns(self.stage), list(also_fixed or {}))
        lower, upper = (np.where(pinned, start, bound[units]) for bound in self.bounds())
        if self.scored and len(starts) > 1:
            scouts = self.take(units).scout(start, lower, upper)
            kept, place = np.unique(_worth_finishing(scouts.value.reshape(-1, n)), return_inverse=True)
            found = self.take(units[kept]).run(scouts.point[kept], lower[kept], upper[kept], _TOLERANCE)
            found = take(found, place.ravel())
        else:
            found = self.take(units).run(start, lower, upper, _TOLERANCE)
        found = jax.tree.map(lambda x: x.reshape(len(starts), n, *x.shape[1:]), found)
        # A search that ended well wins a tie with one that didn't.
        return take(found, (np.argsort(found.value - 1e-3 * found.converged, axis=0), np.arange(n)))

    def covariance(self, best: newton.Minima, earlier: np.ndarray) -> np.ndarray:
        """Of the frozen coordinates and this stage's, given the `earlier` covariance of the frozen ones.

        The stages are factors of one likelihood, so their errors are independent, but this stage's estimates
        follow the frozen ones and inherit their error. Coordinates on a bound have none.
        """
        lower, upper = self.bounds()
        cross, own = np.split(best.hessian, [self.frozen.shape[1]], axis=1)
        scale = np.abs(np.diagonal(own, axis1=1, axis2=2))
        free = (best.point > lower) & (best.point < upper) & (scale > 0)
        scale = np.where(free, scale, np.inf) ** -0.5
        scale = scale[:, None] * scale[..., None]
        inverse = (
            np.linalg.inv(own * scale + np.eye(free.shape[1]) * np.where(free, 1e-12, 1)[:, None]) * scale
        )
        follow = -inverse @ cross.mT
        carried = follow @ earlier
        return np.block([[earlier, carried.mT], [carried, inverse + carried @ follow.mT]])


def _worth_finishing(losses: np.ndarray) -> np.ndarray:
    """For (start, unit), the flat index of each search; or of the unit's best, if it is far behind or repeats one."""
    order = np.argsort(losses, axis=0)
    ranked = np.take_along_axis(losses, order, 0)
    own = (np.diff(ranked, axis=0, prepend=-np.inf) > _ALIKE) & (ranked < ranked[0] + _BEHIND)
    return np.where(own, order, order[0]) * losses.shape[1] + np.arange(losses.shape[1])


Settle = Callable[[Search, np.ndarray, np.ndarray], np.ndarray]


def in_stages(
    space: Space,
    fixed: Values,
    table: Table,
    settle: Settle,
    reach: np.ndarray | None = None,
) -> np.ndarray:
    """Each unit's point, a stage at a time. It is NaN beyond the number of stages that the unit can `reach`.

    `settle(search, units, reach)` gives a stage's coordinates for the units still in, and may lower their `reach`.
    """
    n, first = len(table["count"]), 0
    fixed = {name: np.broadcast_to(value, (n, *np.shape(value))) for name, value in fixed.items()}
    point = np.full((n, len(space.columns())), np.nan)
    reach = np.full(n, len(space.stages)) if reach is None else reach
    for stage in range(len(space.stages)):
        last = first + len(space.columns(stage))
        if len(units := np.flatnonzero(reach > stage)):
            search = Search(space, stage, point[:, :first], fixed, table)
            point[units, first:last] = settle(search if len(units) == n else search.take(units), units, reach)
        first = last
    return point


@dataclass(frozen=True)
class Joined(Likelihood):
    """A model's stages as one, searched from the point in the table's `start`."""

    space: Space

    @property
    def stages(self) -> tuple[Stage, ...]:
        parts = self.space.likelihood.stages
        return (
            Stage(
                self.space.likelihood.parameters,
                lambda values, table: sum(part.log_prob(values, table) for part in parts),
                lambda fixed, table: [self.space.decode(table["start"], fixed)],
                self._limits,
            ),
        )

    def _limits(self, fixed: Values, table: Table) -> Mapping[str, tuple[Array, Array]]:
        start = self.space.decode(table["start"], fixed)
        return {
            name: ends
            for part in self.space.likelihood.stages
            for name, ends in part.limits(start, table).items()
        }


def entangled(space: Space, table: Table) -> np.ndarray:
    if isinstance(space.likelihood, Entangled):
        return space.likelihood.entangled(space.fixed_names, table)
    return np.zeros(len(table["count"]), bool)


def jointly(
    space: Space,
    fixed: Values,
    table: Table,
    settle: Settle,
    units: np.ndarray,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Like `in_stages`, with all stages as one, for the units in a mask. By default from each stage's first start."""
    if start is None:
        start = in_stages(
            space, fixed, table, lambda search, *_: search.starts({})[0], units * len(space.stages)
        )
    return in_stages(
        Space(Joined(space), space.fixed_names), fixed, {**table, "start": start}, settle, 1 * units
    )


def solve(likelihood: Likelihood, table: Table) -> Solution:
    """The maximum, and each stage's variances given those before it. Units that don't converge get NaN."""
    n, fixed = len(table["count"]), {p.name: np.asarray(p.typical) for p in likelihood.parameters if p.fixed}
    space = Space(likelihood, frozenset(fixed))
    variances = {column: np.full(n, np.nan) for column in space.columns()}

    def settle(search: Search, units: np.ndarray, reach: np.ndarray) -> np.ndarray:
        best, size = take(search.peaks(), 0), search.frozen.shape[1]
        covariance = search.covariance(best, np.zeros((len(units), size, size)))
        for i, column in enumerate(search.space.columns(search.stage), size):
            variances[column][units] = covariance[:, i, i]
        reach[units[~best.converged]] = search.stage
        return np.where(best.converged[:, None], best.point, np.nan)

    joint = entangled(space, table)
    point = in_stages(space, fixed, table, settle, ~joint * len(space.stages))
    point[joint] = jointly(space, fixed, table, settle, joint)[joint]
    return Solution(space.decode(point, fixed), variances)

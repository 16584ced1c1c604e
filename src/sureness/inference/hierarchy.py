"""The hierarchical model that every likelihood gets, and the coordinates in which it is sampled.

On its link scale, a parameter's value for a unit is `x @ coefficients + z @ effects[person]`, where a person's
effects are multivariate normal. Everything here runs under `jit`, and in NumPy with a leading axis of draws.

Centred effects sample well with much data a person and non-centred ones with little. So each effect has a
*site*, a normal approximation to its likelihood, and is sampled as its deviation from the posterior that the site
implies. That is the one or the other at the extremes, and any site leaves the posterior itself unchanged.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from sureness.inference.space import assign, in_force
from sureness.models.base import Model, Table
from sureness.models.parameters import Array, Parameter, Values, library

_KNEE = 0.15
"""Below this share of its prior's scale an SD is sampled as its log, and above it as itself."""


@dataclass(frozen=True)
class Block:
    """Elements of a parameter that share a design, priors and SDs."""

    parameter: str
    first: int
    size: int
    n_terms: int
    n_own: int
    """How many values of it each person has. 0 if people don't differ."""
    covariance: Literal["full", "exchangeable", "diagonal"]

    @property
    def n_sds(self) -> int:
        return min(self.n_own, 1) if self.covariance == "exchangeable" else self.n_own

    @property
    def n_correlations(self) -> int:
        pairs = math.comb(self.n_own, 2)
        return {"full": pairs, "exchangeable": min(pairs, 1), "diagonal": 0}[self.covariance]

    @property
    def width(self) -> int:
        return self.n_terms * self.size + self.n_sds + self.n_correlations

    @property
    def shapes(self) -> np.ndarray:
        """Each partial correlation's symmetric Beta prior; together they make every correlation matrix as likely."""
        if self.covariance != "full":
            return np.ones(self.n_correlations)
        return (self.n_own - np.tril_indices(self.n_own, -1)[1]) / 2


class Priors(NamedTuple):
    """One block's: its coefficients' means and SDs, and the scale of its half-normal SDs."""

    mean: Array
    sd: Array
    spread: Array


class Matrices(NamedTuple):
    """One block's design, by unit."""

    x: Array
    z: Array


class Study(NamedTuple):
    """The arrays of a fit. They are arguments of compiled code, which other studies of their size can reuse."""

    table: Table
    given: Values
    person: Array
    matrices: tuple[Matrices, ...]
    priors: tuple[Priors, ...]
    centring: tuple[Array, ...]
    """By block: (own value, term, person), the part of a person's value that the coefficients predict."""


class Site(NamedTuple):
    precision: Array
    pull: Array
    """The precision times the place."""


class Population(NamedTuple):
    coefficients: Array
    """(term, element)."""
    root: Array
    """The Cholesky factor of the effects' covariance."""


class Sheet(NamedTuple):
    """Each person's effects at one place in their own values, with a row for each element of each block."""

    mean: Array
    sd: Array
    score: Array
    """The value is `mean + sd * score`."""


@dataclass(frozen=True)
class Hierarchy:
    """Coordinates are a list of matrices: the population's, as one column, then a sheet for each own value."""

    model: Model
    fixed: frozenset[str]
    named: frozenset[str]
    blocks: tuple[Block, ...]
    n_people: int
    one_unit_each: bool

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return in_force(self.model.parameters, self.fixed | self.named)

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        depth = max(block.n_own for block in self.blocks)
        rows = [sum(block.size for block in self.blocks if block.n_own > t) for t in range(depth)]
        return [(sum(block.width for block in self.blocks), 1), *((n, self.n_people) for n in rows)]

    def rows(self, index: int, sheet: int) -> slice:
        first = sum(block.size for block in self.blocks[:index] if block.n_own > sheet)
        return slice(first, first + self.blocks[index].size)

    def populations(self, column: Array, priors: Sequence[Priors]) -> tuple[list[Population], Array]:
        """Each block's population, and the log prior density of their coordinates."""
        xp, found, density, first = library(column), [], 0.0, 0
        for block, prior in zip(self.blocks, priors, strict=True):
            ends = first + np.cumsum([0, block.n_terms * block.size, block.n_sds, block.n_correlations])
            scores, sds, angles = (column[..., a:b, 0] for a, b in pairwise(ends))
            first = ends[-1]
            coefficients = scores.reshape(*scores.shape[:-1], block.n_terms, block.size)
            coefficients = prior.mean[:, None] + prior.sd[:, None] * coefficients
            relative = _KNEE * xp.logaddexp(0.0, sds)
            density -= (scores**2).sum(-1) / 2 + (relative**2 / 2 + xp.logaddexp(0.0, -sds)).sum(-1)
            density -= (2 * block.shapes * xp.logaddexp(angles, -angles)).sum(-1)
            root = _correlation_root(block, xp.tanh(angles)) * (prior.spread * relative)[..., None]
            found.append(Population(coefficients, root))
        return found, density

    def effects(
        self,
        populations: Sequence[Population],
        deviations: Sequence[Array],
        sites: Sequence[Site],
        study: Study,
    ) -> tuple[list[Array], list[Sheet], Array]:
        """Each block's effects as (own value, element, person), the sheets, and the coordinates' log density."""
        sheets: list[Sheet] = []
        effects: list[list[Array]] = [[] for _ in self.blocks]
        xp, density = library(populations[0].coefficients), 0.0
        for t, (deviation, site) in enumerate(zip(deviations, sites, strict=True)):
            members = [i for i, block in enumerate(self.blocks) if block.n_own > t]
            means, sds, carried = [], [], []
            for i in members:
                coefficients, root = populations[i]
                earlier = (
                    root[..., t, s, None, None] * sheets[s].score[..., self.rows(i, s), :] for s in range(t)
                )
                carried.append(sum(earlier))
                means.append(coefficients.mT @ study.centring[i][t] + carried[-1])
                sds.append(xp.broadcast_to(root[..., t, t, None, None], (*means[-1].shape[:-1], 1)))
            mean, sd = xp.concat(means, axis=-2), xp.concat(sds, axis=-2)
            shrink = 1 / xp.sqrt(1 + site.precision * sd**2)
            score = shrink * (deviation + shrink * sd * (site.pull - site.precision * mean))
            density += (xp.log(shrink) - score**2 / 2).sum((-2, -1))
            sheets.append(Sheet(mean, sd, score))
            for i, inherited in zip(members, carried, strict=True):
                effects[i].append(inherited + (sd * score)[..., self.rows(i, t), :])
        return [xp.stack(own, axis=-3) if own else None for own in effects], sheets, density

    def predictors(
        self,
        coefficients: Sequence[Array],
        effects: Sequence[Array],
        matrices: Sequence[Matrices],
        person: Array,
    ) -> list[Array]:
        """Each block on its link scale, as (unit, element). Without `person`, units are people."""
        found = []
        for beta, own, (x, z) in zip(coefficients, effects, matrices, strict=True):
            found.append(x @ beta)
            if own is not None:
                own = own.mT if person is None else own.mT[..., person, :]
                found[-1] += (z.T[..., None] * own).sum(-3)
        return found

    def values(self, predictors: Sequence[Array], given: Values) -> dict[str, Array]:
        xp = library(predictors[0])
        values: dict[str, Array] = {}
        for parameter in self.parameters:
            parts = [
                x
                for block, x in zip(self.blocks, predictors, strict=True)
                if block.parameter == parameter.name
            ]
            if not parts:
                shape = (*predictors[0].shape[:-1], *parameter.shape)
                assign(values, parameter, xp.broadcast_to(given[parameter.name], shape))
                continue
            value = xp.concat([parameter.link.undo(parts[0]), *map(xp.exp, parts[1:])], axis=-1)
            assign(values, parameter, parameter.assemble(value, values))
        return values

    def log_density(self, coordinates: Sequence[Array], sites: Sequence[Site], study: Study) -> Array:
        """JAX: of the posterior, with every stage of the likelihood and no padding."""
        populations, prior = self.populations(coordinates[0], study.priors)
        effects, _, own = self.effects(populations, coordinates[1:], sites, study)
        coefficients = [population.coefficients for population in populations]
        person = None if self.one_unit_each else study.person
        values = self.values(self.predictors(coefficients, effects, study.matrices, person), study.given)

        def log_likelihood(values: Values, table: Table) -> Array:
            return table["count"] * sum(stage.log_prob(values, table) for stage in self.model.stages)

        return prior + own + jax.vmap(log_likelihood)(jax.lax.optimization_barrier(values), study.table).sum()

    def from_prior(self, n: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Independent draws of the coordinates, for sites of zero."""
        parts: list[Any] = []
        for block in self.blocks:
            parts.append(rng.normal(size=(n, block.n_terms * block.size)))
            parts.append(sd_coordinate(np.abs(rng.normal(size=(n, block.n_sds)))))
            parts.append(np.arctanh(2 * rng.beta(block.shapes, block.shapes, (n, block.n_correlations)) - 1))
        return [np.hstack(parts)[..., None], *(rng.normal(size=(n, *shape)) for shape in self.shapes[1:])]


def sd_coordinate(relative: Array) -> Array:
    return np.log(np.expm1(relative / _KNEE))


def _correlation_root(block: Block, correlations: Array) -> Array:
    xp, size = library(correlations), block.n_own
    if not block.n_correlations:
        return np.eye(size)
    below = np.tril_indices(size, -1)
    if block.covariance == "full":
        placing = np.zeros((len(below[0]), size, size))
        placing[np.arange(len(placing)), *below] = 1
        partial = xp.tensordot(correlations, placing, axes=1)
    else:  # One correlation between 0 and 1 for every pair.
        shared = (1 + correlations[..., None]) / 2
        partial = np.tri(size, k=-1) * shared / (1 + np.arange(size) * shared)
    left = xp.exp(xp.log1p(-(partial**2)) @ np.tri(size, k=-1).T / 2)
    return (partial + np.eye(size)) * left

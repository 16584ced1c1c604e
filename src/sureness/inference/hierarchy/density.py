"""The hierarchical model that every likelihood gets, and the coordinates in which it is sampled.

On its link scale, a parameter's value for a unit is `x @ coefficients + z @ effects[person]`, where a person's
effects are multivariate normal. Everything here runs under `jit`, and in NumPy with a leading axis of draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import jax
import numpy as np

from sureness.inference.hierarchy.blocks import Block
from sureness.inference.hierarchy.effects import Normal, Site
from sureness.inference.hierarchy.families import CellBlock, placed
from sureness.inference.hierarchy.totals import by_unit
from sureness.inference.search.space import assign, in_force
from sureness.models.base import Model, Table
from sureness.models.parameters import Array, Parameter, Values, library


class Matrices(NamedTuple):
    """One block's design, by unit."""

    x: Array
    z: Array


class Inputs(NamedTuple):
    """The arrays of a fit. They are arguments of compiled code, which other studies of their size can reuse."""

    table: Table
    fixed: Values
    person: Array
    matrices: tuple[Matrices, ...]
    priors: tuple[Any, ...]
    centring: tuple[Array, ...]
    """By block: (own value, term, person), the part of a person's value that the coefficients predict."""
    anchors: Array
    """Each item's weight in the origin of the items' parameters."""


@dataclass(frozen=True)
class Hierarchy:
    """Coordinates are a list of matrices: the population's, as one column, then the stacks of random effects.

    Blocks with the same number of random effects a person form a group. Their first random effects are stacked into
    one array of (element of each block, person), their second ones into another, and so on.
    """

    model: Model
    fixed_names: frozenset[str]
    named: frozenset[str]
    blocks: tuple[Block | CellBlock, ...]
    n_people: int
    one_unit_each: bool
    n_items: int = 0

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return in_force(self.model.parameters, self.fixed_names | self.named)

    @cached_property
    def groups(self) -> list[tuple[list[int], slice]]:
        """Each group's blocks, and its place among the stacks."""
        kinds = [(block.n_stacks, block.per_item, type(block)) for block in self.blocks]
        distinct = [kind for kind in dict.fromkeys(kinds) if kind[0]]
        ends = pairwise(accumulate((kind[0] for kind in distinct), initial=0))
        return [
            ([i for i, k in enumerate(kinds) if k == kind], slice(*end))
            for kind, end in zip(distinct, ends, strict=True)
        ]

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        shapes = [(sum(block.width for block in self.blocks), 1)]
        for members, _ in self.groups:
            first, rows = self.blocks[members[0]], sum(self.blocks[i].rows for i in members)
            shapes += [(rows, self.n_items if first.per_item else self.n_people)] * first.n_stacks
        return shapes

    @cached_property
    def of_people(self) -> list[bool]:
        """For each matrix of coordinates, whether its columns are people."""
        firsts = (self.blocks[members[0]] for members, _ in self.groups)
        return [False, *(not block.per_item for block in firsts for _ in range(block.n_stacks))]

    def leaders(self, members: Sequence[int]) -> list[int]:
        """The rows of a group that its followers move with, if it has any."""
        followers = {p.name for p in self.parameters if p.ordered or p.adjusts}
        follows = [self.blocks[i].parameter in followers for i in members for _ in range(self.blocks[i].rows)]
        return [row for row, x in enumerate(follows) if not x] * any(follows)

    def blank_sites(self) -> list[Site]:
        """They say nothing, so the deviations are the scores."""
        return [
            Site(np.zeros(shape), np.zeros(shape), np.zeros((len(self.leaders(members)), *shape)))
            for members, stacks in self.groups
            for shape in self.shapes[1:][stacks]
        ]

    def place(self, index: int) -> tuple[slice, slice]:
        """A block's stacks, and its rows in them."""
        members, stacks = next(group for group in self.groups if index in group[0])
        first = sum(self.blocks[i].rows for i in members if i < index)
        return stacks, slice(first, first + self.blocks[index].rows)

    def populations(self, column: Array, priors: Sequence[Any]) -> tuple[list[Any], Array]:
        """Each block's population, and the log prior density of their coordinates."""
        ends = pairwise(accumulate((block.width for block in self.blocks), initial=0))
        found = [
            block.population(column[..., first:last, 0], prior)
            for block, prior, (first, last) in zip(self.blocks, priors, ends, strict=True)
        ]
        return [population for population, _ in found], sum(density for _, density in found)

    @cached_property
    def cell_blocks(self) -> dict[int, CellBlock]:
        return {i: block for i, block in enumerate(self.blocks) if isinstance(block, CellBlock)}

    def normals(self, populations: Sequence[Any], sites: Sequence[Site], inputs: Inputs) -> list[Normal]:
        """The distribution of each group's effects."""
        xp, found = library(populations[0].coefficients), []
        for members, stacks in self.groups:
            if members[0] in self.cell_blocks:
                parts = [self.cell_blocks[i].normal(populations[i], inputs.centring[i]) for i in members]
                mean, sd = (xp.concat(part, axis=-2) for part in zip(*parts, strict=True))
                found.append(Normal([mean], [[sd]], sites[stacks]))
                continue
            own = range(stacks.stop - stacks.start)
            means = [
                xp.concat([populations[i].coefficients.mT @ inputs.centring[i][t] for i in members], axis=-2)
                for t in own
            ]
            roots = xp.stack(
                [populations[i].root for i in members for _ in range(self.blocks[i].size)], axis=-1
            )
            root = [[roots[..., t, s, :, None] for s in range(t + 1)] for t in own]
            found.append(Normal(means, root, sites[stacks], self.leaders(members)))
        return found

    def effects(
        self,
        populations: Sequence[Any],
        deviations: Sequence[Array],
        sites: Sequence[Site],
        inputs: Inputs,
    ) -> tuple[list[Array], dict[bool, Array]]:
        """Each block's effects as (own value, element, person); and the deviations' log density, by `per_item`."""
        effects: list[Array] = [None] * len(self.blocks)
        density: dict[bool, Array] = {False: 0.0, True: 0.0}
        for (members, stacks), normal in zip(
            self.groups, self.normals(populations, sites, inputs), strict=True
        ):
            scores = normal.scores(deviations[stacks])
            stacked = library(scores[0]).stack(normal.effects(scores), axis=-3)
            density[self.blocks[members[0]].per_item] += normal.log_density(scores)
            for i in members:
                effects[i] = stacked[..., self.place(i)[1], :]
                if self.blocks[i].per_item:
                    precision = sites[stacks][0].precision[self.place(i)[1]]
                    effects[i], pinned = _anchored(effects[i], inputs.anchors, populations[i].root, precision)
                    density[True] = density[True].sum(-1) + pinned
                if block := self.cell_blocks.get(i):
                    y = effects[i][..., 0, :, :] + normal.mean[0][..., self.place(i)[1], :]
                    effects[i] = block.effects(populations[i], inputs.centring[i], y)
                    if not isinstance(y, np.ndarray):  # Only the sampler needs the density.
                        density[False] += block.correction(populations[i], inputs.centring[i], y)
        return effects, density

    def predictors(
        self,
        coefficients: Sequence[Array],
        effects: Sequence[Array],
        matrices: Sequence[Matrices],
        person: Array,
    ) -> list[Array]:
        """Each block on its link scale, as (unit, element) or by item. Without `person`, units are people."""
        found = []
        for block, beta, own, (x, z) in zip(self.blocks, coefficients, effects, matrices, strict=True):
            if block.per_item:
                found.append(None if own is None else own[..., 0, 0, :])
                continue
            value = x @ beta
            if own is not None:
                own = own.mT if person is None else own.mT[..., person, :]
                value += sum(z[:, t, None] * own[..., t, :, :] for t in range(z.shape[1]))
            found.append(value)
        return found

    def values(self, predictors: Sequence[Array], fixed: Values, items: Array = None) -> dict[str, Array]:
        """By unit. An item's parameter is left out unless `items` has the item of each unit's cells."""
        xp = library(predictors[0])
        values: dict[str, Array] = {}
        for parameter in self.parameters:
            parts = [
                x * parameter.stretch(values)[..., None] if block.stretched and parameter.stretch else x
                for block, x in zip(self.blocks, predictors, strict=False)  # Items may be left out.
                if block.parameter == parameter.name
            ]
            if parameter.per_item:
                if items is not None:
                    found = parameter.link.undo(parts[0]) if parts else fixed[parameter.name]
                    values[parameter.name] = xp.broadcast_to(
                        found[..., items], (*predictors[0].shape[:-2], *items.shape)
                    )
                continue
            if not parts:
                shape = (*predictors[0].shape[:-1], *parameter.shape)
                assign(values, parameter, xp.broadcast_to(fixed[parameter.name], shape))
                continue
            value = xp.concat([parameter.link.undo(parts[0]), *map(xp.exp, parts[1:])], axis=-1)
            assign(values, parameter, parameter.assemble(value, values))
        return values

    def log_density(
        self, coordinates: Sequence[Array], sites: Sequence[Site], inputs: Inputs, rough: bool = False
    ) -> tuple[Array, Array]:
        """JAX: of the posterior, with no padding; and the part of it that each person's own coordinates change."""
        prior, items, own, cells = self._terms(coordinates, sites, inputs, rough)
        own += cells if self.one_unit_each else jax.ops.segment_sum(cells, inputs.person, self.n_people)
        return prior + jax.numpy.sum(items) + own.sum(), own

    def _terms(
        self, coordinates: Sequence[Array], sites: Sequence[Site], inputs: Inputs, rough: bool
    ) -> tuple[Array, ...]:
        populations, prior = self.populations(coordinates[0], inputs.priors)
        effects, own = self.effects(populations, coordinates[1:], sites, inputs)
        coefficients = [population.coefficients for population in populations]
        person = None if self.one_unit_each else inputs.person
        values = self.values(
            self.predictors(coefficients, effects, inputs.matrices, person),
            inputs.fixed,
            inputs.table.get("item"),
        )

        def log_likelihood(values: Values, table: Table) -> Array:
            return (table["count"] * sum(stage.at(values, table, rough) for stage in self.model.stages)).sum()

        values = jax.lax.optimization_barrier(values)
        if not (cut := [(i, block) for i, block in self.cell_blocks.items() if block.cut is not None]):
            return prior, own[True], own[False], by_unit(log_likelihood, values, inputs.table)
        ((i, block),) = cut
        halves = placed(block.log_halves(populations[i]), inputs.centring[i])
        for side, span in enumerate(block.halves):
            middle = {block.parameter: np.full(len(inputs.person), np.mean(span))}
            cells = by_unit(log_likelihood, values | middle, inputs.table)
            by_own = jax.ops.segment_sum(cells[:, None] * inputs.matrices[i].z, inputs.person, self.n_people)
            halves = halves.at[side].add(by_own.T)
        return prior, own[True], own[False] + jax.nn.logsumexp(halves, 0).sum(0), 0 * cells

    def from_prior(self, inputs: Inputs, n: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Independent draws of the coordinates, for sites of zero."""
        parts = [
            block.from_prior(prior, n, rng) for block, prior in zip(self.blocks, inputs.priors, strict=True)
        ]
        column, stacks = (
            np.hstack(parts)[..., None],
            [rng.normal(size=(n, *shape)) for shape in self.shapes[1:]],
        )
        populations, _ = self.populations(column, inputs.priors)
        for i, block in self.cell_blocks.items():
            if block.n_stacks:
                (mean, sd), (stack, rows) = block.normal(populations[i], inputs.centring[i]), self.place(i)
                stacks[stack.start][:, rows] = (
                    block.draw(populations[i], inputs.centring[i], rng) - mean
                ) / sd
        return [column, *stacks]


def _anchored(items: Array, anchors: Array, sd: Array, precision: Array) -> tuple[Array, Array]:
    """Items from their origin, so that they needn't move in step with every person; and a term of the log density.

    A shift of all items then means nothing, but would wander as far as their prior lets it, in steps as small as the
    data allow each item. The term swaps its prior for one a few steps wide, which leaves all else as it is.
    """
    xp, origin = library(items), (items * anchors).sum(-1, keepdims=True)
    sd = sd[..., None]
    wide, narrow = sd**2 / len(anchors), (anchors**2 / (precision / 25 + sd**-2)).sum(-1, keepdims=True)
    swap = items.mean(-1, keepdims=True) ** 2 / wide - origin**2 / narrow + xp.log(wide / narrow)
    return items - origin, swap.sum((-3, -2, -1)) / 2

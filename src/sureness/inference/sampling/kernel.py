"""Hamiltonian Monte Carlo in turns: first every person moves, and then the population with any items.

Given the population, people are independent. So each has a step size of their own, and accepts or declines their own
move: steps needn't shrink as a study grows, or for its most awkward person. Momentum is only partly renewed between
turns, which carries the chain along directions in which the people and the population must move together.

Where a model has a rough likelihood, its gradient steers the leaps, and the exact one decides whether to accept. The
posterior is the same.

A *block* is a person, or the population, which comes last.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from sureness.inference import runtime
from sureness.inference.hierarchy.density import Hierarchy, Inputs
from sureness.inference.sampling.geometry import Geometry
from sureness.models.parameters import Array

_ACCEPTANCE = 0.85
_WILD, _SHORT = 1000.0, 0.35  # An error in the energy, and a share of the usual step.
STRETCH = 24
"""Iterations in one call of compiled code, between which progress shows and Ctrl-C works."""


class State(NamedTuple):
    position: Array
    momentum: Array
    step: Array
    """By block, as is the next."""
    bar: Array
    """A move is taken if the ratio of densities exceeds the size of this, which drifts through −1 to 1.

    Refusals turn the momentum round, and they do less harm when they come together (Neal 2020, arXiv:2001.11950).
    """


class Tuning(NamedTuple):
    leaps: Array
    """How many steps the people take in a turn, and how many the population."""
    friction: Array
    """The rate at which momentum is renewed."""
    rate: Array
    """How fast the step sizes learn; 0 outside the warm-up."""


class Noise(NamedTuple):
    """With a leading axis of iterations. NumPy makes it faster than XLA does, and with nothing to compile."""

    momentum: Array
    jitter: Array
    drift: Array


class Point(NamedTuple):
    heights: Array
    """By block: each person's part of the log density, and then all of it."""
    gradient: Array


class Steps(NamedTuple):
    position: Array
    gradient: Array
    heights: Array
    diverging: Array
    """Whether the population's move went wild even in short steps, which shows a part that no step can enter."""


def _spread(hierarchy: Hierarchy, by_block: Array) -> Array:
    """Each coordinate's block's value."""
    parts = zip(hierarchy.of_people, hierarchy.shapes, strict=True)
    return jnp.concat(
        [jnp.broadcast_to(by_block[:-1] if own else by_block[-1], x).ravel() for own, x in parts]
    )


def _kinetic(hierarchy: Hierarchy, geometry: Geometry, momentum: Array) -> Array:
    parts = list(zip(hierarchy.of_people, geometry.split(momentum**2 / 2), strict=True))
    people = sum((x.sum(0) for own, x in parts if own), jnp.zeros(hierarchy.n_people))
    return jnp.append(people, sum(x.sum() for own, x in parts if not own))


def _heights(
    hierarchy: Hierarchy, inputs: Inputs, geometry: Geometry, position: Array, rough: bool
) -> tuple[Array, Array]:
    coordinates = jax.lax.optimization_barrier(geometry.coordinates(position))
    total, people = hierarchy.log_density(coordinates, geometry.sites, inputs, rough)
    return total, jnp.append(people, total)


@partial(runtime.compiled, for_sampling=True, static_argnums=0)
def heights_at(hierarchy: Hierarchy, inputs: Inputs, geometry: Geometry, positions: Array) -> Array:
    return jax.lax.map(lambda position: _heights(hierarchy, inputs, geometry, position, False)[1], positions)


def _point(
    hierarchy: Hierarchy, inputs: Inputs, geometry: Geometry, position: Array, known: Array, wanted: Array
) -> Point:
    """The heights may be left as they are `known`, unless they are `wanted`."""
    at = partial(_heights, hierarchy, inputs, geometry)
    gradient, heights = jax.grad(at, has_aux=True)(position, True)
    if any(stage.rough for stage in hierarchy.model.stages):
        heights = jax.lax.cond(wanted, lambda: at(position, False)[1], lambda: known)
    return Point(heights, gradient)


@partial(runtime.compiled, for_sampling=True, static_argnums=0)
def advance(
    hierarchy: Hierarchy,
    inputs: Inputs,
    geometry: Geometry,
    state: State,
    tuning: Tuning,
    noise: Noise,
    n: Array,
) -> tuple[State, Steps]:
    """`n` turns, two for each iteration. The density appears in it once, so that it is compiled once."""
    each, population = partial(_spread, hierarchy), jnp.arange(hierarchy.n_people + 1) == hierarchy.n_people

    def turn(t: Array, carry: tuple[State, Point, Steps]) -> tuple[State, Point, Steps]:
        (state, start, steps), (i, who) = carry, divmod(t, 2)
        moving, fresh = population == (who == 1), runtime.take(noise, i)
        step = moving * state.step * fresh.jitter
        kept = each(jnp.exp(-tuning.friction * tuning.leaps[who] * moving * state.step))
        momentum = kept * state.momentum + jnp.sqrt(1 - kept**2) * fresh.momentum
        sizes = each(step)

        def leap(j: Array, carry: tuple[Array, Array, Point, Point]) -> tuple[Array, Array, Point, Point]:
            (position, momentum, point, start), size = carry, sizes * (j > 0)
            momentum += jnp.where(size > 0, size / 2 * point.gradient, 0)
            position += size * momentum
            wanted = (j == tuning.leaps[who]) | (j + t == 0)
            point = _point(hierarchy, inputs, geometry, position, point.heights, wanted)
            momentum += jnp.where(size > 0, size / 2 * point.gradient, 0)
            return position, momentum, point, jax.tree.map(partial(jnp.where, j > 0), start, point)

        # Leap 0 only looks again, as it must once some people have moved and others not.
        position, ended, point, start = jax.lax.fori_loop(
            1 * ((who == 0) & (t > 0)), tuning.leaps[who] + 1, leap, (state.position, momentum, start, start)
        )
        error = start.heights - point.heights + _kinetic(hierarchy, geometry, ended)
        error = jnp.nan_to_num(error - _kinetic(hierarchy, geometry, momentum), nan=jnp.inf)
        bar = (state.bar + moving * fresh.drift + 1) % 2 - 1
        taken = moving & (jnp.abs(bar) < jnp.exp(-error))
        learned = moving * tuning.rate * (jnp.exp(-jnp.maximum(error, 0)) - _ACCEPTANCE)
        state = State(
            jnp.where(each(taken), position, state.position),
            jnp.where(each(taken), ended, each(1 - 2.0 * moving) * momentum),
            jnp.minimum(state.step * jnp.exp(learned), 1.2),
            jnp.where(taken, bar * jnp.exp(error), bar),
        )
        heights = jnp.where(taken | taken[-1], point.heights, start.heights)
        heights = heights.at[-1].add(jnp.where(taken, point.heights - start.heights, 0)[:-1].sum())
        point = Point(heights, jnp.where(taken[-1], point.gradient, start.gradient))
        new = Steps(
            state.position, point.gradient, point.heights, (error[-1] > _WILD) & (fresh.jitter[-1] < _SHORT)
        )
        return state, point, jax.tree.map(lambda all_, x: all_.at[i].set(x), steps, new)

    wide, narrow = jnp.zeros_like(noise.momentum), jnp.zeros_like(noise.jitter)
    empty = Point(narrow[0], wide[0]), Steps(wide, wide, narrow, jnp.zeros(STRETCH, bool))
    state, _, steps = jax.lax.fori_loop(0, n, turn, (state, *empty))
    return state, steps

"""A search for likelihoods whose second derivatives are too dear: many parameters, and a term for each trial.

The outer products of the trials' scores give a curvature (Berndt, Hall, Hall & Hausman, 1974), for which a rough
likelihood will do. The exact gradients correct it as the search goes (BFGS), and a damping keeps steps safe.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import lapack

from sureness.inference import runtime
from sureness.inference.search.newton import Minima, Problems
from sureness.inference.search.space import Loss, Space
from sureness.models.parameters import Array

_ROUNDS, _STEPS = 25, 25
_SAMPLE = 512  # Trials, at least.
_LEAST_GAIN = 2e-3  # In log likelihood, over a whole round.


@partial(runtime.compiled, for_sampling=True, static_argnums=0)
def _slope(loss: Loss, point: Array, data: Any) -> Array:
    return jnp.append(*jax.value_and_grad(loss)(point, point[:0], data))


@partial(runtime.compiled, static_argnums=0)
def _curvature(space: Space, point: Array, data: Any) -> Array:
    (fixed, table), (stage,) = data, space.likelihood.stages

    def one(point: Array, trial: Any) -> Array:
        return stage.at(space.decode(point, fixed), runtime.take(trial, None), rough=True)[0]

    scores = jnp.nan_to_num(jax.vmap(jax.grad(one), (None, 0))(point, table)).clip(-1e5, 1e5)
    return scores.T * table["count"] @ scores


def _step(matrix: np.ndarray, gradient: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Toward the minimum of the quadratic, holding each coordinate that meets a bound."""
    step, free = np.zeros_like(gradient), ~((below >= 0) & (gradient >= 0) | (above <= 0) & (gradient <= 0))
    while free.any():
        move = np.zeros_like(step)
        _, move[free], failed = lapack.dposv(matrix[free][:, free], -(gradient + matrix @ step)[free])
        if failed:  # Rounding has spoilt the matrix, and the next round makes a new one.
            break
        room = np.full(len(step), np.inf)
        np.divide(np.where(move > 0, above, below) - step, move, out=room, where=np.abs(move) > 1e-200)
        first = room.argmin()
        step += min(room[first], 1) * move
        if not room[first] < 1:
            break
        step[first], free[first] = (above if move[first] > 0 else below)[first], False
    return step


@np.errstate(over="ignore", invalid="ignore")  # A wild trial step is declined.
def _descend(
    slope: Callable[[np.ndarray], np.ndarray],
    curvature: Callable[[np.ndarray], np.ndarray],
    point: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
) -> Minima:
    here, damping, fell = slope(point), 1e-2, np.inf
    for _ in range(_ROUNDS):
        matrix = outer = curvature(point)
        if not np.isfinite(here).all():
            break
        before, scale = here[0], np.diag(np.diag(outer) + 1e-2)
        for _ in range(_STEPS):
            step = _step(matrix + damping * scale, here[1:], lower - point, upper - point)
            pushed = matrix @ step
            if not (promised := -step @ (here[1:] + pushed / 2)) > tolerance / 20 * min(1, 1e-4 / damping):
                break
            there = slope(tried := np.clip(point + step, lower, upper))
            ratio = (here[0] - there[0]) / promised if np.isfinite(there).all() else -np.inf
            damping = np.clip(damping * (0.2 if ratio > 0.6 else 1 if ratio > 0.1 else 5), 1e-9, 1e9)
            if ratio > -10 and (bend := step @ pushed) > 0:
                change = there[1:] - here[1:]
                # Powell's blend keeps the matrix positive.
                if (seen := step @ change) < 0.2 * bend:
                    change = pushed + (change - pushed) * 0.8 * bend / (bend - seen)
                matrix = matrix + np.outer(change, change) / (step @ change) - np.outer(pushed, pushed) / bend
            if ratio > 0:
                point, here = tried, there
        if not (fell := before - here[0]) > tolerance:
            break  # The point has hardly moved, so the curvature still holds.
    return Minima(point, here[0], here[1:], outer, np.bool_(fell < 10 * tolerance))


def _samples(data: Any) -> list[Any]:
    """The trials dealt into equal parts, each of which stands for all."""
    (fixed, table), n = data, len(data[1]["count"])
    rows = np.arange(n + -n % (parts := max(n // _SAMPLE, 1))).reshape(-1, parts).T
    return [
        (fixed, {**runtime.take(table, x % n), "count": table["count"][x % n] * parts * (x < n)})
        for x in rows
    ]


def minimise(loss: Loss, problems: Problems, tolerance: float) -> Minima:
    """For a rough loss, a sample of the trials gives the curvature."""

    def solve(i: int) -> Minima:
        start, lower, upper, _, data = runtime.take(problems, i)
        data, samples = jax.device_put((data, _samples(data)[: 1 if loss.rough else None]))
        return _descend(
            lambda x: np.asarray(_slope(loss, x, data)),
            lambda x: np.mean([_curvature(loss.space, x, sample) for sample in samples], axis=0),
            np.clip(start, lower, upper),
            lower,
            upper,
            max(tolerance, _LEAST_GAIN),
        )

    start, data = problems.start[0], runtime.take(problems.data, 0)
    both = partial(_slope, loss, start, data), partial(_curvature, loss.space, start, _samples(data)[0])
    list(runtime.in_threads(operator.call, both))  # They compile at once.
    return jax.tree.map(lambda *x: np.stack(x), *runtime.in_threads(solve, range(len(problems.start))))

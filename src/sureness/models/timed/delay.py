"""A density of decision times, averaged over a uniform delay, in two ways.

Each takes the `latest` decision time that a trial allows, and the `spread` of the delay.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as keep

from sureness.models import normal
from sureness.models.parameters import Array

Density = Callable[[Array], Array]
SOONEST = 1e-6


def rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes from 0 to 1, and weights that sum to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return (nodes + 1) / 2, weights / 2


def by_trial(density: Density, latest: Array, spread: Array, size: int) -> Array:
    """With nodes of its own for each trial, even in √t. `density` gets times as (node, trial)."""
    if size == 1:
        return density(jnp.maximum(latest, SOONEST)[None])[..., 0, :] * (latest > 0)
    spread, (nodes, weights) = jnp.maximum(spread, SOONEST), rule(size)
    first, last = (jnp.sqrt(jnp.maximum(x, SOONEST)) for x in (latest - spread, latest))
    root = keep(first + (last - first) * nodes[:, None])
    return (density(root**2) * root * weights[:, None]).sum(-2) * 2 * (last - first) / spread


def by_kind(density: Density, kind: Array, latest: Array, spread: Array, longest: Array, n: int) -> Array:
    """From each kind of trial's distribution function, so that the cost hardly grows with the trials.

    `density` gets a grid of times, and gives (kind, time). The grid is even in t^¼, and Simpson's rule sums its `n`
    panels. The log of that sum is smooth even where the density rises steeply from 0, so it is what is interpolated.
    """
    x = np.arange(1, 2 * n + 1) / (2 * n)
    heights = keep(density(longest * x**4) * (4 * longest * x**3 / n))
    ends, place = 2 * np.arange(1, n + 1), np.arange(1, 2 * n + 1)[:, None]
    simpson = np.where(place % 2, 4, 2) * (place < ends) + (place == ends)
    below = heights @ (simpson / 6) + normal.TINY
    log, slope = jnp.log(below), heights[:, 1::2] / below
    panels = keep(jnp.stack([log[:, :-1], jnp.diff(log), slope[:, :-1], slope[:, 1:]], -1)).reshape(-1, 4)

    spread = jnp.maximum(spread, SOONEST)
    times = jnp.maximum(jnp.stack([latest - spread, latest]) / longest, n**-4.0)
    at = keep(jnp.sqrt(jnp.sqrt(times)) * n - 1)
    panel = jnp.clip(at.astype(int), 0, n - 2)
    (start, rise, first, last), f = jnp.moveaxis(panels[kind * (n - 1) + panel], -1, 0), at - panel
    found = jnp.exp(start + f * rise + f * (1 - f) * ((1 - f) * (first - rise) + f * (rise - last)))
    return (found[1] - found[0]) / spread

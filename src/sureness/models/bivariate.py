"""The bivariate normal distribution, with the closed-form derivatives of a cell's log probability.

Each barrier makes the compiler keep a row's values. Without them it recomputes the quadrature for every
parameter's derivative, which is fifteen times as slow.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as keep

from sureness.models import normal
from sureness.models.parameters import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
Arrays = tuple[Array, ...]


def _dependence(h: Array, k: Array, rho: Array) -> Array:
    """Φ₂(h, k; ρ) − Φ(h) Φ(k), the integral of the density over the correlation.

    In u = atanh ρ the integrand stays smooth as ρ nears 1, so one Gauss-Legendre rule serves every ρ.
    """
    end = jnp.arctanh(rho) / 2
    apart, along, both = (h - k) ** 2 / 8, (h + k) ** 2 / 8, (h * h + k * k) / 4
    growth = jnp.exp(end * (1 + _NODES))
    weight, up, down = keep((end * _WEIGHTS / (math.pi * (growth + 1 / growth)), growth**2, growth**-2))
    # Unrolled, the sum is one vectorised loop over cells, with no array of cells by nodes.
    return sum(weight[i] * jnp.exp(-both - apart * up[i] - along * down[i]) for i in range(len(_NODES)))


@jax.jit
def strip(h: Array, low: Array, high: Array, rho: Array) -> Array:
    """P(X < h, low < Y < high) for standard normal X and Y, whose correlation is the scalar `rho`."""
    h, low, high = jnp.broadcast_arrays(h, low, high)
    below, above = _dependence(h, jnp.stack([low, high]), rho)
    return normal.cdf(h) * normal.between(low, high) + above - below


@jax.custom_jvp
def log_strip(h: Array, low: Array, high: Array, rho: Array) -> Array:
    return normal.log(strip(h, low, high, rho))


@log_strip.defjvp
def _log_strip_jvp(primals: Arrays, tangents: Arrays) -> tuple[Array, Array]:
    value, slopes = _with_slopes(*primals)
    return value, _dot(slopes, tangents)


def _dot(left: Arrays, right: Arrays) -> Array:
    return sum(a * b for a, b in zip(left, right, strict=True))


def _given(x: Array, condition: Array, rho: Array) -> Array:
    return (x - rho * condition) * jax.lax.rsqrt((1 - rho) * (1 + rho))


def _parts(h: Array, low: Array, high: Array, rho: Array) -> tuple[Array, Arrays, Arrays]:
    """The log probability, its slopes, and the share of its slope in ρ that each corner has."""
    h, low, high = keep((h, low, high))
    mass = keep(strip(h, low, high, rho))
    inverse = jnp.where(mass > normal.TINY, 1 / jnp.maximum(mass, normal.TINY), 0)
    at_h = normal.density(h) * inverse
    edges = ((-1, low), (1, high))
    by_h = at_h * normal.between(_given(low, h, rho), _given(high, h, rho))
    by_edge = [sign * normal.density(k) * normal.cdf(_given(h, k, rho)) * inverse for sign, k in edges]
    corners = [sign * at_h * normal.density(_given(k, h, rho)) * _given(1.0, 0.0, rho) for sign, k in edges]
    by_h, by_edge, corners = keep((by_h, by_edge, corners))
    return normal.log(mass), (by_h, *by_edge, sum(corners)), tuple(corners)


@jax.custom_jvp
def _with_slopes(h: Array, low: Array, high: Array, rho: Array) -> tuple[Array, Arrays]:
    return _parts(h, low, high, rho)[:2]


@_with_slopes.defjvp
def _with_slopes_jvp(primals: Arrays, tangents: Arrays) -> tuple[tuple[Array, Arrays], tuple[Array, Arrays]]:
    h, low, high, rho = primals
    value, slopes, (at_low, at_high) = _parts(*primals)
    by_h, by_low, by_high, by_rho = slopes
    r = _given(1.0, 0.0, rho)
    corners = [(at, _given(k, h, rho), _given(h, k, rho)) for at, k in ((at_low, low), (at_high, high))]
    # Second derivatives of the probability, over the probability; the upper triangle.
    second = {
        (0, 0): -h * by_h - rho * by_rho,
        (0, 1): at_low,
        (0, 2): at_high,
        (0, 3): -r * sum(at * b for at, _, b in corners),
        (1, 1): -low * by_low - rho * at_low,
        (1, 2): 0.0,
        (1, 3): -r * at_low * corners[0][1],
        (2, 2): -high * by_high - rho * at_high,
        (2, 3): -r * at_high * corners[1][1],
        (3, 3): r * r * sum(at * (rho + a * b) for at, a, b in corners),
    }
    second = keep({(i, j): entry - slopes[i] * slopes[j] for (i, j), entry in second.items()})
    rows = (tuple(second[min(i, j), max(i, j)] for j in range(4)) for i in range(4))
    return (value, slopes), (_dot(slopes, tangents), tuple(_dot(row, tangents) for row in rows))

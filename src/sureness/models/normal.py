"""Normal probabilities that keep their accuracy in the tails, and are cheap to differentiate twice."""

import math
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as keep
from scipy import special

from sureness.models.parameters import Array

FAR = 1e3
"""Stands for an infinite edge, where a true infinity would make derivatives NaN."""
ENDLESS = 100 * FAR  # Far even in units of the largest noise.
TINY = 1e-100  # Its square and cube, which second derivatives divide by, don't underflow.
_SPAN = 24.0  # Log odds up to half a million, a score of about FAR.


def density(x: Array) -> Array:
    return jnp.exp(-x * x / 2) / math.sqrt(2 * math.pi)


@jax.custom_jvp
def cdf(x: Array) -> Array:
    return jax.lax.erfc(-x / math.sqrt(2)) / 2


# Without the barrier XLA works out the density again in each loop that needs it.
cdf.defjvps(lambda tangent, _, x: keep(density(x)) * tangent)


def log(probability: Array) -> Array:
    """Finite for an impossible cell, so that an empty one adds nothing."""
    return jnp.log(jnp.where(probability > TINY, probability, TINY))


def between(low: Array, high: Array) -> Array:
    """Φ(high) − Φ(low), from the nearer tail."""
    side = jnp.where(low + high > 0, -1.0, 1.0)
    return side * (cdf(side * high) - cdf(side * low))


def bins(edges: Array) -> Array:
    """The mass between neighbouring edges on the last axis, from the nearer tail of each edge."""
    side = jnp.where(edges > 0, -1.0, 1.0)
    return keep(jnp.diff(keep(side * cdf(side * edges))) - jnp.diff(side) / 2)


@cache
def _series() -> np.ndarray:
    """Chebyshev coefficients of score / odds · q^¼ in log q, where q = 1 + (odds / 3)². It is nearly constant."""

    def ratio(x: np.ndarray) -> np.ndarray:
        stretch = (x + 1) / 2 * _SPAN
        odds = 3 * np.sqrt(np.expm1(stretch))
        return -special.ndtri_exp(special.log_expit(-odds)) / odds * np.exp(stretch / 4)

    return np.polynomial.chebyshev.chebinterpolate(ratio, 44)


@jax.custom_jvp
def score_of_odds(log_odds: Array) -> Array:
    """Φ⁻¹(logistic(log_odds)), also where the probability would round to 0 or 1. Relative error is under 1e-9."""
    square = keep(1 + (log_odds / 3) ** 2)
    x = keep(jnp.minimum(jnp.log(square) * (2 / _SPAN) - 1, 1))
    last = before = 0.0
    for coefficient in _series()[:0:-1]:  # Clenshaw's recurrence.
        last, before = 2 * x * last + (coefficient - before), last
    return keep((x * last + _series()[0] - before) * log_odds / jnp.sqrt(jnp.sqrt(square)))


@score_of_odds.defjvp
def _score_of_odds_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (log_odds,), (tangent,) = primals, tangents
    score, size = score_of_odds(log_odds), jnp.abs(log_odds)
    slope = (
        math.sqrt(2 * math.pi) * jnp.exp(jnp.minimum(score * score / 2 - size, 0)) / (1 + jnp.exp(-size)) ** 2
    )
    return score, keep(slope) * tangent


def log_between(low: Array, high: Array) -> Array:
    """log(Φ(high) − Φ(low)). Beyond 20 SDs it goes on as the log density does, so a search can find its way back."""
    upper = low + high > 0
    near, far = keep((jnp.where(upper, low, -high), jnp.where(upper, high, -low)))
    excess = jnp.maximum(near - 20, 0)
    return log(keep(cdf(excess - near) - cdf(excess - far))) - excess * (20 + excess / 2)

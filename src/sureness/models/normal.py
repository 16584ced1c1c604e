"""Normal probabilities that keep their accuracy in the tails, and are cheap to differentiate twice."""

import math

import jax
import jax.numpy as jnp

from sureness.models.parameters import Array

FAR = 1e3
"""Stands for an infinite edge, where a true infinity would make derivatives NaN."""
TINY = 1e-100  # Its square and cube, which second derivatives divide by, don't underflow.
_UNDERFLOW = 600.0


def density(x: Array) -> Array:
    return jnp.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def cdf(x: Array) -> Array:
    return jax.lax.erfc(-x / math.sqrt(2)) / 2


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
    return jnp.diff(side * cdf(side * edges)) - jnp.diff(side) / 2


@jax.custom_jvp
def score_of_odds(log_odds: Array) -> Array:
    """Φ⁻¹(logistic(log_odds)), also where the probability itself would round to 0 or 1."""
    size = jnp.abs(log_odds)
    near = -jax.scipy.special.ndtri(jax.nn.sigmoid(-jnp.minimum(size, _UNDERFLOW)))
    far = jnp.sqrt(2 * jnp.maximum(size, _UNDERFLOW))
    for _ in range(3):
        far = jnp.sqrt(2 * (jnp.maximum(size, _UNDERFLOW) - jnp.log(far * math.sqrt(2 * math.pi)) - far**-2))
    return jnp.sign(log_odds) * jnp.where(size < _UNDERFLOW, near, far)


@score_of_odds.defjvp
def _score_of_odds_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (log_odds,), (tangent,) = primals, tangents
    score = score_of_odds(log_odds)
    log_slope = score * score / 2 - jax.nn.softplus(log_odds) - jax.nn.softplus(-log_odds)
    return score, math.sqrt(2 * math.pi) * jnp.exp(log_slope) * tangent

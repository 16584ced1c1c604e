"""Warm-up's estimate of the posterior's shape, which lets the sampler move in nearly independent coordinates.

Each person's parameters get a dense matrix of their own, since CNCB's lie on a ridge, and so does the population.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np

from sureness.inference.hierarchy.density import Hierarchy, Inputs
from sureness.inference.hierarchy.effects import Normal, Site
from sureness.models.parameters import Array

_SLOW = 6
"""How many directions of the population, the slowest to mix, the people's coordinates follow."""
_DAMPING = 0.2


class Geometry(NamedTuple):
    """The hierarchy's coordinates are `centre + root @ position`, column by column, plus a shear.

    Where the data leave a person's boost open, it follows the population's, and their noise follows it along the
    ridge. The shear takes that out: it adds `shear @ slow @ (the population's coordinates)` to the random effects.
    """

    centres: list[Array]
    roots: list[Array]
    """As (row, row, column)."""
    sites: list[Site]
    slow: Array
    shears: list[Array]
    """As (direction, row, column)."""

    def split(self, position: Array) -> list[Array]:
        ends = np.cumsum([0, *(centre.size for centre in self.centres)])
        return [
            position[..., first:last].reshape(*position.shape[:-1], *centre.shape)
            for (first, last), centre in zip(pairwise(ends), self.centres, strict=True)
        ]

    def _sheared(self, column: Array) -> list[Array]:
        moved = (column - self.centres[0])[..., 0] @ self.slow.T
        if isinstance(moved, np.ndarray):
            return [0.0, *(np.tensordot(moved, shear, axes=1) for shear in self.shears)]
        return [0.0, *(sum(moved[k] * part for k, part in enumerate(shear)) for shear in self.shears)]

    def coordinates(self, position: Array) -> list[Array]:
        parts = zip(self.centres, self.roots, self.split(position), strict=True)
        found = [centre + _times(root, part) for centre, root, part in parts]
        return [x + shear for x, shear in zip(found, self._sheared(found[0]), strict=True)]

    def position(self, coordinates: Sequence[np.ndarray]) -> np.ndarray:
        parts = zip(self.centres, self.roots, coordinates, self._sheared(coordinates[0]), strict=True)
        found = [_times(_inverse(root), x - centre - shear) for centre, root, x, shear in parts]
        return np.hstack([part.reshape(len(part), -1) for part in found])

    def gradients(self, by_position: np.ndarray) -> list[np.ndarray]:
        """By the hierarchy's coordinates."""
        parts = zip(self.roots, self.split(by_position), strict=True)
        found = [_times(_inverse(root).transpose(1, 0, 2), part) for root, part in parts]
        return [found[0] - _through(self.slow, self.shears, found[1:]), *found[1:]]


def _through(slow: np.ndarray, shears: Sequence[np.ndarray], gradients: Sequence[np.ndarray]) -> Array:
    """What the random effects' gradients add to the population's, through the shear."""
    return sum(
        (np.tensordot(g, s, axes=((1, 2), (1, 2))) @ slow)[..., None]
        for s, g in zip(shears, gradients, strict=True)
    )


def _times(matrices: Array, columns: Array) -> Array:
    if isinstance(columns, np.ndarray):
        return (matrices.transpose(2, 0, 1) @ columns.T).T
    return matrices[..., 0] @ columns if matrices.shape[-1] == 1 else _unrolled(matrices, columns)


def _combine(parts: Iterable[Array], weights: Array) -> Array:
    weights = jax.lax.optimization_barrier(weights)
    return jax.lax.optimization_barrier(sum(part * weights[i] for i, part in enumerate(parts)))


@jax.custom_vjp
def _unrolled(matrices: Array, columns: Array) -> Array:
    """One vectorised loop over people, in both directions; XLA's own transpose of it is ten times as slow."""
    return _combine((matrices[:, i] for i in range(len(columns))), columns)


_unrolled.defvjp(
    lambda matrices, x: (_unrolled(matrices, x), matrices), lambda matrices, g: (None, _combine(matrices, g))
)


def _inverse(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.inv(matrices.transpose(2, 0, 1)).transpose(1, 2, 0)


def plain(centres: list[np.ndarray], sites: list[Site]) -> Geometry:
    roots = [np.repeat(np.eye(len(centre))[..., None], centre.shape[1], axis=2) for centre in centres]
    n = min(_SLOW, len(centres[0]))
    return Geometry(
        centres, roots, sites, np.zeros((n, len(centres[0]))), [np.zeros((n, *x.shape)) for x in centres[1:]]
    )


def _power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.maximum(values, 1e-12)[:, None] ** exponent) @ vectors.mT


def _root(draws: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """A square root of each column's covariance, from the draws' covariance and the gradients'.

    For a normal posterior the second is the inverse of the first, and their geometric mean is exact from few
    draws, wherever they lie (Seyboldt, Carlson & Carpenter's Fisher-divergence preconditioning).
    """
    n, size, _ = draws.shape
    draws, gradients = ((x - x.mean(0)).T for x in (draws, gradients))
    scale = (((draws**2).sum(-1) + 1e-12) / ((gradients**2).sum(-1) + 1e-12))[..., None] ** 0.25
    damping = min(_DAMPING * size / n, 1.0)
    spread, pull = (
        x @ x.mT * (1 - damping + damping * np.eye(size)) + 1e-9 * np.eye(size)
        for x in (draws / scale, gradients * scale)
    )
    half = _power(pull, 0.5)
    inverse = np.linalg.inv(half)
    return (scale * _power(inverse @ _power(half @ spread @ half, 0.5) @ inverse, 0.5)).transpose(1, 2, 0)


def _site(values: np.ndarray, gradients: np.ndarray, variance: Array, leaders: Sequence[int]) -> Site:
    """From the likelihood's gradients: what it says of each effect, given the prior of the person's others.

    What it says of a follower is for given values of the leaders.
    """
    root, rows, centre = (
        _root(values, gradients - values / variance).transpose(2, 0, 1),
        list(leaders),
        values.mean(0),
    )
    shared = root[:, rows] @ root.mT
    slopes = np.linalg.solve(shared[..., rows], shared)
    slopes[..., rows] = 0
    left = np.maximum((root**2).sum(-1) - (slopes * shared).sum(1), 1e-12).T
    precision, coupling = np.maximum(1 / left - 1 / variance, 0), slopes.transpose(1, 2, 0) / left
    pull = gradients.mean(0) + precision * centre - (coupling * centre[rows, None]).sum(0)
    return Site(precision, pull, coupling)


def adapt(
    hierarchy: Hierarchy,
    inputs: Inputs,
    old: Geometry,
    positions: np.ndarray,
    gradients: np.ndarray,
    keep: np.ndarray,
) -> tuple[Geometry, np.ndarray]:
    """The sites and matrices that these draws suggest, and the positions `keep` among them."""
    n = len(positions)
    column, *stacks = old.coordinates(np.vstack([positions, keep]))
    slope, *slopes = old.gradients(np.vstack([gradients, np.zeros_like(keep)]))
    populations, _ = hierarchy.populations(column, inputs.priors)
    sites = []
    for (_, own), before in zip(
        hierarchy.groups, hierarchy.normals(populations, old.sites, inputs), strict=True
    ):
        scores = before.scores(stacks[own])
        by_value = before.likelihood_gradient(scores, slopes[own])
        for mean, effect, gradient, row in zip(
            before.mean, before.effects(scores), by_value, before.root, strict=True
        ):
            variance = sum((x[:n] ** 2).mean(0) for x in row)
            sites.append(_site((mean + effect)[:n], gradient[:n], variance, before.leaders))
        after = Normal(before.mean, before.root, sites[own], before.leaders)
        stacks[own], slopes[own] = after.deviations(scores), after.posterior_gradient(scores, by_value)
    draws = [column, *stacks]
    roots = [_root(x[:n], gradient[:n]) for x, gradient in zip(draws, [slope, *slopes], strict=True)]
    new = plain([x[:n].mean(0) for x in draws], sites)._replace(roots=roots)
    return new, new.position([x[n:] for x in draws])


def refine(
    old: Geometry, positions: np.ndarray, gradients: np.ndarray, keep: np.ndarray
) -> tuple[Geometry, np.ndarray]:
    """Like `adapt`, but it finds the shear, for which the sites must stay as they are."""
    draws, slopes, n = old.coordinates(positions), old.gradients(gradients), len(positions)
    centres = [x.mean(0) for x in draws]
    roots = [_root(x, slope) for x, slope in zip(draws, slopes, strict=True)]
    # Whitened, a direction's variance is above 1 as far as the people's coordinates hold it back.
    whiten = np.linalg.inv(roots[0][..., 0])
    white = (draws[0] - centres[0])[..., 0] @ whiten.T
    variances, directions = (x[..., -len(old.slow) :] for x in np.linalg.eigh(white.T @ white / n))
    slow = (directions / np.sqrt(variances)).T @ whiten
    moved = white @ directions / np.sqrt(variances)
    shears = []
    for t in range(1, len(draws)):
        # A Newton step takes a draw to its conditional mean, which removes most noise from the regression.
        means = draws[t] - centres[t] + _times(roots[t], _times(roots[t].transpose(1, 0, 2), slopes[t]))
        shear = np.tensordot(moved.T, means, axes=1) / n
        noise = (means - np.tensordot(moved, shear, axes=1)).var(0).mean(-1, keepdims=True) / n
        shears.append(shear * np.maximum(1 - noise / ((shear**2).mean(-1, keepdims=True) + 1e-300), 0))
    # Far from normal, that step misleads. So each direction takes only as much shear as steadies its gradient.
    own = slopes[0][..., 0] @ roots[0][..., 0] @ directions * np.sqrt(variances)
    added = _through(np.eye(len(slow)), shears, slopes[1:])[..., 0] if shears else 0 * own
    share = np.clip(-((own - own.mean(0)) * added).mean(0) / (added.var(0) + 1e-300), 0, 1)
    shears = [shear * share[:, None, None] for shear in shears]
    for t, shear in enumerate(shears, 1):
        roots[t] = _root(draws[t] - np.tensordot(moved, shear, axes=1), slopes[t])
    roots[0] = _root(draws[0], slopes[0] + _through(slow, shears, slopes[1:]))
    new = Geometry(centres, roots, old.sites, slow, shears)
    return new, new.position(old.coordinates(keep))

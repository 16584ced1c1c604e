"""Each person's effects, from the coordinates in which they are sampled.

Centred effects sample well with much data a person and non-centred ones with little. So each effect has a *site*, a
normal approximation to its likelihood, and effects are sampled as deviations from the posterior that the sites imply.
That is the one or the other at the extremes, and any sites leave the posterior itself unchanged.

Where a person's data leave a parameter open, its value moves with the population's SD, and their rating boundaries must
move with it. So the sites of such *followers* shift with the values of the other elements, the *leaders*. No leader
depends on a follower, so this changes no volume.

Lists run over a person's own values (conditions, or an intercept and slopes), which are few, and hold arrays of
(element, person) in JAX or of (draw, element, person) in NumPy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sureness.models.parameters import Array, library

Vector = Sequence[Array]
Triangle = Sequence[Sequence[Array]]
"""The rows of a lower triangular matrix, each up to the diagonal."""


class Site(NamedTuple):
    precision: Array
    pull: Array
    """The precision times the place."""
    coupling: Array
    """As (leader, element, person): what each leader's value adds to the pull."""


def _times(matrix: Triangle, x: Vector) -> list[Array]:
    return [sum(entry * x[s] for s, entry in enumerate(row)) for row in matrix]


def _transposed_times(matrix: Triangle, x: Vector) -> list[Array]:
    return [sum(matrix[s][t] * x[s] for s in range(t, len(x))) for t in range(len(x))]


def _solve(matrix: Triangle, y: Vector) -> list[Array]:
    x: list[Array] = []
    for row, value in zip(matrix, y, strict=True):
        x.append((value - sum(a * b for a, b in zip(row, x, strict=False))) / row[-1])
    return x


def _transposed_solve(matrix: Triangle, y: Vector) -> list[Array]:
    x = list(y)
    for t in reversed(range(len(y))):
        x[t] = (x[t] - sum(matrix[s][t] * x[s] for s in range(t + 1, len(y)))) / matrix[t][t]
    return x


class Normal:
    """Values are `mean + root @ scores` for standard normal scores, whose approximate posterior this holds."""

    def __init__(
        self, mean: Vector, root: Triangle, sites: Sequence[Site], leaders: Sequence[int] = ()
    ) -> None:
        self.mean, self.root, self.sites, self.leaders, size = mean, root, sites, leaders, len(mean)
        self.factor: list[list[Array]] = []  # Cholesky's, of the scores' precision.
        for t in range(size):
            row = [
                (t == u) + sum(root[s][t] * root[s][u] * sites[s].precision for s in range(t, size))
                for u in range(t + 1)
            ]
            before = _solve(self.factor, row[:t])
            self.factor.append([*before, library(row[t]).sqrt(row[t] - sum(x * x for x in before))])

    def _offset(self, scores: Vector | None) -> list[Array]:
        """Without `scores`, it is right only for the leaders."""
        pulls = [site.pull - site.precision * m for site, m in zip(self.sites, self.mean, strict=True)]
        for t, effect in enumerate(self.effects(scores) if scores else ()):
            for row, weight in zip(self.leaders, self.sites[t].coupling, strict=True):
                pulls[t] = pulls[t] + weight * (self.mean[t][..., row, None, :] + effect[..., row, None, :])
        return _solve(self.factor, _transposed_times(self.root, pulls))

    def scores(self, deviations: Vector) -> list[Array]:
        def given(scores: Vector | None) -> list[Array]:
            shifted = [a + b for a, b in zip(deviations, self._offset(scores), strict=True)]
            return _transposed_solve(self.factor, shifted)

        return given(given(None) if self.leaders else None)

    def deviations(self, scores: Vector) -> list[Array]:
        return [
            a - b for a, b in zip(_transposed_times(self.factor, scores), self._offset(scores), strict=True)
        ]

    def effects(self, scores: Vector) -> list[Array]:
        return _times(self.root, scores)

    def log_density(self, scores: Vector) -> Array:
        """Of each person's deviations."""
        terms = (x * x / 2 + library(x).log(row[-1]) for x, row in zip(scores, self.factor, strict=True))
        return -sum(term.sum(-2) for term in terms)

    def _through_followers(self, by_deviation: Vector) -> list[np.ndarray]:
        """NumPy: what the followers add to the gradient by the leaders' values."""
        by_pull = self.effects(_transposed_solve(self.factor, by_deviation))
        found = [np.zeros_like(x) for x in by_pull]
        for total, site, x in zip(found, self.sites, by_pull, strict=True):
            total[:, list(self.leaders)] = np.einsum("lep,dep->dlp", site.coupling, x)
        return found

    def likelihood_gradient(self, scores: Vector, by_deviation: Vector) -> list[Array]:
        """By the values, from the posterior's gradient by the deviations."""
        whole = _transposed_solve(
            self.root, [a + b for a, b in zip(_times(self.factor, by_deviation), scores, strict=True)]
        )
        return [a - b for a, b in zip(whole, self._through_followers(by_deviation), strict=True)]

    def posterior_gradient(self, scores: Vector, by_value: Vector) -> list[Array]:
        """The inverse of `likelihood_gradient`."""

        def given(whole: Vector) -> list[Array]:
            return _solve(
                self.factor, [a - b for a, b in zip(_transposed_times(self.root, whole), scores, strict=True)]
            )

        return given([a + b for a, b in zip(by_value, self._through_followers(given(by_value)), strict=True)])

"""Jumps for people whose likelihood has two peaks, between which a chain seldom travels.

Given the population, people are independent. Each is offered points from a mixture of normals, one for every cluster
of their earlier draws, and picks among those and their own point by importance weights, which leaves the posterior as
it is (Andrieu, Doucet & Holenstein 2010).
"""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.cluster import vq

from sureness.inference.hierarchy.density import Hierarchy
from sureness.inference.sampling.geometry import Geometry

_PIECES = 2  # Of each chain.
_APART = (3.0, 1.0)  # The variance between the pieces' means, over that within them.
_TRIES, _CLUSTERS = 15, 6
_MOST = 64  # People. All are evaluated at once, so jumps for many cost little more than for one.


def _places(hierarchy: Hierarchy, geometry: Geometry) -> np.ndarray:
    """Each person's coordinates among all, as (person, coordinate)."""
    stacks = geometry.split(np.arange(sum(centre.size for centre in geometry.centres)))
    own = compress(stacks, hierarchy.of_people)
    return np.vstack([np.empty((0, hierarchy.n_people), int), *own]).T


class Jumps(NamedTuple):
    people: np.ndarray
    places: np.ndarray
    means: np.ndarray
    """As (cluster, person, coordinate)."""
    roots: np.ndarray
    inverses: np.ndarray

    def _log_density(self, x: np.ndarray) -> np.ndarray:
        """Of (point, person, coordinate), as (person, point)."""
        scores = self.inverses @ (x.transpose(1, 2, 0) - self.means[..., None])
        heights = np.log(np.diagonal(self.inverses, axis1=-2, axis2=-1)).sum(-1, keepdims=True)
        return special.logsumexp(heights - (scores**2).sum(-2) / 2, axis=0)

    def attempt(
        self, position: np.ndarray, by_person: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        """`by_person` gives each person's log density at each of several positions."""
        rows, offers = np.arange(len(self.people)), np.tile(position, (1 + _TRIES, 1))
        chosen = rng.integers(_CLUSTERS, size=(_TRIES, len(rows))), rows
        noise = rng.normal(size=(_TRIES, *self.places.shape, 1))
        offers[1:, self.places] = self.means[chosen] + (self.roots[chosen] @ noise)[..., 0]
        weights = by_person(offers).T[self.people] - self._log_density(offers[:, self.places])
        picked = (np.nan_to_num(weights, nan=-np.inf) + rng.gumbel(size=weights.shape)).argmax(1)
        offers[0, self.places] = offers[picked[:, None], self.places]
        return offers[0]


def _disagreement(places: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each person, the variance between the means of the chains' pieces, over that within them."""
    n = draws.shape[1] // _PIECES
    pieces = draws[:, : n * _PIECES].reshape(-1, n, draws.shape[-1])
    between, within = pieces.mean(1).var(0), np.median(pieces.var(1), axis=0) + 1e-9
    return (between / within)[places].max(-1, initial=0)


def needed(hierarchy: Hierarchy, geometry: Geometry, draws: np.ndarray, suspected: bool = False) -> bool:
    """Whether the chains disagree on a few people. Less will do if it is `suspected` of holding the population back."""
    apart = _disagreement(_places(hierarchy, geometry), draws) > _APART[suspected]
    return 0 < int(apart.sum()) <= max(3, len(apart) / 5)  # If on many, something else is slow.


def _clusters(draws: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Means and covariances. Each cluster is offered as often, so a peak that was seldom visited is not neglected."""
    variances = draws.var(0) + 1e-9
    scores = draws / np.sqrt(variances)
    labels, _ = vq.vq(scores, vq.kmeans(scores, _CLUSTERS, iter=1, thresh=1e-3, rng=rng)[0])
    groups = [draws[labels == label] for label in np.resize(np.unique(labels), _CLUSTERS)]
    means, prior = [x.mean(0) for x in groups], len(variances)
    sums = [
        (x - mean).T @ (x - mean) + np.diag(prior * variances / 4)
        for x, mean in zip(groups, means, strict=True)
    ]
    return np.array(means), np.array(
        [1.3 * total / (len(x) + prior) for total, x in zip(sums, groups, strict=True)]
    )


def learn(hierarchy: Hierarchy, geometry: Geometry, draws: np.ndarray, rng: np.random.Generator) -> Jumps:
    """From draws as (chain, draw, coordinate), for the people on whom the chains disagree most."""
    places = _places(hierarchy, geometry)
    people = np.argsort(-_disagreement(places, draws))[:_MOST]
    found = (_clusters(draws[..., own].reshape(-1, len(own)).astype(float), rng) for own in places[people])
    means, covariances = (np.stack(part, axis=1) for part in zip(*found, strict=True))
    roots = np.linalg.cholesky(covariances)
    return Jumps(people, places[people], means, roots, np.linalg.inv(roots))

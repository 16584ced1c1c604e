"""Intervals from the profile likelihood, widened for the error in the stages before."""

import numpy as np

from sureness.inference.search import newton
from sureness.inference.search.stages import Search

Z = 1.959964
_ROUNDS = 25
_CLOSE = 0.05  # In z. A last Newton step then leaves an error of about its square.


def ends(
    search: Search, peaks: newton.Minima, covariance: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each (unit, coordinate) that is `wanted`, the points at the two ends of its 95% interval.

    Returns the units, the coordinates, and the points with axes (side, pair, coordinate).
    """
    pairs = np.nonzero(wanted)
    unit, column = np.tile(pairs, 2)
    side = np.repeat([-1.0, 1.0], len(pairs[0]))
    job, n_frozen = np.arange(len(unit)), search.frozen.shape[1]
    lower, upper = (bound[unit] for bound in search.bounds())
    value, pull = peaks.value[0, unit], peaks.gradient[0, unit, :n_frozen]
    earlier = covariance[unit, :n_frozen, :n_frozen]

    # Work in `side * coordinate`, which rises outward. Begin at the farthest peak within the interval.
    reach = np.where(peaks.value[:, unit] - value < Z**2 / 2, side * peaks.point[:, unit, column], -np.inf)
    point = peaks.point[reach.argmax(0), unit]
    inside, outside = side * point[job, column], np.full(len(job), np.inf)
    limit = np.where(side > 0, upper[job, column], -lower[job, column])
    span = np.minimum((upper - lower)[job, column], 4)
    variance = covariance[unit, n_frozen + column, n_frozen + column]
    error = np.abs(variance) ** 0.5
    stride = np.where(error > 0, np.minimum(Z * error, span / 2), span / 4)
    target = np.minimum(inside + stride, limit)

    todo, peak = job[inside < limit], side * peaks.point[0, unit, column]
    for _ in range(_ROUNDS):
        if not len(todo):
            break
        here, pinned = target[todo], np.arange(point.shape[1]) == column[todo, None]
        start = np.where(pinned, (side[todo] * here)[:, None], point[todo])
        low, high = (np.where(pinned, start, bound[todo]) for bound in (lower, upper))
        part = search.take(unit[todo])
        found = part.run(part.scout(start, low, high).point if part.scored else start, low, high, 2e-3)
        root = np.sqrt(np.maximum(2 * (found.value - value[todo]), 1e-6))
        # The signed root of the deviance has variance 1, plus what it inherits from the frozen estimates.
        shift = (found.gradient[:, :n_frozen] - pull[todo]) / root[:, None]
        inflation = np.sqrt(1 + np.einsum("ji,jik,jk->j", shift, earlier[todo], shift))
        short = Z - root / inflation
        slope = side[todo] * found.gradient[:, n_frozen:][pinned] / root / inflation
        # A long stride may land where some cell is impossible and the search can't move. That doesn't show
        # the interval to have ended, so it is tried again from nearer.
        lost = (short < -Z) | ~found.converged & (short < 0)
        stride[todo] = np.where(lost, (here - inside[todo]) / 3, 2 * stride[todo])
        inside[todo] = np.where(short > 0, here, inside[todo])
        outside[todo] = np.where((short > 0) | lost, outside[todo], here)
        guess = np.where(slope > 0, here + short / np.maximum(slope, 1e-300), np.inf)
        bracketed = (guess > inside[todo]) & (guess < outside[todo])
        guess = np.where(bracketed, guess, (inside[todo] + outside[todo]) / 2)
        target[todo] = np.minimum(np.minimum(guess, inside[todo] + stride[todo]), limit[todo])
        point[todo] = np.where(lost[:, None], point[todo], found.point)
        move = np.abs(target[todo] - here) / span[todo]
        enough = np.where(np.abs(short) < _CLOSE, 0.02, 1e-4)
        todo = todo[(inside[todo] < limit[todo]) & (move > enough)]
        # Where the profile jumps from one ridge to another, the end is only bracketed.
        todo = todo[outside[todo] - inside[todo] > 0.01 * (inside[todo] - peak[todo])]
    point[job, column] = side * target
    return pairs[0], pairs[1], point.reshape(2, -1, point.shape[1])

"""The discrete CNCB analysis of one person in plain SciPy: a yardstick for speed and an independent check.

It shares no code with sureness. As a script, `scipy_cncb.py TRIALS.csv OUT.csv` fits everyone in a file
with the columns Subj_idx, Stimulus (0, 1), Response (0, 1), Confidence and DotDiff.
"""

import sys
import time
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq, minimize
from scipy.special import log_ndtr, ndtr, ndtri, owens_t

Array = NDArray[np.float64]

RESPONSES = np.array([-1.0, 1.0])
# The paper crosses two values of each. These are ours: the ridge can have a second peak near no noise.
START_NOISES, START_BOOSTS = (0.05, 1.0), (0.05, 0.8)


def cell_probabilities(
    strengths: ArrayLike, sigma: float, theta: float, noise: float, boost: float, boundaries: ArrayLike
) -> Array:
    """P(response, rating | signed strength), with axes (strength, response −1 then +1, rating)."""
    return _cells(_margins(strengths, sigma, theta), noise, boost, np.asarray(boundaries, float))


def analyse(strengths: ArrayLike, counts: ArrayLike) -> dict[str, float]:
    """Fit one person's counts, which have the axes of `cell_probabilities`."""
    strengths, counts = np.asarray(strengths, float), np.asarray(counts, float)
    # An unused rating has no width at the optimum, so dropping it saves a parameter and changes nothing.
    counts = counts[..., counts.any(axis=(0, 1))]
    sigma, theta = _probit(strengths, counts.sum(axis=2))
    margins = _margins(strengths, sigma, theta)
    fits = [_fit(margins, counts, *start) for start in product(START_NOISES, START_BOOSTS)]
    no_boost = _fit(margins, counts, 1.0, 0.0, hold_boost=True)
    equivalent = _fit(margins, counts, 1.5, 1.0, hold_boost=True)
    ideal = _fit(margins, _ideal_counts(margins, counts), 1.5, 1.0, hold_boost=True)
    log_likelihood, noise, boost = max(*fits, no_boost, equivalent)
    return {
        "sensory_noise": sigma,
        "sensory_criterion": theta,
        "confidence_noise": noise,
        "confidence_boost": boost,
        "log_likelihood": log_likelihood,
        "log_likelihood_no_boost": no_boost[0],
        "equivalent_noise": equivalent[1],
        "equivalent_noise_ideal": ideal[1],
        "efficiency": (ideal[1] / equivalent[1]) ** 2,
    }


def _margins(strengths: ArrayLike, sigma: float, theta: float) -> Array:
    """The mean evidence for each response, in sensory SDs, with axes (strength, response)."""
    return np.outer((np.asarray(strengths, float) - theta) / sigma, RESPONSES)


def _bivariate_cdf(h: Array, k: Array, rho: float, root: float) -> Array:
    """Owen's (1956) formula. `root` is √(1 − ρ²), which the caller knows without cancellation."""
    h, k = np.where(h == 0, 1e-30, h), np.where(k == 0, 1e-30, k)
    wedges = owens_t(h, (k - rho * h) / (h * root)) + owens_t(k, (h - rho * k) / (k * root))
    return (ndtr(h) + ndtr(k) - (h * k < 0)) / 2 - wedges


def _cells(
    margins: Array, noise: float, boost: float, boundaries: Array, needed: tuple[NDArray, ...] | None = None
) -> Array:
    """With `needed`, indices of (strength, response, boundary), only cells between those are valid."""
    s, r, b = needed or np.indices((*margins.shape, len(boundaries)), sparse=True)
    noise = max(noise, 1e-12)
    sd, mean = np.hypot(1 - boost, noise), margins[s, r]
    above = np.zeros((*margins.shape, len(boundaries) + 2))
    above[..., 0] = ndtr(margins)
    above[s, r, b + 1] = _bivariate_cdf(mean, (mean - boundaries[b]) / sd, (1 - boost) / sd, noise / sd)
    return np.maximum(above[..., :-1] - above[..., 1:], 0)


def _probit(strengths: Array, responses: Array) -> tuple[float, float]:
    scale = np.abs(strengths).max()

    def cost(x: Array) -> float:
        return -np.sum(responses * log_ndtr(np.outer(x[0] * strengths / scale - x[1], RESPONSES)))

    slope, offset = minimize(cost, [1.0, 0.0], method="L-BFGS-B", options={"ftol": 1e-12}).x
    return float(scale / slope), float(scale * offset / slope)


def _shares_below(counts: Array) -> Array:
    return np.cumsum(counts.sum(axis=(0, 1)))[:-1] / counts.sum()


def _fit(
    margins: Array, counts: Array, noise: float, boost: float, hold_boost: bool = False
) -> tuple[float, float, float]:
    """The log likelihood, noise and boost at the optimum reached from one start."""
    seen = counts > 0
    # With many strengths most cells are empty, and Owen's T is the whole cost.
    needed, shares = np.nonzero(seen[..., :-1] | seen[..., 1:]), counts[seen] / counts.sum()

    def cost(x: Array) -> float:
        cells = _cells(margins, x[0], boost if hold_boost else x[-1], np.cumsum(x[1 : seen.shape[2]]), needed)
        # Owen's formula subtracts numbers near ½, so what lies below this floor is rounding error.
        return -shares @ np.log(np.maximum(cells[seen], 1e-14))

    centre = np.average(margins, weights=counts.sum(axis=2))
    boundaries = centre + np.sqrt(0.5 + noise**2) * ndtri(_shares_below(counts))
    start = [noise, *np.diff(boundaries, prepend=0)]
    bounds = [(1e-6, 100), (None, None), *[(1e-4, None)] * (len(boundaries) - 1)]
    if not hold_boost:
        start, bounds = [*start, boost], [*bounds, (0, 1)]
    # The default tolerances stop part-way along the ridge in noise and boost.
    best = minimize(cost, start, method="SLSQP", bounds=bounds, options={"ftol": 1e-10, "maxiter": 300})
    return float(-best.fun * counts.sum()), float(best.x[0]), boost if hold_boost else float(best.x[-1])


def _ideal_counts(margins: Array, counts: Array) -> Array:
    """Expected counts without noise or boost, with the person's overall share of each rating."""
    trials = counts.sum(axis=(1, 2))

    def excess(boundary: float, share: float) -> float:
        return 1 - np.average(ndtr(margins - boundary).sum(axis=1), weights=trials) - share

    boundaries = [brentq(excess, 0, margins.max() + 10, args=(share,)) for share in _shares_below(counts)]
    return trials[:, None, None] * _cells(margins, 0.0, 0.0, np.array(boundaries))


def main(source: str, out: str) -> None:
    import pandas as pd

    rows = []
    for participant, trials in pd.read_csv(source).groupby("Subj_idx"):
        start = time.perf_counter()
        strengths, strength = np.unique(trials.DotDiff * (2 * trials.Stimulus - 1), return_inverse=True)
        ratings, rating = np.unique(trials.Confidence, return_inverse=True)
        counts = np.zeros((len(strengths), 2, len(ratings)))
        np.add.at(counts, (strength, trials.Response, rating), 1)
        result = analyse(strengths, counts) if len(ratings) > 1 else {}
        rows.append({"participant": participant, **result, "seconds": time.perf_counter() - start})
    pd.DataFrame(rows).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])

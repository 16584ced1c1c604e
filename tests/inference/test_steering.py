"""Neither a rough likelihood nor jumps may change the posterior, which here is known by quadrature."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm
from scipy import stats
from toys import Hasty

import sureness
from sureness.inference.sampling import jumps
from sureness.inference.search.stages import _worth_finishing
from sureness.models import registry
from sureness.models.base import Stage
from sureness.models.parameters import Parameter, Prior

MEANS, TRIALS = np.array([0.5, 0.6, -0.2, 0, 0.1, -0.1, 0.05, 0]), 10


@dataclass(frozen=True)
class Squared(Hasty):
    """The mean log time is the square of `root`, so a slow person's likelihood has two peaks."""

    name = "toy_squared"
    methods = ("bayes",)

    @property
    def stages(self):
        root = Parameter("root", "", typical=0.0, prior=Prior(0.5, 1e-3, 1e-3, least=1))
        return (Stage((root,), self._log_prob, rough=lambda *x: self._log_prob(*x, shift=0.1)),)

    def _log_prob(self, values, table, shift=0):
        return norm.logpdf(jnp.log(table["rt"]), values["root"] ** 2 + shift, 0.5)


def test_a_wrong_guide_and_jumps_leave_the_posterior_as_it_is(monkeypatch):
    monkeypatch.setattr(registry, "_models", dict(registry._models))
    monkeypatch.setattr(jumps, "needed", lambda *_: True)
    sureness.register(Squared)
    logs = MEANS[:, None] + np.linspace(-0.5, 0.5, TRIALS)
    trials = pd.DataFrame(
        {"participant": np.repeat(np.arange(len(MEANS)), TRIALS), "rt": np.exp(logs.ravel())}
    )
    trials[["stimulus", "response", "confidence"]] = np.random.default_rng(0).integers(1, 3, (len(trials), 3))
    draws = sureness.fit("toy_squared", trials, seed=1, trust="all").participant_draws["root"]

    grid = np.linspace(-3, 3, 2001)[:, None]
    density = stats.norm.pdf(grid, 0.5) * stats.norm.pdf(MEANS, grid**2, 0.5 / np.sqrt(TRIALS))
    density /= density.sum(0)
    assert (draws > 0).mean(0) == pytest.approx(((grid > 0) * density).sum(0), abs=0.08)
    assert (draws**2).mean(0) == pytest.approx((grid**2 * density).sum(0), abs=0.025)


def test_jumps_are_needed_where_the_chains_disagree_on_a_few_people_only(monkeypatch):
    monkeypatch.setattr(jumps, "_places", lambda *_: np.arange(40).reshape(20, 2))
    draws = np.random.default_rng(0).normal(size=(4, 100, 40))
    assert not jumps.needed(None, None, draws)
    draws[0, :, 7] += 6
    assert jumps.needed(None, None, draws)
    draws[0] += 6
    assert not jumps.needed(None, None, draws)


def test_only_distinct_peaks_near_the_best_are_finished():
    losses = np.array([[10.0, 31], [10.1, 20], [12, 21], [19, 21.05]])
    starts, units = np.divmod(_worth_finishing(losses), 2)
    assert starts.T.tolist() == [[0, 0, 2, 0], [1, 2, 1, 1]]
    assert (units == [0, 1]).all()

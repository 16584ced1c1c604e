"""Leave-one-trial-out cross-validation, by Pareto-smoothed importance sampling."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from sureness.inference import runtime
from sureness.inference.posterior import Posterior
from sureness.progress import progress


def pointwise(posterior: Posterior) -> pd.DataFrame:
    """A row for each row of the trials. The trials of one cell are alike, so each cell is smoothed once."""
    parts = []
    with runtime.computing(), progress("Cross-validating", posterior.trials.n_units) as advance:
        for count, log_probs in posterior.log_likelihoods(np.arange(posterior.n_draws)):
            found = np.zeros((count.size, 3))
            seen = count.ravel() > 0
            cells = log_probs.reshape(len(log_probs), -1)[:, seen].T
            # A cell whose probability never varies has no tail to fit, and needs no weights.
            weights, k = np.full(cells.shape, -np.log(cells.shape[1])), np.zeros(len(cells))
            if (varies := np.ptp(cells, axis=1) > 1e-6).any():
                weights[varies], k[varies] = array_stats.psislw(cells[varies])
            elpd = logsumexp(weights + cells, axis=1)
            found[seen] = np.column_stack([elpd, logsumexp(cells, axis=1) - np.log(cells.shape[1]) - elpd, k])
            parts.append(found)
            advance(len(count))
    table = pd.DataFrame(np.vstack(parts)[posterior.tally.cell], columns=["elpd", "p_loo", "pareto_k"])
    return table.assign(count=posterior.trials["count"])

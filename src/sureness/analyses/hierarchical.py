"""A hierarchical fit, from trials to tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sureness.analyses.prepare import with_latent
from sureness.data.trials import Trials
from sureness.errors import InputError
from sureness.inference import bayes, formulas, plan, population, runtime, tables
from sureness.inference.tables import ORIGIN
from sureness.models.base import Model
from sureness.progress import progress

_PLACE = " place"


@dataclass(frozen=True)
class Screened:
    plan: plan.Plan
    status: np.ndarray
    """For each unit of the trials: why it is left out, or `ok`."""
    caution: np.ndarray
    """Why maximum likelihood would not have fitted a unit that is kept."""
    n_trials: np.ndarray


def screen(
    model: Model,
    trials: Trials,
    fixed: Mapping[str, np.ndarray],
    formula: Iterable[str] | str | None,
    prior: Iterable[str] | str | None,
) -> Screened:
    sides = formulas.parse(formula)
    trials, _ = plan.with_variables(trials, sides.values())
    coded = trials.coded
    status, caution = np.full(coded.n_units, "ok", object), np.full(coded.n_units, "", object)
    for flag in reversed(model.screen(coded)):
        (caution if flag.pooled else status)[flag.units] = flag.status
    n_trials = coded.total()
    status[n_trials == 0] = "too_few_trials"
    for reason in sorted(set(status[n_trials > 0]) - {"ok"}):
        trials = trials.keep(status[trials.coded.unit] != reason, f"the participant's status is {reason}")
    if not len(trials):
        raise InputError(f"{trials.account()}\nNobody is left to fit.")
    return Screened(
        plan.make(model, trials, fixed, sides, prior), status, np.where(status == "ok", caution, ""), n_trials
    )


def fit(screened: Screened, seed: int, draws: int | None, prior_only: bool) -> dict[str, Any]:
    """The fields of a `Fit`."""
    if draws is not None and not (isinstance(draws, int | np.integer) and draws >= 10):
        raise InputError(f"--draws must be a whole number, 10 or more, not {draws}.")
    chosen, rng = screened.plan, runtime.generator(seed)
    with runtime.computing():
        with progress("Sampling", 0) as advance:
            found = (
                bayes.from_prior(chosen, rng, draws)
                if prior_only
                else bayes.sample(chosen, rng, draws, advance)
            )
        with progress("Summarising", None):
            rows, singles = tables.people(chosen, found)
            cells, contrasts = tables.groups(chosen, found)
            items, latent = tables.items(chosen, found), tables.latent(found)
    order = list(dict.fromkeys(name.parameter for name in [*cells, *found.population]))
    everything = dict(
        sorted({**found.population, **cells}.items(), key=lambda item: order.index(item[0].parameter))
    )
    by_parameter: dict[str, dict[str, np.ndarray]] = {}
    for name, values in everything.items():
        by_parameter.setdefault(name.parameter, {})[name.term] = values

    status = np.where((screened.status == "ok") & bool(found.problems), "not_converged", screened.status)
    everyone = chosen.trials.units.assign(
        status=status, caution=screened.caution, **{ORIGIN: np.arange(len(status))}
    )
    factors = [name for name in chosen.factors if name not in everyone]
    rows = rows.drop(columns=[name for name in chosen.factors if name in everyone]).assign(
        **{_PLACE: np.arange(len(rows))}
    )
    estimates = everyone.merge(rows, how="left", on=ORIGIN)
    estimates["n_trials"] = estimates["n_trials"].fillna(pd.Series(screened.n_trials[estimates[ORIGIN]]))
    for factor in factors:
        estimates[factor] = (
            estimates[factor].astype(object).map(formulas.label, na_action="ignore").fillna("").astype(str)
        )
    place = estimates[_PLACE].fillna(len(rows)).to_numpy(int)
    first = [*chosen.trials.units, *factors, "n_trials", "status"]
    rest = [name for name in estimates if name not in (*first, ORIGIN, _PLACE, "caution")]
    return {
        "estimates": estimates[[*first, *rest, "caution"]],
        "group": population.summarise(everything),
        "contrasts": contrasts,
        "items": items,
        "trials": with_latent(chosen.trials, latent),
        "priors": chosen.priors,
        "problems": found.problems,
        "draws": by_parameter,
        "participant_draws": {
            name: np.pad(x, ((0, 0), (0, 1)), constant_values=np.nan)[:, place] for name, x in singles.items()
        },
        "sample_stats": found.stats,
        "posterior": found.posterior,
    }


def notes(screened: Screened, fields: Mapping[str, Any], prior_only: bool) -> list[str]:
    chosen, found = screened.plan, []
    if prior_only:
        found.append("These are draws from the prior; the answers in the data played no part.")
    if numbers := [name for name in chosen.units.frame if name not in chosen.factors]:
        found.append(
            f"Read as numbers: {', '.join(numbers)}. For a factor write C({formulas.quoted(numbers[0])})."
        )
    if leaning := np.count_nonzero(screened.caution != ""):
        found.append(f"Estimates lean mostly on the group for {leaning:,}; the column `caution` says why.")
    if stats := fields["sample_stats"]:
        chains, n = stats["diverging"].shape
        found.append(f"{chains} chains of {n:,} draws, of which {stats['diverging'].sum():,} diverged.")
    return found

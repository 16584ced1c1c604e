"""`sureness.fit`."""

import dataclasses
import hashlib
import os
import secrets
import warnings
from collections.abc import Collection, Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from sureness import __version__
from sureness.analyses.prepare import Data, Items, item_values, prepare, varying, with_latent
from sureness.data import output
from sureness.data.coded import Coded
from sureness.errors import Caution, InputError, unknown
from sureness.inference import mle
from sureness.inference.result import Fit, Likelihood
from sureness.inference.space import in_force
from sureness.models import registry, settings
from sureness.models.base import Model
from sureness.progress import Say, progress, silent

_RESULTS = {"n_trials", "status", "log_likelihood", "caution"}


def fit(
    model: str,
    data: Data,
    *,
    method: Literal["mle", "bayes"] | None = None,
    formula: Iterable[str] | str | None = None,
    prior: Iterable[str] | str | None = None,
    fix: settings.Assignments = None,
    free: Iterable[str] | str | None = None,
    known_items: Items | None = None,
    intervals: bool = True,
    draws: int | None = None,
    check: bool = False,
    prior_only: bool = False,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    say: Say = silent,
    **options: Any,
) -> Fit:
    """Fit a model to each participant apart, or to all in a hierarchy.

    Parameters
    ----------
    model
        A name from `sureness.models()`.
    data
        A file, a folder, a list of files, a DataFrame or `Trials`.
    method
        By default the model's usual one, or Bayes if an option needs it.
    formula
        How parameters vary, such as "m_ratio ~ group".
    prior
        Changes to the priors, written as in `Fit.priors`.
    fix
        Values at which to hold parameters.
    free
        Parameters to estimate that the model holds by default.
    known_items
        An earlier fit, its folder or its `items.csv`, whose items' parameters are taken as known.
    intervals
        Whether maximum likelihood computes 95% intervals.
    draws
        Exactly this many a chain. By default sampling goes on until it has converged.
    check
        Whether to add predictive checks.
    prior_only
        Draw from the prior and not the posterior.
    seed
        Without one, Bayes draws one and records it in `Fit.settings`.
    out
        A folder to write the results to.
    say
        Pass `print` to see what the command would show.
    options
        Those of `sureness.read`, and the model's own.
    """
    asked = {"formula": formula, "prior": prior, "draws": draws, "check": check, "prior-only": prior_only}
    needing = [name for name, value in asked.items() if value]
    method = method or ("bayes" if needing else registry.find(model).methods[0])  # type: ignore[assignment]
    if method not in registry.find(model).methods:
        raise unknown(f"method for {model}", str(method), registry.find(model).methods)
    if needing and method == "mle":
        raise InputError(
            f"--{needing[0]} needs --method bayes. Maximum likelihood fits conditions apart with --by."
        )
    if out is not None:
        output.check_writable(out)
    prepared = prepare(model, data, **options)
    bound, trials = prepared.model, prepared.trials
    fixed = settings.held(bound, fix, free)
    if known_items is not None:
        fixed |= item_values(bound, trials, known_items)
    chosen: dict[str, Any] = {
        "version": __version__,
        "seed": seed,
        "reading": dataclasses.asdict(trials.reading),
    }
    chosen |= {
        "options": dataclasses.asdict(prepared.options),
        "fixed": {k: v.tolist() for k, v in fixed.items()},
    }
    units, named = trials.coded, set(fixed)
    if method == "bayes":
        from sureness.analyses import hierarchical  # The sampler's libraries are slow to import.

        screened = hierarchical.screen(bound, trials, fixed, formula, prior)
        trials, units, named = (
            screened.plan.trials,
            screened.plan.units.coded,
            named | screened.plan.hierarchy.named,
        )
        seed = secrets.randbelow(1 << 31) if seed is None else seed
        chosen |= {
            "seed": seed,
            "formula": list(screened.plan.formulas),
            "draws": draws,
            "prior_only": prior_only,
        }
    results = {column for q in (*bound.parameters, *bound.derived) for column in q.columns} | _RESULTS
    if clash := results.intersection([*trials.units, *(screened.plan.factors if method == "bayes" else ())]):
        raise InputError(f'The column "{clash.pop()}" has the name of a result. Rename it.')
    say(trials.account() + "\n")
    cautions = bound.cautions(units, lambda pattern: varying(trials, units, pattern))
    for caution in cautions:
        warnings.warn(caution, Caution, stacklevel=2)

    if method == "bayes":
        assert seed is not None
        fields = hierarchical.fit(screened, seed, draws, prior_only)
        notes = hierarchical.notes(screened, fields, prior_only)
    else:
        with progress(f"Fitting {model}", units.n_units) as advance:
            fields = {
                "estimates": pd.concat(
                    [trials.units, mle.fit(bound, units, fixed, intervals, advance)], axis=1
                )
            }
        fields["trials"] = with_latent(trials, mle.latent(bound, units, fields["estimates"]))
        notes = [test.note for test in bound.nested if f"{test.name}_p" in fields["estimates"]]
    estimates = fields["estimates"]
    estimates["n_trials"] = whole(estimates["n_trials"])
    shown = [
        q.name
        for q in (*bound.parameters, *bound.derived)
        if not q.labels and q.name not in fixed and (q.name in estimates or fields.get("items") is not None)
    ]
    result = Fit(
        model,
        str(method),
        settings=chosen,
        account=trials.account(),
        notes=(*cautions, *bound.notes, *notes),
        headline=tuple(dict.fromkeys(shown)),
        likelihood=_likelihood(bound, units, fixed, named, bound.padding * (method == "mle")),
        **fields,
    )
    if check:
        result = dataclasses.replace(result, checks=result.check(seed=seed))
    for problem in result.problems:
        warnings.warn(problem, Caution, stacklevel=2)
    say(result.summary() + "\n")
    if out is not None:
        say(result.save(out))
    return result


def _likelihood(
    model: Model, trials: Coded, fixed: Collection[str], named: Collection[str], padding: float
) -> Likelihood:
    digest = hashlib.sha256(repr(trials.scale).encode())
    roles = [role for role in model.needs if role in trials] + ["count"] * bool((trials["count"] != 1).any())
    for role in sorted(roles):
        digest.update(np.ascontiguousarray(trials[role]).data)
    reported = [p for stage in model.stages if stage.reported for p in in_force(stage.parameters, named)]
    free = {p.name: len(p.columns) for p in reported if p.name not in fixed}
    return Likelihood(model.explains, digest.hexdigest(), padding, free)


def whole(counts: pd.Series) -> pd.Series:
    """Tallied rows may have fractional counts."""
    return counts.astype(int) if (counts % 1 == 0).all() else counts

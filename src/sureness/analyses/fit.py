"""`sureness.fit`."""

import dataclasses
import hashlib
import os
import re
import secrets
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from sureness import __version__
from sureness.data import output
from sureness.data.coded import Coded
from sureness.data.files import Paths
from sureness.data.options import Reading
from sureness.data.read import read
from sureness.data.trials import Trials
from sureness.errors import Caution, InputError, unknown
from sureness.inference import mle
from sureness.inference.result import Fit, Likelihood
from sureness.inference.space import in_force
from sureness.models import registry, settings
from sureness.models.base import Model
from sureness.progress import Say, progress, silent

Data: TypeAlias = Paths | pd.DataFrame | Trials
_RESULTS = {"n_trials", "status", "log_likelihood", "caution"}


@dataclass(frozen=True)
class Prepared:
    """A model in the shape of its data, and the trials that it can use."""

    model: Model
    trials: Trials
    options: Any


def prepare(name: str, data: Data, **options: Any) -> Prepared:
    kind = registry.find(name)
    reading, own = settings.split(options, Reading, kind.Options)
    trials = read(data, **reading).complete(kind.needs, kind.uses)
    for reason, rows in kind.exclusions(trials.coded).items():
        trials = trials.keep(~rows, reason)
    if not len(trials):
        raise InputError(
            f"{trials.account()}\nNo trial is left to fit. Check the columns, --where and --missing."
        )
    chosen = kind.Options(**own)
    return Prepared(kind.for_trials(trials.coded, chosen), trials, chosen)


def fit(
    model: str,
    data: Data,
    *,
    method: Literal["mle", "bayes"] | None = None,
    formula: Iterable[str] | str | None = None,
    prior: Iterable[str] | str | None = None,
    fix: settings.Assignments = None,
    free: Iterable[str] | str | None = None,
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
    cautions = bound.cautions(units, lambda pattern: _varying(trials, units, pattern))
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
        notes = [test.note for test in bound.nested if f"{test.name}_p" in fields["estimates"]]
    estimates = fields["estimates"]
    estimates["n_trials"] = whole(estimates["n_trials"])
    shown = [
        q.name for q in (*bound.parameters, *bound.derived) if q.name in estimates and q.name not in fixed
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


def _varying(trials: Trials, units: Coded, pattern: str) -> Sequence[str]:
    """Columns of difficulty, known or with a matching name, that take several values within a unit."""
    unit = units.unit
    some_code = np.zeros(units.n_units, np.int64)
    known = [trials.columns[role] for role in ("strength", "level") if role in trials.columns]
    signed = (
        trials.columns["stimulus"] if trials.has("strength") and "strength" not in trials.columns else None
    )
    named = [name for name in trials.table.frame.columns if re.search(pattern, str(name), re.IGNORECASE)]
    found = []
    for name in dict.fromkeys([*known, *filter(None, [signed]), *named]):
        values = trials.column(name)
        codes, _ = pd.factorize(values.abs() if name == signed else values)
        some_code[unit] = codes
        if (codes != some_code[unit]).any():
            found.append(name)
    return found

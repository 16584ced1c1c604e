"""`sureness.fit`."""

import dataclasses
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from sureness.data import output
from sureness.data.files import Paths
from sureness.data.options import Reading
from sureness.data.read import read
from sureness.data.trials import Trials
from sureness.errors import Caution, InputError, unknown
from sureness.inference import mle
from sureness.inference.result import Fit
from sureness.models import registry, settings
from sureness.models.base import Model
from sureness.progress import Say, progress, silent

Data = Paths | pd.DataFrame | Trials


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
    method: Literal["mle"] = "mle",
    fix: settings.Assignments = None,
    free: Iterable[str] | str | None = None,
    intervals: bool = True,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    say: Say = silent,
    **options: Any,
) -> Fit:
    """Fit a model to each participant.

    Parameters
    ----------
    model
        A name from `sureness.models()`.
    data
        A file, a folder, a list of files, a DataFrame or `Trials`.
    fix
        Values at which to hold parameters.
    free
        Parameters to estimate that the model holds by default.
    intervals
        Whether to compute 95% intervals.
    seed
        Maximum likelihood draws nothing at random, so this changes nothing.
    out
        A folder to write the tables to.
    say
        Pass `print` to see what the command would show.
    options
        Those of `sureness.read`, and the model's own.
    """
    if method != "mle":
        raise unknown("method", method, ["mle"])
    if out is not None:
        output.check_writable(out)
    prepared = prepare(model, data, **options)
    bound, trials = prepared.model, prepared.trials
    fixed = settings.held(bound, fix, free)
    say(trials.account() + "\n")
    cautions = bound.cautions(trials.coded, lambda pattern: _varying(trials, pattern))
    for caution in cautions:
        warnings.warn(caution, Caution, stacklevel=2)
    with progress(f"Fitting {model}", trials.coded.n_units) as advance:
        estimates = mle.fit(bound, trials.coded, fixed, intervals, advance)
    estimates["n_trials"] = whole(estimates["n_trials"])
    if clash := estimates.columns.intersection(trials.units.columns).tolist():
        raise InputError(f'The --by column "{clash[0]}" has the name of a result. Rename it.')
    shown = [
        q.name for q in (*bound.parameters, *bound.derived) if q.name in estimates and q.name not in fixed
    ]
    result = Fit(
        model,
        method,
        pd.concat([trials.units, estimates], axis=1),
        {
            "reading": dataclasses.asdict(trials.reading),
            "options": dataclasses.asdict(prepared.options),
            "fixed": {name: value.tolist() for name, value in fixed.items()},
        },
        trials.account(),
        (*cautions, *bound.notes),
        tuple(dict.fromkeys(shown)),
    )
    say(result.summary() + "\n")
    if out is not None:
        say(result.save(out))
    return result


def whole(counts: pd.Series) -> pd.Series:
    """Tallied rows may have fractional counts."""
    return counts.astype(int) if (counts % 1 == 0).all() else counts


def _varying(trials: Trials, pattern: str) -> Sequence[str]:
    """Columns of difficulty, known or with a matching name, that take several values within a unit."""
    unit = trials.coded.unit
    some_code = np.zeros(trials.coded.n_units, np.int64)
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

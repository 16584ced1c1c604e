"""Trials in their order, for models in which each trial depends on those before it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sureness.data.coded import Coded
from sureness.data.tally import Tally, padded_size
from sureness.errors import InputError


def _in_order(trials: Coded, within: Sequence[str]) -> "pd.api.typing.DataFrameGroupBy":
    """By trial number or, where that is absent, as in the file."""
    frame = pd.DataFrame({"unit": trials.unit, **{role: trials[role] for role in within if role in trials}})
    if "trial" in trials:
        frame = frame.iloc[np.argsort(trials["trial"], kind="stable")]
    return frame.groupby(list(frame))


def number(trials: Coded, within: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's sequence, which is a unit's trials at one value of each role `within`, and its place in it."""
    if (trials["count"] != 1).any():
        raise InputError("This model follows trials in their order, so it can't use tallied rows.")
    groups = _in_order(trials, within)
    return groups.ngroup().sort_index().to_numpy(), groups.cumcount().sort_index().to_numpy()


def previous(trials: Coded, values: np.ndarray, within: Sequence[str]) -> np.ndarray:
    """The last value that was given before each trial in its sequence, or NaN."""
    sequence = _in_order(trials, within).ngroup()
    earlier = pd.Series(values[sequence.index], sequence.index).groupby(sequence).shift()
    return earlier.groupby(sequence).ffill().sort_index().to_numpy()


def table(trials: Coded, roles: Sequence[str]) -> Tally:
    """Arrays of (unit, sequence, place), from trials with those columns. Padding is 0, and so is its count."""
    index, ids = pd.factorize(trials["sequence"], sort=True)
    owner = np.zeros(len(ids), np.int64)
    owner[index] = trials.unit
    if (owner[index] != trials.unit).any():
        raise InputError(
            "A formula's variable changes within a sequence of trials, where this model's parameters must stay the "
            "same. It may differ between people, sessions and contexts."
        )
    rank = pd.Series(owner).groupby(owner).cumcount().to_numpy()
    shape = (trials.n_units, rank.max(initial=0) + 1, padded_size(trials["place"].max(initial=0) + 1))
    cell = np.asarray(np.ravel_multi_index((trials.unit, rank[index], trials["place"]), shape))
    found = {role: np.zeros(shape, trials[role].dtype) for role in (*roles, "count")}
    for role, array in found.items():
        array.flat[cell] = trials[role]
    return Tally(found, cell)

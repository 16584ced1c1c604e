"""What the analysis of two choices says of response times. It is kept cheap, since nearly every file has them."""

import numpy as np
import pandas as pd

from sureness.data.trials import Trials
from sureness.paradigms import timed
from sureness.progress import unheard
from sureness.records import record
from sureness.studies.analysis import Analysis
from sureness.verbs.fit import fit
from sureness.verbs.prepare import prepare

WITHOUT_RANGES = {"start_range": 0, "non_decision_range": 0}
"""As in Desender, Vermeylen & Verguts (2022). It leaves nothing to integrate."""
FEWEST_TRIALS, LARGEST_RATIO = 100, 5
"""With fewer trials the drift is often near 0, and a ratio to it runs off to values that would decide any mean."""


def add(result: Analysis, cells: Trials) -> None:
    trials = prepare("two_stage", cells, {}).trials
    coded = trials.coded
    frame = pd.DataFrame({role: coded[role] for role in ("rt", "confidence")})
    right, by_unit = coded["stimulus"] == coded["response"], frame.groupby(coded.unit)
    ranks = by_unit.rank()
    ranks -= ranks.groupby(coded.unit).transform("mean")
    sums = (ranks**2).assign(both=ranks.prod(axis=1)).groupby(coded.unit).sum()
    columns = {
        "median_rt": by_unit["rt"].median(),
        "median_rt_right": frame["rt"].where(right).groupby(coded.unit).median(),
        "median_rt_wrong": frame["rt"].mask(right).groupby(coded.unit).median(),
        "rt_confidence_correlation": sums["both"] / np.sqrt(sums["rt"] * sums["confidence"]),
    }
    result.tables["times"] = trials.units.assign(**columns).dropna(subset="median_rt")
    if not timed.has_rating_times(coded) or "one_press" in coded:
        return
    if np.median((n := coded.total())[n > 0]) < FEWEST_TRIALS:
        wording = "There is no v-ratio, because it needs at least {n} trials for each person and condition."
        result.records.append(record("too_few_for_v_ratio", wording, n=FEWEST_TRIALS))
    else:
        with result.part("The v-ratio"):
            found = fit("two_stage", cells, fix=WITHOUT_RANGES, intervals=False, say=unheard)
            result.keep(found, "two_stage_")
            ratio = found.estimates["v_ratio"]
            usable = ratio.where((found.estimates["status"] == "ok") & (ratio.abs() < LARGEST_RATIO))
            result.tables["times"] = result.tables["times"].assign(v_ratio=usable)

"""What a fit says of the typical person, or of the only one."""

from itertools import permutations
from typing import Any

import pandas as pd

from sureness.inference.hierarchy.formulas import parse
from sureness.inference.results.fit import Fit
from sureness.reports import words
from sureness.reports.answers import level

_SHARES = {
    "offloading criterion": "{Who} asked for a hint when their chance of recalling the pair was {side} {values}",
    "offloading hint_benefit": "A hint for a saved pair raised the chance of recalling it by {values}",
    "offloading belief": "{Who} expected a hint to raise the chance of recall by {values}",
    "offloading_confidence belief_intercept": "{Who} expected a hint to raise the chance of recalling "
    "a forgotten pair by {values}",
}
_GLOSSES = {
    "precision": " So the noise in the ratings had an SD of about {inverse:.0f} points in 100.",
    "precision_learning bias": " That is what the model predicts when the options are worth the same and the "
    "previous rating was at the bottom of the scale.",
    "precision_irt bias": " That is how far ratings would exceed the chance of being right if the scale had no ends.",
    "ordinal sensitivity": " That is how far {better} shifted the ratings, in {scale}.",
    "ordinal bias": " It is in {scale}: above 0, a middling answer is mostly rated in the upper half of the scale.",
}


def several(fit: Fit) -> bool:
    """Whether there is a group to speak of."""
    return fit.estimates.loc[fit.estimates["n_trials"] > 0, "participant"].nunique() > 1


def _by_cell(fit: Fit, quantity: str, group: Any) -> dict[str, words.Interval]:
    rows = fit.estimates[fit.estimates["status"] == "ok"]
    factors = list(rows.loc[:, :"n_trials"].columns[1:-1])
    if fit.group is not None and (several(fit) or factors):
        cells = {str(term): words.of_row(row) for term, row in fit.cells(quantity).iterrows()}
        if "Intercept" in cells and parse(fit.settings["formula"]).get(quantity, "1") != "1":
            return {}  # That is the value where every covariate is 0, which may describe nobody.
        names = {
            ":".join(cell): ", ".join(map(level, own, cell, strict=True))
            for size in range(1, len(factors) + 1)
            for own in permutations(factors, size)
            for cell in rows[list(own)].drop_duplicates().astype(str).to_numpy().tolist()
        }
        return {names.get(term, term): found for term, found in cells.items()}
    keys = [
        *([rows["participant"].map(group)] if isinstance(group, pd.Series) else []),
        *(rows[x] for x in factors),
    ]
    columns = [*[getattr(group, "name", "")] * isinstance(group, pd.Series), *factors]
    return {
        ", ".join(level(name, str(x)) for name, x in zip(columns, cell, strict=False)): words.median(
            own[quantity]
        )
        if len(own) > 1
        else tuple(own.iloc[0].get(quantity + end, float("nan")) for end in ("", "_lower", "_upper"))
        for cell, own in rows.dropna(subset=quantity).groupby(keys or (lambda _: ""))
    }


def findings(fit: Fit, quantity: str, group: Any) -> list[str]:
    what, key, options = words.term(quantity, fit.model), f"{fit.model} {quantity}", fit.settings["options"]
    if fit.settings.get("prior_only"):
        return []
    if not fit.converged:
        return [
            f"No estimate of {what.name} is given, because sampling did not converge. See the diagnostics."
        ]
    if "caution" in fit.estimates and (fit.estimates["caution"] == "misfit").any():
        return [
            f"The {fit.model} model misdescribes some people's ratings, so no finding is drawn on {what.name}."
        ]
    if not (cells := _by_cell(fit, quantity, group)):
        return []
    show = (
        (lambda x: words.interval(*words.scaled(x, 100)) + what.unit)
        if what.times == 100
        else lambda x: words.interval(*x)
    )
    show = words.percent if quantity == "criterion" and key in _SHARES else show
    values = words.joined([show(found) + f" for {cell}" * (len(cells) > 1) for cell, found in cells.items()])
    who = (
        "This participant"
        if not several(fit)
        else "The median person"
        if fit.group is None
        else "The typical person"
    )
    if key in _SHARES:
        side = "above" if options.get("family") == "positive" else "below"
        return [_SHARES[key].format(Who=who, side=side, values=values) + "."]
    first, ideal = next(iter(cells.values())), ""
    if quantity in ("m_ratio", "efficiency") and len(cells) == 1:
        ideal = (
            words.direction(first, ", above", ", below", ", not clearly apart from", 1) + " the ideal of 1"
        )
    model = f", by the {fit.model} model," * (what.name == quantity.replace("_", " "))
    unit = what.unit * ("100" in what.unit)
    continuous = fit.posterior is not None and "error" in fit.posterior.trials
    gloss = _GLOSSES.get(key, _GLOSSES.get(quantity, "") * (len(cells) == 1)).format(
        inverse=1 / (first[0] or 1),
        better="an error that was one SD smaller" if continuous else "being right",
        scale="SDs of their noise" if options.get("link") == "probit" else "log odds",
    )
    knew = ""
    if key == "ordinal sensitivity" and all(found[1] > 0 for found in cells.values()):
        knew = "Ratings were higher for " + (
            "smaller errors. " if continuous else "right answers than for wrong ones. "
        )
    return [f"{knew}{who}'s {what.name.removeprefix('the ')}{model} was {values}{unit}{ideal}.{gloss}"]

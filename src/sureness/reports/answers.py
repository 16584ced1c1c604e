"""The effects of a study's design, as sentences and figures."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from sureness import plot
from sureness.data import contrasts
from sureness.data.contrasts import FACTS
from sureness.records import plural
from sureness.reports import words
from sureness.reports.page import Page
from sureness.studies.analysis import Analysis

_MOST_SENTENCES = 3  # For one term and outcome, beyond which only the clear effects are told.
_VERDICTS = {
    "smaller": " It is reliably smaller than the smallest effect of interest, {}.",
    "larger": " It is reliably larger than the smallest effect of interest, {}.",
    "undecided": " The data don't settle whether it reaches the smallest effect of interest, {}.",
}


class Effect(NamedTuple):
    row: pd.Series
    facts: Mapping[str, Any]

    @property
    def what(self) -> words.Term:
        return words.term(self.row["outcome"], self.row["model"])

    @property
    def found(self) -> words.Interval:
        """A slope is over one SD of its covariate."""
        return words.scaled(words.of_row(self.row, "estimate"), self.facts.get("sd", 1))

    @property
    def clear(self) -> bool:
        return bool(words.direction(self.found, "above", "below", ""))

    @property
    def rank(self) -> tuple[int, int]:
        """Interactions come first, since they qualify the rest, and correlations last."""
        return 2 if "across" in self.facts else "slope" in self.facts, -len(self.facts["pairs"])

    def size(self) -> str:
        return words.interval(*words.scaled(self.found, self.what.times))


def level(factor: str, name: str) -> str:
    """A number or a letter says nothing without its column."""
    return (
        f"{factor} {name}"
        if len(name) < 2 or name in ("True", "False") or not any(map(str.isalpha, name))
        else name
    )


def _claim(effect: Effect, simple: Sequence[Effect]) -> str:
    what, facts, found = effect.what, effect.facts, effect.found
    pairs = [tuple(level(factor, x) for x in pair) for factor, pair in facts["pairs"].items()]
    if "across" in facts:
        way = words.direction(
            found, "correlated positively", "correlated negatively", "did not clearly correlate"
        )
        tasks = " and ".join(level(facts["across"][0], x) for x in facts["correlated"])
        return words.sentence(f"{what.name} {way} between {tasks}: r = {words.interval(*found)}.")
    if slope := facts.get("slope"):
        step = f"for each SD ({facts['sd']:.3g}) of {slope}"
        if not pairs:
            way = words.direction(found, "rose", "fell", "did not clearly change")
            return words.sentence(f"{what.name} {way} with {slope}: {effect.size()}{what.unit} {step}.")
        what = what._replace(name=f"the change in {what.name} {step}")
    if len(pairs) == 2 and not slope:
        return _interaction(effect, pairs, simple)
    for first, second in reversed(pairs[1:]):
        what = what._replace(name=f"the difference in {what.name} ({first} minus {second})")
    return words.difference(what, pairs[0][0], pairs[0][1], found) + "."


def _interaction(effect: Effect, pairs: Sequence[tuple[str, ...]], simple: Sequence[Effect]) -> str:
    (outer, levels), (inner, pair) = effect.facts["pairs"].items()
    each = [
        f"{one.size()} for {level(outer, x)}"
        for x in levels
        for one in simple
        if (one.facts["pairs"], one.facts["given"]) == ({inner: pair}, {outer: x})
        and "slope" not in one.facts
    ]
    verdict, what = "differed" if effect.clear else "did not clearly differ", effect.what
    return (
        f"The effect of {inner} on {what.name} {verdict} between {' and '.join(pairs[0])}: {' minus '.join(pairs[1])} "
        + (f"was {words.joined(each)}, a difference of " if each else "differed by ")
        + f"{effect.size()}{what.unit}."
    )


def _sentence(effect: Effect, simple: Sequence[Effect]) -> str:
    verdict = _VERDICTS.get(effect.row.get("against_smallest", ""), "")
    smallest = f"{effect.row.get('smallest_effect', 0) * effect.what.times:g}{effect.what.unit}"
    return _claim(effect, simple) + words.bayes_factor(effect.row["log_bf"]) + verdict.format(smallest)


def _of_term(effects: list[Effect], simple: Sequence[Effect]) -> Iterator[str]:
    if len(effects) <= _MOST_SENTENCES:
        yield from (_sentence(one, simple) for one in effects)
        return
    first, clear = effects[0], [one for one in effects if one.clear]
    kind, times = ("correlations", 1) if "across" in first.facts else ("differences", first.what.times)
    each = [f"{_compared(x)}, {words.interval(*words.scaled(x.found, times))}" for x in clear]
    unit = f", in{first.what.unit}" * (
        kind == "differences" and any(word in first.what.unit for word in (" points", " seconds"))
    )
    verb = "was" if len(clear) == 1 else "were"
    yield (
        f"For {first.what.name}, {len(clear) or 'none'} of the {len(effects)} {kind} by "
        f"{first.row['term'].replace(':', ' × ')} {verb} clear"
        + f"{unit}: {'; '.join(each)}" * bool(clear)
        + "."
    )


def _compared(effect: Effect) -> str:
    facts = effect.facts
    if "across" in facts:
        return " and ".join(level(facts["across"][0], x) for x in facts["correlated"])
    pairs = [" minus ".join(level(factor, x) for x in pair) for factor, pair in facts["pairs"].items()]
    return pairs[0] if len(pairs) == 1 else " × ".join(f"({text})" for text in pairs)


def tell(page: Page, table: pd.DataFrame, main: Sequence[str], further: Sequence[str] = ()) -> None:
    """The `main` outcomes open the page, but for unclear effects that an interaction is told above."""
    told = [*_sentences(page, table, main), *((False, text) for _, text in _sentences(page, table, further))]
    page.answers[:0] = [text for leads, text in told if leads]
    page.findings[:0] = [text for leads, text in told if not leads]


def _sentences(page: Page, table: pd.DataFrame, outcomes: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Term by term. Each has the caveat of the model that it comes from."""
    every = [
        Effect(row, contrasts.facts(row[FACTS]))
        for _, row in table[table["outcome"].isin(outcomes)].iterrows()
    ]
    terms = list(dict.fromkeys(one.row["term"] for one in every))

    def place(one: Effect) -> tuple[Any, ...]:
        return one.rank, terms.index(one.row["term"]), outcomes.index(one.row["outcome"]), one.row["model"]

    for _, run in groupby(sorted((one for one in every if not one.row["given"]), key=place), place):
        row = (effects := list(run))[0].row
        if row["model"] in page.unconverged:
            yield (
                True,
                (
                    f"No effect of {row['term'].replace(':', ' × ')} on {effects[0].what.name} is given, because "
                    "sampling did not converge. See the diagnostics."
                ),
            )
            continue
        simple = [one for one in every if one.row["given"] and one.row["outcome"] == row["outcome"]]
        factors = {*effects[0].facts["pairs"]}
        leads = (
            not factors
            or any(x.clear for x in effects)
            or not any(factors < {*x.facts["pairs"]} for x in every)
        )
        yield from ((leads, text + page.caveats.get(row["model"], "")) for text in _of_term(effects, simple))


def add(page: Page, analysis: Analysis, main: Sequence[str], further: Sequence[str] = ()) -> None:
    """`main` are the outcomes that answer the study's question. Call it once the fits have left their caveats."""
    if "effects" not in analysis.tables:
        return
    layout, effects, people = analysis.layout, analysis.every_effect, analysis.participants
    tell(page, effects, main, further)
    if len(lacking := _with_trials(analysis).loc[lambda x: x.isna().any(axis=1)]):
        names = words.joined([f'"{name}"' for name in lacking.columns[lacking.isna().any()]])
        page.answers.append(
            f"These effects leave out {plural(len(lacking), 'participant')} with no value of {names}."
        )
    drawn = effects[(effects["given"] == "") & ~effects["model"].isin(page.unconverged)]
    compared = drawn[drawn[FACTS].map(lambda text: bool(contrasts.facts(text)["pairs"])).astype(bool)]
    with page.first():
        for outcome in main:
            name = words.name(
                outcome, model := "".join(effects.loc[effects["outcome"] == outcome, "model"][:1])
            )
            if shown := outcome in people and people[outcome].notna().any():
                own = f"{name}, from each participant's own trials alone"
            plain = " Noisy values sway these plain means more than they do the model's estimates." * bool(
                model
            )
            if shown and layout.factors:
                page.figure(
                    f"{outcome} by condition",
                    words.sentence(f"{own}.{plain}"),
                    plot.paired,
                    people,
                    outcome,
                    layout.within,
                    group=layout.between,
                )
            if len(rows := compared[compared["outcome"] == outcome]):
                caption, lines = (
                    f"The differences in {name}.",
                    (rows["term"] + rows["contrast"]).str.len().max() // 26 + 1,
                )
                page.figure(
                    f"{outcome} differences",
                    caption,
                    plot.difference,
                    rows,
                    outcome,
                    height=1.4 + len(rows) * (0.12 + 0.17 * lines),
                )
            for x in (x for x in layout.covariates if shown and x not in layout.levels):
                caption = words.sentence(f"{own}, against {x}. The lines adjust for nothing else.")
                page.figure(
                    f"{outcome} against {x}",
                    caption,
                    plot.covariate,
                    people,
                    outcome,
                    x,
                    group=layout.between,
                )
        tables(page, analysis.effects, analysis.tables.get("simple_effects"))
        shown_columns = [*people.loc[:, :"status"], *(x for x in (*main, *further) if x in people)]
        caption = "Each participant's own values, which are not pooled. The file participants.csv has further measures."
        page.table("tables", caption, people[shown_columns], "participants_in_brief.csv")
    if len(effects):
        _methods(page, analysis)


def tables(page: Page, overall: pd.DataFrame, simple: pd.DataFrame | None = None, prefix: str = "") -> None:
    caption = (
        "Every effect, in the outcome's own units. A slope is for one unit of its covariate. The log Bayes factor is "
        "natural, and above 0 it favours an effect."
    )
    page.table("tables", caption, overall, f"{prefix}effects.csv")
    page.table(
        "tables", "The same within each level of the other factors.", simple, f"{prefix}simple_effects.csv"
    )


def _with_trials(analysis: Analysis) -> pd.DataFrame:
    """Those people's groups and covariates."""
    people = analysis.layout.people
    if "participants" not in analysis.tables:
        return people
    return people.loc[analysis.participants.query("n_trials > 0")["participant"].unique()]


def design(analysis: Analysis) -> Iterator[str]:
    layout, people = analysis.layout, _with_trials(analysis).dropna()
    for name in layout.between:
        sizes = [f"{x}: {plural(n, 'participant')}" for x, n in people[name].value_counts(sort=False).items()]
        yield f'"{name}" varied between participants ({"; ".join(sizes)}).'
    for name in layout.within:
        yield f'"{name}" varied within participants ({", ".join(layout.levels[name])}).'
    if others := [f'"{name}"' for name in (*layout.covariates, *layout.trial_terms)]:
        yield f"Effects were adjusted for {words.joined(others)}, among the {len(people):,} who had every value."


def _methods(page: Page, analysis: Analysis) -> None:
    effects = analysis.every_effect
    if (effects["model"] == "").any():
        page.methods.append(
            "Effects on measures that need no model were contrasts of each participant's own values, among all who "
            "had the conditions concerned, with Welch's degrees of freedom. Their Bayes factors had a Cauchy prior of "
            "width 0.707 on a standardised difference, and 0.354 on a standardised slope (Rouder et al., 2009)."
            + " Their correlations between tasks were Pearson's, with a stretched beta prior of width 1/3."
            * bool(analysis.layout.tasks)
        )
        page.references.append(words.REFERENCES["cauchy"])
    if len(
        modelled := effects[(effects["model"] != "") & (effects["given"] == "") & effects["log_bf"].notna()]
    ):
        model_methods(page, modelled)
    if "smallest_effect" in effects:
        sizes = effects.dropna(subset="smallest_effect").drop_duplicates("outcome")
        each = [f"{x.smallest_effect:g} for {words.name(x.outcome, x.model)}" for x in sizes.itertuples()]
        page.methods.append(
            f"The smallest effect of interest was {words.joined(each)}. An effect counted as smaller if its whole 90% "
            "interval lay within that distance of zero, and as larger if it lay beyond (Lakens, 2017)."
        )
        page.references.append(words.REFERENCES["equivalence"])


def model_methods(page: Page, effects: pd.DataFrame) -> None:
    """`effects` are those of the models."""
    priors = effects[effects["prior"] != ""].groupby(["prior", "term"], sort=False)["outcome"].unique()
    each = [
        f"{prior} for {words.joined(list(names))} by {term.replace(':', ' × ')}"
        for (prior, term), names in priors.items()
    ]
    page.methods.append(
        "Effects on a model's parameters were differences between its estimates at each level, averaged equally over "
        "the other factors. Their Bayes factors were Savage–Dickey ratios (Wagenmakers et al., 2010), from the draws "
        f"reweighted to these priors: {'; '.join(each)}. Nothing was corrected for the number of comparisons."
    )
    page.references.append(words.REFERENCES["density_ratio"])

"""A hierarchical fit, from trials to tables."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd

from sureness.arguments import Texts, whole_number
from sureness.data.coded import Coded
from sureness.data.contrasts import label
from sureness.data.names import quoted
from sureness.data.trials import Trials, has_status
from sureness.errors import InputError
from sureness.inference import runtime
from sureness.inference.hierarchy import formulas, population
from sureness.inference.hierarchy.plan import Plan, make, with_variables
from sureness.inference.results import effects, tables
from sureness.inference.results.tables import BEYOND, MISFIT, ORIGIN
from sureness.inference.sampling import bayes
from sureness.models.base import Model
from sureness.paradigms import screening
from sureness.progress import progress
from sureness.records import Record, note
from sureness.verbs.prepare import with_latent


@dataclass(frozen=True)
class Together:
    plan: Plan
    everyone: pd.DataFrame
    """For each unit of the trials: its `n_trials`; its `status`; and, as `caution`, the one it would have alone."""
    settings: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        model: Model,
        trials: Trials,
        fixed: Mapping[str, np.ndarray],
        formula: Texts,
        prior: Texts,
        draws: int | None,
        prior_only: bool,
        seed: int | None,
        reference: Texts = None,
    ) -> Self:
        draws = None if draws is None else whole_number("draws", draws, 10, 100_000)
        asked = formulas.parse(formula)
        had_trials = trials.coded.total() > 0
        trials, _ = with_variables(trials, asked.values())
        n_trials = trials.coded.total()
        flags, n = model.screen(trials.coded), len(n_trials)
        flags += model.paradigm.beyond_a_population(trials.coded)
        status = screening.first([flag for flag in flags if not flag.pooled], n)
        caution = screening.first([flag for flag in flags if flag.pooled], n, "")
        status[n_trials == 0] = np.where(had_trials, "missing_variable", "too_few_trials")[n_trials == 0]
        status = trials.statuses(status)
        for reason in sorted(set(status[n_trials > 0]) - {"ok"}):
            trials = trials.keep(
                status[trials.coded.unit] != reason,
                has_status(reason),
            )
        if not len(trials):
            raise InputError(f"{trials.account()}\nNobody is left to fit.")
        plan = make(model, trials, fixed, asked, prior, reference)
        everyone = pd.DataFrame(
            {"n_trials": n_trials, "status": status, "caution": np.where(status == "ok", caution, "")}
        )
        return cls(
            plan,
            everyone,
            {
                "seed": seed,
                "formula": [f"{name} ~ {terms}" for name, terms in plan.formulas.items()],
                "asked": sorted(asked),
                "draws": draws,
                "prior_only": prior_only,
            },
        )

    @property
    def trials(self) -> Trials:
        return self.plan.trials

    @property
    def units(self) -> Coded:
        return self.plan.units.coded

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.trials.units, *self.plan.factors]))

    def run(self) -> tuple[dict[str, Any], list[Record]]:
        """The fields of a `Fit`, and its remarks."""
        plan, draws, rng = self.plan, self.settings["draws"], runtime.generator(self.settings["seed"])
        with runtime.computing():
            with progress("Sampling", 0) as advance:
                found, alone = (
                    (bayes.from_prior(plan, rng, draws), None)
                    if self.settings["prior_only"]
                    else self._sample(rng, advance)
                )
            with progress("Summarising", None):
                rows, singles = tables.people(plan, found, alone)
                cells, compared = tables.groups(plan, found)
                items, latent = tables.items(plan, found), tables.latent(found)
        order = list(dict.fromkeys(name.parameter for name in [*cells, *found.population]))
        everything = dict(
            sorted((found.population | cells).items(), key=lambda item: order.index(item[0].parameter))
        )
        by_parameter: dict[str, dict[str, np.ndarray]] = {}
        for name, values in everything.items():
            by_parameter.setdefault(name.parameter, {})[name.term] = values
        estimates, place = self._estimates(rows, converged=not found.problems)
        fields = {
            "estimates": estimates,
            "group": population.summarise(everything),
            "contrasts": effects.of_two_levels(compared),
            "effects": compared,
            "items": items,
            "trials": with_latent(self.trials, latent),
            "priors": plan.priors,
            "draws": by_parameter,
            "participant_draws": {
                name: np.where(place < 0, np.nan, x[:, place]) for name, x in singles.items()
            },
            "sample_stats": found.stats,
            "posterior": found.posterior,
        }
        return fields, [
            *self._notes(found.stats, rows[MISFIT].sum(), alone is not None),
            *found.problems,
        ]

    def _sample(
        self, rng: np.random.Generator, advance: Callable[[int, int], None]
    ) -> tuple[bayes.Draws, pd.DataFrame | None]:
        """With the unpooled estimates. They and a slow import use the cores that compiling leaves idle."""
        with ThreadPoolExecutor(1) as pool:
            meanwhile = pool.submit(runtime.computing()(tables.unpooled), self.plan)
            pool.submit(import_module, "arviz_stats")
            found = bayes.sample(self.plan, rng, self.settings["draws"], advance)
        alone = meanwhile.result()
        return found, tables.unpooled(self.plan, found) if alone is None else alone

    def _estimates(self, rows: pd.DataFrame, converged: bool) -> tuple[pd.DataFrame, np.ndarray]:
        """With a row for those left out too; and each row's place in `rows`, or −1."""
        units = self.trials.units
        places = pd.DataFrame({ORIGIN: units.index}).merge(rows[[ORIGIN]].reset_index(), how="left")
        place = places["index"].fillna(-1).to_numpy(int)
        units, about = (frame.iloc[places[ORIGIN]].reset_index(drop=True) for frame in (units, self.everyone))
        rows = (
            rows.drop(columns=[ORIGIN, *units.columns.intersection(rows.columns)])
            .reindex(place)
            .reset_index(drop=True)
        )
        for factor in self.labels[units.shape[1] :]:
            units[factor] = (
                rows.pop(factor).astype(object).map(label, na_action="ignore").fillna("").astype(str)
            )
        units["n_trials"] = rows.pop("n_trials").fillna(about["n_trials"])
        misfit = rows.pop(MISFIT).eq(True)
        status = about["status"] if converged else about["status"].replace("ok", "not_converged")
        units["status"], caution = status.mask(misfit, "misfit"), about["caution"].mask(misfit, "misfit")
        caution = caution.mask(rows.pop(BEYOND).eq(True) & (caution == ""), "unpooled_out_of_range")
        return pd.concat([units, rows, caution], axis=1), place

    def _notes(self, stats: Mapping[str, np.ndarray], misfits: int, unpooled: bool) -> Iterator[Record]:
        if misfits:
            wording = (
                "The model misdescribes the ratings in {n:,} rows, whose status is `misfit`: don't report "
                "their estimates or the group's. Use --method mle or, for a slider, leave out --report."
            )
            yield note("misfit", wording, n=misfits)
        if n := (self.everyone["status"] == "surer_when_wrong").sum():
            wording = (
                "Left out as `surer_when_wrong`: {n:,} who reliably rated errors surer than right answers, which the "
                "population can't describe. --method mle gives their own estimates."
            )
            yield note("surer_when_wrong", wording, n=n)
        if self.settings["prior_only"]:
            yield note(
                "prior_only", "These are draws from the prior; the answers in the data played no part."
            )
        if numbers := self.plan.numbers:
            wording = "Read as numbers: {columns:64}. For a factor write C({first})."
            yield note("numbers", wording, columns=numbers, first=quoted(numbers[0]))
        if leaning := (self.everyone["caution"] != "").sum():
            yield note(
                "leaning",
                "The estimates of {n:#participant} lean mostly on the group; the column `caution` says why.",
                n=leaning,
            )
        if stats and self.plan.hierarchy.n_people > 1:
            wording = (
                "Each person's estimate is drawn toward their group's, so a further test on those would be far too "
                "sure. Add the variable to a formula"
                + ", or test the columns that end in _unpooled" * unpooled
                + "."
            )
            yield note("shrunken", wording)
        if stats:
            (chains, n), wording = (
                stats["diverging"].shape,
                "{chains} chains of {draws:,} draws, of which {diverged:,} diverged.",
            )
            yield note("sampled", wording, chains=chains, draws=n, diverged=stats["diverging"].sum())

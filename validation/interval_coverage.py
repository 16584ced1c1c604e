"""How often each model's 95% intervals hold the truth, for people and for groups, under its defaults.

Every study is simulated from the population that `sureness recover` assumes. People's intervals are those of the
model's usual method, and the groups' are those of its hierarchical fit. It fails if a share is reliably under 93%.
"""

import argparse
import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

import sureness
from sureness.models import registry, settings
from sureness.models.populations import Beta, HalfNormal
from sureness.planning.population import SimulatedPeople
from sureness.progress import unheard

TARGET, PEOPLE, ALONE = 0.93, 20, 400
DESIGNS = {
    name: {"trials": 400} for name in registry.names() if registry.find(name).paradigm.name == "two_choice"
}


class Study:
    def __init__(self, name: str) -> None:
        self.name, self.model = name, settings.shapes(registry.find(name))[-1]
        self.population = SimulatedPeople.of(self.model, {}, None)
        self.parameters = [
            p for p in self.model.parameters if self.population.spread.get(p.name) and not p.shape
        ]

    def fit(self, people: int, seed: int, method: str) -> tuple[pd.DataFrame, sureness.Fit]:
        design = {
            "participants": people,
            "spread": dict(self.population.spread),
            **DESIGNS.get(self.name, {}),
        }
        trials = sureness.simulate(self.name, seed=seed, **design)
        truth = trials.groupby(trials["participant"].astype(str)).first().filter(like="true_")
        shown = trials.drop(columns=truth.columns)
        # Ratings alone can't tell a slider of 1 to 100 from one of 0 to 100, and `bias` is in points of the scale.
        scale = getattr(self.model.paradigm.design(), "scale", None)
        fit = sureness.fit(self.name, shown, method=method, scale=scale, seed=seed, say=unheard)
        self.origin = 0.0
        if fit.items is not None:  # Ability is measured from the items that anchor this fit.
            coded, (of_items,) = fit.posterior.trials, (p for p in self.model.parameters if p.per_item)
            by_item = trials.groupby(trials["item"].astype(str))[f"true_{of_items.name}"].first()
            self.origin = by_item[list(coded.labels["item"])] @ of_items.prior.anchors(coded)
            truth["true_ability"] -= self.origin
        return truth, fit

    def of_people(self, truth: pd.DataFrame, fit: sureness.Fit) -> Iterator[tuple[str, bool]]:
        rows = fit.estimates[fit.estimates["status"] == "ok"].join(truth, on="participant")
        for name in self._shared(fit):
            own = rows.dropna(subset=f"{name}_lower")
            yield from (
                (name, x) for x in own[f"true_{name}"].between(own[f"{name}_lower"], own[f"{name}_upper"])
            )

    def of_group(self, fit: sureness.Fit) -> Iterator[tuple[str, bool]]:
        for p in (p for p in self.parameters if p.name in self._shared(fit)):
            # A Beta population reports its mean, and a normal one its typical person.
            truth = (
                self.population.moments(p)[0] if isinstance(p.prior, Beta) else self.population.centre[p.name]
            )
            truth = truth - self.origin * (p.name == "ability")
            for _, row in fit.cells(p.name).iterrows():
                yield p.name, row["lower"] <= truth <= row["upper"]

    def _shared(self, fit: sureness.Fit) -> list[str]:
        """A half-normal population has a value for each kind of trial, which the simulation doesn't."""
        return [
            p.name for p in self.parameters if p.name in fit.estimates and not isinstance(p.prior, HalfNormal)
        ]


def summary(level: str, found: list[tuple[str, bool]]) -> tuple[str, bool]:
    held = pd.DataFrame(found, columns=["parameter", "held"]).groupby("parameter")["held"]
    k, n, shares = held.sum().sum(), len(found), held.mean()
    text = f"{level} {k / n:.3f} of {n:,} (least: {shares.idxmin()} {shares.min():.3f})"
    return text, stats.binom.cdf(k, n, TARGET) < 0.05


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="*", default=registry.names())
    parser.add_argument("--people", type=int, default=ALONE, help="Fits by maximum likelihood.")
    parser.add_argument("--studies", type=int, default=25, help="Hierarchical fits of each model.")
    parser.add_argument("--seed", type=int, default=1, help="Of the first study.")
    arguments, failed = parser.parse_args(), False
    for name in arguments.model:
        study, start, people, groups = Study(name), time.perf_counter(), [], []
        alone = study.model.methods[0] == "mle"
        if alone and arguments.people:
            people += study.of_people(*study.fit(arguments.people, 0, "mle"))
        unconverged = 0
        for seed in range(arguments.seed, arguments.seed + arguments.studies):
            truth, fit = study.fit(PEOPLE, seed, "bayes")
            unconverged += not fit.converged
            groups += study.of_group(fit)
            people += [] if alone else study.of_people(truth, fit)
        levels = {"people": people, "groups": groups}
        lines, short = zip(*(summary(*level) for level in levels.items() if level[1]), strict=True)
        failed |= np.any(short)
        seconds = time.perf_counter() - start
        print(
            f"{name}: {'; '.join(lines)}; {unconverged} unconverged; {seconds:.0f} s{'; SHORT' * any(short)}",
            flush=True,
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

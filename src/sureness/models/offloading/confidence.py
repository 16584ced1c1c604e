"""Confidence in the offloading task, for the negative family.

believed benefit = clip(belief_intercept + slope · P, 0, 1), where the slope makes it just pay at the criterion
confidence ~ Normal(P + bias, plus the believed benefit if rated with a hint; report_noise)
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as keep

from sureness.data import tally
from sureness.data.coded import Coded, Scale
from sureness.models import normal
from sureness.models.base import Stage, Table
from sureness.models.offloading.choices import SHARE, FreeChoices, Offloading, Stakes, ways_to_vary
from sureness.models.parameters import LOG, Array, Parameter, Values, logit_between
from sureness.models.populations import Beta, Common, Prior
from sureness.models.protocols import (
    BuildsOn,
)
from sureness.models.slider import Slider, SliderOptions
from sureness.paradigms.offloading import OffloadingTask, RatedPairs

_BIAS = replace(
    SHARE,
    name="bias",
    meaning="What is added to the recall probability in a rating, on a scale of 0 to 1.",
    link=logit_between(-1, 1),
    bounds=(-1, 1),
    typical=0.0,
)
_NOISE = Parameter(
    "report_noise",
    "The SD of ratings around their prediction, which everyone shares.",
    LOG,
    typical=0.15,
    prior=Common(),
    bounds=(1e-9, 1e9),
)
_STANDARD = Prior(0, 0.01, 0.01, least=1.0, follows=False)
_ERRORS = (
    Parameter(
        "recall_error",
        "How far the first fit's recall probabilities are off for one kind of pair, in their posterior SDs.",
        typical=0.0,
        prior=replace(_STANDARD, varies_by=("difficulty", "saved")),
    ),
    Parameter(
        "criterion_error",
        "The same for its criterion.",
        typical=0.0,
        prior=replace(_STANDARD, varies_by=("difficulty",)),
    ),
)
_NODES = 24
_SLIDER = Slider(Scale(0, 1, 0.01), "censored")
_ANSWERS = {"asked": np.arange(4) > 1, "correct": np.arange(4) % 2 > 0}


def _rating_parameters(threshold: float) -> tuple[Parameter, ...]:
    intercept = replace(
        SHARE,
        name="belief_intercept",
        meaning="The believed benefit of a hint when recall is hopeless.",
        link=logit_between(threshold, 1),
        bounds=(threshold, 1),
        typical=(1 + 3 * threshold) / 4,
    )
    return intercept, _BIAS, _NOISE


def _slope(values: Values, threshold: float) -> Array:
    return (threshold - values["belief_intercept"]) / values["criterion"]


def _predict(values: Values, threshold: float, p: Array, with_hint: Array) -> Array:
    benefit = jnp.clip(values["belief_intercept"] + _slope(values, threshold) * p, 0, 1)
    return p + values["bias"] + with_hint * benefit


@jax.custom_vjp
def _mixture(x: Array, hint: Array, answer: Array, means: Array, weights: Array) -> Array:
    """The density of each x under unit normals at its hint's `means`, with its answer's `weights`."""
    return _mixture_and_parts(x, hint, answer, means, weights)[0]


def _mixture_and_parts(
    x: Array, hint: Array, answer: Array, means: Array, weights: Array
) -> tuple[Array, Any]:
    """By hand, the cells by nodes are computed once and enter one product of matrices each way: twice as fast."""
    density = keep(normal.density(x[:, None] - jnp.where(hint[:, None], means[1], means[0])))
    kind = jax.nn.one_hot(4 * hint + answer, 8, dtype=float)
    sums = density @ keep(jnp.concat([weights, weights * means[0], weights * means[1]])).T
    found = (sums[:, :4] * (kind[:, :4] + kind[:, 4:])).sum(1)
    return found, (x, kind, means, weights, density, (sums[:, 4:] * kind).sum(1) - x * found)


def _mixture_slopes(parts: Any, slope: Array) -> tuple[Array, ...]:
    x, kind, means, weights, density, by_x = parts
    plain, times_x = (keep(jnp.concat([kind.T * slope, kind.T * slope * x])) @ density).reshape(2, 2, 4, -1)
    by_means = sum((times_x[:, i] - plain[:, i] * means) * weights[i] for i in range(4))
    return slope * by_x, None, None, by_means, plain[0] + plain[1]


_mixture.defvjp(_mixture_and_parts, _mixture_slopes)


def _ratings(slider: Slider, trials: Coded) -> dict[str, np.ndarray]:
    """From 0 to 1, and −1 where there is none."""
    rated = ~np.isnan(trials["confidence"]) & (trials["confidence_type"] >= 0)
    share = np.where(rated, slider.points(trials["confidence"]) / 100, -1)
    return {"with_hint": trials["confidence_type"] > 0, "share": share}


@dataclass(frozen=True)
class OffloadingJoint(Offloading):
    """Choices, recall and confidence in the offloading task in one fit, so that uncertainty carries through."""

    slider: Slider = _SLIDER

    name = "offloading_joint"
    needs = (*Offloading.needs, "confidence", "confidence_type")
    explains = "the choices, recall and ratings"
    Options = Stakes
    paradigm = OffloadingTask(RatedPairs)

    @classmethod
    def for_trials(cls, trials: Coded, options: Stakes) -> Self:
        slider = Slider.of(trials, SliderOptions())
        return cls(
            "negative",
            options.threshold,
            options.empty_cells == "forgotten",
            options.uncertain(trials),
            slider,
        )

    @classmethod
    def variants(cls, factors: Mapping[str, str]) -> list[str]:
        return []

    @property
    def _parameters(self) -> tuple[Parameter, ...]:
        """Ratings that differ between conditions for reasons of their own would otherwise move the criterion."""
        *shares, noise = _rating_parameters(self.threshold)
        return (*super()._parameters, *(replace(p, prior=Beta(follows=True)) for p in shares), noise)

    @property
    def stages(self) -> tuple[Stage, ...]:
        *forced, free = super().stages
        return (*forced, replace(free, rough=partial(self._log_prob, size=_NODES // 2)))

    def tabulate(self, trials: Coded) -> tally.Tally:
        answers = {role: trials[role] > 0 for role in ("asked", "correct")}
        table, cell = tally.sparse(trials, answers | _ratings(self.slider, trials))
        return tally.Tally(table | self._by_unit(trials), cell)

    def _integral(self, values: Values, table: Table, p: Array, mass: Array) -> Array:
        """An end of the scale takes all beyond it. With a density there, no noise at all would fit best."""
        scale, noise, share = self.slider.scale, values["report_noise"], table["share"]
        low, high, step = (
            self.slider.points(x) / 100 for x in (scale.low, scale.high, scale.low + scale.step)
        )
        step -= low
        predicted = _predict(values, self.threshold, p, np.array([[0], [1]]))
        weights = keep(self._given(values, {**table, **_ANSWERS}, p) * mass)
        tails = keep(normal.cdf(jnp.stack([low + step / 2 - predicted, predicted - high + step / 2]) / noise))
        hint, answer = 1 * table["with_hint"], 2 * table["asked"] + table["correct"]
        below, above = (tails @ weights.T)[:, hint, answer]
        inside = _mixture(share / noise, hint, answer, predicted / noise, weights) * step / noise
        return jnp.select(
            [share < 0, share < low + step / 2, share > high - step / 2],
            [weights.sum(-1)[answer], below, above],
            inside,
        )

    def _log_prob(self, values: Values, table: Table, size: int = _NODES) -> Array:
        return normal.log(self._integral(values, table, *self._nodes(values, table["recall"], size)))

    def _rate(self, key: Array, values: Values, p: Array, shown: Table) -> dict[str, Array]:
        predicted = _predict(values, self.threshold, p, shown["confidence_type"] > 0)
        return {
            "confidence": self.slider.draw(key, {"precision": 0.01 / values["report_noise"]}, 100 * predicted)
        }


@dataclass(frozen=True)
class OffloadingConfidence(FreeChoices, BuildsOn):
    """Confidence with and without a hint, given each trial's recall probability from an `offloading` fit."""

    threshold: float
    slider: Slider
    carries: bool = False
    """Whether the first fit's uncertainty is carried."""

    name = "offloading_confidence"
    needs = OffloadingJoint.needs
    explains = "the ratings, given the recall probabilities"
    builds_on = ("offloading", {"criterion": "difficulty", "hint_benefit": "difficulty"})
    Options = Stakes
    paradigm = OffloadingTask(RatedPairs)

    @classmethod
    def for_trials(cls, trials: Coded, options: Stakes) -> Self:
        return cls(options.threshold, Slider.of(trials, SliderOptions()), options.uncertain(trials))

    @property
    def taken(self) -> tuple[str, ...]:
        return (
            "recall_probability",
            "criterion",
            *("recall_probability_sd", "recall_spread", "criterion_sd") * self.carries,
        )

    @classmethod
    def variants(cls, factors: Mapping[str, str]) -> list[str]:
        return [f"belief_intercept ~ {terms}" for terms in ways_to_vary(factors)]

    @property
    def stages(self) -> tuple[Stage, ...]:
        own = _rating_parameters(self.threshold)
        return (Stage((*own, *_ERRORS), self._log_carried) if self.carries else Stage(own, self._log_prob),)

    def tabulate(self, trials: Coded) -> tally.Tally:
        table, cell = tally.sparse(
            trials, {name: trials[name] for name in self.taken} | _ratings(self.slider, trials)
        )
        edges = self.slider.cells(self.slider.rating(100 * table["share"])) if self.carries else {}
        return tally.Tally(table | {name: x.clip(-1e4, 1e4) for name, x in edges.items()}, cell)

    def _predicted(self, values: Values, table: Table, with_hint: Array) -> Array:
        if self.carries:
            return jnp.clip(self._moments(values, table, with_hint)[0], 0, 1)
        own = {**values, "criterion": table["criterion"]}
        return jnp.clip(_predict(own, self.threshold, table["recall_probability"], with_hint), 0, 1)

    def _log_prob(self, values: Values, table: Table) -> Array:
        score = (table["share"] - self._predicted(values, table, table["with_hint"])) / values["report_noise"]
        return (table["share"] >= 0) * (
            -(score**2) / 2 - jnp.log(values["report_noise"] * np.sqrt(2 * np.pi))
        )

    def _moments(self, values: Values, table: Table, with_hint: Array) -> tuple[Array, Array]:
        """Of a rating before the scale's ends take it, with the trial's own recall probability taken as normal."""
        p = table["recall_probability"] + values["recall_error"] * table["recall_probability_sd"]
        spread = table["recall_spread"] + 1e-6
        own = {
            **values,
            "criterion": table["criterion"]
            * jnp.exp(values["criterion_error"] * table["criterion_sd"] / table["criterion"]),
        }
        slope = _slope(own, self.threshold)
        benefit, reach = values["belief_intercept"] + slope * p, 1e-6 - slope * spread
        positive = normal.cdf(benefit / reach)
        mean = p + values["bias"] + with_hint * (benefit * positive + reach * normal.density(benefit / reach))
        return mean, jnp.sqrt(
            values["report_noise"] ** 2 + (spread * (1 + with_hint * slope * positive)) ** 2
        )

    def _log_carried(self, values: Values, table: Table) -> Array:
        mean, sd = self._moments(values, table, table["with_hint"])
        return normal.log_between((table["low"] / 100 - mean) / sd, (table["high"] / 100 - mean) / sd) * (
            table["share"] >= 0
        )

    def latent(self, values: Values, table: Table) -> Table:
        return {
            **{name: table[name] for name in self.taken},
            "belief_slope": _slope({**values, "criterion": table["criterion"]}, self.threshold),
            "predicted_confidence": self.slider.rating(
                100 * self._predicted(values, table, table["with_hint"])
            ),
        }

    @property
    def _whole(self) -> OffloadingJoint:
        return OffloadingJoint("negative", self.threshold, slider=self.slider)

    def complete(self, values: Values, settings: Table) -> Values:
        return {**{p.name: p.typical for p in self._whole.parameters}, **settings}

    def simulate(self, key: Array, values: Values, shown: Table) -> dict[str, Array]:
        if "recall_probability" not in shown:  # A whole experiment needs the choices and the recall too.
            return self._whole.simulate(key, values, shown)
        with_hint = shown["confidence_type"] > 0
        mean, sd = (
            self._moments(values, shown, with_hint)
            if self.carries
            else (self._predicted(values, shown, with_hint), values["report_noise"])
        )
        return {"confidence": self.slider.draw(key, {"precision": 0.01 / sd}, 100 * mean)}

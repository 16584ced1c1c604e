"""Confidence noise and confidence boost (Mamassian & de Gardelle 2025, doi:10.1371/journal.pcbi.1012451).

x = s + Normal(0, σ)                                     response D = sign(x − θ)
w = β ((1 − α) x + α s − θ − θc) / σ + Normal(0, σc)
levels:      rating = 1 + the number of boundaries below D·w
continuous:  logit π = γ logit Φ(D·w) + (1 − γ) logit p0, and a half scale reports max(π, ½)
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from sureness.data import tally
from sureness.data.coded import Coded
from sureness.errors import InputError
from sureness.models import normal
from sureness.models.base import Model, Stage, Table
from sureness.models.cncb import efficiency, starts
from sureness.models.cncb.evidence import Observer
from sureness.models.cncb.goodness import goodness, unidentified
from sureness.models.numerics import bivariate, boundaries
from sureness.models.parameters import ANGLE, LOG, LOGIT, Array, Parameter, Quantity, Values
from sureness.models.populations import Prior
from sureness.models.protocols import (
    Completes,
    CutsSliders,
    Derives,
    Diagnoses,
    LogProbs,
    Nested,
    Published,
    Refits,
    Refitted,
    Remarks,
    ScalesPriors,
    Solve,
)
from sureness.paradigms import screening, two_choice
from sureness.paradigms.screening import Flag
from sureness.records import Record, note

_SENSORY_NOISE = Parameter(
    "sensory_noise",
    "SD of the sensory evidence, in the strength's units.",
    LOG,
    typical=1.0,
    bounds=(1e-100, math.inf),
    search=LOG,
)
_SENSORY_CRITERION = Parameter(
    "sensory_criterion", "The strength at which both responses are as likely.", typical=0.0
)
_SENSITIVITY = Parameter(
    "sensitivity",
    "Each level's |strength| / sensory noise.",
    LOG,
    bounds=(0, math.inf),
    prior=Prior(-0.3, 1.5),
)
_NOISE = Parameter(
    "confidence_noise",
    "SD of noise that affects only confidence, in sensory SDs.",
    LOG,
    typical=0.5,
    bounds=(0.001, 100),
    exact=(0, 1000),
    search=ANGLE,
    adjusts=True,
    profile=True,
)
_BOOST = Parameter(
    "confidence_boost",
    "Weight of evidence that the decision did not use.",
    LOGIT,
    typical=0.2,
    prior=Prior(0, 1.5),
    bounds=(0, 1),
    profile=True,
)
_CRITERION = Parameter(
    "confidence_criterion",
    "Offset of confidence's criterion from the sensory one.",
    typical=0.0,
    profile=True,
    fixed=True,
)
_BIAS = Parameter(
    "confidence_bias",
    "Gain on the evidence for confidence.",
    LOG,
    typical=1.0,
    prior=Prior(0, 0.5, 0.5),
    bounds=(0.01, 20),
    profile=True,
    fixed=True,
)
_BOUNDARY = Parameter(
    "boundary",
    "Rating boundaries, shared by the responses; for rating levels.",
    prior=Prior(0, 2, 0.5, least=0.5),
    ordered=True,
    unit=lambda values: (1 + values["confidence_noise"] ** 2) ** 0.5,
)
_GAMMA = Parameter(
    "gamma",
    "Slope of the probability distortion; for continuous ratings.",
    LOG,
    typical=1.0,
    bounds=(0.01, 100),
    search=LOG,
    profile=True,
)
# p0 runs to 0 or 1 as γ crosses 1, so the search is over this product.
_SHIFT = Parameter("shift", "(1 − gamma) · logit p0: the log odds reported at even odds.", typical=0.0)
_P0 = Parameter(
    "p0",
    "The probability that the distortion leaves unchanged; for continuous ratings.",
    LOGIT,
    prior=Prior(0, 1.5),
    bounds=(1e-9, 1 - 1e-9),
    replaces=("shift", lambda values: (1 - values["gamma"]) * LOGIT.apply(values["p0"])),
)


@dataclass(frozen=True)
class CNCBOptions:
    report: Literal["auto", "levels", "full", "half"] = "auto"
    """By default only the order of the ratings counts. With full they are probabilities that run from certainly
    wrong, and with half they run from a guess."""


@dataclass(frozen=True)
class CNCB(
    Observer, Model, CutsSliders, Derives, Refits, Diagnoses, Completes, ScalesPriors, Remarks, Published
):
    """Confidence noise, boost and efficiency, for two responses at any number of strengths."""

    name = "cncb"
    needs = ("stimulus", "response", "confidence")
    uses = ("rating", "strength", "level")
    explains = "the responses and ratings"
    sensitivity = "sensory_noise"
    Options = CNCBOptions
    paradigm = two_choice.TwoChoice(two_choice.Strengths)
    refitted = efficiency.QUANTITIES
    headline = ("efficiency",)
    source = (
        "Mamassian, P., & de Gardelle, V. (2025). The confidence-noise confidence-boost (CNCB) model of "
        "confidence rating data. PLoS Computational Biology, 21, e1012451."
    )

    @classmethod
    def bins(cls, options: CNCBOptions) -> int | None:
        """Piles at a slider's ends and middle are beyond the distortion, and would be taken for noise."""
        return two_choice.RIVALS_LEVELS if options.report in ("auto", "levels") else None

    @classmethod
    def for_trials(cls, trials: Coded, options: CNCBOptions) -> Self:
        scale = trials.scale
        assert scale is not None
        levels = trials.labels["level"] if "level" in trials else ()
        if options.report == "levels" and scale.continuous:
            raise InputError("The ratings are continuous. To fit them as levels, cut them with --bins K.")
        if options.report in ("auto", "levels") and not scale.continuous:
            return cls(max(len(scale.levels), 2), None, False, levels)
        return cls(0, scale, scale.half if options.report == "auto" else options.report == "half", levels)

    @property
    def stages(self) -> tuple[Stage, ...]:
        sensory: tuple[Parameter, ...] = (_SENSORY_NOISE, _SENSORY_CRITERION)
        if self.levels:
            sigma = replace(_SENSORY_NOISE, fixed=True, why_fixed="each level's sensitivity absorbs it")
            sensory = (sigma, _SENSORY_CRITERION, replace(_SENSITIVITY, labels=self.levels))
        report: tuple[Parameter, ...] = (_BIAS, _GAMMA, _SHIFT, _P0)
        if self.n_ratings:
            bias = replace(
                _BIAS,
                why_fixed="free rating boundaries absorb it; it needs a slider, and --report full or half",
            )
            report = (bias, replace(_BOUNDARY, labels=tuple(str(k) for k in range(1, self.n_ratings))))
        return (
            Stage(
                sensory,
                self._log_response,
                partial(starts.sensory, self),
                partial(starts.sensory_limits, self),
            ),
            Stage((_BOOST, _NOISE, _CRITERION, *report), self._log_rating, partial(starts.confidence, self)),
        )

    def _log_response(self, values: Values, table: Table) -> Array:
        return normal.log(normal.cdf(table["response"] * self.evidence(values, table)))

    def _strip(self, values: Values, table: Table, low: Array, high: Array) -> tuple[Array, ...]:
        """The response, with low < D·w ≤ high, as a region of the standard bivariate normal."""
        mean, carried = self.confidence(values, table)
        sd = jnp.sqrt(carried**2 + values["confidence_noise"] ** 2 + 1e-10)  # Noise may be given as 0.
        toward = table["response"] * self.evidence(values, table)
        return toward, (mean - high) / sd, (mean - low) / sd, carried / sd

    def _log_rating(self, values: Values, table: Table) -> Array:
        if self.n_ratings:
            edges = jnp.pad(values["boundary"], 1, constant_values=(-normal.ENDLESS, normal.ENDLESS))
            low, high = (
                boundaries.pick(edges[:-1], table["rating"]),
                boundaries.pick(edges[1:], table["rating"]),
            )
        else:
            low, high = (_undistort(values, table[edge]) for edge in ("low", "high"))
        return bivariate.log_strip(*self._strip(values, table, low, high)) - self._log_response(values, table)

    def _stimuli(self, trials: Coded) -> dict[str, np.ndarray]:
        level = {"level": trials["level"]} if self.levels else {}
        return {**level, "signed": _signed(trials.columns, self.levels)}

    def shown(self, trials: Coded) -> Table:
        return tally.sparse(trials, self._stimuli(trials)).table

    def priors(self, trials: Coded) -> Mapping[str, Prior]:
        size = math.sqrt(np.average(_signed(trials.columns, self.levels) ** 2, weights=trials["count"]))
        return {"sensory_noise": Prior(math.log(size), 1.5), "sensory_criterion": Prior(0, size, size)}

    def tabulate(self, trials: Coded) -> tally.Tally:
        columns = {**self._stimuli(trials), "response": trials["response"]}
        if self.n_ratings:
            return tally.sparse(trials, {**columns, "rating": trials["rating"]})
        table, cell = tally.sparse(trials, {**columns, "confidence": trials["confidence"]})
        assert self.scale is not None
        # A rating stands for the interval of its step, and an end for everything beyond it.
        for edge, side in (("low", -1), ("high", 1)):
            share = (table["confidence"] + side * self.scale.step / 2 - self.scale.low) / self._span
            inside = (share > 0) & (share < 1)
            log_odds = special.logit(np.where(inside, (1 + share) / 2 if self.half else share, 0.5))
            table[edge] = np.where(inside, log_odds, side * np.inf)
        return tally.Tally(table, cell)

    @property
    def _span(self) -> float:
        assert self.scale is not None
        return self.scale.high - self.scale.low

    def simulate(self, key: Array, values: Values, shown: Table) -> dict[str, Array]:
        table = {**shown, "signed": _signed(shown, self.levels)}
        sensory, late = jax.random.normal(key, (2, len(table["signed"])))
        response = jnp.where(self.evidence(values, table) + sensory > 0, 1, -1).astype(jnp.int8)
        mean, carried = self.confidence(values, {**table, "response": response})
        felt = mean + carried * response * sensory + values["confidence_noise"] * late
        if self.scale is None:
            return {"response": response, "rating": (felt[:, None] > values["boundary"]).sum(1, jnp.int16)}
        odds = normal.log(normal.cdf(felt)) - normal.log(normal.cdf(-felt))
        reported = jax.nn.sigmoid(values["gamma"] * odds + values["shift"])
        share = jnp.maximum(2 * reported - 1, 0) if self.half else reported
        rating = self.scale.low + jnp.round(share * self._span / self.scale.step) * self.scale.step
        return {"response": response, "confidence": jnp.round(jnp.minimum(rating, self.scale.high), 10)}

    def complete(self, values: Values, settings: Table) -> Values:
        if not self.n_ratings:
            return {}
        table = {"signed": _signed(settings, self.levels), "response": np.array([[-1.0], [1.0]])}

        def share_above(edges: Array) -> Array:
            region = self._strip(values, table, edges[:, None, None], normal.ENDLESS)
            return bivariate.strip(*region).sum(1).mean(1)

        return {"boundary": boundaries.for_shares(settings["above"], share_above, -normal.FAR, normal.FAR)}

    def screen(self, trials: Coded) -> list[Flag]:
        signed = _signed(trials.columns, self.levels)
        return [
            *screening.of_ratings(trials, 1),
            *screening.of_choices(trials, signed),
            Flag("one_sided_errors", screening.separated(trials, signed), 0),
        ]

    @property
    def derived(self) -> tuple[Quantity, ...]:
        return () if self.n_ratings else (_P0,)

    def derive(self, values: Values) -> Values:
        return {} if self.n_ratings else {"p0": values["shift"] / (1 - values["gamma"])}

    def refit(self, values: Values, table: Table, solve: Solve) -> Mapping[str, Refitted]:
        rating, n_ratings = (table["rating"], self.n_ratings) if self.n_ratings else efficiency.ranks(table)
        mean, _ = self.confidence({**values, "confidence_bias": np.ones(len(rating))}, table)
        return efficiency.fit(self.evidence(values, table), mean, rating, table["count"], n_ratings, solve)

    def implied(
        self, values: Values, shown: Table, solve: Solve, log_probs: LogProbs
    ) -> Mapping[str, Refitted]:
        """The same observer, with a few strengths in sensory SDs and rating levels, is cheap to tabulate."""
        nodes, weight = efficiency.gauss_rule(
            self.evidence(values, shown), shown["count"] / shown["count"].sum(1, keepdims=True)
        )
        sigma, plain = values["sensory_noise"], CNCB(self.n_ratings or efficiency.RANKS, None, False, ())
        values = {
            **{p.name: values[p.name] for p in (_NOISE, _BOOST, _BIAS)},
            "sensory_noise": np.ones_like(sigma),
            "sensory_criterion": np.zeros_like(sigma),
            "confidence_criterion": values["confidence_criterion"] / sigma,
            "boundary": values.get("boundary"),
        }
        cells = np.arange(tally.padded_size(nodes.shape[1] * 2 * plain.n_ratings))
        node, response, rating = np.unravel_index(
            cells % (nodes.shape[1] * 2 * plain.n_ratings), (nodes.shape[1], 2, plain.n_ratings)
        )
        columns = np.broadcast_arrays(
            nodes[:, node],
            2 * response - 1,
            rating,
            weight[:, node] * (cells < nodes.shape[1] * 2 * plain.n_ratings),
        )
        table = dict(zip(("signed", "response", "rating", "count"), columns, strict=True))
        if not self.n_ratings:
            shares = table["count"] * special.ndtr(table["response"] * table["signed"]) / plain.n_ratings
            centre, sd = starts.moments(plain, values, table, shares)
            values["boundary"] = centre + sd * special.ndtri(np.arange(1, plain.n_ratings) / plain.n_ratings)
        table["count"] = 1000 * table["count"] * np.exp(log_probs(plain, values, table))
        return plain.refit(values, table, solve)

    @property
    def nested(self) -> tuple[Nested, ...]:
        return (Nested("boost", {"confidence_boost": 0.0}),)

    goodness, unidentified = goodness, unidentified

    def remarks(self) -> list[Record]:
        kind = (
            "half scale (guess to certain)"
            if self.half
            else "full scale (certainly wrong to certainly right)"
        )
        wording = f"Ratings are read as probabilities on a {kind}; --report changes that."
        return [] if self.n_ratings else [note("probabilities", wording, half=self.half)]


def _signed(columns: Table, levels: tuple[str, ...]) -> Array:
    """Signed strength; with levels or no strength, the class alone."""
    return columns["stimulus"] * (columns["strength"] if "strength" in columns and not levels else 1.0)


def _undistort(values: Values, log_odds: Array) -> Array:
    """The D·w that is reported as these log odds."""
    finite = jnp.isfinite(log_odds)
    odds = (jnp.where(finite, log_odds, 0) - values["shift"]) / values["gamma"]
    return jnp.where(finite, normal.score_of_odds(odds), jnp.sign(log_odds) * normal.ENDLESS)

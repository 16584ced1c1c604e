"""What the models of choice, time and rating share.

    time = decision time + a uniform delay            rating = 1 + the response's boundaries below what is felt

A family gives the density of a response at a decision time, and the part of it in which what is felt exceeds a
boundary. A share of trials is stray: any response and rating, at any time up to the person's longest.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from sureness.data import tally
from sureness.data.coded import Coded
from sureness.models import normal
from sureness.models.base import Model, Stage, Table
from sureness.models.numerics import boundaries
from sureness.models.parameters import LOG, LOGIT, Array, Parameter, Values
from sureness.models.populations import GAPS, Prior
from sureness.models.protocols import (
    Completes,
    CutsSliders,
    Diagnoses,
    Precomputes,
    Published,
    Remarks,
    ScalesPriors,
)
from sureness.models.timed import delay
from sureness.paradigms import screening, timed
from sureness.paradigms.screening import Flag
from sureness.records import Record, note

_SIGNS = np.array([-1, 1], np.int8)
_SLIDER_LEVELS = 5
_MOST_KINDS, _FEWEST_CELLS = 24, 64  # Beyond these, nodes for each trial cost less than a grid for each kind.
_NODES, _RATIO_NODES, _PANELS = (16, 8), (4, 2), (60, 20)  # For the exact likelihood, and the rough one.
_LOG_TIMES = np.linspace(np.log(0.003), np.log(100), 128)
_DOUBT = 0.01
"""The longest time ends the strays' range, and so would pass for a stray too readily, which thins the fitted tail."""
LOOSE = 0.25
"""The least SD across people of a variability's log. Pooled tightly, it would pin down what it trades off against."""

_DRIFT = Parameter(
    "drift",
    "How fast evidence for the stimulus comes in: at each level, or per unit of strength.",
    LOG,
    prior=Prior(0, 1.2, 0.7),
    bounds=(0, math.inf),
    adjusts=True,
)
_DELAY = (
    Parameter(
        "non_decision",
        "The least time, in seconds, that is spent on other things than deciding.",
        LOG,
        typical=0.3,
        prior=Prior(-1.1, 0.8, 0.5),
        adjusts=True,
        bounds=(0, math.inf),
    ),
    Parameter(
        "non_decision_range",
        "How much longer that time can be.",
        LOG,
        typical=0.15,
        prior=Prior(-1.8, 0.8, 0.4, least=LOOSE),
        bounds=(1e-4, 100),
        exact=(0, 100),
    ),
    Parameter(
        "contamination",
        "The share of stray trials, with any time, response and rating.",
        LOGIT,
        typical=0.01,
        prior=Prior(-5, 1.2, 0.7),
        bounds=(0, 0.5),
    ),
)
_POSITIVE_BOUNDARY = Parameter(
    "boundary", "", LOG, prior=GAPS, bounds=(0, math.inf), exact=(-math.inf, math.inf), ordered=True
)


class Trial(NamedTuple):
    drift: Array
    toward: Array
    """The mean drift toward the response."""
    response: Array
    rating_time: Array


class Rough(NamedTuple):
    """What a person's data suggest, to start a search from. Each is a column of units."""

    delay: np.ndarray
    decision: np.ndarray
    """The mean decision time."""
    log_odds: np.ndarray
    """Of a right answer, at each level or per unit of strength."""
    lean: np.ndarray
    """The share of S2 responses, less that of S2 stimuli."""


@dataclass(frozen=True)
class TimedOptions:
    one_press: bool = False
    """The answer and the rating were given together. A column RT_decConf says so too."""


@dataclass(frozen=True)
class TimedModel(Model, CutsSliders, Diagnoses, Completes, ScalesPriors, Precomputes, Remarks, Published):
    n_ratings: int
    levels: tuple[str, ...] = ()
    kinds: tuple[tuple[int, float], ...] = ()
    """Each level and signed strength that occurs, if they are few."""
    one_press: bool = False
    rating_times: bool = False
    usual: tuple[float, float] = (1.0, 0.0)
    """A usual trial's strength and time of rating, to one digit so that studies can share compiled code."""
    without: frozenset[str] = frozenset()
    """The parameters that are fixed at 0, over which nothing need be averaged."""
    units: tuple[tuple[str, float], ...] = field(default=(), compare=False)
    """For each column of times, the share that was in milliseconds."""

    needs = ("stimulus", "response", "rating", "rt")
    uses = ("strength", "level", "confidence_rt", "one_press")
    explains = "the responses, times and ratings"
    sensitivity = "drift"
    Options = TimedOptions
    paradigm = timed.TimedChoice(timed.TimedTrials)

    @property
    def boundary(self) -> Parameter:
        return _POSITIVE_BOUNDARY

    @property
    @abstractmethod
    def own(self) -> tuple[Parameter, ...]:
        """Its parameters besides the drift, the delay and the boundaries."""

    @abstractmethod
    def density(self, values: Values, trial: Trial, t: Array, edges: Array, rough: bool) -> Array:
        """JAX: of the response at decision times `t`; and after that, on a first axis, its part above each edge."""

    @abstractmethod
    def guesses(self, rough: Rough) -> list[dict[str, Array]]:
        """Values to search from, with the drift, and `non_decision` if some of the delay is its own."""

    @abstractmethod
    def roughly_felt(self, values: Values, trial: Trial, t: Array, noise: Array) -> Array:
        """NumPy: about what is felt, given standard normal noise. The first boundaries come from it."""

    def waiting(self, values: Values) -> Array:
        """The least time that is not the decision's."""
        return values["non_decision"]

    @classmethod
    def bins(cls, options: Any) -> int:
        return _SLIDER_LEVELS

    @classmethod
    def for_trials(cls, trials: Coded, options: TimedOptions) -> Self:
        assert trials.scale is not None
        levels = trials.labels["level"] if "level" in trials else ()
        kinds = np.unique(_kinds(trials, levels))
        one_press = options.one_press or "one_press" in trials
        rating_times = timed.has_rating_times(trials) and not one_press
        strength = np.abs(_signed(trials.columns, levels)).mean()
        later = np.nanmedian(trials["confidence_rt"]) if rating_times else 0
        return cls(
            max(len(trials.scale.levels), 2),
            levels,
            tuple((int(x.real), x.imag) for x in kinds.tolist()) if len(kinds) <= _MOST_KINDS else (),
            one_press,
            rating_times,
            (float(f"{strength:.1g}"), float(f"{later:.1g}")),
            units=tuple(
                (x, float(trials[f"{x}_in_ms"].mean())) for x in timed.TIMES if f"{x}_in_ms" in trials
            ),
        )

    def fixing(self, fixed: Values) -> Self:
        ranges = ("non_decision_range", "start_range")
        return replace(self, without=frozenset(name for name in ranges if fixed.get(name, 1) == 0))

    def remarks(self) -> list[Record]:
        words = {0.0: "seconds", 1.0: "milliseconds"}
        found = [
            note(
                "time_unit",
                "The {what} were read as {unit}. The estimates are in seconds.",
                what="response times" if role == "rt" else "times of the ratings",
                unit=words.get(share, "milliseconds for some people, and seconds for the others"),
            )
            for role, share in self.units[: 1 + self.rating_times]
        ]
        return (
            found
            + [note("one_press", "The answer and the rating were taken to be one press.")] * self.one_press
        )

    @property
    def stages(self) -> tuple[Stage, ...]:
        usual = tuple(2 * k / (len(self.levels) + 1) for k in range(1, len(self.levels) + 1))
        edges = (
            replace(
                self.boundary,
                name=f"boundary_{side}",
                meaning=f"Rating boundaries, for {side.upper()} responses.",
                labels=tuple(map(str, range(1, self.n_ratings))),
            )
            for side in ("s1", "s2")
        )
        parameters = (replace(_DRIFT, labels=self.levels, typical=usual or 1.0), *self.own, *_DELAY, *edges)
        exact, rough = (partial(self._log_prob, rough=rough) for rough in (False, True))
        return (Stage(parameters, exact, self._starts, self._limits, rough=rough, scored=True),)

    def priors(self, trials: Coded) -> Mapping[str, Prior]:
        size = np.average(np.abs(_signed(trials.columns, self.levels)), weights=trials["count"])
        assert isinstance(_DRIFT.prior, Prior)
        return {"drift": replace(_DRIFT.prior, mean=-math.log(size))}

    def tabulate(self, trials: Coded) -> tally.Tally:
        roles = ("level" if self.levels else "strength", "stimulus", "response", "rating", "rt", "longest")
        columns = {
            role: trials[role] for role in (*roles, *["confidence_rt"] * self.rating_times) if role in trials
        }
        if self.kinds:
            columns["kind"] = np.searchsorted([complex(*x) for x in self.kinds], _kinds(trials, self.levels))
        table, cell = tally.sparse(trials, columns)
        return tally.Tally(table | {"longest": np.maximum(table["longest"], delay.SOONEST)}, cell)

    def screen(self, trials: Coded) -> list[Flag]:
        choices = screening.of_choices(trials, _signed(trials.columns, self.levels))
        shortest, longest = screening.extremes(trials, trials["rt"])
        return [
            *screening.of_ratings(trials, 0),
            *choices,
            Flag("constant_time", shortest == longest, 0, False),
        ]

    def _trial(self, values: Values, rows: Table) -> Trial:
        """For one unit, or for all."""
        drift = boundaries.pick(values["drift"], rows["level"]) if self.levels else values["drift"][..., None]
        drift = drift * (rows["strength"] if "strength" in rows and not self.levels else 1.0)
        time = rows["confidence_rt"] if self.rating_times else 0.0
        return Trial(drift, drift * rows["stimulus"] * rows["response"], rows["response"], time)

    def _boundaries(self, values: Values, response: Array) -> Array:
        """With the boundaries on the first axis."""
        return jnp.where(response > 0, *(values[f"boundary_{side}"][:, None] for side in ("s2", "s1")))

    def _by_trial(self, values: Values, table: Table, size: int, rough: bool) -> Array:
        """The density of each trial's response and time, and that of its rating too."""
        edges = jnp.pad(jnp.stack([values["boundary_s1"], values["boundary_s2"]]), ((0, 0), (1, 1)))
        edges = edges.at[:, 0].set(-normal.FAR).at[:, -1].set(normal.FAR)
        own = edges[1 * (table["response"] > 0), table["rating"] + np.arange(2)[:, None]][:, None]
        trial, size = self._trial(values, table), 1 if "non_decision_range" in self.without else size
        whole, above_low, above_high = delay.by_trial(
            lambda t: self.density(values, trial, t, own, rough),
            table["rt"] - self.waiting(values),
            values["non_decision_range"],
            size,
        )
        return whole, above_low - above_high + 1e-12 * whole

    def _by_kind(self, values: Values, table: Table, rated: bool, rough: bool) -> Array:
        level, signed = np.repeat(self.kinds, 2, axis=0).T
        rows = {
            "level": level.astype(int),
            "stimulus": np.sign(signed),
            "response": np.resize(_SIGNS, len(level)),
        }
        rows |= {"confidence_rt": 1.0, **({"strength": np.abs(signed)} if "strength" in table else {})}
        trial = jax.tree.map(lambda x: jnp.reshape(x, (-1, 1)), self._trial(values, rows))
        edges = self._boundaries(values, rows["response"])[: None if rated else 0, :, None]

        def density(t: Array) -> Array:
            above = self.density(values, trial, t, edges, rough)
            return _between(above).reshape(-1, len(t))

        kind = 2 * table["kind"] + (table["response"] > 0) + rated * len(level) * table["rating"].astype(int)
        latest = table["rt"] - self.waiting(values)
        return delay.by_kind(
            density, kind, latest, values["non_decision_range"], table["longest"][0], _PANELS[rough]
        )

    def _with_strays(self, values: Values, table: Table, density: Array) -> Array:
        share, longest = values["contamination"], table["longest"]
        stray = jnp.where(table["rt"] < longest, 1, _DOUBT) / (2 * self.n_ratings * longest)
        return normal.log((1 - share) * density + share * stray)

    def _log_prob(self, values: Values, table: Table, rough: bool) -> Array:
        if not self.kinds or len(table["rt"]) < _FEWEST_CELLS or "non_decision_range" in self.without:
            return self._with_strays(values, table, self._by_trial(values, table, _NODES[rough], rough)[1])
        if not self.rating_times:
            return self._with_strays(values, table, self._by_kind(values, table, True, rough))
        # Each trial's rating has a distribution of its own. It is a ratio, in which the error of few nodes cancels.
        whole, rated = self._by_trial(values, table, _RATIO_NODES[rough], True)
        share = (rated + normal.TINY / self.n_ratings) / (whole + normal.TINY)
        return self._with_strays(values, table, self._by_kind(values, table, False, rough) * share)

    def _limits(self, fixed: Values, table: Table) -> dict[str, tuple[Array, Array]]:
        """A level with no error has no finite drift."""
        return {"drift": (0, 30)} if self.levels else {}

    def _rough(self, fixed: Values, table: Table) -> tuple[Rough, np.ndarray]:
        """With the range of the delay."""
        count, times = table["count"], table["rt"]
        least, early, middle, late = _quantiles(times, count, np.array([[1e-9, 0.03, 0.5, 0.9]])).T[..., None]
        spread = np.reshape(fixed.get("non_decision_range", 0.5 * (middle - early) + 1e-3), (-1, 1))
        # Without strays to absorb them, every time must be possible.
        absorbed = np.reshape(fixed.get("contamination", 1.0), (-1, 1)) > 0
        decision = np.maximum(0.7 * middle + 0.3 * late - early, 0.02)
        wait = np.maximum(
            np.where(absorbed, early, least) - 0.2 * decision - absorbed * spread / 4, 0.3 * least
        )
        level = table["level"] if self.levels else 0 * table["stimulus"]
        wrong = (1 - table["stimulus"] * table["response"]) / 2
        n, errors, size = (
            tally.totals_by(level, count * x, len(self.levels) or 1)
            for x in (1, wrong, np.abs(_signed(table, self.levels)))
        )
        log_odds = np.maximum(-special.logit((errors + 0.5) / (n + 1)), 0.1) * (n + 1e-9) / (size + 1e-9)
        lean = (count * (table["response"] - table["stimulus"])).sum(1, keepdims=True) / count.sum(
            1, keepdims=True
        )
        decision = np.maximum(0.7 * middle + 0.3 * late - wait - spread / 2, decision / 2)
        return Rough(wait, decision, log_odds, lean / 2), spread

    def _starts(self, fixed: Values, table: Table) -> list[Values]:
        (rough, spread), n, starts = self._rough(fixed, table), len(table["count"]), list[Values]()
        noise = np.random.default_rng(0).normal(size=table["count"].shape[1])
        for guess in self.guesses(rough):
            start: dict[str, Any] = {p.name: p.typical for p in (*self.own, *_DELAY)}
            start |= {"non_decision": rough.delay, "non_decision_range": spread, **guess, **fixed}
            start = {
                p.name: np.reshape(start[p.name], (-1, 1)) + np.zeros((n, 1)) for p in (*self.own, *_DELAY)
            }
            drift = fixed.get("drift", guess["drift"] if self.levels else guess["drift"][:, 0])
            t = np.maximum(table["rt"] - self.waiting(start) - spread / 2, 0.1 * rough.decision)
            felt = self.roughly_felt(start, self._trial({"drift": drift}, table), t, noise)
            found = {name: x[:, 0] for name, x in start.items()} | {"drift": drift}
            for name, side in zip(("boundary_s1", "boundary_s2"), _SIGNS, strict=True):
                count = table["count"] * ((table["response"] == side) + 1e-6)
                used = tally.totals_by(table["rating"], count, self.n_ratings) + 0.3
                edges = _quantiles(felt, count, used.cumsum(1)[:, :-1] / used.sum(1, keepdims=True))
                found[name] = edges + 0.02 * np.arange(self.n_ratings - 1)
            if not any(all(np.array_equal(found[k], other[k]) for k in found) for other in starts):
                starts.append(found)
        return starts

    def unidentified(self, table: Table, estimates: Values, free: Sequence[str]) -> Mapping[str, np.ndarray]:
        """Levels that a person never saw, and boundaries beyond the ratings that they used."""
        found = {}
        if self.levels:
            seen = tally.totals_by(table["level"], table["count"], len(self.levels))
            found = {f"drift_{level}": units == 0 for level, units in zip(self.levels, seen.T, strict=True)}
        for name, side in zip(("boundary_s1", "boundary_s2"), _SIGNS, strict=True):
            count = table["count"] * (table["response"] == side)
            below = tally.totals_by(table["rating"], count, self.n_ratings).cumsum(1)
            outside = (below == below[:, -1:]) | (below == 0)
            found |= {f"{name}_{k}": units for k, units in enumerate(outside.T[:-1], 1)}
        return found

    def complete(self, values: Values, settings: Table) -> Values:
        rows = {role: x for role, x in settings.items() if role != "above"} | {"response": _SIGNS[:, None]}
        trial, t = self._trial(values, rows), np.exp(_LOG_TIMES[::3])[:, None, None]

        def share_above(edges: Array) -> Array:
            mass = (self.density(values, trial, t, edges[:, None, None, None], True) * t).sum((1, 2, 3))
            return mass[1:] / mass[0]

        found = boundaries.for_shares(settings["above"], share_above, max(self.boundary.bounds[0], -30), 60)
        return {"boundary_s1": found, "boundary_s2": found}

    def simulate(self, key: Array, values: Values, shown: Table) -> dict[str, Array]:
        """The response and its time from their density on a fine grid, and the rating given those."""
        n, width = len(shown["stimulus"]), _LOG_TIMES[1] - _LOG_TIMES[0]
        pick, jitter, rate, wait, strays, *anything = jax.random.uniform(key, (8, n))
        t, no_edges = np.exp(_LOG_TIMES), np.zeros((0, 1, 1, 1))
        both = self._trial(values, {**shown, "response": _SIGNS[:, None]})
        both = jax.tree.map(lambda x: jnp.asarray(x)[..., None], both)
        mass = self.density(values, both, t, no_edges, False)[0] * t
        side, place = divmod(_drawn(mass.transpose(1, 0, 2).reshape(n, -1), pick), len(t))
        response, decided = 2 * side - 1, jnp.exp(_LOG_TIMES[0] + (place + jitter - 0.5) * width)
        trial = self._trial(values, {**shown, "response": response})
        above = self.density(values, trial, decided, self._boundaries(values, response), False)
        rating = _drawn(_between(above).T, rate)
        rt = decided + self.waiting(values) + wait * values["non_decision_range"]
        stray = strays < values["contamination"]
        return {
            "response": jnp.where(stray, jnp.where(anything[0] < 0.5, -1, 1), response).astype(jnp.int8),
            "rating": jnp.where(stray, anything[1] * self.n_ratings, rating).astype(jnp.int16),
            "rt": jnp.where(stray, (1 - anything[2]) * shown.get("longest", rt.max()), rt),
        }


def _between(above: Array) -> Array:
    """From the whole and its part above each edge, the part for each rating. None is lost to rounding."""
    return above - jnp.concat([above[1:], 0 * above[:1]]) + 1e-12 * above[:1]


def _drawn(weights: Array, uniform: Array) -> Array:
    below = jnp.cumsum(jnp.maximum(weights, 0), axis=1)
    return (below[:, :-1] < uniform[:, None] * below[:, -1:]).sum(1)


def _signed(columns: Table, levels: tuple[str, ...]) -> np.ndarray:
    return columns["stimulus"] * (columns["strength"] if "strength" in columns and not levels else 1.0)


def _kinds(trials: Coded, levels: tuple[str, ...]) -> np.ndarray:
    """Each trial's level and signed strength as one complex number, which sorts by the first and then the second."""
    return (trials["level"] if levels else 0) + 1j * _signed(trials.columns, levels).astype(float)


def _quantiles(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each unit."""
    order = np.argsort(values, axis=1)
    below = np.take_along_axis(weights, order, 1).cumsum(1)
    places = (below[:, None, :-1] < (shares * below[:, -1:])[..., None]).sum(-1)
    return np.take_along_axis(np.take_along_axis(values, order, 1), places, 1)

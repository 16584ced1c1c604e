"""Two accumulators race. The first to arrive is the response, and the state of the loser gives the confidence.

felt = w_gap · gap + w_speed / √t + w_both · gap / √t
"""

import math
from dataclasses import replace
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as keep

from sureness.models import normal
from sureness.models.parameters import LOG, LOGIT, Array, Parameter, Quantity, Values, logit_between
from sureness.models.populations import Prior
from sureness.models.protocols import Derives
from sureness.models.timed.base import Rough, TimedModel, Trial
from sureness.models.timed.diffusion import DynWEV

_WEIGHT = Parameter("", "", LOGIT, prior=Prior(0, 1.2, 0.7), bounds=(0, 1), profile=True)
_W_BOTH = Quantity(
    "w_both", "The weight of the loser's gap over the root of the time. The three weights sum to 1."
)


def _for_each_side(parameter: Parameter) -> tuple[Parameter, ...]:
    return tuple(
        replace(parameter, name=f"{parameter.name}_{side}", meaning=parameter.meaning.format(side.upper()))
        for side in ("s1", "s2")
    )


def _winner_first(values: Values, name: str, response: Array) -> tuple[Array, Array]:
    middle, half = ((values[f"{name}_s2"] + sign * values[f"{name}_s1"]) / 2 for sign in (1, -1))
    return middle + response * half, middle - response * half


def _both(values: Values) -> Array:
    return abs(1 - values["w_gap"] - values["w_speed"])


class Race(TimedModel, Derives):
    """A race of two independent accumulators, with confidence from the loser's gap and the time taken."""

    name = "race"
    headline = ("w_gap", "w_speed", "w_both")
    source = DynWEV.source
    correlation: ClassVar[float] = 0.0
    images: ClassVar[np.ndarray] = np.array(
        [(1, 1, 0, 0, 1), (1, -1, 0, 0, -1), (-1, -1, 0, 0, 1), (-1, 1, 0, 0, -1)]
    )
    """The normals whose signed sum is 0 at both thresholds: a sign, and the matrix that gives each centre."""

    @property
    def own(self) -> tuple[Parameter, ...]:
        threshold = Parameter(
            "threshold",
            "How far the accumulator for {} must go.",
            LOG,
            typical=1.0,
            prior=Prior(0, 0.7, 0.4),
            bounds=(0.02, 20),
            adjusts=True,
            search=LOG,
        )
        return (
            *_for_each_side(threshold),
            replace(
                _WEIGHT, name="w_gap", meaning="The weight of the gap that the loser has left.", typical=0.4
            ),
            replace(
                _WEIGHT,
                name="w_speed",
                meaning="The weight of one over the root of the decision time.",
                typical=0.2,
                unit=lambda values: 1 - values["w_gap"] + 1e-12,
            ),
        )

    @property
    def derived(self) -> tuple[Quantity, ...]:
        return (_W_BOTH,)

    def derive(self, values: Values) -> Values:
        return {"w_both": _both(values)}

    def density(self, values: Values, trial: Trial, t: Array, edges: Array, rough: bool) -> Array:
        """The state is the distances left, as (winner, loser). Each image's flux through 0 has a closed form."""
        (a, b), u, rho = _winner_first(values, "threshold", trial.response), trial.toward, self.correlation
        quick = keep(t**-0.5)
        gap = (edges - values["w_speed"] * quick) / (values["w_gap"] + _both(values) * quick + 1e-9)
        gap = jnp.maximum(gap, 0) + 0 * u
        gap, precision, total = (
            keep(jnp.pad(gap, [(1, 0)] + [(0, 0)] * (gap.ndim - 1))),
            quick / math.sqrt(1 - rho**2),
            0.0,
        )
        for sign, *matrix in self.images:
            first, second = matrix[0] * a + matrix[1] * b, matrix[2] * a + matrix[3] * b
            winner, loser = first - u * t, second + u * t
            height = keep(jnp.exp(u * (second - b - first + a) / (1 - rho) - (winner * quick) ** 2 / 2))
            score = (loser - rho * winner - gap) * precision
            flux = winner * quick**2 * keep(normal.cdf(score))
            total += sign * height * (flux + rho * precision * keep(normal.density(score)) if rho else flux)
        return jnp.maximum(total * quick / math.sqrt(8 * math.pi), 0)

    def roughly_felt(self, values: Values, trial: Trial, t: Array, noise: Array) -> Array:
        gap = 0.2 * t**0.5 + abs(
            _winner_first(values, "threshold", trial.response)[1] + trial.toward * t + noise * t**0.5
        )
        return values["w_gap"] * gap + (values["w_speed"] + _both(values) * gap) / t**0.5

    def guesses(self, rough: Rough) -> list[dict[str, Array]]:
        found, lean = [], np.clip(rough.lean, -0.25, 0.25)
        for gap, speed, sooner in ((0.1, 0.1, 0), (0.7, 0.1, 0), (0.1, 0.6, 0.15), (0.4, 0.05, 0.3)):
            earlier = sooner * np.minimum(rough.delay, 2 * rough.decision)
            threshold = 0.9 * np.sqrt(rough.decision + 2 * earlier)
            found.append({"w_gap": gap, "w_speed": speed, "non_decision": rough.delay - earlier})
            found[-1] |= {
                "threshold_s1": threshold * (1 + 2 * lean),
                "threshold_s2": threshold * (1 - 2 * lean),
                "drift": rough.log_odds / (2.5 * threshold),
            }
        return found


class CorrelatedRace(Race):
    """The same race, with noises that correlate by −0.5."""

    name = "correlated_race"
    correlation = -0.5
    images = np.array(
        [
            (1, 1, 0, 0, 1),
            (1, 0, 1, -1, -1),
            (1, -1, -1, 1, 0),
            (-1, -1, 0, 1, 1),
            (-1, 1, 1, 0, -1),
            (-1, 0, -1, -1, 0),
        ]
    )


class LognormalRace(TimedModel):
    """A race of two log-normal finishing times, with confidence from the log of their ratio."""

    name = "lognormal_race"
    headline = ("correlation", "log_sd_s1", "log_sd_s2")
    source = (
        "Reynolds, A., Kvam, P. D., Osth, A. F., & Heathcote, A. (2020). Correlated racing evidence accumulator "
        "models. Journal of Mathematical Psychology, 96, 102331."
    )

    @property
    def own(self) -> tuple[Parameter, ...]:
        mean = Parameter(
            "log_mean",
            "The mean log finishing time for {}. The drift lowers it if that was shown, and else raises it.",
            typical=0.0,
            prior=Prior(0, 1, 0.5),
            bounds=(-6, 6),
        )
        sd = Parameter(
            "log_sd",
            "The SD of the log finishing time for {}.",
            LOG,
            typical=1.0,
            prior=Prior(-0.3, 0.6, 0.4),
            bounds=(0.05, 10),
            search=LOG,
        )
        correlation = Parameter(
            "correlation",
            "The correlation of the two log finishing times.",
            logit_between(-1, 1),
            typical=-0.2,
            prior=Prior(0, 1.2, 0.5),
            bounds=(-0.999, 0.999),
            profile=True,
        )
        return (*_for_each_side(mean), *_for_each_side(sd), correlation)

    def _loser(self, values: Values, trial: Trial, log_time: Array) -> tuple[Array, Array, Array, Array]:
        """The winner's z score and SD; and given those, the mean and SD of the log ratio."""
        (first, second), (sd, other) = (
            _winner_first(values, x, trial.response) for x in ("log_mean", "log_sd")
        )
        score, rho = (log_time - first + trial.toward) / sd, values["correlation"]
        return score, sd, second + trial.toward + rho * other * score - log_time, other * (1 - rho**2) ** 0.5

    def density(self, values: Values, trial: Trial, t: Array, edges: Array, rough: bool) -> Array:
        score, sd, mean, spread = self._loser(values, trial, keep(jnp.log(t)))
        edges = jnp.pad(jnp.maximum(edges, 0), [(1, 0)] + [(0, 0)] * (edges.ndim - 1))
        return keep(normal.density(score) / (sd * t)) * keep(normal.cdf((mean - edges) / spread))

    def roughly_felt(self, values: Values, trial: Trial, t: Array, noise: Array) -> Array:
        *_, mean, spread = self._loser(values, trial, np.log(t))
        return abs(mean + spread * noise)

    def guesses(self, rough: Rough) -> list[dict[str, Array]]:
        mean = np.log(rough.decision) + 0.35
        return [
            {
                "log_mean_s1": mean + rough.lean,
                "log_mean_s2": mean - rough.lean,
                "log_sd_s1": 0.8,
                "log_sd_s2": 0.8,
                "drift": 0.3 * rough.log_odds * (1 - rho) ** 0.5,
                "correlation": rho,
            }
            for rho in (-0.4, 0.5, 0.9)
        ]

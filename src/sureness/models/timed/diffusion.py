"""Evidence diffuses to one of two ends, and goes on for a while before it is rated.

    evidence runs from separation · start to 0 (S1) or separation (S2), with drift ~ Normal(S · drift, drift_sd)
    E = the way it has come toward the response, after a further time τ at v_ratio times that drift
    V ~ Normal(T · drift, T · visibility_noise² + T² · visibility_sd²), over the whole time T
    felt = (evidence_weight · E + (1 − evidence_weight) · V) / T^time_penalty

After Pleskac & Busemeyer (2010), Hellmann, Zehetleitner & Rausch (2023, 2024) and Desender, Vermeylen & Verguts (2022).
"""

import math
from dataclasses import replace
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier as keep

from sureness.models import normal
from sureness.models.parameters import LOG, LOGIT, SQUARE, Array, Parameter, Values
from sureness.models.populations import Prior
from sureness.models.timed import delay
from sureness.models.timed.base import LOOSE, Rough, TimedModel, Trial

_SWITCH = 0.25  # In t / separation². Each series is good to 1e-6 on its side.
_GUESSES = ((0.6, 0.2, 0.6), (0.15, 0.1, 1.0), (0.95, 0.4, 0.3), (0.35, 0.45, 0.3))
_STARTS, _ROUGH_STARTS = 6, 3


def _variability(name: str, meaning: str, typical: float) -> Parameter:
    """Near 0 the likelihood is flat in an SD, but not in its square."""
    return Parameter(
        name,
        meaning,
        LOG,
        typical=typical,
        prior=Prior(-0.7, 0.8, 0.4, least=LOOSE),
        bounds=(1e-3, 30),
        exact=(0, 100),
        search=SQUARE,
    )


_DECISION = (
    Parameter(
        "separation",
        "The distance between the two ends: how cautious the person is.",
        LOG,
        typical=1.5,
        prior=Prior(0.4, 0.6, 0.4),
        bounds=(0.05, 30),
        adjusts=True,
        search=LOG,
    ),
    Parameter(
        "start",
        "Where evidence starts, as a share of the way to the S2 end.",
        LOGIT,
        typical=0.5,
        prior=Prior(0, 0.5, 0.3),
        bounds=(0.01, 0.99),
    ),
    Parameter(
        "start_range",
        "The width of the range over which that start varies from trial to trial.",
        LOGIT,
        typical=0.2,
        prior=Prior(-1, 0.8, 0.4, least=LOOSE),
        bounds=(1e-3, 1),
        exact=(0, 1),
        search=SQUARE,
        profile=True,
        unit=lambda values: 1 - ((2 * values["start"] - 1) ** 2 + 1e-4) ** 0.5,  # The room between the ends.
    ),
    _variability("drift_sd", "The SD of the drift from trial to trial.", 0.6),
)
_POST_DECISION = Parameter(
    "post_decision",
    "The seconds for which evidence goes on after the decision.",
    LOG,
    typical=0.5,
    prior=Prior(-0.7, 1, 0.5),
    bounds=(1e-4, 30),
    profile=True,
)
_V_RATIO = Parameter(
    "v_ratio",
    "The drift after the decision, over that before it; 1 means that evidence goes on as it was.",
    typical=1.0,
    prior=Prior(0.8, 1, 0.5),
    bounds=(-20, 20),
    profile=True,
    fixed=True,
)
_VISIBILITY = (
    Parameter(
        "evidence_weight",
        "The weight of the evidence in confidence, against that of the stimulus's visibility.",
        LOGIT,
        typical=0.6,
        prior=Prior(0.3, 1, 0.7),
        bounds=(0, 1),
        profile=True,
    ),
    _variability("visibility_noise", "The noise with which visibility accumulates.", 0.7),
    _variability("visibility_sd", "The SD of visibility's drift from trial to trial.", 0.5),
)
_PENALTY = Parameter(
    "time_penalty",
    "The power of the time by which confidence is divided.",
    LOG,
    typical=0.5,
    prior=Prior(-0.7, 0.8, 0.5),
    bounds=(0, 5),
)


def _passage(s: Array, y: Array, later_y: Array, exponent: Array) -> Array:
    """exp(exponent) times the density of arriving at time s from y away, with no drift and ends 1 apart.

    After the switch y equals `later_y`, which is the same at every time, and so needs few sines.
    """
    early = s < _SWITCH
    rate = keep(2 / jnp.minimum(s, _SWITCH))
    decay = keep(jnp.exp(-(math.pi**2) / 2 * jnp.maximum(s, _SWITCH)))
    scale, far, sines = keep(
        (
            rate**1.5 / (4 * math.sqrt(math.pi)),
            jnp.exp(-2 * rate),
            [jnp.sin(k * math.pi * later_y) for k in (1, 2, 3)],
        )
    )
    lead, back, on = keep(
        (
            jnp.exp(exponent - jnp.where(early, y * y * rate / 4, math.pi**2 / 2 * s)),
            jnp.exp((y - 1) * rate),
            jnp.exp(-(y + 1) * rate),
        )
    )
    images = scale * (y + (y - 2) * back + (y + 2) * on + (y - 4) * back**2 * far)
    waves = math.pi * (sines[0] + 2 * decay**3 * sines[1] + 3 * decay**8 * sines[2])
    return lead * jnp.where(early, images, waves)


class TwoStage(TimedModel):
    """Two-stage diffusion: confidence is the evidence some time after the choice. It gives the v-ratio."""

    name = "two_stage"
    headline: ClassVar[tuple[str, ...]] = ("v_ratio", "separation", "post_decision")
    source = (
        "Pleskac, T. J., & Busemeyer, J. R. (2010). Two-stage dynamic signal detection: A theory of choice, decision "
        "time, and confidence. Psychological Review, 117, 864–901."
    )
    further: tuple[Parameter, ...] = ()

    @property
    def own(self) -> tuple[Parameter, ...]:
        if self.rating_times:
            return (*_DECISION, replace(_V_RATIO, fixed=bool(self.further)), *self.further)
        why = (
            "it needs the time from each answer to its rating. Name that column with --confidence-rt or, in a "
            "simulation, give a --rating-time"
        )
        return (*_DECISION, _POST_DECISION, replace(_V_RATIO, why_fixed=why), *self.further)

    @property
    def boundary(self) -> Parameter:
        """As a z score of what is usually felt. On their own scale, boundaries must follow every other parameter."""
        return Parameter(
            "boundary",
            "",
            prior=Prior(0, 1.5, 0.5, least=0.5),
            ordered=True,
            origin=lambda values: self._usually_felt(values)[0],
            unit=lambda values: self._usually_felt(values)[1],
        )

    def _usually_felt(self, values: Values) -> tuple[Array, Array]:
        """Its mean and SD, for a trial of middling drift and decision time."""
        (strength, later), a = self.usual, values["separation"]
        drift = values["drift"].mean(-1) if self.levels else values["drift"] * strength
        trial, t = Trial(drift, 0.6 * drift, 1, later), a * a / (5 + a * drift)
        mean, spread, divisor = self._felt(values, trial, t, a / 2)
        return mean / divisor, (spread + 0.01) ** 0.5 / divisor

    def waiting(self, values: Values) -> Array:
        return values["non_decision"] + (values["post_decision"] if self.one_press else 0)

    def _felt(self, values: Values, trial: Trial, t: Array, distance: Array) -> tuple[Array, Array, Array]:
        """Its mean and variance, before it is divided by the third."""
        later = trial.rating_time if self.rating_times else values["post_decision"]
        variance, reach = values["drift_sd"] ** 2, values["v_ratio"] * later
        q = 1 / (1 + variance * t)
        mean = distance * (1 + reach * variance * q) + reach * trial.toward * q
        spread = later + reach**2 * variance * q + 1e-10
        if not self.further:
            return mean, spread, 1.0
        w, whole = values["evidence_weight"], t + later
        seen = whole * values["visibility_noise"] ** 2 + (whole * values["visibility_sd"]) ** 2
        return (
            w * mean + (1 - w) * whole * trial.drift,
            w**2 * spread + (1 - w) ** 2 * seen + 1e-10,
            whole ** values["time_penalty"] if "time_penalty" in values else 1.0,
        )

    def density(self, values: Values, trial: Trial, t: Array, edges: Array, rough: bool) -> Array:
        nodes, weights = delay.rule(
            1 if "start_range" in self.without else _ROUGH_STARTS if rough else _STARTS
        )
        first = (-1, *[1] * max(jnp.ndim(t), jnp.ndim(trial.toward)))
        a, variance, u = values["separation"], values["drift_sd"] ** 2, trial.toward
        nodes, middle = nodes.reshape(first), 0.5 + trial.response * (0.5 - values["start"])
        nearest, farthest = (
            jnp.clip(middle + x * values["start_range"], 1e-6, 1 - 1e-6) for x in (-0.5, 0.5)
        )
        y = even = nearest + (farthest - nearest) * nodes
        weights = weights.reshape(first)
        if len(nodes) > 1:
            # Only the nearest starts can arrive early, so the nodes gather there.
            reach = (jnp.abs(u) * t + jnp.sqrt((a * nearest) ** 2 + 24 * t * (1 + variance * t))) / a
            share = keep(jnp.minimum((reach - nearest) / (farthest - nearest + 1e-12), 1))
            y, weights = nearest + (farthest - nearest) * share * nodes, weights * share
        q, distance = keep((1 / (1 + variance * t), a * y))
        exponent = (variance * distance**2 + 2 * distance * u - u * u * t) * q / 2
        mass = keep(_passage(t / a**2, y, even, exponent) * (jnp.sqrt(q) / a**2 * weights))
        mean, spread, divisor = self._felt(values, trial, t, distance)
        precision, divisor = keep((spread**-0.5, divisor))
        above = keep(normal.cdf((mean - edges[:, None] * divisor) * precision))
        whole = jnp.asarray(sum(mass))
        return jnp.concat([whole[None], sum(mass[i] * above[:, i] for i in range(len(nodes)))])

    def roughly_felt(self, values: Values, trial: Trial, t: Array, noise: Array) -> Array:
        distance = values["separation"] * (0.5 + trial.response * (0.5 - values["start"]))
        mean, spread, divisor = self._felt(values, trial, t, distance)
        return (mean + noise * spread**0.5) / divisor

    def guesses(self, rough: Rough) -> list[dict[str, Array]]:
        """With one press, the time after the decision and the delay trade off, and either may take most."""
        separation = 2.3 * np.sqrt(rough.decision)
        shared = {
            "separation": separation,
            "drift": 1.15 * rough.log_odds / separation,
            "start": np.clip(0.5 + rough.lean, 0.25, 0.75),
        }
        found = []
        for share, start_range, drift_sd in _GUESSES[: None if self.further or self.one_press else 1]:
            found.append(shared | {"start_range": start_range, "drift_sd": drift_sd})
            found[-1] |= {
                "post_decision": share * rough.delay if self.one_press else share,
                "non_decision": rough.delay * (1 - share * self.one_press),
                "evidence_weight": 0.3 + 0.5 * share,
            }
        return found


class DynWEV(TwoStage):
    """Diffusion in which confidence also weighs how visible the stimulus is."""

    name = "dynwev"
    further: tuple[Parameter, ...] = _VISIBILITY
    headline: ClassVar[tuple[str, ...]] = ("evidence_weight", "separation")
    source = (
        "Hellmann, S., Zehetleitner, M., & Rausch, M. (2023). Simultaneous modeling of choice, confidence, and "
        "response time in visual perception. Psychological Review, 130, 1521–1543."
    )


class DynaViTE(DynWEV):
    """Diffusion in which confidence weighs visibility, and falls with the time taken."""

    name = "dynavite"
    further = (*_VISIBILITY, _PENALTY)
    headline = ("evidence_weight", "time_penalty", "separation")
    source = (
        "Hellmann, S., Zehetleitner, M., & Rausch, M. (2024). Confidence is influenced by evidence accumulation time "
        "in dynamical decision models. Computational Brain & Behavior, 7, 287–313."
    )

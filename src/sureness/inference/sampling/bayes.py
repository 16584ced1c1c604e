"""Sampling a hierarchy until the population quantities have converged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from sureness.inference import runtime
from sureness.inference.hierarchy import population
from sureness.inference.hierarchy.plan import Plan
from sureness.inference.hierarchy.posterior import Posterior
from sureness.inference.runtime import CHAINS
from sureness.inference.sampling import geometry, jumps, start, thresholds
from sureness.inference.sampling.chains import THINNING, Chains
from sureness.inference.sampling.kernel import Steps
from sureness.records import Record, problem

R_HAT, ESS = 1.01, 400
DIVERGENT = 0.001
"""The share of divergent draws above which a result can't be trusted."""
KEPT = 1000
"""Draws of the people's own values that are kept. The population's are all kept."""
_FEWEST, _MOST, _ROUND = 500, 20_000, 50  # Draws a chain.
_COSTLY = 10_000  # Cells in all, above which the first check for convergence comes at half the fewest draws.
_RETRIES, _SHORTER = 3, 0.45


@dataclass(frozen=True)
class Draws:
    population: population.NamedDraws
    posterior: Posterior
    coefficients: list[np.ndarray]
    """By block, for every draw."""
    stats: dict[str, np.ndarray]
    problems: tuple[Record, ...]
    """Why it has not converged, and what to try."""


class _Round(NamedTuple):
    position: np.ndarray
    """Of the population's coordinates alone."""
    diverging: np.ndarray
    lp: np.ndarray


class _Log:
    """Every draw of the population's coordinates, and evenly spaced ones of all coordinates."""

    def __init__(self, chains: Chains) -> None:
        self.chains, self.rounds, self.n, self._every = chains, list[_Round](), 0, 1
        self.whole = np.empty((CHAINS, 0, chains.states.position.shape[1]), np.float32)

    def extend(self, n: int) -> None:
        size, drawn = len(self.chains.geometry.centres[0]), slice(THINNING - 1, None, THINNING)

        def keep(steps: Steps) -> tuple[_Round, np.ndarray]:
            diverging = steps.diverging.reshape(-1, THINNING).any(1)
            found = _Round(steps.position[drawn, :size].copy(), diverging, steps.heights[drawn, -1].copy())
            return found, steps.position[drawn].astype(np.float32)

        steps, positions = self.chains.run(THINNING * n, 0.0, keep)
        self.rounds.append(steps)
        self.whole = np.concatenate([self.whole, positions[:, -self.n % self._every :: self._every]], axis=1)
        self.n += n
        if self.whole.shape[1] * CHAINS >= 2 * KEPT:
            self.whole, self._every = self.whole[:, ::2], self._every * 2

    @property
    def diverges(self) -> bool:
        return sum(steps.diverging.sum() for steps in self.rounds) > DIVERGENT * CHAINS * max(self.n, _FEWEST)

    @property
    def steps(self) -> _Round:
        return jax.tree.map(lambda *x: np.concatenate(x, axis=1), *self.rounds)

    def kept(self) -> np.ndarray:
        n = self.whole.shape[1]
        return np.concatenate(self.whole[:, np.linspace(0, n - 1, min(KEPT // CHAINS, n)).astype(int)])


def sample(
    plan: Plan, rng: np.random.Generator, draws: int | None, tick: Callable[[int, int], None]
) -> Draws:
    """With `draws`, exactly that many a chain. `tick` is told of iterations done, and of more to come."""
    chains = Chains(plan.hierarchy, plan.inputs, start.geometry(plan), rng, lambda done: tick(done, 0))
    fewest = _FEWEST // 2 if plan.inputs.table["count"].size > _COSTLY else _FEWEST
    log, goal, retries, restarts = _Log(chains), draws or fewest, 0, 0

    def expect(draws: int) -> None:
        tick(0, CHAINS * THINNING * draws)

    expect(chains.WARM_UP // THINNING + goal)
    chains.warm_up()
    while True:
        log.extend(min(_ROUND, goal - log.n))
        if log.diverges and retries < _RETRIES:
            expect(log.n)
            chains.set_steps(_SHORTER)
            log, retries = _Log(chains), retries + 1
        if log.n < goal:
            continue
        steps, shape = log.steps, chains.geometry
        column = shape.centres[0] + (steps.position @ shape.roots[0][..., 0].T)[..., None]
        populations, _ = plan.hierarchy.populations(column, plan.inputs.priors)
        quantities = population.quantities(plan, populations)
        table = population.summarise(quantities)
        problems = _problems(table, steps.diverging, log.diverges)
        # R-hat's excess over 1 and the reciprocal of the ESS both fall in step with the draws.
        short = np.nanmax([ESS / table["ess_bulk"].min(), (table["r_hat"].max() - 1) / (R_HAT - 1), 1])
        hopeless = log.diverges or goal >= _MOST or (goal >= 4 * _FEWEST and goal * short > 4 * _MOST)
        # Someone's own draws may be stuck, however well the population's mix.
        suspected = bool(problems) and not chains.jumps
        if not draws and restarts < _RETRIES and jumps.needed(plan.hierarchy, shape, log.whole, suspected):
            chains.learn_jumps(log.whole)
            log, goal, restarts = _Log(chains), fewest, restarts + 1
            expect(goal)
            continue
        if draws or not problems or hopeless:
            break
        if chains.jumps:
            chains.learn_jumps(log.whole)
        more = min(int(np.ceil(goal * np.clip(short - 0.9, 0.2, 0.6) / _ROUND)) * _ROUND, _MOST - goal)
        expect(more)
        chains.follow(table["ess_bulk"].min() / (CHAINS * log.n))
        goal += more
    stats = {"diverging": steps.diverging, "lp": steps.lp}
    stats["n_steps"] = np.full(steps.lp.shape, THINNING * (chains.leaps.sum() + 1))
    stats["step_size"] = np.full(steps.lp.shape, chains.states.step[0, -1])
    posterior = _posterior(plan, chains.geometry, log.kept(), rng)
    return Draws(quantities, posterior, [p.coefficients for p in populations], stats, problems)


def from_prior(plan: Plan, rng: np.random.Generator, draws: int | None) -> Draws:
    hierarchy, n = plan.hierarchy, min(draws or KEPT, KEPT // CHAINS)
    coordinates = hierarchy.from_prior(plan.inputs, CHAINS * n, rng)
    flat = geometry.plain([np.zeros(shape) for shape in hierarchy.shapes], hierarchy.blank_sites())
    populations, _ = hierarchy.populations(coordinates[0].reshape(CHAINS, n, -1, 1), plan.inputs.priors)
    posterior = _posterior(plan, flat, flat.position(coordinates), rng, informed=False)
    return Draws(
        population.quantities(plan, populations), posterior, [p.coefficients for p in populations], {}, ()
    )


def _posterior(
    plan: Plan,
    shape: geometry.Geometry,
    positions: np.ndarray,
    rng: np.random.Generator,
    informed: bool = True,
) -> Posterior:
    hierarchy, n_units, n_people = plan.hierarchy, plan.units.coded.n_units, plan.units.person.max() + 1

    def unpack(positions: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        column, *deviations = shape.coordinates(positions.astype(float))
        populations, _ = hierarchy.populations(column, plan.inputs.priors)
        effects, _ = hierarchy.effects(populations, deviations, shape.sites, plan.inputs)
        effects = [
            x if x is None or b.per_item else x[..., :n_people]
            for b, x in zip(hierarchy.blocks, effects, strict=True)
        ]
        return populations, jax.tree.map(lambda x: x.astype(np.float32), effects)

    parts = runtime.in_threads(unpack, np.array_split(positions, -(-positions.size // 1_000_000)))
    populations, effects = jax.tree.map(lambda *x: np.concatenate(x), *parts)
    matrices = runtime.take(plan.inputs.matrices, slice(n_units))
    coefficients = [population.coefficients for population in populations]
    found = Posterior(
        hierarchy, plan.units.coded, plan.units.person, plan.inputs.fixed, matrices, coefficients, effects
    )
    for i, block in hierarchy.cell_blocks.items():
        if block.cut is not None:
            found = thresholds.draw(found, i, populations[i], plan.inputs.centring[i], rng, informed)
    return found


def _problems(table: pd.DataFrame, diverging: np.ndarray, diverges: bool) -> tuple[Record, ...]:
    problems = []
    if diverges:
        wording = (
            "{n:,} of {draws:,} draws diverged, even with small steps. The model may not describe some people: "
            "check their maximum-likelihood fits, --fix what the data leave open, or tighten a --prior."
        )
        problems.append(problem("diverged", wording, n=diverging.sum(), draws=diverging.size))
    names = table["parameter"] + " " + table["term"]
    r_hat, ess = table["r_hat"].fillna(np.inf), table["ess_bulk"].fillna(0)
    if r_hat.max() >= R_HAT or ess.min() < ESS:
        wording = (
            "After {draws:,} draws a chain, R-hat is up to {r_hat:.3f} ({worst}) and bulk ESS down to {ess:.0f} "
            f"({{slowest}}); they should be under {R_HAT} and at least {ESS}. Try more --draws, a simpler "
            "--formula, a tighter --prior, or --fix."
        )
        where = {"worst": names[r_hat.idxmax()], "slowest": names[ess.idxmin()]}
        problems.append(
            problem("not_mixed", wording, draws=diverging.shape[1], r_hat=r_hat.max(), ess=ess.min(), **where)
        )
    return tuple(problems)

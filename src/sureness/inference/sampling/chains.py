"""Chains that run side by side, and their shared warm-up."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from sureness.inference import runtime
from sureness.inference.hierarchy.density import Hierarchy, Inputs
from sureness.inference.runtime import CHAINS
from sureness.inference.sampling import geometry as shape
from sureness.inference.sampling import jumps, kernel
from sureness.inference.sampling.geometry import Geometry
from sureness.inference.sampling.kernel import STRETCH, Noise, State, Steps, Tuning

THINNING = 2
"""Iterations for one draw."""
_WINDOWS = ((12, 1.0), (18, 0.6), (30, 0.4), (44, 0.3))  # Iterations, and how fast the step sizes learn.
_REFINING, _SETTLING = (96, 0.15), (24, 0.2)
_FRICTION, _FIRST_FRICTION = 0.2, 1.0
_REACH = 1.15  # Of one turn, in posterior SDs.
_MOST_LEAPS = (12, 24)
_BETWEEN_JUMPS = 8


class Chains:
    """They share their warm-up, so each needs less of it. Draws depend on the seed and not on the cores."""

    WARM_UP = sum(n for n, _ in (*_WINDOWS, _REFINING, _SETTLING))

    def __init__(
        self,
        hierarchy: Hierarchy,
        inputs: Inputs,
        start: Geometry,
        rng: np.random.Generator,
        tick: Callable[[int], None],
    ) -> None:
        self.hierarchy, self.inputs, self.geometry, self.rng, self.tick = hierarchy, inputs, start, rng, tick
        size, blocks = sum(centre.size for centre in start.centres), hierarchy.n_people + 1
        self.states = State(
            np.zeros((CHAINS, size)),
            rng.normal(size=(CHAINS, size)),
            np.full((CHAINS, blocks), 0.2),
            rng.uniform(-1, 1, (CHAINS, blocks)),
        )
        self.leaps, self.friction = np.array([3, 3]), _FIRST_FRICTION
        self.jumps: jumps.Jumps | None = None
        self._on_device = jax.device_put(inputs)

    def _advancer(self) -> Callable[..., tuple[State, Steps]]:
        geometry = jax.device_put(self.geometry)
        return lambda *x: jax.device_get(kernel.advance(self.hierarchy, self._on_device, geometry, *x))

    def _looker(self) -> Callable[[np.ndarray], Steps]:
        """The density at a position, by a turn of no steps."""
        advance, state = self._advancer(), runtime.take(self.states, 0)
        still = jax.device_put((Tuning(0 * self.leaps, np.float64(0), np.float64(0)), _silence(state)))
        return lambda position: runtime.take(advance(state._replace(position=position), *still, 1)[1], 0)

    def _reshape(self, how: Callable[..., tuple[Geometry, np.ndarray]], *seen: np.ndarray) -> None:
        self.geometry, positions = how(self.geometry, *seen, self.states.position)
        self.states = self.states._replace(position=positions)

    def _adapt(self, old: Geometry, *seen: np.ndarray) -> tuple[Geometry, np.ndarray]:
        return shape.adapt(self.hierarchy, self.inputs, old, *seen)

    def set_steps(self, factor: float = 1.0) -> None:
        """All chains take the same steps, and enough of them for four people in five to get a fair way."""
        step = factor * np.exp(np.log(self.states.step).mean(0))
        usual = np.array([np.quantile(step[: self.inputs.person.max() + 1], 0.2), step[-1]])
        self.leaps = np.clip(np.round(_REACH / usual), 2, _MOST_LEAPS).astype(int)
        self.states = self.states._replace(step=np.tile(step, (CHAINS, 1)))

    def follow(self, efficiency: float) -> None:
        """The fewer effective draws a draw gives in the slowest direction, the longer momentum must last."""
        self.friction = _FRICTION * float(np.clip(np.nan_to_num(efficiency / 0.3, nan=1), 1 / 16, 1)) ** 0.5

    def warm_up(self) -> None:
        # Gradients at a few points near the start give the first scales.
        for _ in range(2):
            start, look = self.states.position[0], self._looker()
            look(start)  # It compiles once, and not on each thread.
            probes = start + 0.1 * self.rng.normal(size=(40, len(start)))
            gradients = np.array([np.array(x.gradient) for x in map(look, probes)])
            self._reshape(self._adapt, probes, np.nan_to_num(gradients))
        self.states = self.states._replace(position=self.states.position + self.states.momentum)
        for n, rate in _WINDOWS:
            self._reshape(self._adapt, *self._window(n, rate))
        self.friction, old = 2 * _FRICTION, self.geometry
        positions, gradients = self._window(*_REFINING)
        self._reshape(shape.refine, positions, gradients)
        seen = self.geometry.position(old.coordinates(positions[::2]))
        if jumps.needed(self.hierarchy, self.geometry, seen := seen.reshape(CHAINS, -1, seen.shape[-1])):
            self.learn_jumps(seen)
        self.friction = _FRICTION
        self._window(*_SETTLING)

    def learn_jumps(self, draws: np.ndarray) -> None:
        self.jumps = jumps.learn(self.hierarchy, self.geometry, draws, self.rng)

    def _window(self, n: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
        steps = self.run(n, rate, lambda steps: steps)
        self.set_steps()
        late = slice(n // 3 if n < 40 else 0, None)
        return np.concatenate(steps.position[:, late]), np.concatenate(steps.gradient[:, late])

    def run(self, n: int, rate: float, keep: Callable[[Steps], Any]) -> Any:
        """What `keep` takes of each stretch of `n` more iterations, joined along (chain, iteration)."""
        advance, tuning = self._advancer(), Tuning(self.leaps, np.float64(self.friction), np.float64(rate))
        stretch = _BETWEEN_JUMPS if self.jumps else STRETCH
        heights = partial(kernel.heights_at, self.hierarchy, self._on_device, jax.device_put(self.geometry))

        def run_chain(job: tuple[int, np.random.Generator]) -> tuple[State, Any]:
            state, rng, parts = runtime.take(self.states, job[0]), job[1], []
            for done in range(0, n, stretch):
                if self.jumps:
                    landed = self.jumps.attempt(state.position, lambda x: np.asarray(heights(x)), rng)
                    state = state._replace(position=landed)
                size = min(stretch, n - done)
                state, steps = advance(state, tuning, _noise(state, size, rng), 2 * size)
                parts.append(keep(runtime.take(steps, slice(size))))
                self.tick(size)
            return state, jax.tree.map(lambda *x: np.concatenate(x), *parts)

        ends = runtime.in_threads(run_chain, enumerate(self.rng.spawn(CHAINS)))
        self.states, kept = jax.tree.map(lambda *x: np.stack(x), *ends)
        return kept


def _silence(state: State) -> Noise:
    return Noise(*(np.zeros((STRETCH, len(x))) for x in (state.position, state.step, state.step)))


def _noise(state: State, n: int, rng: np.random.Generator) -> Noise:
    """One step in ten is much shorter, for those parts of a posterior that are narrower than the rest."""
    noise, size = _silence(state), (n, len(state.step))
    rng.standard_normal(out=noise.momentum[:n])
    noise.jitter[:n] = np.where(rng.random(size) < 0.1, 8 ** -rng.random(size), rng.uniform(0.7, 1.2, size))
    noise.drift[:n] = rng.uniform(0, 0.08, size)
    return noise

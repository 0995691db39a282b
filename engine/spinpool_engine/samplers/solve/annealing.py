"""Simulated annealing, and then thermal cycling of the states that it leaves (Möbius and others 1997).

A cycle warms each state a little, or a cross of two, and cools it again. The state keeps the parts of the
outcome that are no worse, so a large sparse problem improves in many places at once.
"""

import math
from dataclasses import replace

import numpy as np

from spinpool.model.arrays import Spins
from spinpool.model.caching import cached_property
from spinpool_engine.kernels.counting import LARGEST_BYTE
from spinpool_engine.monte_carlo.counting import unit_of
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.replay import NO_REPLAY
from spinpool_engine.samplers.anneal.run import QUENCH_SWEEPS, annealing_ensemble, usual_betas
from spinpool_engine.samplers.solve.elite import Finds, improve, merged
from spinpool_engine.samplers.solve.method import Method
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.slices import finish

_COLDER_START, _MELTING = 1.3, 1e-3  # times the usual hottest beta
_FEWEST_SWEEPS, _MANY_SWEEPS = 32, 10**6
# As shares of a run: its first anneal, and the cycles that come before any cross.
_FIRST_ANNEAL, _UNCROSSED = 0.25, 0.45
_FEWEST_CYCLE_SWEEPS, _MOST_CYCLES, _CROSSED_SHARE = 100, 150, 0.7
_WARMTH, _WARMTH_OF_A_CROSS = (0.35, 0.8), (0.25, 0.5)  # where in the schedule a cycle may start


def _sweep_seconds(terrain: Terrain, chains: int) -> float:
    """By the quicker of the sparse and the dense kernel."""
    size, degree = terrain.size, terrain.degree
    if chains == 1:
        return 1e-9 * size * min(5 + degree / 3, 12 + size / 70)
    gain = 2.5 if not terrain.is_dense and unit_of(terrain.task, LARGEST_BYTE) else 1
    return 1e-9 * chains * size * min((0.4 + degree / 22) / gain, 3 + size / 300)


class Annealing(Method):
    name, saved = "annealing", ("_ensemble", "_members", "_cycle", "_stream")

    def __init__(self, terrain: Terrain, key: np.uint64, chains: int) -> None:
        super().__init__(terrain, key)
        size, degree = terrain.size, terrain.degree
        self.sweep_seconds = _sweep_seconds(terrain, chains)
        self._harvest_seconds = 1e-4 + 1e-9 * chains * size * (size / 12 if terrain.is_dense else 5 + degree)
        self.ending = 3 * self._harvest_seconds
        self.shortest_run = _FEWEST_SWEEPS * self.sweep_seconds + self.ending + 2e-8 * size * degree
        self._members = Finds(np.ones((chains, size), np.int8), np.full(chains, np.inf))
        self._cycle = np.zeros(3)  # where in the schedule it starts, its sweeps so far, and in all

    @cached_property
    def _betas(self) -> tuple[float, float, float]:
        hot, cold, frozen = (float(beta[0]) for beta in usual_betas(self._terrain.task))
        return min(_COLDER_START * hot, cold), cold, frozen

    @cached_property
    def _schedule(self) -> tuple[list[float], np.ndarray]:
        """Shares of an anneal, and the log of beta at each. Most spins freeze within a few times the hottest
        beta, so weak terms must not take most of the time."""
        hot, cold, _ = np.log(self._betas)
        knee = 0.7 * min(cold, hot + math.log(5)) + 0.3 * cold
        return [0, min(1.6 * (knee - hot) / (cold - hot + 1e-9), 0.8), 1], np.array([hot, knee, cold])

    @cached_property
    def _ensemble(self) -> VectorEnsemble:
        (hot, _, frozen), chains, keys = self._betas, len(self._members.states), self._stream[:1].copy()
        task = replace(self._terrain.task, keys=keys, beta=frozen, reads=chains, threads=1, replay=NO_REPLAY)
        return annealing_ensemble(task.with_clipped_fields(), Effort(chains), _MANY_SWEEPS, hot)

    def _sweep(self, first_beta: float, last_beta: float, sweeps: int) -> float:
        chains = self._ensemble.chains
        chains.beta_scale[...] = first_beta / self._ensemble.task.beta
        chains.cooling[...] = (last_beta / first_beta) ** (1 / sweeps)
        finish(self._ensemble.run(Window(sweeps)))
        return sweeps * self.sweep_seconds + 4e-5

    def _cool(self, start: float, end: float, sweeps: int) -> float:
        first_beta, last_beta = np.exp(np.interp([start, end], *self._schedule))
        return self._sweep(first_beta, last_beta, sweeps)

    def _harvest(self) -> float:
        seconds = self._sweep(self._betas[-1], self._betas[-1], QUENCH_SWEEPS)
        states = 2 * self._ensemble.reads()[0] - 1
        if self._members.energies[0] < np.inf:
            improve(self._terrain, self._members, states, may_mirror=False)
        else:
            self._members = Finds(states, self._terrain.energies(states))
        return seconds + self._harvest_seconds

    def _crosses(self, rng: np.random.Generator) -> Spins:
        states = self._members.states
        mates = states[rng.permutation(len(states))]
        if self._terrain.is_symmetric:
            mates[(mates != states).mean(axis=1) > 0.5] *= -1
        return states + (mates - states) * rng.integers(2, size=states.shape, dtype=bool)

    def _begin_cycle(self, may_cross: bool, sweeps: int) -> None:
        self._stream[1] += 1
        rng, ensemble = np.random.default_rng(self._stream), self._ensemble
        is_crossed = may_cross and rng.random() < _CROSSED_SHARE
        states = self._crosses(rng) if is_crossed else self._members.states
        ensemble.chains.spins[0, 0, :-1, : len(states)] = np.uint8(255) * (states.T[ensemble.order] > 0)
        self._cycle[:] = rng.uniform(*(_WARMTH_OF_A_CROSS if is_crossed else _WARMTH)), 0, sweeps

    def begin(self) -> None:
        self._members.energies[:], self._cycle[:] = np.inf, 0
        self._sweep(_MELTING * self._betas[0], self._betas[0], 1)

    def step(self, start: float, end: float, seconds: float) -> float:
        sweeps, in_all = (
            max(round(seconds / self.sweep_seconds), 1),
            seconds / self.sweep_seconds / (end - start),
        )
        cycle = int(
            max(_FEWEST_CYCLE_SWEEPS, 4 * self._harvest_seconds / self.sweep_seconds, in_all / _MOST_CYCLES)
        )
        first = min(max(_FIRST_ANNEAL, 6 * cycle / in_all), 1) if len(self._members.states) > 1 else 1
        if not self._cycle[-1] and (start < first or first == 1):
            return self._cool(start / first, end / first, sweeps)
        spent = 0.0
        while spent < seconds:
            if self._cycle[1] == self._cycle[2]:
                spent += self._harvest()
                self._begin_cycle(start > _UNCROSSED, cycle)
            warmest, done, length = self._cycle
            self._cycle[1] = now = min(done + sweeps, length)
            pace = (1 - warmest) / length
            spent += self._cool(warmest + pace * done, warmest + pace * now, int(now - done))
        return spent

    @property
    def best(self) -> tuple[float, Spins]:
        states, energies = self._members
        return energies.min(), states[energies.argmin()]

    def finish(self) -> tuple[Finds, float]:
        seconds = self._harvest()
        return merged(self._terrain, self._members), seconds + 2 * self._harvest_seconds

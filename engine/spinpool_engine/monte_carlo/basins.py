"""The basins of one row, as far as a search has found them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from spinpool.model.arrays import Floats, Indices
from spinpool_engine.kernels.landscape import Landscape, State
from spinpool_engine.kernels.mean_field import relax, state_of

_NO_SPINS = np.empty(0, np.uint32)
_ALIKE = 0.5  # two basins are one if no spin's mean differs by more
_ALIKE_IN_NOISE = 0.9  # the same for phases, whose means come from a few dozen snapshots
_OPPOSED = 1.85  # the same for phases that share a mark
_BEYOND_DOUBT = 4.0  # nats of likelihood
_FEWEST_LOOSE, _MOST_PHASES = 4, 4


class Basin(NamedTuple):
    state: State
    bound: float  # ln Z is at least this

    @classmethod
    def around(cls, land: Landscape, spins: np.ndarray) -> "Basin":
        return cls(*relax(land, state_of(land, spins.astype(np.float64)), _NO_SPINS))

    def across(self, land: Landscape, flipped: np.ndarray) -> "Basin":
        """The basin that is reached by turning some spins over."""
        return Basin(*relax(land, self.state, flipped))

    @property
    def means(self) -> Floats:
        return self.state.spins

    @property
    def signs(self) -> Floats:
        return np.where(self.means > 0, 1.0, -1.0)


def deepest_first(basins: Iterable[Basin]) -> list[Basin]:
    return sorted(basins, key=lambda basin: -basin.bound)


def distinct(basins: list[Basin], most: int) -> list[Basin]:
    """The first `most` basins that are not like an earlier one."""
    kept: list[Basin] = []
    means = np.empty((most, len(basins[0].means)), np.float32)
    for basin in basins:
        means[len(kept)] = basin.means
        if (np.abs(means[: len(kept)] - means[len(kept)]).max(axis=1) > _ALIKE).all():
            kept.append(basin)
            if len(kept) == most:
                break
    return kept


class Phase(NamedTuple):
    """A region that chains were seen to roam. Mean field cannot describe one that a constraint shapes."""

    ups: Floats  # in how many snapshots each spin was up
    unlike: Floats  # in how many it was unlike its parent
    snapshots: int

    @classmethod
    def of(cls, basin: Basin, parents: Indices) -> "Phase":
        """As if chains had been seen in it for long."""
        return cls(250 * (1 + basin.means), 250 * (1 - basin.means * basin.means[parents]), 500)

    @property
    def means(self) -> Floats:
        return (2 * self.ups - self.snapshots) / (self.snapshots + 0.5)

    def fields(self, parents: Indices) -> tuple[Floats, Floats]:
        """Each spin's own field, and its parent's pull if the snapshots show one beyond doubt."""
        both = (self.ups + self.ups[parents] - self.unlike) / 2
        totals = np.stack([self.snapshots - self.ups[parents], self.ups[parents]])  # the parent down, and up
        ups = np.stack([self.ups - both, both]).clip(0, totals)
        given, alone = np.log((totals - ups + 0.05) / (ups + 0.05)) / 2, -np.arctanh(self.means)
        evidence = _log_likelihood(ups, totals).sum(axis=0) - _log_likelihood(self.ups, self.snapshots)
        is_pulled = (evidence > _BEYOND_DOUBT) & (parents != np.arange(len(parents)))
        return np.where(is_pulled, given.mean(axis=0), alone), is_pulled * (given[1] - given[0]) / 2


def _log_likelihood(ups: Floats, totals: Floats | int) -> Floats:
    return xlogy(ups, ups) + xlogy(totals - ups, totals - ups) - xlogy(totals, totals)


def _are_alike(first: Phase, second: Phase, deepest: Basin) -> bool:
    """Spins that always differ from the deepest basin mark a phase. They stay its mark, or the chains that a
    jump has freed would blur the phase, and the jump would be lost."""
    one, other = (phase.ups == phase.snapshots * (deepest.means < 0) for phase in (first, second))
    gap = np.abs(first.means - second.means).max()
    return bool((one & other).any() and gap < _OPPOSED if (one | other).any() else gap < _ALIKE_IN_NOISE)


def pooled(phases: list[Phase], deepest: Basin) -> list[Phase]:
    """The best known of the phases with loose spins, with those that look alike as one."""
    kept: list[Phase] = []
    for phase in phases:
        if np.sum((phase.ups > 0) & (phase.ups < phase.snapshots)) < _FEWEST_LOOSE:
            continue
        for k, other in enumerate(kept):
            if _are_alike(phase, other, deepest):
                kept[k] = Phase(
                    phase.ups + other.ups, phase.unlike + other.unlike, phase.snapshots + other.snapshots
                )
                break
        else:
            kept.append(phase)
    return sorted(kept, key=lambda phase: -phase.snapshots)[:_MOST_PHASES]

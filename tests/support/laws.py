"""Exact laws by enumeration, sharing no code with the samplers, and tests of samples against them."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from scipy.stats import binom, chisquare

FALSE_ALARM = 1e-4  # for each check


@dataclass
class Law:
    states: np.ndarray
    energies: np.ndarray
    probabilities: np.ndarray
    log_z: float

    @classmethod
    def of_energies(cls, states, energies, beta=1.0):
        log_z = logsumexp(-beta * energies)
        weights = np.exp(-beta * (energies - energies.min()))
        return cls(states, energies, weights / weights.sum(), log_z)

    def index(self, samples):
        return (np.asarray(samples) > 0) @ (1 << np.arange(self.states.shape[1])[::-1])

    def p_value(self, samples, counts=None):
        """Chi-square over whole states, with the rarest pooled until each cell expects ten."""
        seen = np.bincount(self.index(samples), counts, minlength=len(self.states))
        order = np.argsort(self.probabilities)
        seen, expected = seen[order], self.probabilities[order] * seen.sum()
        if seen[expected < 1e-9].any():
            return 0.0
        rare = max(np.searchsorted(expected, 10), np.searchsorted(np.cumsum(expected), 10) + 1)
        cells = [np.r_[values[:rare].sum(), values[rare:]] for values in (seen, expected)]
        return chisquare(*cells).pvalue if len(cells[0]) > 1 else 1.0

    def fits(self, samples, counts=None):
        return self.p_value(samples, counts) > FALSE_ALARM


def all_states(size, vartype="SPIN"):
    values = (-1, 1) if vartype == "SPIN" else (0, 1)
    return np.array(list(itertools.product(values, repeat=size)), dtype=float).reshape(2**size, size)


def energy(states, h, edges=(), J=(), offset=0.0, **_):
    states = np.asarray(states, dtype=float)
    total = offset + states @ np.asarray(h, dtype=float)
    for (a, b), coupling in zip(edges, J, strict=True):
        total = total + coupling * states[..., a] * states[..., b]
    return total


def law(h, edges=(), J=(), vartype="SPIN", offset=0.0, beta=1.0):
    states = all_states(len(h), vartype)
    return Law.of_energies(states, energy(states, h, edges, J, offset), beta)


def machine_law(W, U, L, visible=None):
    """Of the hidden units given `visible`, or of the visible and hidden units together."""
    seen, hidden = np.shape(W)
    states = all_states(hidden if visible is not None else seen + hidden, "BINARY")
    pairs = [(s[:seen], s[seen:]) if visible is None else (np.asarray(visible), s) for s in states]
    return Law.of_energies(states, np.array([-v @ W @ h - h @ U @ h - v @ L @ v for v, h in pairs]))


def is_measurably_wrong(samples, problem, truth, false_alarm=1e-6):
    """By an exact binomial test of every spin's mean and every edge's correlation."""
    ups = np.r_[(samples > 0).sum(axis=0), (samples[:, problem["edges"]].prod(axis=2) > 0).sum(axis=0)]
    chances = np.clip((1 + np.r_[truth.marginals, truth.correlations]) / 2, 1e-12, 1 - 1e-12)
    tails = np.minimum(binom.cdf(ups, len(samples), chances), binom.sf(ups - 1, len(samples), chances))
    return tails.min() < false_alarm / (2 * len(ups))

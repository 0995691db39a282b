"""QUBOs that are too wide for `exact`, with answers from their structure, and a test of results."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.special import expit, gammaln, logsumexp, softmax

from tests.support.seeded import sample

FALSE_ALARM = 1e-6  # for a job


@dataclass(frozen=True)
class Solved:
    """`E = offset + h.x + sum(J x[edges])` on 0/1 variables, at beta 1. `products` are those of `pairs`."""

    h: np.ndarray
    edges: np.ndarray
    J: np.ndarray
    means: np.ndarray
    pairs: np.ndarray
    products: np.ndarray
    log_z: float
    offset: float = 0.0

    @classmethod
    def of_matrix(cls, h, Q, means, pairs, products, log_z):
        """`Q` is symmetric, and holds each pair's coupling."""
        edges = np.argwhere(np.triu(Q, 1))
        return cls(np.array(h, float), edges, Q[*edges.T], means, np.array(pairs), np.array(products), log_z)

    @property
    def terms(self):
        return {"h": self.h, "edges": self.edges, "J": self.J, "offset": self.offset, "vartype": "BINARY"}

    def renumbered(self, rng):
        new = rng.permutation(len(self.h))
        old = np.argsort(new)
        return replace(
            self, h=self.h[old], edges=new[self.edges], means=self.means[old], pairs=new[self.pairs]
        )

    def gauge_flipped(self, rng):
        """With about half of the variables replaced by 1 - x."""
        flipped = rng.random(len(self.h)) < 0.5
        signs, (a, b), (c, d) = 1 - 2 * flipped, self.edges.T, self.pairs.T
        h = self.h.copy()
        np.add.at(h, a, self.J * flipped[b])
        np.add.at(h, b, self.J * flipped[a])
        means = flipped + signs * self.means
        return replace(
            self,
            h=signs * h,
            J=self.J * signs[a] * signs[b],
            offset=self.offset + self.h @ flipped + self.J @ (flipped[a] & flipped[b]),
            means=means,
            products=means[c] * means[d]
            + signs[c] * signs[d] * (self.products - self.means[c] * self.means[d]),
        )

    def faults(self, result):
        """Which of the means, the correlations and ln Z are measurably wrong."""
        x, (a, b) = result.samples, self.pairs.T
        agreement = 1 - self.means[a] - self.means[b] + 2 * self.products
        tails = {
            "means": _smallest_tail(x.sum(axis=0), len(x), self.means),
            "correlations": _smallest_tail((x[:, a] == x[:, b]).sum(axis=0), len(x), agreement),
        }
        if result.log_z is not None:
            deviation = abs(result.log_z - self.log_z) / np.hypot(result.log_z_error, 1e-4)
            tails["ln Z"] = 2 * stats.t.sf(deviation, result.diagnostics["chains"] - 1)
        return [name for name, tail in tails.items() if not tail > FALSE_ALARM / 3]


def _smallest_tail(counts, trials, chances):
    chances = np.clip(chances, 1e-9, 1 - 1e-9)
    tails = np.minimum(stats.binom.cdf(counts, trials, chances), stats.binom.sf(counts - 1, trials, chances))
    return 2 * len(counts) * tails.min()


def beside(*parts):
    """Independent problems as one."""
    starts = np.cumsum([0, *(len(part.h) for part in parts)])

    def joined(name, is_index=False):
        return np.concatenate([getattr(p, name) + s * is_index for p, s in zip(parts, starts, strict=False)])

    return Solved(
        *(
            joined(name, name in ("edges", "pairs"))
            for name in ("h", "edges", "J", "means", "pairs", "products")
        ),
        sum(part.log_z for part in parts),
        sum(part.offset for part in parts),
    )


def by_counts(sizes, h, Q, leaf_h=(), leaf_J=()):
    """Groups of like variables, whose energy depends on each group's count alone.

    Leaves come after them. Each is coupled to whole groups by a row of `leaf_J`, and is summed out.
    """
    sizes, h, Q, leaf_h = np.array(sizes), np.array(h, float), np.array(Q, float), np.array(leaf_h, float)
    leaf_J = np.reshape(leaf_J, (len(leaf_h), len(sizes)))
    counts = np.indices(sizes + 1).reshape(len(sizes), -1).T.astype(float)
    ways = sum(
        (gammaln(n + 1) - gammaln(np.arange(n + 1) + 1) - gammaln(np.arange(n, -1, -1) + 1))[c.astype(int)]
        for n, c in zip(sizes, counts.T, strict=True)
    )
    fields = counts @ leaf_J.T + leaf_h
    weights = ways - counts @ (h - Q.diagonal() / 2) - ((counts @ Q) * counts).sum(axis=1) / 2
    weights += np.logaddexp(0, -fields).sum(axis=1)
    chances = softmax(weights)
    is_likely = chances > 1e-18
    shares, chances = np.hstack([counts[is_likely] / sizes, expit(-fields[is_likely])]), chances[is_likely]
    means, products = chances @ shares, shares.T @ (chances[:, None] * shares)
    for group, size in enumerate(sizes):
        products[group, group] = (size * products[group, group] - means[group]) / max(size - 1, 1)

    kinds = np.r_[np.arange(len(sizes)).repeat(sizes), len(sizes) + np.arange(len(leaf_h))]
    couplings = np.block([[Q, leaf_J.T], [leaf_J, np.zeros((len(leaf_h),) * 2)]])
    pairs = np.argwhere(np.triu(np.ones((len(kinds),) * 2), 1))
    pairs = pairs[:: max(len(pairs) // 2000, 1)]
    return Solved.of_matrix(
        np.r_[h, leaf_h][kinds],
        couplings[np.ix_(kinds, kinds)],
        means[kinds],
        pairs,
        products[*kinds[pairs].T],
        logsumexp(weights),
    )


def _shifted(table, by):
    moved = np.full_like(table, -np.inf)
    moved[max(by, 0) : len(table) + min(by, 0)] = table[max(-by, 0) : len(table) - max(by, 0)]
    return moved


def by_total(costs, weights, target, penalty):
    """`costs.x + penalty (weights.x - target)^2` for whole weights, by dynamic programming over the total."""
    costs, weights = np.array(costs, float), np.array(weights, int)
    totals = np.arange(weights[weights < 0].sum(), weights[weights > 0].sum() + 1)

    def log_weights_when_on(forced):
        """Of all states, and of those with each variable on."""
        off = np.where(np.arange(len(costs)) == forced, -np.inf, 0)
        after = [-penalty * ((totals - target) ** 2.0 - target**2)]
        for i in reversed(range(len(costs))):
            after.append(np.logaddexp(after[-1] + off[i], _shifted(after[-1], -weights[i]) - costs[i]))
        before, on = np.where(totals == 0, 0, -np.inf), []
        for i, rest in enumerate(after[-2::-1]):
            taken = _shifted(before, weights[i]) - costs[i]
            on.append(np.logaddexp.reduce(taken + rest))
            before = np.logaddexp(before + off[i], taken)
        return after[-1][totals == 0][0], np.array(on)

    log_z, on = log_weights_when_on(None)
    means = np.exp(on - log_z)
    anchors = np.argsort(np.abs(means - 0.5))[:3]
    pairs = np.array(list(itertools.product(anchors, range(len(costs)))))
    products = np.concatenate([np.exp(log_weights_when_on(anchor)[1] - log_z) for anchor in anchors])
    h = costs + penalty * weights * (weights - 2 * target)
    return Solved.of_matrix(h, 2.0 * penalty * np.outer(weights, weights), means, pairs, products, log_z)


def by_layers(h, Q, states):
    """Equal layers, each coupled only to the next, and each in one of `states`: all that matter."""
    layers = np.arange(len(h)).reshape(-1, states.shape[1])
    own = [-states @ h[at] - ((states @ np.triu(Q[np.ix_(at, at)], 1)) * states).sum(axis=1) for at in layers]
    links = [-states @ Q[np.ix_(a, b)] @ states.T for a, b in itertools.pairwise(layers)]
    ahead, behind = [own[0]], [np.zeros(len(states))]
    for k, link in enumerate(links):
        ahead.append(own[k + 1] + logsumexp(ahead[-1][:, None] + link, axis=0))
        behind.append(logsumexp(links[-1 - k] + own[-1 - k] + behind[-1], axis=1))
    chances = softmax(np.add(ahead, behind[::-1]), axis=1)
    within = np.argwhere(np.triu(np.ones((states.shape[1],) * 2), 1))
    products = chances @ states[:, within].prod(axis=2)
    pairs = layers[:, within].reshape(-1, 2)
    return Solved.of_matrix(h, Q, (chances @ states).ravel(), pairs, products.ravel(), logsumexp(ahead[-1]))


def by_permutations(costs, penalty):
    """An assignment, whose penalty must leave the states that break it no weight to speak of."""
    size = len(costs)
    subsets = np.arange(2**size)
    rows = np.bitwise_count(subsets)

    def partial_sums(weights):
        sums = (subsets == 0).astype(float)
        for row, column in itertools.product(range(size), repeat=2):
            free = subsets[(rows == row) & (subsets >> column & 1 == 0)]
            sums[free | 1 << column] += sums[free] * weights[row, column]
        return sums

    def taken(weights):
        first, last, on = partial_sums(weights), partial_sums(weights[::-1]), np.zeros((size, size))
        for row, column in itertools.product(range(size), repeat=2):
            free = subsets[(rows == row) & (subsets >> column & 1 == 0)]
            on[row, column] = first[free] @ last[subsets[-1] ^ free ^ 1 << column] * weights[row, column]
        return on.ravel()

    weights, column = np.exp(-costs), costs[0].argmin()
    on, anchored = taken(weights), weights.copy()
    anchored[0] *= np.arange(size) == column
    total, same = on[:size].sum(), np.eye(size)
    Q = 2 * penalty * (np.kron(same, 1 - same) + np.kron(1 - same, same))
    pairs = [(column, other) for other in range(size * size)]
    log_z = np.log(total) + 2 * penalty * size
    return Solved.of_matrix(costs.ravel() - 2 * penalty, Q, on / total, pairs, taken(anchored) / total, log_z)


def by_elimination(h, edges, J, vartype="BINARY"):
    """A narrow problem, beside 26 weakly coupled variables that keep `exact` from taking the whole."""
    h, edges, J = np.array(h, float), np.array(edges), np.array(J, float)
    if vartype == "SPIN":
        h, J = 2 * h - 2 * np.bincount(edges.ravel(), J.repeat(2), len(h)), 4 * J
    truth = sample(h, edges, J, vartype="BINARY", sampler="exact", num_reads=1, options={"marginals": True})
    narrow = Solved(h, edges, J, truth.marginals, edges, truth.correlations, float(truth.log_z))
    return beside(narrow, by_counts([26], [0], [[0.01]]))

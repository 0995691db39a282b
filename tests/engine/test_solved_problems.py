"""The answers that Monte Carlo is tested against agree with enumeration."""

import numpy as np
import pytest

from tests.support.laws import all_states, law
from tests.support.solved import beside, by_counts, by_layers, by_permutations, by_total


def layered(rng):
    layer = np.arange(12) // 3
    Q = np.triu(rng.normal(size=(12, 12)) * (np.abs(layer[:, None] - layer) <= 1), 1)
    return by_layers(rng.normal(size=12), Q + Q.T, all_states(3, "BINARY"))


SMALL = {
    "counts": lambda rng: by_counts(
        [1, 3, 4],
        rng.normal(size=3),
        [[0, 1, -2], [1, 0.5, 0.3], [-2, 0.3, -1]],
        [0.2, -1],
        rng.normal(size=(2, 3)),
    ),
    "total": lambda rng: by_total(rng.normal(size=10), rng.integers(-3, 6, 10), 4, 0.3),
    "layers": layered,
    "permutations": lambda rng: by_permutations(rng.uniform(0, 6, (4, 4)), 12),
    "two parts": lambda rng: beside(by_counts([3], [1], [[-1]]), by_total([1, 0, -1], [1, 2, 3], 3, 1)),
}


@pytest.mark.parametrize("method", SMALL)
def test_each_method_in_each_form(method):
    rng = np.random.default_rng(0)
    given = SMALL[method](rng)
    for problem in (given, given.renumbered(rng), given.gauge_flipped(rng)):
        exact = law(**problem.terms)
        assert problem.log_z == pytest.approx(exact.log_z, abs=1e-4)
        assert problem.means == pytest.approx(exact.probabilities @ exact.states, abs=1e-4)
        products = exact.states[:, problem.pairs].prod(axis=2)
        assert problem.products == pytest.approx(exact.probabilities @ products, abs=1e-4)

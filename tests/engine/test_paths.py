import numpy as np
import pytest

from spinpool import InvalidRequest, graphs
from tests.support.seeded import plan, sample


@pytest.mark.parametrize(
    ("edges", "named"),
    [
        ([[0, 1], [4, 2], [2, 5], [3, 2]], "branches at variable 2, which is joined to 3, 4, 5"),
        ([[0, 1], [2, 3], [5, 2], [3, 5]], "variables 2 - 3 - 5 - 2 form a cycle"),
        ([*graphs.chain(30), [29, 0]], r"variables 0 - 1 - 2 .* \.\.\. - 0 form a cycle"),
    ],
)
def test_chain_names_what_is_not_a_path(edges, named):
    with pytest.raises(InvalidRequest, match=named) as refusal:
        plan(np.zeros(30), edges, np.ones(len(edges)), sampler="chain")
    assert refusal.value.field == "problem.edges"


def test_repeats_and_self_loops_are_not_cycles():
    assert sample([0, 0, 0], [[0, 1], [1, 0], [1, 1], [1, 2]], [1, 1, 1, 1]).sampler == "chain"

"""An argument is read as its caller means it, or is refused with the cause."""

from collections import deque
from fractions import Fraction

import dimod
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import spinpool
from spinpool import learn
from spinpool.estimator import BoltzmannEstimator
from spinpool.ocean import PoolSampler
from tests.support.pools import CHAIN

ROWS = np.array([[0, 1], [1, 0], [1, 1], [0, 1]])
RNG = np.random.default_rng(0)


def masked(values):
    mask = np.zeros(np.shape(values), bool)
    mask.flat[0] = True
    return np.ma.array(values, mask=mask)


def machine(W=None):
    W = np.ones((2, 2)) if W is None else W
    return learn.BoltzmannMachine(W, np.zeros(2), np.zeros(2), np.zeros((0, 2), int), np.zeros(0))


def gibbs(pool, **options):
    return pool.sample([0, 0], sampler="gibbs", num_reads=4, options=options)


# Each takes the array that it is given through `spoil`.
ENTRANCES = {
    "h": lambda pool, spoil: pool.sample(spoil(ROWS)),
    "edges": lambda pool, spoil: pool.sample([0, 0], spoil(ROWS), np.ones(4)),
    "J": lambda pool, spoil: pool.sample(**CHAIN | {"J": spoil(ROWS)}),
    "offset": lambda pool, spoil: pool.sample([0], offset=spoil(ROWS)),
    "W": lambda pool, spoil: pool.sample_model(spoil(ROWS)),
    "visible": lambda pool, spoil: pool.sample_model(np.ones((2, 2)), visible=spoil(ROWS)),
    "initial_states": lambda pool, spoil: gibbs(pool, initial_states=spoil(2 * ROWS - 1)),
    "clamp": lambda pool, spoil: pool.sample(
        np.zeros((4, 2, 3)), options={"clamp": {0: spoil(2 * ROWS - 1)}}
    ),
    "solve": lambda pool, spoil: spinpool.solve(pool, [0, 0], spoil(ROWS), np.ones(4)),
    "data": lambda pool, spoil: learn.train(pool, spoil(ROWS), steps=1, units=2),
    "hidden": lambda pool, spoil: learn.train(pool, ROWS, steps=1, units=2, hidden=spoil(ROWS[:1])),
    "centred": lambda pool, spoil: learn.CentredMachine.random(RNG, ROWS, 2, spoil(ROWS[:1])),
    "reconstruct": lambda pool, spoil: machine().reconstruct(pool, spoil(ROWS)),
    "complete": lambda pool, spoil: machine().complete(pool, spoil(ROWS), [1, 0]),
    "known": lambda pool, spoil: machine().complete(pool, ROWS, spoil(ROWS)),
    "likelihood": lambda pool, spoil: learn.log_likelihood(pool, machine(), spoil(ROWS)),
    "observed": lambda pool, spoil: learn.ising_bbvi.fit(pool, spoil(2 * ROWS - 1), [[0, 1]], steps=1),
    "bounds": lambda pool, spoil: learn.bbvi.init(spoil(ROWS[:1])),
}
SPOILED = {
    "masked entries": masked,
    "has masked entries": lambda values: list(masked(values)),
    "complex": lambda values: values + 1j,
    "str": lambda values: values.astype(str),
    "csr_array": sparse.csr_array,
    "zip": lambda values: zip(*values.T, strict=True),
    "a set": lambda values: set(map(tuple, values.tolist())),
    "Graph": lambda values: nx.empty_graph(map(tuple, values.tolist())),
}


@pytest.mark.parametrize("entrance", ENTRANCES)
def test_every_entrance_takes_an_array_and_names_what_is_wrong_with_anything_else(pool, entrance):
    ENTRANCES[entrance](pool, np.ma.array)  # with nothing masked
    for cause, spoil in SPOILED.items():
        if cause == "csr_array" and entrance in ("data", "reconstruct", "complete", "likelihood"):
            ENTRANCES[entrance](pool, spoil)
            continue
        with pytest.raises(spinpool.InvalidRequest, match=f"(?i){cause}"):
            ENTRANCES[entrance](pool, spoil)


@pytest.mark.parametrize(
    "call",
    [
        lambda pool: pool.sample([1.0, np.ma.masked]),
        lambda pool: pool.sample(deque(masked(ROWS))),
        lambda pool: machine(masked(np.ones((2, 2)))),
        lambda pool: learn.spsa.init(masked([1.0, 2.0])),
        lambda pool: BoltzmannEstimator(2, steps=1, pool=pool).fit(masked(ROWS)),
        lambda pool: PoolSampler(pool).sample_ising(masked([1.0, 2.0]), {}),
        lambda pool: PoolSampler(pool).sample_ising([0, 0], masked(np.ones((2, 2)))),
        lambda pool: PoolSampler(pool).sample_qubo(masked(np.ones((2, 2)))),
        lambda pool: PoolSampler(pool).sample_ising([0, 0], {}, initial_states=masked([[1, 1]])),
    ],
)
def test_a_mask_is_never_dropped(pool, call):
    with pytest.raises(spinpool.InvalidRequest, match="masked entries"):
        call(pool)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"h": {0: 0.1, 1: -0.2, 2: 0.0}}, "problem.h: .*dict"),
        ({"h": bytearray(b"101")}, "problem.h: .*bytearray"),
        ({"h": [0.1, None, 0.0]}, "problem.h: .*NoneType"),
        ({"h": [10**400, 0, 0]}, "problem.h: must hold real numbers"),
        ({"h": dimod.BQM("SPIN")}, "problem.h: .*BinaryQuadraticModel"),
        ({"edges": ~np.eye(2, dtype=bool)}, "problem.edges: .*booleans"),
        ({"edges": nx.grid_2d_graph(2, 2).edges}, "problem.edges: .*pairs"),
        ({"vartype": dimod.INTEGER}, "problem.vartype: .*INTEGER"),
    ],
)
def test_what_is_no_array_of_numbers_is_refused(pool, changes, cause):
    with pytest.raises(spinpool.InvalidRequest, match=cause):
        pool.sample(**CHAIN | changes)


def test_views_fractions_and_dimods_vartype_are_read_as_they_are_meant(pool):
    h, J = {0: Fraction(1, 10), 1: -0.2, 2: 0}, {(0, 1): -1.0, (1, 2): 0.5}
    log_z = pool.sample(**CHAIN, vartype="BINARY").log_z
    for edges in (J.keys(), nx.path_graph(3).edges):
        assert pool.sample(h.values(), edges, J.values(), vartype=dimod.BINARY).log_z == log_z


def test_pandas_labels_that_contradict_the_order_are_refused(pool):
    pd = pytest.importorskip("pandas")
    h, table = pd.Series(CHAIN["h"]), pd.DataFrame({"a": [0, 1], "b": [1, 2], "J": CHAIN["J"]})[::-1]
    assert pool.sample(h, table[["a", "b"]], table["J"]).log_z == pytest.approx(pool.sample(**CHAIN).log_z)
    starts = pd.DataFrame({1: [1] * 4, 0: [-1] * 4})
    for call in (
        lambda: pool.sample(h.sort_values()),
        lambda: gibbs(pool, initial_states=starts),
        lambda: PoolSampler(pool).sample_ising(h.sort_values(), {}),
        lambda: PoolSampler(pool).sample_ising([0, 0], {}, initial_states=starts),
    ):
        with pytest.raises(spinpool.InvalidRequest, match="is labelled"):
            call()


def test_pool_sampler_says_what_to_do_with_a_constrained_model(pool):
    with pytest.raises(spinpool.InvalidRequest, match=r"not a ConstrainedQuadraticModel.*cqm_to_bqm"):
        PoolSampler(pool).sample(dimod.ConstrainedQuadraticModel())

"""What `solve` settles exactly, against enumeration."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinpool import graphs
from spinpool_engine.kernels.reduction import put_back, remove_spins
from spinpool_engine.samplers.solve.elite import Finds, merged
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.task import make_task
from tests.support.laws import all_states, energy, law
from tests.support.problems import spin_glass
from tests.support.seeded import plan, sample

EFFORT = {"sampler": "solve", "options": {"effort": 0.005}}


@st.composite
def small_problems(draw):
    """Whole terms make ties and zeros, and heavy tails make dominant ones."""
    rng, size = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 11))
    pairs = graphs.complete(size)
    edges = pairs[rng.random(len(pairs)) < draw(st.sampled_from([0.2, 0.4, 0.7]))]
    terms = draw(
        st.sampled_from([lambda n: rng.integers(-2, 3, n) * 1.0, rng.standard_normal, rng.standard_cauchy])
    )
    return {"h": terms(size) * draw(st.booleans()), "edges": edges, "J": terms(len(edges))}


@given(small_problems())
def test_removing_spins_keeps_the_lowest_energy(problem):
    h, edges, J = (problem[name].copy() for name in ("h", "edges", "J"))
    gone, constant = remove_spins(h, edges, J)
    h[gone.spins] = 0
    assert not J[np.isin(edges, gone.spins).any(axis=1)].any()
    states = all_states(len(h)).astype(np.int8)
    reduced = energy(states, h, edges, J) + constant
    put_back(gone, states)
    assert energy(states, **problem) == pytest.approx(reduced)
    assert reduced.min() == pytest.approx(law(**problem).energies.min())


@given(small_problems(), st.sampled_from(["SPIN", "BINARY"]))
def test_a_small_problem_is_proven(problem, vartype):
    found = sample(**problem, vartype=vartype, **EFFORT, num_reads=2)
    assert found.diagnostics["is_optimal"]
    assert found.energies[0] == pytest.approx(law(**problem, vartype=vartype).energies.min())


def test_a_long_ladder_is_removed_whole():
    problem = spin_glass(np.array(nx.ladder_graph(5000).edges), fields=0)
    gone, _ = remove_spins(*(problem[name].copy() for name in ("h", "edges", "J")))
    assert len(gone.spins) == 10_000


def test_narrow_components_are_settled_and_a_wide_one_is_searched_without_proof():
    parts = [spin_glass(edges) for edges in (graphs.complete(60), graphs.complete(8), graphs.torus(6))]
    firsts = np.cumsum([0, *(len(part["h"]) for part in parts)])
    whole = {name: np.concatenate([part[name] for part in parts]) for name in ("h", "J")}
    found = sample(
        **whole, edges=np.concatenate([p["edges"] + n for p, n in zip(parts, firsts, strict=False)]), **EFFORT
    )
    assert (found.diagnostics["is_optimal"], found.diagnostics["searched_variables"]) == (False, 60)
    assert found.energies[0] == pytest.approx(sum(sample(**part, **EFFORT).energies[0] for part in parts))


@pytest.mark.parametrize("frustrated", [False, True])
def test_a_wide_problem_is_proven_only_if_every_term_is_at_its_lowest(frustrated):
    planted = np.random.default_rng(0).choice([-1.0, 1.0], 60)
    J = -np.triu(np.outer(planted, planted), 1)
    J[0, 1] *= -1 if frustrated else 1
    found = sample(h=np.zeros(60), J=J, **EFFORT)
    assert (found.energies[0], found.diagnostics["is_optimal"]) == (2 * frustrated - 1770, not frustrated)


def test_states_that_are_each_spoilt_in_another_place_merge_into_the_lowest():
    edges = graphs.torus(12)
    terrain = Terrain.of_row(make_task(plan(h=np.zeros(144), edges=edges, J=-np.ones(len(edges)))), 0)
    states = np.ones((3, 12, 12), np.int8)
    states[0, :2, :2] = states[1, 5:8, 5:8] = states[2, 9:, :3] = -1
    states = states.reshape(3, -1) * np.int8([[1], [-1], [-1]])
    found = merged(terrain, Finds(states, terrain.energies(states)))
    assert found.energies[0] == -288 and found.energies[1:].min() > -288

"""Constraints are found in the terms alone, however the variables are numbered."""

import dimod
import networkx as nx
import numpy as np
import pytest
from dimod import generators

import spinpool
from spinpool import graphs
from spinpool_engine.samplers.solve.constraints import constraints_of
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.task import make_task
from tests.support.problems import spin_glass
from tests.support.qubos import distances, lines, penalised, renumbered, tour
from tests.support.seeded import engine, plan

rng = np.random.default_rng(0)
GRAPH = nx.gnm_random_graph(60, 240, seed=0)
UNEVEN = np.eye(9)[np.repeat(np.arange(9), np.arange(3, 12))].T


def of_bqm(bqm):
    h, (first, second, J), _ = bqm.to_numpy_vectors(list(bqm.variables))
    return {"h": h, "edges": np.c_[first, second], "J": J, "vartype": bqm.vartype.name}


def colouring(conflict):
    groups = np.kron(np.eye(60), np.ones(4))
    return (
        penalised(conflict * np.kron(np.triu(nx.to_numpy_array(GRAPH)), np.eye(4)), groups, 1, 1),
        groups,
        1,
    )


CONSTRAINED = {
    "tour": (tour(distances(9)), lines(9), 1),
    "sparse assignment": (penalised(np.diag(rng.uniform(0, 5, 400)), lines(20), 1, 8), lines(20), 1),
    "choose 12 of 70": (
        penalised(rng.normal(0, 0.3, (70, 70)), np.ones((1, 70)), 12, 15),
        np.ones((1, 70)),
        12,
    ),
    "groups of many sizes": (penalised(rng.normal(0, 0.2, (63, 63)), UNEVEN, 1, 9), UNEVEN, 1),
    "colouring": colouring(1),
}
UNCONSTRAINED = {
    "glass": spin_glass(graphs.pegasus(3)),
    "dense glass": spin_glass(graphs.complete(90)),
    "whole numbers": {"h": rng.integers(-9, 9, 90), "J": rng.integers(-9, 9, (90, 90)), "vartype": "BINARY"},
    "max-cut": {"h": np.zeros(60), "edges": np.array(GRAPH.edges), "J": np.ones(240)},
    "independent set": of_bqm(generators.maximum_independent_set(GRAPH.edges)),
    "knapsack": of_bqm(dimod.cqm_to_bqm(generators.random_knapsack(40, seed=0))[0]),
}


def found_in(problem):
    constraints = constraints_of(Terrain.of_row(make_task(plan(**problem)), 0))
    return {(frozenset(own.variables.tolist()), own.ones, own.is_exact) for own in constraints}


@pytest.mark.parametrize("vartype", ["BINARY", "SPIN"])
@pytest.mark.parametrize("name", CONSTRAINED)
def test_just_the_true_ones_are_found(name, vartype):
    problem, groups, ones = CONSTRAINED[name]
    problem, new = renumbered(problem)
    bqm = dimod.BQM.from_numpy_vectors(problem["h"], (*problem["edges"].T, problem["J"]), 0, "BINARY")
    found = found_in(of_bqm(bqm.change_vartype(vartype, inplace=False)))
    assert found == {(frozenset(new[group > 0].tolist()), ones, True) for group in groups}


@pytest.mark.parametrize("name", UNCONSTRAINED)
def test_none_is_made_up(name):
    assert not found_in(UNCONSTRAINED[name])


@pytest.mark.parametrize(("penalty", "is_feasible"), [(150, True), (15, False)])
def test_a_penalty_that_is_too_small_is_reported(penalty, is_feasible):
    found = spinpool.solve(engine, **tour(distances(8), penalty), seed=0, effort=0.01)
    sums, facts = lines(8) @ found.sample, found.result.diagnostics
    assert found.is_feasible == is_feasible == (sums == 1).all()
    assert (facts["constraints"], facts["broken_constraints"]) == (16, (sums != 1).sum())
    assert all(found.sample[variables].sum() != 1 for variables in facts["broken"])
    for printed in (str(found.result), str(found), repr(found)):
        assert ("meets all 16" if is_feasible else "BREAKS") in printed

"""Each method on its own, and the search that chooses among them."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import spinpool
from spinpool import graphs
from spinpool_engine.samplers.solve.annealing import Annealing
from spinpool_engine.samplers.solve.constraints import constraints_of
from spinpool_engine.samplers.solve.elite import Elite
from spinpool_engine.samplers.solve.portfolio import Portfolio
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.samplers.solve.walks import Kicking, Swapping, TabuSearch
from spinpool_engine.task import make_task
from spinpool_engine.warm_up import warm_up_jobs
from spinpool_engine.work import Monitor, work
from tests.support.files import INSTANCES, needs_instances
from tests.support.laws import energy
from tests.support.problems import spin_glass
from tests.support.qubos import distances, lines, penalised, renumbered, shortest_tour, tour
from tests.support.seeded import engine, fields, plan, sample

KEY = np.uint64(1)
METHODS = {
    "annealing": lambda terrain: Annealing(terrain, KEY, 64),
    "one chain": lambda terrain: Annealing(terrain, KEY, 1),
    "tabu": lambda terrain: TabuSearch(terrain, KEY),
    "kicks": lambda terrain: Kicking(terrain, KEY),
    "swaps": lambda terrain: Swapping(terrain, KEY, constraints_of(terrain)),
}
WIDE = spin_glass(graphs.complete(80))


def lowest_by(method, problem, seconds=0.08):
    """It also checks the energies that the method keeps track of."""
    task = make_task(plan(**problem))
    terrain = Terrain.of_row(task, 0)
    portfolio = Portfolio(terrain, [own := METHODS[method](terrain)], Elite(terrain, 4), seconds, False)
    while not portfolio.is_over:
        portfolio.advance()
    assert own.best[0] == pytest.approx(terrain.energy(own.best[1]))
    spins = portfolio.elite.finds.states[0]
    found = energy((spins > 0) * 1 if problem.get("vartype") == "BINARY" else spins, **problem)
    assert found == pytest.approx(portfolio.elite.lowest + task.offsets[0])
    return found


@pytest.mark.parametrize("edges", [graphs.complete(16), graphs.torus(7)], ids=["dense", "sparse"])
@pytest.mark.parametrize("method", [name for name in METHODS if name != "swaps"])
def test_each_method_finds_a_proven_optimum(method, edges):
    problem = spin_glass(edges)
    proven = spinpool.solve(engine, **problem)
    assert proven.is_optimal and lowest_by(method, problem) == pytest.approx(proven.energy)


def test_tabu_search_by_tiles_reaches_a_planted_state():
    rng, edges = np.random.default_rng(0), graphs.torus(30)
    planted = rng.choice([-1.0, 1.0], 900)
    problem = {"h": -1.2 * planted, "edges": edges, "J": -planted[edges].prod(axis=1)}
    assert lowest_by("tabu", problem) == pytest.approx(-1.2 * 900 - 1800)


def test_swaps_find_the_shortest_tour():
    assert lowest_by("swaps", renumbered(tour(distances(9)))[0]) == shortest_tour(distances(9))


def test_swaps_find_the_cheapest_assignment_on_a_sparse_graph():
    costs = np.random.default_rng(0).uniform(0, 5, (17, 17))
    problem = renumbered(penalised(np.diag(costs.ravel()), lines(17), 1, 50))[0]
    assert lowest_by("swaps", problem, 0.3) == pytest.approx(costs[linear_sum_assignment(costs)].sum())


def test_swaps_keep_a_count():
    costs = np.random.default_rng(0).normal(size=90)
    assert lowest_by("swaps", penalised(np.diag(costs), np.ones((1, 90)), 30, 1e4)) == pytest.approx(
        np.sort(costs)[:30].sum()
    )


def test_two_knapsacks_with_slack_bits_are_filled_nearly_as_well_as_can_be():
    rng, slack = np.random.default_rng(0), 2 ** np.arange(7)
    weights, values = rng.integers(5, 30, (2, 2, 12))
    groups = np.array([np.r_[weights[0], slack, np.zeros(19)], np.r_[np.zeros(19), weights[1], slack]])
    problem = penalised(-np.diag(np.r_[values[0], 0 * slack, values[1], 0 * slack]), groups, 100, 30)
    picks = np.array(list(itertools.product([0, 1], repeat=12)))
    best = sum((picks @ values[k])[picks @ weights[k] <= 100].max() for k in range(2))
    assert lowest_by("kicks", problem, 0.2) < -0.95 * best


def test_a_seed_fixes_the_outcome_whatever_the_threads():
    problem, settings = spin_glass(graphs.pegasus(5)), {"effort": 0.005}
    first, again, other = (
        spinpool.solve(spinpool.Engine(threads), **problem, seed=seed, **settings)
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert (first.result.samples == again.result.samples).all() and (
        first.result.samples != other.result.samples
    ).any()
    assert (first.is_optimal, first.is_feasible, first.was_stopped) == (False, None, False)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_time_limit_gives_distinct_states_lowest_first(threads, steady_clock):
    found = spinpool.Engine(threads).sample(
        **WIDE, sampler="solve", num_reads=8, seed=0, options={"time_limit": 0.05}
    )
    assert found.diagnostics["timed_out"] and (np.diff(found.energies) > 0).all()
    assert found.energies[0] == pytest.approx(spinpool.solve(engine, **WIDE, seed=0).energy)


def test_a_time_limit_that_is_far_too_short_still_gives_a_low_state(steady_clock):
    assert (
        spinpool.solve(engine, **WIDE, time_limit=1e-9).energy
        < 0.8 * spinpool.solve(engine, **WIDE, seed=0).energy
    )


def test_each_row_of_a_batch_is_solved():
    assert sample([[1, -2], [-3, 4]], [], sampler="solve", num_reads=1).energies.tolist() == [[-3], [-7]]
    rows = sample(**WIDE | {"J": [WIDE["J"], -WIDE["J"]]}, sampler="solve", num_reads=1).energies[:, 0]
    alone = [spinpool.solve(engine, **WIDE | {"J": sign * WIDE["J"]}, seed=1).energy for sign in (1, -1)]
    assert rows == pytest.approx(alone)


def test_progress_shows_the_energy_that_a_stop_returns():
    monitor = Monitor()
    slices = work(
        fields(**tour(distances(12)), sampler="solve", options={"time_limit": 1e6}), monitor=monitor
    )
    while (shown := monitor.read()).lowest_energy is None:
        next(slices)
    assert f"lowest energy {shown.lowest_energy:.10g}" in str(shown)
    assert monitor.best_so_far().energies[0] == pytest.approx(shown.lowest_energy)
    monitor.stop()
    with pytest.raises(StopIteration) as end:
        next(slices)
    assert end.value.value.diagnostics["stopped"]


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"time_limit": 0}, "time_limit"),
        ({"effort": -1}, "effort"),
        ({"time_limit": 1, "effort": 2}, "effort"),
    ],
)
def test_bad_settings_are_refused(settings, field):
    with pytest.raises(spinpool.InvalidRequest, match=field):
        spinpool.solve(engine, [1.0], **settings)


@needs_instances
@pytest.mark.slow
@pytest.mark.parametrize(("name", "cut"), [("G70", 9591), ("G67", 6940), ("G14", 3063)])
def test_known_cuts(name, cut):
    instance = spinpool.read(INSTANCES / f"{name}.txt", "maxcut")
    assert instance.cut(spinpool.solve(engine, **instance.terms, seed=0, effort=0.2).energy) >= cut


@pytest.mark.parametrize(
    "job", [job for job in warm_up_jobs() if job["sampler"] == "solve"], ids=["dense", "sparse"]
)
def test_warming_up_runs_every_method(job, monkeypatch):
    ended, end = set(), Portfolio._end
    monkeypatch.setattr(
        Portfolio, "_end", lambda self, record: ended.add(record.method.name) or end(self, record)
    )
    sample(**job)
    assert ended == {"annealing", "tabu search", "swaps", "kicks"}

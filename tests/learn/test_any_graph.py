import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from spinpool import InvalidRequest, graphs, learn
from tests.support.laws import all_states
from tests.support.machines import TEST, TRAIN
from tests.support.pools import run_command
from tests.support.seeded import engine

# Four bits that mostly copy one coin. On a star with its hub hidden, only that hub can make them agree.
_rng = np.random.default_rng(0)
COPIES = (_rng.random((2000, 1)) < 0.4) ^ (_rng.random((2000, 4)) < 0.15)
STAR = {"graph": nx.star_graph(4), "visible_nodes": [1, 2, 3, 4]}


def _distance(rows):
    """The total variation between these rows' law and that of COPIES. Independent bits are 0.36 away."""
    ours, theirs = (
        np.bincount(bits @ 2 ** np.arange(4), minlength=16) / len(bits) for bits in (rows, COPIES)
    )
    return np.abs(ours - theirs).sum() / 2


def _edges_by_node(machine):
    return {frozenset(pair) for pair in machine.nodes[machine.qubo()[1]].tolist()}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sampler": "exact"},
        {"sampler": "gibbs", "options": {"num_sweeps": 3}},
        {"sampler": "emulator"},
        {"sampler": "emulator", "options": {"warp": 0, "gamma": 1.0}},
    ],
    ids=str,
)
@pytest.mark.slow
def test_it_learns_the_law_as_its_own_sampler_runs_it(settings):
    machine = learn.train(engine, COPIES, steps=500, weight_decay=0, checks=1, **STAR, **settings).model
    is_device = settings.get("sampler") == "emulator"
    on_its_own = machine.sample(engine, num_reads=10_000, **(settings if is_device else {}))[0]
    assert _distance(on_its_own) < 0.06
    assert _distance(machine.sample(engine, num_reads=10_000, beta=1.0 if is_device else 0.7)[0]) > 0.06


@pytest.mark.slow
def test_a_devices_run_also_finds_the_machine_that_the_device_runs():
    hot = learn.with_settings(engine, beta=0.5)
    run = learn.train(hot, COPIES, steps=300, checks=2, **STAR)
    assert pytest.approx(run.model.W / 2, abs=0.3) == run.state.effective.machine().W
    assert np.abs(run.model.W).min() > 3
    assert run.measure == "negative log-likelihood" and run.validation[300] < run.validation[0] - 0.3


@pytest.mark.slow
def test_a_device_that_hides_its_settings_is_held_by_clamping():
    class Device:
        def sample(self, *terms, options, **settings):
            return engine.sample(
                *terms, sampler="emulator", options=options | {"warp": {"offset": 1}}, **settings
            )

    machine = learn.train(Device(), COPIES, steps=300, weight_decay=0, validation=0, **STAR).model
    drawn = Device().sample(*machine.qubo(), vartype="BINARY", num_reads=5000, options={})
    assert _distance(drawn.samples[:, :4]) < 0.08


def test_a_device_trains_a_machine_with_no_hidden_units():
    hot = learn.with_settings(engine, beta=0.5)
    machine = learn.train(hot, COPIES, graph="complete", steps=300, weight_decay=0, checks=1).model
    assert _distance(machine.sample(hot, num_reads=5000)[0]) < 0.08


def test_with_no_hidden_units_it_reaches_the_likelihood_of_fit_ising(tmp_path):
    run = learn.train(engine, COPIES, units=0, visible="complete", steps=300, validation=0)
    run.model.save(tmp_path / "m.npz")
    machine, fit = learn.load_model(tmp_path / "m.npz"), learn.fit_ising(engine, 2 * COPIES - 1)
    assert (run.usage.calls, machine.W.shape, machine.U.shape) == (300, (4, 0), (0, 0))
    assert machine.visible_couplings == pytest.approx(-4 * fit.J, abs=0.2)
    assert np.exp(
        learn.log_likelihood(engine, machine, all_states(4, "BINARY")).values
    ).sum() == pytest.approx(1)
    assert _distance(machine.sample(engine, num_reads=5000)[0]) < 0.08
    assert machine.complete(engine, [[1, 1, 1, 0]], [1, 1, 1, 0], num_reads=500)[..., 3].mean() > 0.7


@pytest.mark.parametrize(
    ("graph", "edges"),
    [
        ("Chimera(2, 2, 2)", graphs.chimera(2, 2, 2)),
        ("pegasus(2)", graphs.pegasus(2)),
        ("zephyr(1)", graphs.zephyr(1)),
        ("complete", graphs.complete(4)),
        (graphs.torus(3) + 10, graphs.torus(3) + 10),
        (nx.petersen_graph().to_directed(), np.array(nx.petersen_graph().edges)),
    ],
)
def test_the_machine_has_the_graphs_edges_and_no_other(graph, edges):
    machine = learn.train(engine, COPIES, graph=graph, steps=2, validation=0, sampler="gibbs").model
    assert _edges_by_node(machine) == set(map(frozenset, edges.tolist()))
    assert len(machine.qubo()[1]) == len(edges)


def test_any_nodes_may_be_visible_in_any_order_and_by_any_label():
    graph, chosen = nx.grid_2d_graph(2, 3), [(1, 2), (0, 0), (0, 2), (1, 1)]
    machine = learn.train(engine, COPIES, graph=graph, visible_nodes=chosen, steps=2, validation=0).model
    assert [list(graph)[node] for node in machine.nodes] == [*chosen, (0, 1), (1, 0)]
    assert (machine.W != 0).tolist() == [[0, 0], [1, 1], [1, 0], [1, 1]]


def test_by_default_chimeras_visible_nodes_are_one_side_of_it():
    machine = learn.train(engine, TRAIN, graph="chimera(4)", steps=1, validation=0, sampler="gibbs").model
    assert machine.weights.nnz == len(graphs.chimera(4))


@pytest.mark.parametrize("method", sorted(learn.TRAINERS.keys() - {"bbvi"}))
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_every_method_keeps_to_a_mask(method, form):
    mask = np.random.default_rng(0).random((64, 5)) < 0.3
    machine = learn.train(engine, TRAIN, method=method, mask=form(mask), steps=3, validation=0).model
    assert np.array_equal(machine.W != 0, mask)


def test_a_run_resumes_exactly_and_a_saved_machine_goes_on_with_its_graph(tmp_path):
    settings = {"graph": "chimera(1)", "steps": 8, "checks": 2, "sampler": "emulator"}
    whole, place = learn.train(engine, COPIES, **settings), tmp_path / "run.npz"
    assert (
        learn.train(engine, COPIES, checkpoint=place, budget=learn.Budget(calls=7), **settings).ending
        == "budget spent"
    )
    with pytest.raises(InvalidRequest, match="other graph"):
        learn.train(engine, COPIES, checkpoint=place, visible_nodes=[0, 1, 2, 4], **settings)
    resumed = learn.train(engine, COPIES, checkpoint=place, **settings)
    assert resumed.resumed_from == 3 and np.array_equal(resumed.model.W, whole.model.W)

    whole.model.save(tmp_path / "m.npz")
    more = learn.train(engine, COPIES, start=learn.load_model(tmp_path / "m.npz"), steps=2)
    assert more.method == "joint-pcd" and _edges_by_node(more.model) == _edges_by_node(whole.model)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"graph": "zephyr(0)"}, "graph: .* wrong sizes"),
        ({"graph": "zephyr(9999)"}, "wrong sizes"),
        ({"graph": "zefir(2)"}, "is not a graph"),
        ({"graph": [[0, 1], [1, 2]]}, "3 nodes, too few"),
        ({"graph": [[0, 1], [2, 3], [3, 3]]}, "joins node 3 to itself"),
        ({"graph": "chimera(1)", "units": 9}, "leaves 4 nodes hidden"),
        ({"graph": "chimera(1)", "hidden": "chain"}, "hidden: cannot be given together with"),
        ({"graph": "chimera(1)", "visible_nodes": [0, 1]}, "names 2 nodes, but the data has 4"),
        ({"graph": "chimera(1)", "visible_nodes": [0, 1, 2, 8]}, "8, which is not a node"),
        ({"graph": "chimera(1)", "visible_nodes": [0, 1, 2, 2]}, "twice"),
        ({"graph": "chimera(1)", "visible_nodes": {0, 1, 2, 3}}, "in order"),
        ({"visible_nodes": [0, 1, 2, 3]}, "cannot be given without `graph`"),
        ({"mask": np.ones((3, 2))}, r"mask: must have the shape \(4, 2\)"),
        ({"mask": np.full((4, 2), 0.5)}, "true or false"),
        ({"units": 0, "method": "spsa"}, "needs hidden units"),
        (
            {
                "mask": np.eye(4),
                "start": learn.BoltzmannMachine(
                    np.ones((4, 4)), *np.zeros((2, 4)), graphs.chain(0), np.zeros(0)
                ),
            },
            r"lacks the starting model's weight W\[0, 1\]",
        ),
    ],
)
def test_a_wrong_shape_is_named(settings, cause):
    with pytest.raises(InvalidRequest, match=cause):
        learn.train(engine, COPIES, steps=1, **settings)


@pytest.mark.slow
def test_a_zephyr_machine_learns_the_digits():
    """Independent pixels give -24.6. The benchmark has the full run."""
    machine = learn.train(engine, TRAIN, graph="zephyr(2)", steps=400, checks=1).model
    assert learn.log_likelihood(engine, machine, TEST[:30], steps=300, seed=0).mean > -21


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "shape"),
    [
        (["--graph=chimera(1)", "--visible-nodes=7,0-2", "--sampler=emulator"], (4, 4)),
        (["--graph=complete"], (4, 0)),
        (["--mask=mask.npy"], (4, 2)),
    ],
)
def test_the_command_takes_them(tmp_path, words, shape):
    np.save(tmp_path / "data.npy", COPIES)
    np.save(tmp_path / "mask.npy", np.eye(4, 2))
    ran = run_command(
        "train", "data.npy", "--out=run", "--steps=5", "--json", *words, cwd=tmp_path, check=True
    )
    assert learn.load_model(tmp_path / "run/model.npz").shape == shape
    assert ("run/effective.npz" in json.loads(ran.stdout)["files"]) == (len(words) == 3)

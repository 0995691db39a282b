import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from spinpool import InvalidRequest, graphs, learn
from tests.support.laws import Law, all_states, energy
from tests.support.seeded import engine

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("torch"), reason="needs the torch extra")]

ROOT = Path(__file__).parents[1]
EDGES = graphs.complete(5)
H, J = np.split(np.random.default_rng(0).uniform(-0.6, 0.6, 15).astype("f"), [5])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def grbm(torch):
    from dwave.plugins.torch.models import GraphRestrictedBoltzmannMachine

    names = "edcba"
    machine = GraphRestrictedBoltzmannMachine(names, [(names[a], names[b]) for a, b in EDGES])
    machine.linear.data[:], machine.quadratic.data[:] = torch.tensor(H), torch.tensor(J)
    return machine


@pytest.fixture
def make(grbm):
    from spinpool.torch import PersistentSampler

    return lambda **settings: PersistentSampler(grbm, engine, **{"seed": 0} | settings)


def _law(states):
    return Law.of_energies(states, energy(states, H, EDGES, J))


def test_tensors_are_taken_wherever_arrays_are(torch):
    h, couplings = torch.nn.Parameter(torch.tensor(H)), torch.tensor(J, requires_grad=True)
    options = {
        "num_sweeps": 3,
        "initial_states": torch.ones(5, requires_grad=True),
        "clamp": {0: torch.tensor(1)},
    }
    given = engine.sample(
        list(h), torch.tensor(EDGES), couplings * 1, beta=torch.tensor(0.5), sampler="gibbs", options=options
    )
    options = {"num_sweeps": 3, "initial_states": np.ones(5), "clamp": {0: 1}}
    assert np.array_equal(
        given.samples, engine.sample(H, EDGES, J, beta=0.5, sampler="gibbs", options=options).samples
    )

    matrix = torch.tensor([[0, -9], [0, 0]], dtype=torch.bfloat16)
    for form in (matrix, matrix.to_sparse()):
        assert set(engine.sample(torch.zeros(2), J=form).energies) == {-9}
    spins = torch.tensor(given.samples, dtype=torch.float32, requires_grad=True)
    assert np.array_equal(learn.fit_ising(engine, spins).J, learn.fit_ising(engine, given.samples).J)
    first, second = (
        learn.train(engine, rows, units=2, steps=3).model for rows in ((spins + 1) / 2, given.samples > 0)
    )
    assert np.array_equal(first.W, second.W)


@pytest.mark.parametrize("beta", [1.0, 1.15])
@pytest.mark.parametrize("sampler", ["auto", "gibbs", "exact"])
def test_chains_reach_the_law_over_many_short_calls(make, sampler, beta):
    chains = make(num_chains=20_000, num_sweeps=1, sampler=sampler, beta=beta)
    first, *_, last = (chains.sample().numpy() for _ in range(25))
    assert _law(all_states(5, "SPIN")).fits(last) == (beta == 1)
    assert sampler != "gibbs" or not _law(all_states(5, "SPIN")).fits(first)


def test_missing_spins_are_drawn_given_the_others(torch, make):
    chains, nan = make(), float("nan")
    before = chains.sample()
    rows = torch.tensor([[1, nan, nan, nan, nan], [nan, nan, nan, -1, 1], [1, 1, 1, 1, -1]]).repeat(10_000, 1)
    drawn = chains.sample(rows).numpy().reshape(-1, 3, 5)
    for given, found in zip(rows[:2].numpy(), drawn.swapaxes(0, 1), strict=False):
        states, free = all_states(5, "SPIN"), np.isnan(given)
        states = states[((states == given) | free).all(axis=1)]
        assert (found[:, ~free] == given[~free]).all()
        assert Law.of_energies(states[:, free], energy(states, H, EDGES, J)).fits(found[:, free])
    assert (drawn[:, 2] == [1, 1, 1, 1, -1]).all() and np.array_equal(chains.chains, before)
    with pytest.raises(InvalidRequest, match=r"x\[0\]\[0\]: must be -1, \+1 or NaN"):
        chains.sample(torch.zeros(1, 5))


def test_it_trains_the_plugins_machine(torch, grbm, make):
    observed = torch.tensor(engine.sample(-H, EDGES, -J, num_reads=20_000).samples).float()
    chains, optimiser = make(num_chains=4000, num_sweeps=2).to("cpu"), torch.optim.SGD(grbm.parameters(), 0.3)
    for _ in range(150):
        optimiser.zero_grad()
        grbm.quasi_objective(observed, chains.sample()).sum().backward()
        optimiser.step()
    assert grbm.theta.detach().numpy() == pytest.approx(-np.r_[H, J], abs=0.07)


def test_torchs_seed_fixes_the_samples(torch, make):
    first, second, other = ((torch.manual_seed(seed), make(seed=None).sample())[1] for seed in (1, 1, 2))
    assert first.equal(second) and not first.equal(other)


def test_the_manuals_example_runs():
    for block in re.findall(r"```py\n(.*?)```", (ROOT / "docs/guides/pytorch.md").read_text(), re.DOTALL):
        exec(block, names := {})
    assert names["grbm"].quadratic.mean() < -0.05


def test_the_vae_example_beats_independent_pixels(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "400"])
    runpy.run_path(str(ROOT / "examples/discrete_vae.py"))
    bound, independent = map(float, re.findall(r"-\d+\.\d", capsys.readouterr().out))
    assert bound > independent + 3 and (tmp_path / "dreams.png").exists()

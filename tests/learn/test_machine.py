import numpy as np
import pytest

from spinpool import InvalidRequest
from spinpool.learn import BoltzmannMachine, CentredMachine, corruption, reconstruction_error
from tests.support import in_process
from tests.support.laws import Law, all_states, machine_law


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    start = CentredMachine.random(rng, rng.integers(2, size=(9, 3)), hidden_units=4)
    return start.at(rng.normal(size=len(start.theta)))


def test_hidden_units_follow_the_machines_law(model):
    machine, visible = model.machine(), [1, 0, 1]
    drawn = machine.sample_hidden(in_process, [visible], num_reads=20_000, seed=0)[0]
    assert machine_law(machine.W, machine.U, machine.L, visible).fits(drawn)
    assert not machine_law(machine.W, np.diag(machine.hidden_bias), machine.L, visible).fits(drawn)


def test_folding_the_centring_in_keeps_the_law(model):
    states, (W, b, c, couplings) = all_states(7, "BINARY"), model.parts
    v, h = states[:, :3] - model.mean, states[:, 3:] - 0.5
    centred = -((v @ W) * h).sum(axis=1) - v @ b - h @ c - (h[:, :-1] * h[:, 1:]) @ couplings
    machine = model.machine()
    folded = machine_law(machine.W, machine.U, machine.L)
    np.testing.assert_allclose(folded.probabilities, Law.of_energies(states, centred).probabilities)


def test_reconstruction_error_matches_its_exact_value(model):
    machine, clean, corrupted = model.machine(), np.array([1, 1, 0]), np.array([1, 0, 0])
    hidden = machine_law(machine.W, machine.U, machine.L, corrupted)
    restored = 1 / (1 + np.exp(-(hidden.states @ machine.W.T + machine.visible_bias)))
    exact = hidden.probabilities @ ((restored - clean) ** 2).mean(axis=1)
    rows = [np.tile(row, (70_000, 1)) for row in (clean, corrupted)]
    assert reconstruction_error(in_process, machine, *rows, seed=0) == pytest.approx(exact, abs=0.002)


def test_a_saved_machine_loads_the_same(model, tmp_path):
    machine = model.machine()
    machine.save(tmp_path / "model.npz")
    loaded = BoltzmannMachine.load(tmp_path / "model.npz")
    assert all(np.array_equal(getattr(loaded, name), getattr(machine, name)) for name in "WUL")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "upgrade"),
        ({"U": np.eye(3)}, "U: must end in shape"),
        ({"W": np.array([[{}]])}, "not a saved"),
        ({"L": np.array([[np.nan]])}, "finite"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, changes, cause):
    np.savez(tmp_path / "m.npz", **{"W": [[1]], "U": [[1]], "L": [[1]], "format_version": 1} | changes)
    with pytest.raises(InvalidRequest, match=cause):
        BoltzmannMachine.load(tmp_path / "m.npz")


def test_data_that_is_not_binary_is_named():
    with pytest.raises(InvalidRequest, match=r"data\[1\]\[0\]: must be 0 or 1"):
        CentredMachine.random(np.random.default_rng(0), [[0, 1], [16, 0]])


def test_blackout_zeroes_one_square_at_any_of_25_places():
    dark = 1 - corruption.blackout(np.random.default_rng(0), np.ones((1000, 64))).reshape(-1, 8, 8)
    assert set(dark.sum(axis=(1, 2))) == {16}
    assert set(dark.any(axis=1).sum(axis=1)) == set(dark.any(axis=2).sum(axis=1)) == {4}
    assert len(np.unique(dark, axis=0)) == 25

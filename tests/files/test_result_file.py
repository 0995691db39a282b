"""`Result.save` and `Result.load`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from spinpool import Engine, InvalidRequest, Result, learn
from tests.support.pools import CHAIN

engine = Engine(threads=1)
CALLS = {
    "one row": CHAIN,
    "a batch": CHAIN | {"h": np.arange(18.0).reshape(2, 3, 3) / 9, "options": {"marginals": True}},
    "counts": CHAIN | {"vartype": "BINARY", "options": {"aggregate": True}},
    "no variables": {"h": [], "offset": 2.0},
    "arrays as options": CHAIN
    | {
        "h": np.zeros((2, 3)),
        "sampler": "gibbs",
        "num_reads": 2,
        "seed": 2**63 - 1,
        "options": {"num_sweeps": 4, "initial_states": np.ones((2, 3)), "clamp": {1: np.array([1, -1])}},
    },
}


def exactly(value):
    """Equal only if types, shapes and bits are."""
    if isinstance(value, Result | dict):
        return [(key, exactly(entry)) for key, entry in dict(value).items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(exactly, value))
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes()
    return repr(value)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_field_comes_back_exactly(tmp_path, call):
    (result := engine.sample(**call)).save(tmp_path / "result.npz")
    assert exactly(Result.load(tmp_path / "result.npz")) == exactly(result)
    assert np.array_equal(np.load(tmp_path / "result.npz")["samples"], result.samples)


def test_so_does_what_json_lacks(tmp_path):
    odd = {"inf": np.inf, "pair": (1, [2.0, None]), "keys": {3: np.float32(0.1), (0, 1): True}}
    result = engine.sample(**CHAIN).model_copy(update={"diagnostics": odd | {"like": {"$array": "samples"}}})
    result.save(str(tmp_path / "no ending"))
    assert exactly(Result.load(tmp_path / "no ending")) == exactly(result)


def test_a_spin_takes_under_a_bit_and_a_half(tmp_path):
    engine.sample(np.zeros(2000), num_reads=500, seed=0).save(tmp_path / "result.npz")
    assert 8 * (tmp_path / "result.npz").stat().st_size < 1.5 * 2000 * 500


def test_damage_anywhere_is_reported_or_harmless(tmp_path):
    (result := engine.sample(**CHAIN, num_reads=5, seed=0)).save(path := tmp_path / "result.npz")
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 0x14]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in flipped + [whole[:end] for end in range(0, len(whole), 50)]:
        path.write_bytes(damaged)
        try:
            loaded = Result.load(path)
        except InvalidRequest as error:
            assert str(path) in str(error)
        else:
            assert exactly(loaded) == exactly(result)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_text("energy,0,1\n"), "is not a saved result"),
        (lambda path: np.savez(path, samples=np.ones(3)), "is not a saved result: it has no format_version"),
        (
            lambda path: np.savez(path, format_version=1, W=[1]),
            "is not a saved result: it holds format_version, W",
        ),
        (lambda path: np.savez(path, format_version=2), "has format 2, not 1; upgrade"),
        (lambda path: np.savez(path, format_version=1, result=np.array([{}])), "holds object values"),
        (
            lambda path: learn.CentredMachine.random(np.random.default_rng(0), [[1]], 1).machine().save(path),
            "check that it is a saved result",
        ),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, write, cause):
    write(tmp_path / "other.npz")
    with pytest.raises(InvalidRequest, match=cause):
        Result.load(tmp_path / "other.npz")


def test_a_save_that_fails_leaves_the_older_file(tmp_path):
    (result := engine.sample(**CHAIN)).save(path := tmp_path / "result.npz")
    with pytest.raises(InvalidRequest, match="holds a set"):
        result.model_copy(update={"diagnostics": {"odd": {1}}}).save(path)
    assert exactly(Result.load(path)) == exactly(result) and list(tmp_path.iterdir()) == [path]
    with pytest.raises(FileNotFoundError, match=r"absent.result\.npz'"):
        result.save(tmp_path / "absent" / "result.npz")


def test_writers_of_one_file_leave_one_whole_result(tmp_path):
    results = [engine.sample(np.zeros(500), num_reads=200, seed=seed) for seed in range(8)]

    def save_and_load(result):
        result.save(tmp_path / "result.npz")
        return Result.load(tmp_path / "result.npz")

    with ThreadPoolExecutor(4) as threads:
        for loaded in threads.map(save_and_load, results):
            assert exactly(loaded) == exactly(results[loaded.seed])


def test_results_are_equal_if_all_but_their_timing_is(tmp_path):
    def sample(seed=0, **options):
        options |= {"marginals": True, "clamp": {0: [1, -1]}}
        return engine.sample([0, 0.5, 0], [(1, 2)], [1], sampler="gibbs", seed=seed, options=options)

    (result := sample()).save(tmp_path / "r.npz")
    assert result == sample() and result == Result.load(tmp_path / "r.npz")
    assert result != sample(1) and result != sample(aggregate=True) and result != result.samples.shape
    assert result != result.model_copy(update={"samples": -result.samples})

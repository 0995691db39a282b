"""What every sampler must do: go on from its records, with the same result and little work repeated.

Jobs are cut into tiny slices, and the recorder's clock counts them, so no test depends on real time.
"""

import math
from itertools import count, cycle, islice
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from spinpool import graphs
from spinpool.model.errors import PoolUnavailable
from spinpool_engine.analysis.segments import Segments
from spinpool_engine.recording import Recorder
from spinpool_engine.samplers.spec import CPU
from spinpool_engine.samplers.table import SAMPLERS
from spinpool_engine.slices import finish
from spinpool_engine.state import UnusableState
from spinpool_engine.work import work
from spinpool_store.pieces import PIECE_BYTES
from spinpool_store.saves import LeaseLost
from spinpool_worker.resuming import encoding
from spinpool_worker.resuming.records import Account, StoredRecords
from tests.support.problems import complete, ferromagnet, spin_glass
from tests.support.qubos import distances, tour
from tests.support.seeded import fields

SLICES_A_SECOND = 8
MOST_REPEATED = 20 * SLICES_A_SECOND
TINY_SLICES = {
    "monte_carlo.ensemble.VectorEnsemble.updates_per_slice": 2**14,
    "monte_carlo.scouts._VISITS_PER_SLICE": 2**10,
    "samplers.neal.run._NealEnsemble.updates_per_slice": 1,
    "samplers.chain._SPINS_PER_SLICE": 2**8,
    "samplers.exact.run._ENTRIES_PER_SLICE": 2**8,
    "samplers.emulator.path_integral._WorldlineEnsemble.work_per_sweep": 2**30,
    "samplers.quick.run._MONTE_CARLO_WORK": 0,
    "samplers.solve.portfolio._LONGEST_STEP": 2e-4,
}


def rows_of(problem, rows):
    return problem | {"h": problem["h"] + np.random.default_rng(1).normal(0, 0.01, (rows, len(problem["h"])))}


def job(sampler, problem, beta=1.0, reads=64, **options):
    return fields(**problem, sampler=sampler, beta=beta, num_reads=reads, options=options)


GLASS, WIDE = spin_glass(graphs.torus(6)), spin_glass(complete(30))
ONE_HOT = tour(distances(7))
PATH = spin_glass(np.c_[:19, 1:20])
BIASED = ferromagnet(complete(16)) | {"h": np.resize([3.0, -3.0], 16)}  # too much so for clusters
COLD = spin_glass(graphs.torus(7), fields=0.2)
GAINS = {"beta_range": [0.1, 3], "num_sweeps": 300, "h_gain_schedule": np.linspace(0, 1, 300)}
JOBS = {
    "gibbs: one round": job("gibbs", GLASS, reads=200, num_sweeps=600),
    "gibbs: one read": job("gibbs", GLASS, reads=1, num_sweeps=20_000),
    "gibbs: a matrix": job(
        "gibbs", {"h": np.zeros(200), "J": np.eye(200)[::-1] + 0.01}, 0.3, 4, num_sweeps=3000
    ),
    "gibbs: rows that need moves": job("gibbs", rows_of(BIASED, 4), 0.4),
    "gibbs: clusters": job("gibbs", ferromagnet(graphs.torus(16)), 0.45),
    "gibbs: a pilot": job("gibbs", spin_glass(graphs.chimera(2)), 2, reads=400),
    "tempering: fixed": job("tempering", GLASS, 3, num_sweeps=400),
    "tempering: two ladders": job("tempering", rows_of(COLD, 2), 6),
    "tempering: many betas": job("tempering", COLD, [1, 2, 5]),
    "auto: a race": job("auto", spin_glass(complete(60), fields=0.1), 2, best_effort=True, max_sweeps=2**11),
    "anneal: its own schedule": job("anneal", WIDE, reads=130, num_sweeps=1000),
    "anneal: stages": job("anneal", WIDE, beta_range=[0.1, 1000], num_sweeps=4000),
    "anneal: gains": job("anneal", WIDE, **GAINS),
    "anneal: reads in a row": job(
        "anneal", rows_of(WIDE, 2), reads=300, num_sweeps=5, reinitialize_state=False
    ),
    "anneal: gains for reads in a row": job("anneal", WIDE, reads=3, reinitialize_state=False, **GAINS),
    "neal: fixed": job("neal", PATH, 0.3, 70, num_sweeps=4000),
    "emulator: classical": job("emulator", WIDE, 0.2, engine="gibbs", num_sweeps=2000),
    "emulator: quantum": job("emulator", PATH, gamma=1, reads=8, num_sweeps=400),
    "quick: an anneal": job("quick", WIDE, num_sweeps=3000),
    "solve: rows": job("solve", rows_of(WIDE, 2), reads=5),
    "solve: constraints": job("solve", ONE_HOT, reads=5),
    "solve: exact rows": job("solve", rows_of(PATH, 40), reads=5),
    "exact: rows": job("exact", rows_of(GLASS, 400), reads=2, marginals=True),
    "chain: rows": job("chain", rows_of(PATH, 300), reads=20),
}


class Saves:
    """What `JobSaves` keeps in Redis."""

    job_id = "a job"

    def __init__(self, room=math.inf):
        self.index, self.pieces, self.room = b"", {}, room

    @property
    def size(self):
        return sum(map(len, self.pieces.values()))

    def read(self, name):
        return self.pieces.get(name, b"")

    def add(self, name, piece):
        if fits := self.size + len(piece) <= self.room:
            self.pieces[name] = piece
        return fits

    def keep(self, index, records, *_):
        self.index = index
        self.pieces = {name: piece for name, piece in self.pieces.items() if name.split(":")[0] in records}


class Worker:
    def __init__(self, request, saves, threads=1):
        self.slices, self.result = 0, None
        self.recorder = Recorder(
            StoredRecords(saves, Account), lambda: self.slices / SLICES_A_SECOND, lambda: None
        )
        self._work = work(request, threads, replay=self.recorder)

    def run(self, until=lambda: False):
        try:
            while not until():
                next(self._work)
                self.slices += 1
        except StopIteration as end:
            self.result = end.value
        return self

    def run_for(self, slices):
        """After it has caught up."""
        end = self.run(lambda: not self.recorder.is_catching_up).slices + slices
        return self if self.result else self.run(lambda: self.slices >= end)


@pytest.fixture(autouse=True)
def tiny_slices(monkeypatch):
    for name, value in TINY_SLICES.items():
        monkeypatch.setattr(f"spinpool_engine.{name}", value)


def assert_same(result, expected):
    np.testing.assert_equal(*(vars(one) | {"timing": None} for one in (result, expected)))


def test_every_sampler_has_a_job_here():
    assert {request["sampler"] for request in JOBS.values()} == {
        name for name, spec in SAMPLERS.items() if spec.worker_class == CPU
    }


QUICK = ["gibbs: one round", "gibbs: rows that need moves", "anneal: gains", "exact: rows", "chain: rows"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in JOBS]
)
def test_a_job_that_is_killed_again_and_again_gives_the_same_result(name):
    request, saves, rng = JOBS[name], Saves(), np.random.default_rng(0)
    whole = Worker(request, Saves()).run()
    repeated = -whole.slices
    for kills in range(100):  # noqa: B007
        worker = Worker(request, saves).run_for(rng.integers(max(whole.slices // 6, 40)))
        repeated += worker.slices
        if worker.result:
            break
    assert_same(worker.result, finish(work(request)))
    assert kills > 3 and repeated < kills * min(MOST_REPEATED, whole.slices / 10)


@pytest.mark.parametrize("name", ["gibbs: one round", "gibbs: rows that need moves", "exact: rows"])
def test_workers_with_other_numbers_of_threads_take_over_at_any_slice(name):
    saves = Saves()
    for threads in islice(cycle([1, 3, 2]), 100):
        if (worker := Worker(JOBS[name], saves, threads).run_for(11)).result:
            break
        if worker.run(worker.recorder.save_soon).result:
            break
    assert worker.recorder.has_resumed
    assert_same(worker.result, finish(work(JOBS[name])))


def test_a_search_whose_rounds_follow_the_clock_goes_on_within_its_time_limit(monkeypatch):
    request, saves, workers = job("solve", ONE_HOT, time_limit=0.1), Saves(), []
    monkeypatch.setattr("spinpool_engine.samplers.solve.portfolio.clock", lambda: 0)
    monkeypatch.setattr("spinpool_engine.samplers.solve.portfolio._LEAST_STEP", 2e-4)

    def clock():
        return next(readings) / 10**5

    readings = count()
    for module in ("work", "recording"):
        monkeypatch.setattr(f"spinpool_engine.{module}.clock", clock)
    whole = Worker(request, Saves()).run()
    while not (workers and workers[-1].result) and len(workers) < 20:
        workers.append(Worker(request, saves).run_for(whole.slices * 2 // 5))
    assert len(workers) == 3
    assert_same(workers[-1].result, whole.result)


def test_exact_rows_whose_tables_are_made_again_go_on(monkeypatch):
    request, saves = job("exact", rows_of(GLASS, 8), marginals=True), Saves()
    monkeypatch.setattr("spinpool_engine.analysis.graph._recent", {})
    monkeypatch.setattr(
        "spinpool_engine.analysis.exact_cost.find_segments",
        lambda buckets: Segments([0, 12, 24, 36], buckets.entries, 3),
    )
    first, resumed = Worker(request, saves).run_for(60), Worker(request, saves).run()
    assert not first.result and resumed.slices < 50
    assert_same(resumed.result, finish(work(request)))


def test_a_short_job_saves_nothing():
    saves = Saves()
    assert 2 < Worker(job("gibbs", GLASS, 0.1, num_sweeps=20), saves).run().slices < SLICES_A_SECOND
    assert not saves.index


@pytest.mark.parametrize("error", [PoolUnavailable("Redis is away"), MemoryError(), LeaseLost()])
def test_a_write_that_is_cut_short_harms_neither_the_job_nor_its_last_record(error):
    request, saves = JOBS["gibbs: one round"], Saves()
    worker = Worker(request, saves).run_for(300)
    with mock.patch.object(saves, "keep", side_effect=error):
        assert_same(worker.run().result, expected := finish(work(request)))
    resumed = Worker(request, saves).run()
    assert_same(resumed.result, expected)
    assert resumed.slices < worker.slices - 200


def test_many_steps_leave_few_records():
    saves, sizes = Saves(), set()
    Worker(JOBS["anneal: gains for reads in a row"], saves).run(lambda: sizes.add(len(saves.pieces)))
    assert 0 < max(sizes) <= 8


@pytest.mark.parametrize("share", [0, 0.7])
def test_with_too_little_room_it_keeps_what_fits(share):
    request, ample = JOBS["gibbs: rows that need moves"], Saves()
    whole, scant = Worker(request, ample).run(), Saves(share * ample.size)
    Worker(request, scant).run_for(whole.slices - 20)
    resumed = Worker(request, scant).run()
    assert_same(resumed.result, whole.result)
    assert (resumed.slices < whole.slices) == (share > 0)


@pytest.mark.parametrize(
    "fault", ["changed", "cut", "missing", "swapped", "index", "software", "job", "course"]
)
def test_state_that_is_not_to_be_trusted_is_refused(fault, monkeypatch):
    request, saves = JOBS["gibbs: one round"], Saves()
    Worker(request, saves).run_for(200)
    (first, piece), *_, (last, other) = saves.pieces.items()
    saves.pieces |= {
        "changed": {last: other[:-1] + bytes([other[-1] ^ 1])},
        "cut": {last: other[:-1]},
        "missing": {last: b""},
        "swapped": {first: other, last: piece},
    }.get(fault, {})
    if fault == "index":
        saves.index = saves.index[:-1]
    elif fault == "software":
        monkeypatch.setattr(encoding, "fingerprint", lambda: b"another")
    elif fault == "job":
        saves.job_id = "another"
    elif fault == "course":
        request = job("gibbs", GLASS, reads=200, num_sweeps=700)
    with pytest.raises(UnusableState):
        Worker(request, saves).run()


@pytest.mark.parametrize("source", ["get_host_cpu_name", "version"])
def test_the_fingerprint_covers_the_processor_and_the_releases(source, monkeypatch):
    usual = encoding.fingerprint.__wrapped__()
    monkeypatch.setattr(encoding, source, lambda *_: "another")
    assert encoding.fingerprint.__wrapped__() != usual == encoding.fingerprint()


DTYPES = st.sampled_from(["?", "i1", "u1", "u2", "u4", "i8", "u8", "f4", "f8"]).map(np.dtype)
SHAPES = st.sampled_from([(), (0, 3), (2, 3), (20_001,)])
LEAVES = st.integers(0, 2**63) | st.floats() | st.booleans() | DTYPES.flatmap(arrays.from_dtype)
PLAIN = st.recursive(
    LEAVES | arrays.arrays(DTYPES, SHAPES),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.integers(0, 9), parts, max_size=3),
    max_leaves=5,
)


def exactly(plain):
    if isinstance(plain, list | dict):
        return [exactly(part) for part in (map(list, plain.items()) if isinstance(plain, dict) else plain)]
    return type(plain), np.asarray(plain).dtype, np.shape(plain), np.asarray(plain).tobytes()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(PLAIN)
def test_data_comes_back_with_every_bit_and_type(plain):
    assert exactly(encoding.decode(encoding.encode(plain))) == exactly(plain)


def test_large_data_goes_in_pieces_and_spins_as_bits():
    rng = np.random.default_rng(0)
    spins, small = 255 * rng.integers(2, size=(3, 1_000_003), dtype=np.uint8), list(rng.random((300, 1000)))
    plain = [spins, small, rng.random((600, 500)).T]
    assert exactly(encoding.decode(encoding.encode(plain))) == exactly(plain)
    assert max(map(len, encoding.encode(plain))) <= PIECE_BYTES + 1
    assert sum(map(len, encoding.encode(spins))) < spins.size / 7.9
    assert encoding.weigh(spins) < spins.size / 4 and encoding.weigh(plain[2]) == plain[2].nbytes

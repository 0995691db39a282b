"""`PoolSampler`, and the faults that users of similar tools report around labels and Ocean's types."""

import math
import unittest

import dimod
import numpy as np
import pytest
from dwave.preprocessing import FixVariablesComposite, ScaleComposite, SpinReversalTransformComposite
from dwave.system import EmbeddingComposite

import spinpool
from spinpool.graphs import complete
from spinpool.ocean import PoolSampler
from tests.support.laws import law
from tests.support.pools import CHAIN, lasting

BQM = dimod.BQM(dict(enumerate(CHAIN["h"])), {(0, 1): -1.0, (1, 2): 0.5}, 0, "SPIN")
# dimod makes its tests' samplers when this file is read, before there is a pool.
GENERATED = PoolSampler(spinpool.Client("http://127.0.0.1:1", "replaced"))


@pytest.fixture(autouse=True)
def sampler(pool):
    GENERATED.pool = pool
    return PoolSampler(pool)


@dimod.testing.load_sampler_bqm_tests(lambda: GENERATED)
class TestGeneratedByDimod(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(GENERATED)


def fits(sampleset, beta=1.0):
    columns = [sampleset.variables.index(v) for v in range(3)]
    return law(**CHAIN, beta=beta).fits(sampleset.record.sample[:, columns], sampleset.record.num_occurrences)


def test_samples_follow_the_law_and_info_says_what_they_are(sampler):
    found = sampler.sample(BQM, beta=0.7, num_reads=20_000, seed=0, marginals=True)
    assert fits(found, 0.7) and not fits(found, 0.8)
    assert (found.info["guarantee"], found.info["log_z"]) == (
        "exact",
        pytest.approx(law(**CHAIN, beta=0.7).log_z),
    )
    assert found.info["marginals"][0] == pytest.approx(found.record.sample[:, 0].mean(), abs=0.03)
    assert sampler.sample(BQM, sampler="gibbs", seed=0).info["diagnostics"]["converged"]


@pytest.mark.parametrize(
    "composed",
    [
        lambda child: SpinReversalTransformComposite(child, seed=0),
        dimod.TrackingComposite,
        lambda child: dimod.TruncateComposite(child, 20_000),
        lambda child: EmbeddingComposite(dimod.StructureComposite(child, range(3), [(0, 1), (1, 2)])),
    ],
)
def test_under_oceans_composites(sampler, composed):
    assert fits(composed(sampler).sample(BQM, num_reads=20_000, seed=0))


def test_fixing_a_variable_by_composite_is_clamping_it(sampler):
    fixed = FixVariablesComposite(sampler).sample(BQM, fixed_variables={1: -1})
    assert fixed.info["log_z"] == pytest.approx(sampler.sample(BQM, clamp={1: -1}).info["log_z"])


def test_a_composite_that_scales_changes_the_temperature(sampler):
    assert fits(ScaleComposite(sampler).sample(BQM, scalar=0.5, num_reads=20_000, seed=0), beta=0.5)


def test_it_does_not_block(sampler, pool):
    slow = {name: value for name, value in lasting(600).items() if name not in CHAIN}
    pending = sampler.sample(BQM, **slow)
    assert not pending.done()
    pool.job(pending.wait_id()).cancel()
    with pytest.raises(spinpool.JobCancelled):
        pending.resolve()


def test_many_models_go_as_one_job_for_each_graph(sampler, pool):
    models = [BQM + offset for offset in range(5)] + [dimod.BQM({"z": 1}, {}, 0, "BINARY"), BQM * 2]
    found = sampler.sample_many(models, num_reads=20_000, seed=0, aggregate=True)
    for model, each in zip(models, found, strict=True):
        dimod.testing.assert_sampleset_energies(each, model)
    assert (
        fits(found[4])
        and fits(found[6], beta=2)
        and not np.array_equal(*(each.record.num_occurrences for each in found[:2]))
    )
    assert len({each.info["job_id"] for each in found}) == 2
    assert found[1].info["log_z"] == pytest.approx(found[0].info["log_z"] - 1)


def test_tuple_and_mixed_labels_come_back_as_given(sampler):
    best = sampler.sample_ising({(0, 1): 1, 0: -0.5, "0": 0.25}, {((0, 1), 0): 1}, seed=0).first
    assert (best.sample, best.energy) == ({(0, 1): -1, 0: 1, "0": -1}, -2.75)


def test_an_empty_problem_an_isolated_spin_and_a_self_loop(sampler):
    empty = sampler.sample(dimod.BQM({}, {}, 3, "SPIN"))
    assert (len(empty.variables), empty.first.energy, empty.info["log_z"]) == (0, 3, -3)
    assert sampler.sample_ising({"c": 0}, {"ab": -1}).info["log_z"] == pytest.approx(2.513222, abs=1e-6)
    assert sampler.sample_ising({"a": 0.5}, {("a", "a"): 2, ("a", "b"): 1}, seed=0).first[:2] == (
        {"a": -1, "b": 1},
        0.5,
    )


def test_numpy_scalars(sampler):
    found = sampler.sample_ising({np.int64(2): np.float32(0.5)}, {}, num_reads=np.int16(7), seed=np.uint8(0))
    assert (len(found), list(found.variables), found.first.energy) == (7, [2], -0.5)


def test_aggregated_counts_are_kept(sampler):
    record = sampler.sample_ising({"a": 1}, {}, num_reads=10_000, aggregate=True, seed=0).record
    assert (len(record), record.num_occurrences.sum()) == (2, 10_000)
    assert record.sample[:, 0] @ record.num_occurrences / 10_000 == pytest.approx(-0.761594, abs=0.03)


def test_starts_and_clamps_are_in_the_models_labels_and_domain(sampler):
    Q = {("a", "a"): -2, ("b", "b"): -1, ("a", "b"): 0.5}
    found = sampler.sample_qubo(Q, sampler="anneal", initial_states={"b": 1, "a": 0}, seed=0)
    assert (len(found), found.first[:2]) == (1, ({"a": 1, "b": 1}, -2.5))
    with pytest.raises(spinpool.InvalidRequest, match="initial_states"):
        sampler.sample_ising({"a": 1}, {}, sampler="gibbs", initial_states={"a": 0})
    stuck = {(f"s{a}", f"s{b}"): -5 for a, b in complete(4)}
    starts = [dict.fromkeys(["s3", "s2", "s1", "s0"], spin) for spin in (1, -1)]
    found = sampler.sample_ising(
        {}, stuck, sampler="gibbs", num_sweeps=3, initial_states=starts, num_reads=3, seed=0
    )
    assert found.record.sample[:, 0].tolist() == [1, -1, 1]
    assert {sample["a"] for sample in sampler.sample_qubo(Q, clamp={"a": 0})} == {0}


@pytest.mark.parametrize(
    ("h", "J", "settings", "cause"),
    [
        ({"a": math.nan}, {}, {}, "bias of 'a' must be finite"),
        ({}, {("a", "b"): math.inf}, {}, r"bias of \('a', 'b'\)"),
        ({"a": 1}, {}, {"seed": -1}, "seed"),
        ({"a": 1}, {}, {"beta_range": (1, 2)}, "unknown name 'beta_range'.* an option of `anneal`"),
        ({"a": 1}, {}, {"num_read": 10}, "you mean 'num_reads', which is an argument"),
        ({"a": 1}, {}, {"num_sweep": 10}, "unknown name 'num_sweep' .did you mean 'num_sweeps'"),
        ({"a": 1}, {}, {"clamp": {"z": 1}}, "variable 'z'"),
    ],
)
def test_bad_input_is_refused_at_submission(sampler, h, J, settings, cause):
    with pytest.raises(spinpool.InvalidRequest, match=cause):
        sampler.sample_ising(h, J, **settings)


def test_a_call_replaces_only_the_default_options_that_it_names(pool):
    sampler = PoolSampler(pool, options={"clamp": {0: 1}}, aggregate=True)
    found = sampler.sample(BQM, num_reads=200, options={"aggregate": False})
    assert [sample[0] for sample in found.samples()] == [1] * 200

"""Arrays of beta, statistics with standard errors, and ln Z on request. The reference is enumeration."""

import numpy as np
import pytest

from spinpool import InvalidRequest, Result, TooLarge
from spinpool.graphs import complete
from tests.support.laws import energy, law
from tests.support.problems import spin_glass
from tests.support.seeded import sample
from tests.support.solved import by_counts

PATH = {
    "h": [0.4, -0.5, 0.2, 0.3],
    "edges": [[1, 0], [1, 2], [2, 3], [2, 2]],
    "J": [-0.9, 0.7, -0.6, 0.2],
    "offset": 1.5,
}
LAWFUL = ["auto", "chain", "exact", "gibbs", "tempering", "neal", "emulator"]


def draw(sampler, options=(), **settings):
    ideal = {"warp": 0} if sampler == "emulator" else {}
    return sample(**PATH | settings, sampler=sampler, options=ideal | dict(options))


def true_values(truth):
    spins, chances = np.where(truth.states > 0, 1, -1), truth.probabilities
    values = {"energy": chances @ truth.energies}
    values["energy_variance"] = chances @ (truth.energies - values["energy"]) ** 2
    orders = {
        "magnetisation": (spins.mean(axis=1), chances),
        "overlap": ((spins @ spins.T).ravel() / spins.shape[1], np.outer(chances, chances).ravel()),
    }
    for name, (order, weights) in orders.items():
        forms = {name: order, f"abs_{name}": abs(order), f"{name}_2": order**2, f"{name}_4": order**4}
        values |= {form: weights @ of_states for form, of_states in forms.items()}
    return values, chances @ truth.states, chances @ truth.states[:, PATH["edges"]].prod(axis=2)


def deviations(result, truth):
    """In standard errors, with the rows last."""
    moments, means, products = true_values(truth)
    assert result.moments.keys() == moments.keys()
    found = [(result.moments[name] - moments[name]) / result.moments_error[name] for name in moments]
    found += list(((result.marginals - means) / (result.marginals_error + 1e-9)).T)
    return np.array(found + list(((result.correlations - products) / (result.correlations_error + 1e-9)).T))


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("sampler", LAWFUL)
def test_statistics_are_within_their_errors_at_the_true_temperature_alone(sampler, vartype):
    result = draw(sampler, {"samples": False}, vartype=vartype, num_reads=10_001)
    assert result.samples.shape == (0, 4) and result.energies.shape == (10_001,)
    assert result.marginals_error.any() == (sampler not in ("auto", "exact"))
    assert np.abs(deviations(result, law(**PATH, vartype=vartype))).max() < 4.5
    assert np.abs(deviations(result, law(**PATH, vartype=vartype, beta=1.25))).max() > 4.5


@pytest.mark.parametrize(("sampler", "reads"), [("gibbs", 200), ("tempering", 256)])
def test_errors_are_the_spread_between_runs(sampler, reads):
    result = draw(sampler, {"marginals": True}, h=np.tile(PATH["h"], (300, 1)), num_reads=reads)
    spreads = deviations(result, law(**PATH))[:-1].std(axis=1)  # the self-loop's product never varies
    assert np.abs(spreads - 1).max() < 0.25


def test_statistics_are_of_all_reads_beside_clamps_and_aggregation():
    options = {"marginals": True, "clamp": {1: [1, -1]}}
    raw, short = (draw("gibbs", options | {"aggregate": flag}) for flag in (False, True))
    assert np.allclose(short.marginals, raw.samples.mean(axis=1))
    assert np.allclose(short.correlations, raw.samples[..., PATH["edges"]].prod(axis=3).mean(axis=1))


@pytest.mark.parametrize(("reads", "count"), [(1, 0), (3, 6), (4, 10)])
def test_a_moment_that_needs_more_reads_is_left_out(reads, count):
    result = draw("anneal", {"marginals": True}, num_reads=reads)
    assert len(result.moments) == count and (result.marginals_error > 0).all()


@pytest.mark.parametrize("sampler", LAWFUL)
def test_each_beta_of_an_array_has_its_own_law(sampler):
    betas, h = np.array([[0.0], [0.6], [1.5]]), np.array([PATH["h"], np.zeros(4)])
    result = draw(sampler, h=h, beta=betas, vartype="BINARY", num_reads=5000)
    assert result.samples.shape == (3, 2, 5000, 4) and np.array_equal(result.beta, betas)
    for i, j in np.ndindex(3, 2):
        row = PATH | {"h": h[j], "vartype": "BINARY"}
        truth = law(**row, beta=betas[i, 0])
        assert truth.fits(result.samples[i, j]) and not law(**row, beta=betas[i, 0] + 0.4).fits(
            result.samples[i, j]
        )
        assert result.energies[i, j] == pytest.approx(energy(result.samples[i, j], **row))
        if result.log_z is not None:
            error = 0 if result.log_z_error is None else result.log_z_error[i, j]
            assert result.log_z[i, j] == pytest.approx(truth.log_z, abs=5 * error + 1e-9)


def test_anneal_ignores_an_array_of_beta_too():
    lowest = draw("anneal", beta=[0, 1]).energies.min(axis=1)
    assert lowest == pytest.approx([law(**PATH).energies.min()] * 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"beta": [1, -1]}, r"beta\[1\]: must be at least 0"),
        ({"beta": []}, "beta: has no rows"),
        ({"beta": [1, 2], "offset": [0, 0, 0]}, "beta: batch axes do not broadcast"),
        ({"beta": [1, 2], "sampler": "emulator", "options": {"gamma": 1}}, "beta: must be one number"),
        (
            {"sampler": "tempering", "options": {"log_z": True, "num_sweeps": 47}},
            "num_sweeps: must be at least 48",
        ),
    ],
)
def test_what_cannot_be_given_is_refused(settings, cause):
    with pytest.raises(InvalidRequest, match=cause):
        sample(**PATH | settings)


def test_too_many_betas_for_the_couplings_are_refused():
    with pytest.raises(TooLarge, match="betas x couplings"):
        sample(np.zeros(100), J=np.ones((100, 100)), beta=np.ones(10_000), num_reads=1)


def test_auto_gives_ln_z_and_marginals_of_a_wide_problem_on_request():
    problem = by_counts([30], [0.5], [[-0.03]])
    assert sample(**problem.terms).log_z is None
    result = sample(**problem.terms, options={"log_z": True, "marginals": True})
    assert result.log_z == pytest.approx(problem.log_z, abs=5 * result.log_z_error)
    assert (np.abs(result.marginals - problem.means) < 4.5 * result.marginals_error).all()


def test_a_pool_and_a_file_keep_them(pool, rest, tmp_path):
    here = draw("gibbs", {"samples": False}, beta=[0.5, 1.0])
    job = pool.submit(**PATH, **here.settings)
    job.result().save(tmp_path / "result.npz")
    kept, as_json = Result.load(tmp_path / "result.npz"), rest.get(f"/v1/jobs/{job.id}").json()["result"]
    for name in ("beta", "marginals", "correlations_error", "moments", "moments_error"):
        np.testing.assert_equal(getattr(kept, name), getattr(here, name))
        np.testing.assert_equal(as_json[name], getattr(here, name))
    assert kept.samples.dtype == np.int8
    assert (job.summary().result.beta, as_json["samples"]) == ([0.5, 1.0], [[], []])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"options": {"aggregate": True}},
            "100 samples of 30 variables, from the `gibbs` sampler. The chains converged.",
        ),
        ({"beta": 50, "options": {"num_sweeps": 64}}, "did NOT converge"),
        (
            {"beta": [1, 2], "options": {"num_sweeps": 1}},
            "for each of 2 rows, from the `gibbs` sampler. There were too few",
        ),
        ({"sampler": "anneal"}, "follow no known distribution"),
    ],
)
def test_a_result_says_what_it_can_be_trusted_for(settings, words):
    result = sample(**spin_glass(complete(30)) | {"beta": 0.1} | settings)
    assert words in str(result) and words in repr(result)

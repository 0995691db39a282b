"""`anneal` on a given schedule, against the exact law of that very Markov chain."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import spinpool
from spinpool.graphs import complete
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble
from tests.support.laws import law
from tests.support.problems import spin_glass
from tests.support.seeded import engine

# Colouring would update spin 2 before spin 1.
SMALL = {"h": np.array([0.3, -0.2, 0.1, 0.4]), "edges": np.array([[0, 1], [1, 2], [2, 3], [1, 3]])}
SMALL["J"] = np.array([-0.9, 0.7, -0.6, 0.5])
START, BETAS = np.array([1, -1, -1, 1]), np.array([0.0, 0.4, 1.1])


def anneal(problem, reads=1, seed=0, **options):
    return engine.sample(**problem, sampler="anneal", num_reads=reads, seed=seed, options=options)


def matrix_of(problem):
    matrix = np.zeros((len(problem["h"]),) * 2)
    matrix[*problem["edges"].T] = problem["J"]
    return matrix + matrix.T


def law_after(betas, rule="Metropolis", randomize_order=False, gains=None):
    """Of `SMALL`, from `START`."""
    known = law(**SMALL)
    states, place = known.states, {tuple(state): number for number, state in enumerate(known.states)}
    chances = np.eye(len(states))[place[tuple(START)]]
    for beta, gain in zip(betas, np.ones(len(betas)) if gains is None else gains, strict=True):
        costs = -2 * beta * states * (gain * SMALL["h"] + states @ matrix_of(SMALL))
        flips = np.minimum(np.exp(-costs), 1) if rule == "Metropolis" else 1 / (1 + np.exp(costs))
        updates = np.zeros((4, len(states), len(states)))
        for spin, (number, state) in itertools.product(range(4), enumerate(states)):
            flipped = place[tuple(state * (1 - 2 * np.eye(4)[spin]))]
            updates[spin, number, [flipped, number]] = flips[number, spin], 1 - flips[number, spin]
        for update in updates:
            chances = chances @ (updates.mean(axis=0) if randomize_order else update)
    return replace(known, probabilities=chances)


def among_pinned_spins(count):
    """`SMALL`, in a dense problem whose other spins are held up by their fields."""
    problem = spin_glass(complete(4 + count))
    matrix = 0.05 * matrix_of(problem)
    matrix[:4, :4] = matrix_of(SMALL)
    h = np.r_[SMALL["h"] - matrix[:4, 4:].sum(axis=1), np.full(count, -60.0)]
    return {"h": h, "J": np.triu(matrix)}, np.r_[START, np.ones(count, int)]


@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
@pytest.mark.parametrize("randomize_order", [False, True])
def test_reads_follow_the_chain_that_was_asked_for(rule, randomize_order):
    asked = {"proposal_acceptance_criteria": rule, "randomize_order": randomize_order}
    samples = anneal(SMALL, 30_000, beta_schedule=BETAS, initial_states=START, **asked).samples
    assert law_after(BETAS, rule, randomize_order).fits(samples)
    assert not law_after(1.15 * BETAS, rule, randomize_order).fits(samples)
    assert not law_after(BETAS, rule, not randomize_order).fits(samples)


@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
def test_so_do_those_of_a_dense_problem(rule):
    (problem, start), betas = among_pinned_spins(400), BETAS[1:]
    options = {"beta_schedule": betas, "initial_states": start, "proposal_acceptance_criteria": rule}
    samples = anneal(problem, 10_000, **options).samples[:, :4]
    assert law_after(betas, rule).fits(samples) and not law_after(1.2 * betas, rule).fits(samples)


@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
def test_so_do_those_of_one_long_chain(rule):
    copies, betas = 10_000, BETAS.repeat(2)
    edges = (SMALL["edges"] + 4 * np.arange(copies)[:, None, None]).reshape(-1, 2)
    problem = {"h": np.tile(SMALL["h"], copies), "edges": edges, "J": np.tile(SMALL["J"], copies)}
    options = {"initial_states": np.tile(START, copies), "proposal_acceptance_criteria": rule}
    samples = anneal(problem, beta_schedule=BETAS, num_sweeps_per_beta=2, **options).samples.reshape(-1, 4)
    assert law_after(betas, rule).fits(samples) and not law_after(1.2 * betas, rule).fits(samples)


@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
def test_skipping_settled_spins_keeps_the_law(rule):
    """Beside a very strong bond, betas that are mild for `SMALL` count as cold."""
    size, betas = 5000, np.r_[1e-9, 1e-4, BETAS[1:]]
    problem = {
        "h": np.r_[SMALL["h"], -np.ones(size - 4)],
        "edges": np.r_[SMALL["edges"], [[4, 5]]],
        "J": np.r_[SMALL["J"], -1e6],
    }
    options = {"initial_states": np.r_[START, np.ones(size - 4)], "proposal_acceptance_criteria": rule}
    samples = anneal(problem, 5000, beta_schedule=betas, **options).samples[:, :4]
    assert law_after(betas, rule).fits(samples) and not law_after(1.3 * betas, rule).fits(samples)


def test_states_pass_whole_from_one_kernel_to_the_next():
    rng = np.random.default_rng(0)
    J, expected = np.triu(rng.choice([-1.0, 0, 1], (300, 300)), 1), rng.choice([-1, 1], (40, 300))
    betas = [0] * 71 + [100] + [1e4] * 2  # at 0 every spin flips, and no field is nearer to 0 than 0.5
    found = anneal({"h": np.full(300, 0.5), "J": J}, 40, beta_schedule=betas, initial_states=expected).samples
    expected = -expected
    for _, spin in itertools.product(range(3), range(300)):
        expected[:, spin] = -np.sign(0.5 + expected @ (J[spin] + J[:, spin]))
    assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("options", "betas"),
    [
        ({"beta_range": [0.1, 0.9], "num_sweeps": 3}, [0.1, 0.3, 0.9]),
        ({"beta_range": [0, 0.9], "num_sweeps": 4, "beta_schedule_type": "linear"}, [0, 0.3, 0.6, 0.9]),
        ({"beta_range": [0.2, 0.9], "num_sweeps": 4, "num_sweeps_per_beta": 2}, [0.2, 0.2, 0.9, 0.9]),
        ({"beta_range": [0, 0.9], "num_sweeps": 1}, [0.9]),
    ],
)
def test_a_range_is_spaced_as_asked(options, betas):
    assert np.array_equal(
        anneal(SMALL, 500, initial_states=START, **options).samples,
        anneal(SMALL, 500, initial_states=START, beta_schedule=betas).samples,
    )


def test_a_gain_multiplies_the_fields_and_not_the_energies():
    gains = [1, 3, -2]
    result = anneal(SMALL, 20_000, beta_schedule=BETAS, h_gain_schedule=gains, initial_states=START)
    assert law_after(BETAS, gains=gains).fits(result.samples) and not law_after(BETAS).fits(result.samples)
    spins = result.samples.astype(float)
    assert result.energies == pytest.approx(
        spins @ SMALL["h"] + (spins @ matrix_of(SMALL) * spins).sum(1) / 2
    )


@pytest.mark.parametrize(("edges", "reads"), [(complete(300), 8), (complete(9), 1), (complete(9), 64)])
def test_every_kernel_feels_the_gain(edges, reads):
    problem = spin_glass(edges)
    problem["h"] = 1e3 * np.sign(problem["h"])
    found = anneal(problem, reads, beta_schedule=[1e-2] * 40, h_gain_schedule=[1] * 38 + [-2] * 2)
    assert (found.samples == np.sign(problem["h"])).all()


@pytest.mark.parametrize(
    ("size", "share", "reads"), [(60, 0.1, 70), (6000, 4e-4, 33), (9000, 4e-4, 1), (300, 0.7, 3)]
)
def test_the_coldest_schedule_descends_in_the_order_of_the_variables(size, share, reads):
    rng = np.random.default_rng(0)
    edges = np.unique(np.sort(rng.integers(size, size=(int(share * size * size), 2))), axis=0)
    edges = edges[edges[:, 0] < edges[:, 1]]
    problem = {"h": rng.normal(size=size), "edges": edges, "J": rng.normal(size=len(edges))}
    expected = rng.choice([-1, 1], (reads, size))
    found = anneal(problem, reads, beta_schedule=[1e100] * 4, initial_states=expected).samples
    near = csr_array((np.tile(problem["J"], 2), np.r_[edges, edges[:, ::-1]].T), shape=(size, size))
    for _, spin in itertools.product(range(4), range(size)):
        bonds = slice(*near.indptr[spin : spin + 2])
        expected[:, spin] = -np.sign(problem["h"][spin] + expected[:, near.indices[bonds]] @ near.data[bonds])
    assert np.array_equal(found, expected)


def test_where_slices_end_changes_no_read(monkeypatch):
    problem, options = spin_glass(complete(150)), {"beta_range": [0.01, 1e5], "num_sweeps": 200}
    whole = anneal(problem, 70, **options).samples
    monkeypatch.setattr(VectorEnsemble, "updates_per_slice", 500_000)
    assert np.array_equal(anneal(problem, 70, **options).samples, whole)


def test_whole_terms_which_have_their_own_kernel_feel_the_gain_too():
    problem = {"h": np.full(40, 3.0), "edges": spinpool.graphs.chain(40), "J": np.ones(39)}
    assert (anneal(problem, 64, beta_schedule=[20, 20], h_gain_schedule=[1, -1]).samples == 1).all()


def test_reads_may_follow_one_another():
    free = {"h": np.zeros(3)}  # Metropolis flips every free spin in every sweep
    found = anneal(free, 4, beta_schedule=[1] * 3, initial_states=[1, 1, -1], reinitialize_state=False)
    assert found.samples.tolist() == [[-1, -1, 1], [1, 1, -1]] * 2


def test_rows_clamps_and_threads_work_with_a_schedule():
    problem = spin_glass(spinpool.graphs.chimera(3))
    problem |= {"h": np.outer([1, -1], problem["h"]), "sampler": "anneal", "seed": 1, "num_reads": 100}
    options = {"beta_range": [0.1, 1e4], "num_sweeps": 600, "clamp": {5: -1}}
    one, two = (spinpool.Engine(threads).sample(**problem, options=options) for threads in (1, 2))
    assert np.array_equal(one.samples, two.samples) and (one.samples[..., 5] == -1).all()
    exact = engine.sample(**problem | {"sampler": "exact"}, beta=1e3, options={"clamp": {5: -1}})
    assert one.energies.min(axis=1) == pytest.approx(exact.energies.min(axis=1))


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"beta_range": [0, 1]}, "beta_range[0]"),
        ({"beta_range": [1, 2, 3]}, "beta_range"),
        ({"beta_schedule": [1, -1]}, "beta_schedule[1]"),
        ({"beta_schedule": [[1]]}, "beta_schedule"),
        ({"beta_schedule": [1], "beta_range": [1, 1]}, "beta_schedule"),
        ({"beta_schedule_type": "custom"}, "beta_schedule"),
        ({"beta_schedule": [1], "num_sweeps": 2}, "num_sweeps"),
        ({"num_sweeps_per_beta": 7}, "num_sweeps_per_beta"),
        ({"h_gain_schedule": [1]}, "h_gain_schedule"),
        ({"beta_range": [1, 2], "num_sweeps": 10**10}, "num_sweeps"),
        ({"reinitialize_state": False, "initial_states": [START, START]}, "initial_states"),
    ],
)
def test_a_faulty_schedule_is_refused_by_name(options, field):
    with pytest.raises(spinpool.InvalidRequest) as refusal:
        anneal(SMALL, 2, **options)
    assert refusal.value.field == f"options.{field}"


def test_quick_gives_the_law_where_it_is_cheap_and_says_when_it_annealed():
    def quick(problem, beta):
        return engine.sample(**problem, sampler="quick", beta=beta, num_reads=64, seed=0)

    assert quick(SMALL, 5).guarantee == "exact"
    wide = spin_glass(spinpool.graphs.chimera(10))
    warm, cold = quick(wide, 0.2), quick(wide, 6)
    assert (warm.guarantee, warm.diagnostics["converged"]) == ("mcmc", True)
    assert (cold.sampler, cold.guarantee) == ("anneal", "heuristic")
    lowest = anneal(wide, 64).energies.mean()
    assert lowest < cold.energies.mean() < 0.98 * lowest  # beta 6 leaves a little heat


def test_quick_turns_the_chains_of_an_embedded_problem_as_one():
    logical, rng = spin_glass(complete(60), fields=0), np.random.default_rng(0)
    links = np.array([[qubit, qubit + 1] for qubit in range(600) if qubit % 10 < 9])
    edges = np.r_[links, 10 * logical["edges"] + rng.integers(10, size=logical["edges"].shape)]
    J = np.r_[np.full(len(links), -2.0), 0.2 * logical["J"]]
    found = engine.sample(np.zeros(600), edges, J, sampler="quick", beta=6, num_reads=64)
    assert (found.guarantee, found.diagnostics["num_sweeps"]) == ("heuristic", 1000)
    assert (found.energies.min() + 2 * len(links)) / 0.2 == pytest.approx(
        anneal(logical, 64).energies.min(), rel=0.01
    )


def test_quick_takes_no_strong_bonds_of_a_glass_for_chains():
    glass = spin_glass(spinpool.graphs.chimera(10), fields=0)
    glass["J"] = np.where(glass["J"] < 0, -2.0, 1.0)
    found = engine.sample(**glass, sampler="quick", beta=6, num_reads=64)
    assert found.energies.mean() < 0.99 * anneal(glass, 64).energies.mean()

"""Flips and jumps leave the Boltzmann law as it is, however badly they suit the problem."""

import numpy as np
import pytest

from spinpool.graphs import complete
from spinpool_engine.kernels.block import BY_TWO_TABLES, PRECISELY
from spinpool_engine.kernels.chains import run_moves
from spinpool_engine.kernels.landscape import landscape_of
from spinpool_engine.monte_carlo import moves
from spinpool_engine.monte_carlo.basins import Phase
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble
from spinpool_engine.monte_carlo.partners import Partners
from spinpool_engine.task import make_task
from tests.support.laws import law
from tests.support.problems import spin_glass
from tests.support.seeded import plan

SIZE, CHAINS = 7, 16_384
TREE = Partners(np.array([0, 0, 1, 1, 0, 4, 5]), np.arange(SIZE), None, None)


def random_flips(rng, land):
    sets = [rng.choice(SIZE, rng.integers(1, SIZE + 1), replace=False) for _ in range(40)]
    return [moves.Move(members.astype(np.uint32)) for members in [*sets, np.array([0, 1])]]


def random_regions(rng):
    return [rng.choice(SIZE, rng.integers(2, SIZE + 1), replace=False).astype(np.uint32) for _ in range(12)]


def random_jumps(rng, land):
    def jump(region, count):
        return moves.jump(land, region, list(rng.uniform(-1, 1, (count, SIZE))), rng.uniform(0.2, 1, count))

    return [jump(region, rng.integers(2, 6)) for region in random_regions(rng)]


def random_jumps_by_tree(rng, land):
    def phase():
        seen = rng.random((200, SIZE)) < rng.uniform(0.2, 0.8, SIZE)
        seen = np.where(rng.random(seen.shape) < 0.4, seen[:, TREE.parents], seen)
        return Phase(seen.sum(axis=0), (seen != seen[:, TREE.parents]).sum(axis=0), 200)

    return [moves.jump_by_tree(region, [phase(), phase()], TREE) for region in random_regions(rng)]


MAKERS = [random_flips, random_jumps, random_jumps_by_tree]


def after_moves_alone(problem, make_moves, beta_scale=1.0, starts=1):
    """Each row's states, from chains that are never swept."""
    options = {"initial_states": starts * np.ones(SIZE)}
    task = make_task(plan(**problem, sampler="gibbs", num_reads=CHAINS, options=options))
    ensemble = VectorEnsemble(task, Effort(CHAINS))
    land = landscape_of(ensemble.wiring, task.h[0], task.J[0], task.beta)
    groups = [moves.Group.of(land, make_moves(np.random.default_rng(0), land), 1)._replace(rate=1.0)]
    groups += [moves.Group.of(land, [], 1)] * (moves.GROUPS - 1)
    offered = moves.pack(task.keys, TREE.parents, dict.fromkeys(range(task.rows), groups))
    ensemble.start_from_given_states()
    ensemble.chains.beta_scale[...] = beta_scale
    for block in range(len(ensemble.chains.rows)):
        space = ensemble._workspace(0)
        run_moves(ensemble.wiring, ensemble._terms, space, ensemble.chains, offered, block, (0, 1500))
    return ensemble.reads(), ensemble._terms.summing


@pytest.mark.parametrize("make_moves", MAKERS)
def test_moves_alone_reach_the_law(make_moves):
    problem = spin_glass(complete(SIZE))
    reads, _ = after_moves_alone(problem | {"beta": 0.5}, make_moves)
    assert law(**problem, beta=0.5).fits(reads[0])
    assert not law(**problem, beta=0.6).fits(reads[0])


@pytest.mark.parametrize("make_moves", MAKERS)
@pytest.mark.parametrize(("bond", "summing"), [(-1e6, BY_TWO_TABLES), (-1e12, PRECISELY)])
def test_they_keep_the_law_beside_a_huge_coupling(make_moves, bond, summing):
    problem = spin_glass(complete(SIZE)) | {"beta": 0.5}
    problem["J"][0] = bond
    exact = law(**problem)
    starts = np.random.default_rng(0).choice(exact.states, CHAINS, p=exact.probabilities)
    reads, used = after_moves_alone(problem, make_moves, starts=starts)
    assert used == summing and np.mean(reads[0] != (starts > 0)) > 0.25
    assert exact.fits(reads[0])
    assert not law(**problem | {"beta": 0.6}).fits(reads[0])


@pytest.mark.parametrize("make_moves", MAKERS)
def test_one_rows_moves_are_right_for_other_rows_and_temperatures(make_moves):
    first, second = spin_glass(complete(SIZE)), spin_glass(complete(SIZE), seed=1)
    batch = first | {name: np.stack([first[name], second[name]]) for name in ("h", "J")}
    reads, _ = after_moves_alone(batch, make_moves, beta_scale=0.4)
    for problem, own in zip((first, second), reads, strict=True):
        assert law(**problem, beta=0.4).fits(own)
        assert not law(**problem, beta=0.5).fits(own)

"""Other people's samplers, each set to sweep at beta 1. Their set-up is left out of the time."""

from collections.abc import Callable

import jax
import neal
import networkx as nx
import numpy as np
import openjij
import thrml
from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init

from benchmarks.common import as_bqm

Problem = tuple[np.ndarray, np.ndarray, np.ndarray]
Call = Callable[[], object]


def with_neal(problem: Problem, reads: int, sweeps: int) -> Call:
    bqm, sampler = as_bqm(*problem), neal.SimulatedAnnealingSampler()
    settings = {"beta_range": (1, 1), "proposal_acceptance_criteria": "Gibbs", "seed": 0}
    return lambda: sampler.sample(bqm, num_reads=reads, num_sweeps=sweeps, **settings)


def with_openjij(problem: Problem, reads: int, sweeps: int) -> Call:
    bqm, sampler = as_bqm(*problem), openjij.SASampler()
    return lambda: sampler.sample(bqm, num_reads=reads, schedule=[[1.0, sweeps]], sparse=True)


def with_thrml(problem: Problem, reads: int, sweeps: int) -> Call:
    h, edges, J = problem
    nodes = [thrml.SpinNode() for _ in h]
    pairs = [(nodes[a], nodes[b]) for a, b in edges]
    model = IsingEBM(nodes, pairs, jax.numpy.array(-h), jax.numpy.array(-J), jax.numpy.array(1.0))
    colours = nx.greedy_color(nx.Graph(edges.tolist()), "DSATUR")
    blocks = [thrml.Block([nodes[i] for i in colours if colours[i] == c]) for c in set(colours.values())]
    program, schedule = IsingSamplingProgram(model, blocks, []), thrml.SamplingSchedule(sweeps, 1, 1)
    starts, keys = (
        hinton_init(jax.random.key(0), model, blocks, (reads,)),
        jax.random.split(jax.random.key(1), reads),
    )
    run = jax.jit(jax.vmap(lambda key, start: thrml.sample_states(key, program, schedule, start, [], blocks)))
    return lambda: jax.block_until_ready(run(keys, starts))

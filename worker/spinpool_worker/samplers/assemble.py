"""Turns a sampler's draws into the result that the caller asked for."""

import numpy as np

from spinpool.contract.arrays import Floats, Spins
from spinpool.contract.problem import Problem
from spinpool.contract.result import Result
from spinpool_worker.kernels.energy import fill_energies
from spinpool_worker.samplers.base import Draws
from spinpool_worker.samplers.task import Task, flatten


def _energies(problem: Problem, samples: Spins) -> Floats:
    batch = problem.batch_shape
    energies = np.empty(samples.shape[:2])
    fill_energies(samples, *flatten(problem.h, batch), problem.edges, *flatten(problem.J, batch), energies)
    return energies.reshape(*batch, -1) + problem.offset[..., None]


def assemble(task: Task, draws: Draws) -> Result:
    request, problem = task.plan.request, task.plan.request.target
    batch, samples = problem.batch_shape, draws.bits
    if problem.vartype == "SPIN":
        samples += samples
        samples -= 1
    return Result(
        samples=samples.reshape(*batch, *samples.shape[1:]),
        energies=_energies(problem, samples),
        log_z=None if draws.log_z is None else (draws.log_z - task.beta * task.offsets).reshape(batch),
        sampler=task.plan.sampler.name,
        guarantee=task.plan.sampler.guarantee,
        beta=task.beta,
        seed=request.seed,
        diagnostics=draws.diagnostics,
    )

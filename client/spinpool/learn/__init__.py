"""Trains Boltzmann machines through a sampler that is treated as a black box.

`train` runs any method from start to end. Under it, each trainer is `init` and `step` over immutable state,
with the random generator passed in, for loops of your own.
"""

from spinpool.learn import bbvi, cd, corruption, field_spsa, ising_bbvi, machine_bbvi, pcd, plain_spsa, spsa
from spinpool.learn.centred import CentredMachine
from spinpool.learn.likelihood import log_likelihood, log_partition
from spinpool.learn.machine import Autoencoder, BoltzmannMachine, load_model
from spinpool.learn.meter import Budget, Meter
from spinpool.learn.objectives import reconstruction_error
from spinpool.learn.recipe import Recipe
from spinpool.learn.sampling import Sampler, with_settings
from spinpool.learn.training import Diverged, Run, train

__all__ = [
    "Autoencoder",
    "BoltzmannMachine",
    "Budget",
    "CentredMachine",
    "Diverged",
    "Meter",
    "Recipe",
    "Run",
    "Sampler",
    "bbvi",
    "cd",
    "corruption",
    "field_spsa",
    "ising_bbvi",
    "load_model",
    "log_likelihood",
    "log_partition",
    "machine_bbvi",
    "pcd",
    "plain_spsa",
    "reconstruction_error",
    "spsa",
    "train",
    "with_settings",
]

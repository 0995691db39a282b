"""Train Boltzmann machines, and fit Ising models to data.

`train` runs any training method from start to end, and `fit_ising` finds fields and couplings from observed
spins. For a training loop of your own, each method is a module with `init` and `step`. The modules `spsa` and
`bbvi` work on any function, and need no sampler.
"""

from spinpool.learn.black_box import bbvi, ising_bbvi, spsa
from spinpool.learn.inverse_ising.fit import IsingFit, fit_ising
from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.images import Draws
from spinpool.learn.models.likelihood import log_likelihood, log_partition
from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine, load_model
from spinpool.learn.runs.meter import Budget, Meter
from spinpool.learn.runs.recipe import Recipe
from spinpool.learn.runs.run import Diverged, Run
from spinpool.learn.runs.training import train
from spinpool.learn.sampling import Sampler, with_settings
from spinpool.learn.trainers import cd, corruption, field_spsa, joint_pcd, machine_bbvi, pcd, plain_spsa
from spinpool.learn.trainers.reconstruction import reconstruction_error
from spinpool.learn.trainers.table import TRAINERS
from spinpool.learn.trainers.trainer import Trainer

__all__ = [
    "TRAINERS",
    "Autoencoder",
    "BoltzmannMachine",
    "Budget",
    "CentredMachine",
    "Diverged",
    "Draws",
    "IsingFit",
    "Meter",
    "Recipe",
    "Run",
    "Sampler",
    "Trainer",
    "bbvi",
    "cd",
    "corruption",
    "field_spsa",
    "fit_ising",
    "ising_bbvi",
    "joint_pcd",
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

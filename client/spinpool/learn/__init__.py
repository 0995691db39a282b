"""Trains Boltzmann machines through a sampler that is treated as a black box.

Each trainer is `init` and `step` over immutable state, with the random generator passed in. You own the
loop, so logging, stopping and resuming need no callbacks.
"""

from spinpool.learn import corruption, field_spsa, plain_spsa, spsa
from spinpool.learn.centred import CentredMachine
from spinpool.learn.machine import BoltzmannMachine
from spinpool.learn.objectives import reconstruction_error
from spinpool.learn.sampling import Sampler, with_settings

__all__ = [
    "BoltzmannMachine",
    "CentredMachine",
    "Sampler",
    "corruption",
    "field_spsa",
    "plain_spsa",
    "reconstruction_error",
    "spsa",
    "with_settings",
]

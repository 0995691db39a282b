"""Small machines, and the digits, for the trainers' tests."""

import numpy as np

from spinpool import graphs
from spinpool.demo import digits
from spinpool.learn import CentredMachine, reconstruction_error
from spinpool.learn.runs.recipe import CORRUPTIONS
from tests.support.seeded import engine

TRAIN, TEST = digits.load()


def random_model(seen, hidden, coupled="hidden", **more):
    rng = np.random.default_rng(0)
    edges, visible_edges = (
        graphs.chain(size * (name in coupled)) for name, size in (("hidden", hidden), ("visible", seen))
    )
    start = CentredMachine.random(
        rng, rng.integers(2, size=(9, seen)), hidden, edges, visible_edges=visible_edges, **more
    )
    return start.at(rng.normal(size=len(start.theta)))


def digits_error(model, task="denoise", pool=engine, copies=20):
    clean = np.tile(TEST, (copies, 1))
    return reconstruction_error(
        pool, model, clean, CORRUPTIONS[task](np.random.default_rng(1), clean), seed=0
    )

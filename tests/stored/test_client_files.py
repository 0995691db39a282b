"""Checkpoints and results of format 1 keep opening. Never write them anew."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from spinpool import Engine, Result, learn
from tests.support.laws import energy
from tests.support.pools import CHAIN

HERE = Path(__file__).parent


@pytest.mark.parametrize("method", ["spsa", "bbvi", "cd", "pcd"])
def test_a_run_goes_on_from_its_stored_state(tmp_path, method):
    """Each was stopped after two of its six steps."""
    stored = HERE / f"checkpoint-1-{method}.npz"
    settings = {"method": method, "steps": 6, "batch": 4, "checks": 2, "sampler": "gibbs"}
    settings |= {"start": learn.load_model(HERE / "model-1.npz"), "checkpoint": shutil.copy(stored, tmp_path)}
    run = learn.train(Engine(), np.eye(4)[np.arange(20) % 4], **settings)
    assert (run.ending, run.resumed_from, len(run.losses)) == ("finished", 2, 6)
    assert run.losses[:2].tolist() == np.load(stored)["run.losses"].tolist()


def test_a_result():
    result = Result.load(HERE / "result-1.npz")
    assert (result.samples.shape, result.seed, result.settings["options"]["clamp"]) == ((4, 3), 5, {"1": 1})
    assert result.energies == pytest.approx(energy(result.samples, **CHAIN))

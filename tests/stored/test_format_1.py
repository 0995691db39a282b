"""Files that format 1 wrote keep opening. Never write them anew; a later format adds its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import spinpool
from spinpool import learn
from spinpool_store.backup import restore
from tests.support.laws import energy
from tests.support.pools import CHAIN
from tests.support.seeded import engine

HERE = Path(__file__).parent
TOKEN_IN_THE_BACKUP = "spinpool_5870ff7605e43d36a7a8c7406173f15c95d7471d3965c03a"


def test_a_pool(parts):
    assert restore(parts.redis_url, HERE / "pool-1.backup") == 3
    parts.start_worker()
    with spinpool.Client(parts.url, TOKEN_IN_THE_BACKUP) as user:
        assert (user.usage().quota.qpu_seconds, user.jobs()[0].label) == (2, "kept")
        for client, seed in ((parts.client, 5), (user, 6)):
            result = client.job(client.jobs()[0].id).result(60)
            assert result.seed == seed and result.energies == pytest.approx(energy(result.samples, **CHAIN))
    assert parts.client.usage().total.jobs == 2


def test_a_checkpoint_and_its_model(tmp_path):
    settings = {"units": 2, "steps": 6, "batch": 4, "checks": 2, "data": np.eye(4)[np.arange(20) % 4]}
    settings["checkpoint"] = shutil.copy(HERE / "checkpoint-1.npz", tmp_path)
    as_saved = learn.train(engine, budget=learn.Budget(calls=0), **settings)
    assert pytest.approx(learn.load_model(HERE / "model-1.npz").W) == as_saved.model.W
    run = learn.train(engine, **settings)
    assert (run.resumed_from, len(run.losses)) == (2, 6)

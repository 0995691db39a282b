"""The manual's recipe for several machines, followed on one."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.pools import CHAIN, SPINPOOL, Parts, free_port, run_command, wait_until
from tests.support.processes import ROOT


@pytest.mark.slow
@pytest.mark.skipif(not all(map(shutil.which, ("redis-server", "openssl"))), reason="needs Redis and openssl")
def test_a_pool_runs_on_a_redis_with_tls_and_a_password(tmp_path):
    page = (ROOT / "docs/reference/deployment.md").read_text()
    for there, here in {"ADDRESS": "127.0.0.1", "PASSWORD": "secret", "6379": str(free_port())}.items():
        page = page.replace(there, here)
    recipe = re.search(r"mkdir -m 700.*?\n(?=redis-server redis.conf)", page, re.S)[0]
    subprocess.run(["sh", "-ec", recipe], cwd=tmp_path, check=True, capture_output=True)
    url = re.search(r"'(rediss://.*)'", page)[1].replace("redis.crt", str(tmp_path / "pool-data/redis.crt"))

    with Parts() as parts:
        parts.kill(parts.server)
        parts.start(["redis-server", "redis.conf"], cwd=tmp_path / "pool-data")
        parts.env["SPINPOOL_REDIS_URL"] = url
        parts.start_server()
        parts.start([*SPINPOOL, "worker"])
        wait_until(lambda: parts.client.status().workers)
        assert parts.client.submit(**CHAIN).result().guarantee == "exact"
        assert parts.client.sample(np.zeros((300, 1000)), num_reads=100).samples.shape == (300, 100, 1000)
        assert "2 jobs" in run_command("backup", tmp_path / "backup", env=parts.env, check=True).stdout
    assert list((tmp_path / "pool-data").glob("appendonly*"))

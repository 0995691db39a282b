import socket
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import psutil
import pytest

import spinpool
from tests.support.laws import machine_law
from tests.support.pools import CHAIN, Up, is_gone, lasting, wait_until
from tests.support.seeded import engine


def test_numpy_in_and_out(pool):
    h = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)
    result = pool.sample(h, np.array(CHAIN["edges"], np.uint8), CHAIN["J"], num_reads=np.int16(7), seed=3)
    assert (result.samples.shape, result.samples.dtype, result.log_z.shape) == ((2, 5, 7, 3), np.int8, (2, 5))
    here = engine.sample(h, CHAIN["edges"], CHAIN["J"], num_reads=7, seed=3)
    assert np.array_equal(result.samples, here.samples)
    assert isinstance(pool.sample([0.5]).log_z, float)


def test_a_boltzmann_machine(pool):
    W, U, L = np.array([[1.0, -1.0]]), np.array([[0.2, 0.5], [0.3, -0.4]]), np.array([[0.7]])
    assert machine_law(W, U, L).fits(pool.sample_model(W, U, L, num_reads=5000, seed=0).samples)
    assert machine_law(W, U, L, [1]).fits(pool.sample_model(W, U, L, [1], num_reads=5000, seed=0).samples)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"h": [0, np.nan, 0]}, "problem.h[1]"),
        ({"h": [[0, 0, 0], [0]]}, "problem.h"),
        ({"h": {"a": 1}}, "problem.h"),
        ({"h": ["0", "1", "2"]}, "problem.h"),
        ({"J": [1j, 0]}, "problem.J"),
        ({"seed": 2**64}, "seed"),
        ({"num_sweeps": 5}, "num_sweeps"),
        ({"options": {"sweeps": object()}}, "options"),
    ],
)
def test_bad_arguments_are_named(pool, arguments, field):
    with pytest.raises(spinpool.InvalidRequest) as refusal:
        pool.sample(**CHAIN | arguments)
    assert refusal.value.field == field
    assert str(refusal.value).count(f"{field}:") == 1


def test_waiting_can_time_out_and_the_job_can_be_cancelled(pool):
    job = pool.submit(**lasting(600))
    with pytest.raises(TimeoutError):
        job.result(timeout=0.1)
    assert job.cancel()
    with pytest.raises(spinpool.JobCancelled):
        job.result()


def test_a_blocking_call_that_times_out_cancels_its_job(pool):
    with pytest.raises(spinpool.WaitTimeout) as timeout:
        pool.sample(**lasting(600), timeout=0.2)
    assert pool.job(timeout.value.job_id).status() == "cancelled"


def test_errors_say_what_to_do(pool):
    with pytest.raises(spinpool.JobNotFound):
        pool.job("never issued?").result()
    with pytest.raises(spinpool.BadToken, match="SPINPOOL_TOKEN"):
        spinpool.Client(pool.url, token="wrong").sample(**CHAIN)
    with socket.socket() as closed, pytest.raises(spinpool.PoolUnavailable, match="check the address"):
        closed.bind(("127.0.0.1", 0))
        spinpool.Client(f"http://127.0.0.1:{closed.getsockname()[1]}", token="t").sample(**CHAIN)


def test_a_retry_after_a_lost_reply_does_not_run_the_job_again(pool):
    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    def relay(listener):
        for loses_the_reply in (True, False):
            caller, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            threading.Thread(target=copy, args=(caller, server), daemon=True).start()
            if loses_the_reply:
                server.recv(1)
                caller.shutdown(socket.SHUT_RDWR)
            else:
                copy(server, caller)

    port, before = int(pool.url.rpartition(":")[2]), pool.submit(**CHAIN).id
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        with spinpool.Client(f"http://127.0.0.1:{listener.getsockname()[1]}", pool.token) as client:
            assert client.sample(**CHAIN).guarantee == "exact"
    assert pool.jobs(limit=2)[1].id == before


def test_the_environment_names_the_pool_and_a_proxy_is_not_used_for_loopback(pool, monkeypatch):
    monkeypatch.setenv("SPINPOOL_URL", pool.url + "/")
    monkeypatch.setenv("SPINPOOL_TOKEN", pool.token)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert spinpool.Client().sample(**CHAIN).sampler == "chain"


def test_a_local_pools_token_is_not_sent_elsewhere(pool, tmp_path):
    with Up(tmp_path, "--workers=0") as up:
        assert spinpool.Client(up.url).token == (tmp_path / "token").read_text().strip()
        with pytest.raises(spinpool.BadToken, match="no token"):
            spinpool.Client(pool.url)


@pytest.mark.slow
def test_a_temporary_pool_goes_when_its_program_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    program = "import spinpool; pool = spinpool.local(); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        owner.stdout.readline()
        parts = psutil.Process(owner.pid).children(recursive=True)
        assert len(parts) == 4 and list(tmp_path.iterdir())
        owner.kill()
    wait_until(lambda: all(map(is_gone, parts)))
    assert not list(tmp_path.iterdir())

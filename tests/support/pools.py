"""Real pools for tests: `spinpool up`, or its parts as separate processes."""

import os
import re
import signal
import socket
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import redis

import spinpool
from spinpool_server.up import redis_server
from tests.support import processes

TOKEN = "a-token-for-tests"
PATIENCE = 300  # seconds, after which something has hung
SPINPOOL = [sys.executable, "-m", "spinpool"]
HELD_WORKER = [sys.executable, "-m", "tests.support.held_worker"]
CHAIN = {"h": [0.1, -0.2, 0.0], "edges": [[0, 1], [1, 2]], "J": [-1.0, 0.5]}


def lasting(seconds):
    """Arguments of `sample` for a job that keeps a worker busy for this long, on any machine."""
    return CHAIN | {"sampler": "gibbs", "options": {"num_sweeps": 10**11, "time_limit": seconds}, "seed": 1}


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return value


def reserve_port():
    """While this socket is open, Linux lets a server ask for its port, but hands it to nobody by chance."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation


def free_port():
    with reserve_port() as reservation:
        return reservation.getsockname()[1]


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", trust_env=False).is_success
    return False


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def rest_client(url, token=TOKEN):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=PATIENCE
    )


def new_user(admin, patience=PATIENCE, **quota):
    """A client of a user of its own, whose name is its `name`."""
    added = spinpool.Admin(admin).add_user(f"user {uuid.uuid4().hex[:8]}", **quota)
    client = spinpool.Client(admin.url, added.token, patience=patience)
    client.name = added.name
    return client


def environment_of(client):
    return {"SPINPOOL_URL": client.url, "SPINPOOL_TOKEN": client.token}


def run_command(*words, env=None, **options):
    return processes.run([*SPINPOOL, *map(str, words)], env=os.environ | (env or {}), **options)


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Up:
    """`spinpool up`, from start until it says that it is ready."""

    def __init__(self, data_dir, *words, env=None):
        command = [*SPINPOOL, "up", "--port=0", "--workers=1", f"--data-dir={data_dir}", *words]
        environment = os.environ | {"SPINPOOL_WARM_UP": "0"} | (env or {})
        reading, writing = os.pipe()
        with os.fdopen(writing, "w") as stdout:
            self.process = processes.start(command, env=environment, stdout=stdout)
        self._printed = os.fdopen(reading)
        self.url = re.search(r"http://\S+", self._printed.readline()).group()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(PATIENCE)
        self._printed.close()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)


class Parts:
    """Redis, a server and workers, each of which a test can kill and start again."""

    def __init__(self, **settings):
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")
        self._reservation = reserve_port()
        self.folder, self.port = Path(self._folder.name), self._reservation.getsockname()[1]
        if sys.platform != "linux":
            self._reservation.close()
        self.url, self.redis_url = f"http://127.0.0.1:{self.port}", f"unix://{self.folder}/redis.sock"
        settings = {
            "redis_url": self.redis_url,
            "token": TOKEN,
            "warm_up": 0,
            "log_level": "WARNING",
            **settings,
        }
        self.env = os.environ | {f"SPINPOOL_{name.upper()}": str(value) for name, value in settings.items()}
        self.redis, self._started = redis.Redis.from_url(self.redis_url), []
        self.client, self.rest = spinpool.Client(self.url, TOKEN), rest_client(self.url)

    def __enter__(self):
        self.store = self.start_store()
        self.server = self.start_server()
        return self

    def __exit__(self, *_):
        for process in self._started:
            self.kill(process)
        for resource in (self.client, self.rest, self.redis, self._reservation):
            resource.close()
        self._folder.cleanup()

    def start(self, command, **options):
        self._started.append(processes.start(command, **{"env": self.env} | options))
        return self._started[-1]

    def kill(self, process):
        process.kill()
        process.wait()

    def _answers(self):
        with suppress(redis.RedisError):
            return self.redis.ping()

    def start_store(self, *words, **options):
        process = self.start(
            [*redis_server.command(self.folder, self.folder / "redis.sock"), *words], **options
        )
        wait_until(self._answers)
        return process

    def start_server(self, **options):
        process = self.start([*SPINPOOL, "server", f"--port={self.port}"], **options)
        wait_until(lambda: is_healthy(self.url))
        return process

    def start_worker(self, *words, program=SPINPOOL, **options):
        before = set(self.redis.hkeys("spinpool:workers"))
        process = self.start([*program, "worker", *words], **options)
        wait_until(lambda: set(self.redis.hkeys("spinpool:workers")) - before)
        return process

    def start_held_worker(self, slice_seconds=0.01):
        """A worker whose jobs run, but cannot end before `release`."""
        self.hold()
        hold = {"TESTS_HOLD": str(self.folder / "hold"), "TESTS_SLICE_SECONDS": str(slice_seconds)}
        return self.start_worker(program=HELD_WORKER, env=self.env | hold, cwd=processes.ROOT)

    def hold(self):
        (self.folder / "hold").touch()

    def release(self):
        (self.folder / "hold").unlink()

    def resident_bytes(self, *more):
        """Of Redis, the server with its subprocesses, and any more."""
        roots = [psutil.Process(process.pid) for process in (self.store, self.server, *more)]
        return sum(each.memory_info().rss for each in (*roots, *roots[1].children()))

    def billed_jobs(self, user="admin"):
        return int(self.redis.hget(f"spinpool:usage:{user}", "jobs") or 0)

    def wait_for(self, job, status):
        wait_until(lambda: self.client.job(job.id).status() == status)

"""Redis, the server and two workers as four hosts, each a network namespace, with links that get cut."""

import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest

from spinpool_server.up.redis_server import find_binary
from tests.support.pools import CHAIN, HELD_WORKER, SPINPOOL, TOKEN, wait_until
from tests.support.processes import ROOT

HOSTS = {"store": "10.77.0.1", "server": "10.77.0.2", "first": "10.77.0.3", "second": "10.77.0.4"}
ENV = {
    "SPINPOOL_REDIS_URL": f"redis://:a-password@{HOSTS['store']}:6379/0",
    "SPINPOOL_URL": "http://127.0.0.1:8765",
    "SPINPOOL_TOKEN": TOKEN,
    "SPINPOOL_WARM_UP": "0",
    "TESTS_HOLD": __file__,  # the first worker never ends a job
}


class Network:
    """The switch has a namespace of its own, so nothing touches this machine's network."""

    def __init__(self, stack):
        self._stack, self._prefix = stack, f"spinpool-{uuid.uuid4().hex[:8]}-"
        for host in ("switch", *HOSTS):
            subprocess.run(["ip", "netns", "add", self._prefix + host], check=True, capture_output=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", self._prefix + host])
        self._ip("switch", "link add name hub up type bridge")
        for host, address in HOSTS.items():
            self._ip(
                "switch",
                f"link add name {host} up master hub type veth peer name wire netns {self._prefix}{host}",
            )
            for words in (f"address add {address}/24 dev wire", "link set wire up", "link set lo up"):
                self._ip(host, words)

    def _ip(self, host, words):
        subprocess.run(["ip", "-n", self._prefix + host, *words.split()], check=True)

    def cut(self, host):
        """Packets vanish, and neither side is told."""
        self._ip("switch", f"link set dev {host} nomaster")

    def mend(self, host):
        self._ip("switch", f"link set dev {host} master hub")

    def start(self, host, *command, **options):
        process = subprocess.Popen(
            ["ip", "netns", "exec", self._prefix + host, *command], env=os.environ | ENV, **options
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def ask(self, expression):
        """What a client on the server's host gets."""
        program = f"import spinpool; pool = spinpool.Client(); print({expression})"
        return (
            self.start("server", sys.executable, "-c", program, stdout=subprocess.PIPE, text=True)
            .stdout.read()
            .strip()
        )


@pytest.fixture
def network():
    if not shutil.which("ip"):
        pytest.skip("needs iproute2")
    with ExitStack() as stack:
        try:
            made = Network(stack)
        except subprocess.CalledProcessError as error:
            if "add" not in error.cmd[:3]:
                raise
            pytest.skip("needs the right to make network namespaces")
        yield made


@pytest.mark.slow
def test_four_hosts_work_together_and_recover_from_partitions(network, tmp_path):
    network.start(
        "store",
        find_binary(),
        "--requirepass",
        "a-password",
        "--bind",
        HOSTS["store"],
        "--dir",
        tmp_path,
        "--appendonly",
        "yes",
    )
    network.start("server", *SPINPOOL, "server"), network.start("first", *HELD_WORKER, "worker", cwd=ROOT)
    wait_until(lambda: network.ask("len(pool.status().workers)") == "1")
    job = network.ask(f"pool.submit(**{CHAIN}).id")
    wait_until(lambda: network.ask(f"pool.job({job!r}).status()") == "running")

    network.cut("first")
    network.start("second", *SPINPOOL, "worker")
    assert network.ask(f"pool.job({job!r}).result(90).samples.shape, pool.jobs()[0].attempts") == "(100, 3) 2"
    network.mend("first")
    wait_until(lambda: network.ask("len(pool.status().workers)") == "2")

    network.cut("store")
    call = network.start("server", sys.executable, "-c", "import spinpool; spinpool.Client().sample([1.0])")
    with pytest.raises(subprocess.TimeoutExpired):
        call.wait(12)
    network.mend("store")
    assert call.wait(90) == 0
    wait_until(lambda: network.ask("len(pool.status().workers)") == "2")
    assert network.ask("pool.usage().jobs, len(pool.jobs())") == "2 2"

import itertools
import os
import sys
from contextlib import ExitStack

# Tests run side by side, so each keeps to one thread. numpy reads these on import.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
# glibc then keeps freed memory, so the processes that run tests spend less time on page faults.
os.environ["MALLOC_TOP_PAD_"] = os.environ["MALLOC_MMAP_THRESHOLD_"] = str(2**25)
# Or every process that a test starts would compile its imports anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

import pytest
from hypothesis import HealthCheck, settings

from tests.support import kernels
from tests.support.pools import Parts, rest_client
from tests.support.processes import fork_server

settings.register_profile(
    "thorough", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=30)
settings.load_profile("quick")

_MOST_PROCESSES = 6
_compiling = []


def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, since tests wait on pools. Tests named by file run in this process."""
    if all(".py" in argument for argument in config.args):
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores + 1, _MOST_PROCESSES)


@pytest.hookimpl(wrapper=True)
def pytest_sessionstart(session):
    for name in list(os.environ):  # keeps the tests away from any real pool, and from D-Wave's hosts
        if name.startswith(("SPINPOOL_", "DWAVE_")):
            del os.environ[name]
    forks = ExitStack()
    forks.enter_context(fork_server())
    session.config.add_cleanup(forks.close)
    if session.config.pluginmanager.has_plugin("dsession"):  # this process hands the tests out
        _compiling.extend(kernels.start_compiling())
    return (yield)


def pytest_xdist_node_collection_finished():
    for process in _compiling:
        process.wait()


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def pool():
    """Shared, so a test must leave no job running, and cannot count on being the first."""
    with Parts(log_level="ERROR") as started:
        started.start_worker()
        yield started.client


@pytest.fixture(scope="session")
def rest(pool):
    with rest_client(pool.url, pool.token) as client:
        yield client


@pytest.fixture
def steady_clock(monkeypatch):
    """For time limits in this process: each slice of a job takes 10 ms, whatever the machine."""
    monkeypatch.setattr("spinpool_engine.work.clock", itertools.count(step=0.01).__next__)
    monkeypatch.setattr(
        "spinpool_engine.samplers.solve.portfolio.clock", itertools.count(step=0.001).__next__
    )


@pytest.fixture
def parts():
    with Parts() as started:
        yield started

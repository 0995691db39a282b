import gc
import importlib
import multiprocessing
import pickle
import pkgutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

import spinpool
from spinpool import Engine, graphs
from spinpool.graphs import complete
from spinpool_engine import kernels
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.spec import Sampler
from spinpool_engine.samplers.table import SAMPLERS
from tests.support.laws import law
from tests.support.problems import spin_glass

PATH = spin_glass(graphs.chain(6))
ENDLESS = {"sampler": "gibbs", "options": {"num_sweeps": 10**8}}


@pytest.mark.parametrize("sampler", Engine().samplers())
def test_a_pool_gives_the_same_samples_and_a_results_settings_repeat_them(pool, sampler):
    here = Engine().sample(**PATH, sampler=sampler, beta=0.7, num_reads=9, options={"clamp": {0: (1, -1)}})
    for other in (pool, Engine(threads=1)):
        again = other.sample(**PATH, **here.settings)
        assert np.array_equal(here.samples, again.samples) and np.array_equal(here.energies, again.energies)
        assert (here.sampler, here.diagnostics) == (again.sampler, again.diagnostics)
        np.testing.assert_equal(here.settings, again.settings)


def test_it_lists_the_samplers_of_a_pool_but_for_the_qpu(pool):
    assert Engine().samplers().keys() == pool.samplers().keys() - {"qpu"}
    with pytest.raises(spinpool.NoWorker, match="needs a pool"):
        Engine().sample(**PATH, sampler="qpu")


def test_a_result_shares_no_memory_with_its_arguments():
    states, edges = np.ones((4, 3), np.int8), np.array([[0, 1], [1, 2]])
    terms = {"h": np.zeros(3), "J": np.ones(2), "sampler": "gibbs", "num_reads": 4, "seed": 1}
    first = Engine().sample(edges=edges, **terms, options={"initial_states": states})
    states[:], edges[:] = -1, [[0, 2], [1, 2]]
    again = Engine().sample(terms["h"], [[0, 1], [1, 2]], terms["J"], **first.settings)
    assert np.array_equal(first.samples, again.samples)


def test_it_can_be_pickled():
    copy = pickle.loads(pickle.dumps(Engine(threads=3)))
    assert (copy.threads, copy.sample([9.0], num_reads=1).samples.tolist()) == (3, [[-1]])


def _on_two_threads(_=None):
    settings = {"sampler": "gibbs", "num_reads": 4096, "seed": 1, "options": {"num_sweeps": 40}}
    return Engine(threads=2).sample(**spin_glass(graphs.torus(16)), **settings).samples


def test_a_forked_process_starts_threads_of_its_own():
    here = _on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as processes:
        assert np.array_equal(processes.apply(_on_two_threads), here)


@pytest.mark.parametrize("edges", [complete(30), graphs.torus(200)], ids=["small", "large"])
def test_a_timeout_stops_it(edges):
    with pytest.raises(spinpool.WaitTimeout):
        Engine().sample(**spin_glass(edges), num_reads=1, timeout=0.05, **ENDLESS)


@pytest.mark.parametrize("timeout", ["1", np.nan])
def test_a_bad_timeout_is_refused(pool, timeout):
    for sampler in (Engine(), pool):
        with pytest.raises(spinpool.InvalidRequest, match="timeout"):
            sampler.sample(**PATH, timeout=timeout)


def test_a_fork_waits_for_a_thread_that_is_compiling():
    program = """
import os, threading, spinpool
from numba.core.compiler_lock import global_compiler_lock as lock
spinpool.Engine().sample([0.0])
held, forking = threading.Event(), threading.Event()
def compile():
    with lock:
        held.set(), forking.wait()
threading.Thread(target=compile).start()
held.wait()
os.register_at_fork(before=forking.set)
if not os.fork():
    os._exit(0 if lock._lock.acquire(blocking=False) else 1)
print(os.wait()[1])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"


def test_it_loads_no_service_and_goes_on_after_ctrl_c():
    program = f"""
import signal, sys, spinpool
signal.signal(signal.SIGINT, signal.default_int_handler)
engine = spinpool.Engine()
engine.sample([0.0], sampler="gibbs")
try:
    print(sorted(sys.modules.keys() & {{"redis", "rq", "fastapi"}}), flush=True)
    engine.sample([0.0] * 100, **{ENDLESS})
except KeyboardInterrupt:
    print(engine.sample([9.0], sampler="gibbs", num_reads=1).samples)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "[]\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "[[-1]]\n" and process.wait() == 0


def test_a_first_call_says_that_it_compiles_and_a_later_one_does_not(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    command = [sys.executable, "-c", "import spinpool; spinpool.Engine().sample([0.0])"]
    cold, warm = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert "compiling" in cold.stderr and not warm.stderr
    assert not list(tmp_path.rglob("*run_chains*")) and list(tmp_path.rglob("*draw_chains*"))


def test_ctrl_c_inside_the_compiler_is_not_lost():
    program = """
import ctypes, signal, numba, spinpool
from numba.core.compiler_lock import global_compiler_lock
signal.signal(signal.SIGINT, signal.default_int_handler)
spinpool.Engine().sample([0.0])
try:
    with global_compiler_lock:
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
except KeyboardInterrupt:
    print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(spinpool.InvalidRequest, match="threads"):
        Engine(threads)


class FieldsAloneRun(Run):
    def slices(self):
        task = self.task
        ups = 1 / (1 + np.exp(2 * task.beta * task.h[task.h_rows, None]))
        self.bits = (np.random.default_rng(task.keys).random((task.rows, task.reads, task.size)) < ups).view(
            "i1"
        )
        yield

    def draws(self):
        return Draws(self.bits)


def test_a_new_sampler_needs_only_its_line_in_the_table(monkeypatch):
    monkeypatch.setitem(SAMPLERS, "fields", Sampler("fields", "exact", "Ignores couplings.", FieldsAloneRun))
    problem = {"h": [0.5, -1.0], "vartype": "BINARY"}
    result = Engine().sample(**problem, sampler="fields", num_reads=5000, seed=0)
    assert result.sampler == "fields" and "fields" in Engine().samplers()
    assert law(**problem).fits(result.samples) and not law(**problem, beta=1.3).fits(result.samples)


def test_checking_a_request_needs_no_numba():
    program = """
import sys
sys.modules["numba"] = None
from spinpool.model.request import JobRequest
from spinpool_engine.plan import SAMPLERS, make_plan
for name in SAMPLERS:
    make_plan(JobRequest.parse({"problem": {"h": [0, 0, 0], "edges": [[0, 2]], "J": [1]}, "sampler": name}))
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_no_two_compiled_functions_share_a_name():
    """Loaded from the cache, one could take the other's place."""
    for module in pkgutil.iter_modules(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    compiled = [found.py_func for found in gc.get_objects() if type(found) is CPUDispatcher]
    names = [(one.__module__, one.__qualname__) for one in compiled if "spinpool_engine" in one.__module__]
    assert len(set(names)) == len(names) > 50

"""A loopback Solver API whose chip gives Boltzmann samples, with defects and a warp for each qubit."""

import asyncio
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

import dwave.graphs
import numpy as np
import uvicorn
from dwave.cloud.testing.mocks import qpu_problem_timing_data
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from spinpool import BadToken, InvalidRequest, PoolBusy
from spinpool_server.bodies import Bodies
from spinpool_server.listening import LOOPBACK, listen
from spinpool_server.offloading import Offloader
from spinpool_server.sapi.app import Status, create_sapi
from spinpool_server.sapi.wire import Identity, Solver, decode_problem, encode_answer
from tests.support.pools import Parts
from tests.support.seeded import engine

TOKEN = "DEV-not-a-real-token"
BETA = 6.0
MICROSECONDS_A_READ = 100
PARAMETERS = ("num_reads", "auto_scale", "answer_mode", "annealing_time", "anneal_schedule")
CHIPS = {"pegasus": (16, 13, 10), "zephyr": (4, 12, 30)}  # size, and broken qubits and couplers


def ocean_environment(url, token):
    endpoints = ("DWAVE_API_ENDPOINT", "DWAVE_METADATA_API_ENDPOINT", "DWAVE_LEAP_API_ENDPOINT")
    return dict.fromkeys(endpoints, url) | {
        "DWAVE_API_TOKEN": token,
        "DWAVE_CONFIG_FILE": "/dev/null",
        "no_proxy": "*",
    }


class Chip:
    def __init__(self, kind, size, broken_qubits, broken_couplers):
        self._topology = {"type": kind, "shape": [size] if kind == "pegasus" else [size, 4]}
        self._defects = broken_qubits, broken_couplers
        self.reset()
        self.recalibrate(seed=0)

    def reset(self):
        self.token, self.online, self.refusals, self.offsets = TOKEN, True, 0, None
        self.submissions, self._problems = [], {}
        self.may_answer, self.may_acknowledge = threading.Event(), threading.Event()
        self.may_answer.set(), self.may_acknowledge.set()

    def recalibrate(self, seed):
        """A new working graph, with other defects."""
        rng = np.random.default_rng(seed)
        graph = getattr(dwave.graphs, f"{self._topology['type']}_graph")(*self._topology["shape"])
        graph.remove_nodes_from(rng.choice(list(graph), self._defects[0], replace=False))
        self._qubits, self._couplers = (
            np.array(sorted(graph)),
            rng.permutation(graph.edges)[self._defects[1] :],
        )
        self._identity = Identity(name="loopback", version={"graph_id": f"graph{seed}"})

    def __enter__(self):
        listener = listen(LOOPBACK, 0)
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        self.env = ocean_environment(url, TOKEN)
        self._server = uvicorn.Server(uvicorn.Config(create_sapi(self), log_level="warning"))
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True

    def _solver(self):
        properties = {
            "topology": self._topology,
            "num_qubits": int(self._qubits.max()) + 1,
            "parameters": dict.fromkeys(PARAMETERS, ""),
            "h_range": [-4, 4],
            "j_range": [-1, 1],
            "num_reads_range": [1, 10_000],
            "annealing_time_range": [0.5, 2000],
            "max_anneal_schedule_points": 12,
            "problem_run_duration_range": [0, 1e6],
            "problem_timing_data": qpu_problem_timing_data("advantage"),
        }
        return Solver(self._identity, self._qubits, self._couplers, properties, online=self.online)

    def _anneal(self, active, problem, reads):
        h = problem.h + (0 if self.offsets is None else self.offsets[active])
        edges, J = problem.edges[problem.J != 0], problem.J[problem.J != 0]
        count, part_of = connected_components(coo_array((J, edges.T), shape=(len(h),) * 2), directed=False)
        samples, energies = np.empty((reads, len(h)), np.int8), np.zeros(reads)
        for part in range(count):
            inside = part_of == part
            terms = h[inside], (inside.cumsum() - 1)[edges[inside[edges[:, 0]]]], J[inside[edges[:, 0]]]
            drawn = engine.sample(
                *terms, beta=BETA, num_reads=reads, seed=len(self.submissions) * 10_000 + part
            )
            samples[:, inside], energies = drawn.samples, energies + drawn.energies
        return encode_answer(
            self._solver().num_qubits,
            active,
            samples,
            energies,
            None,
            {"qpu_access_time": MICROSECONDS_A_READ * reads},
        )

    async def user(self, token):
        if token != self.token:
            raise BadToken(f"unknown token {token}")
        return "lab"

    async def solvers(self, user):
        return [self._solver()]

    async def solver(self, user, name):
        return self._solver()

    def body(self, request, user):
        return Bodies(Offloader()).read(request, user)

    async def submit(self, user, submission, started):
        if self.refusals:
            self.refusals -= 1
            raise PoolBusy("too many requests")
        if not self.online:
            raise InvalidRequest("Solver is offline")
        if submission.solver != self._identity:
            raise InvalidRequest("no such solver version")
        active, problem = decode_problem(submission, self._solver())
        asked = submission.params
        duration = asked["num_reads"] * (asked.get("annealing_time", 20) + 60)
        assert asked["answer_mode"] == "raw"
        if asked["auto_scale"]:
            scale = max(np.abs(problem.h).max() / 4, np.abs(problem.J).max(initial=0))
            problem = problem.model_copy(update={"h": problem.h / scale, "J": problem.J / scale})
        if np.abs(problem.h).max() > 4 or np.abs(problem.J).max(initial=0) > 1 or duration > 1e6:
            raise InvalidRequest("out of range")
        self.submissions.append((active, problem, asked))
        status = Status(
            uuid.uuid4().hex, submission.type, self._identity, submission.label, datetime.now(UTC)
        )
        self._problems[status.id] = (
            status,
            await asyncio.to_thread(self._anneal, active, problem, asked["num_reads"]),
        )
        await asyncio.to_thread(self.may_acknowledge.wait, 60)
        return status

    async def statuses(self, user, ids, wait):
        statuses = [self._problems[problem_id][0] for problem_id in ids]
        if await asyncio.to_thread(self.may_answer.wait, wait):
            for status in statuses:
                status.status = "COMPLETED"
        return statuses

    async def recent(self, user):
        return [status for status, _ in self._problems.values()]

    async def answer(self, user, problem_id):
        return self._problems[problem_id][1]

    async def cancel(self, user, problem_id):
        pass


@contextmanager
def lab(kind):
    """A pool with a real QPU worker, which talks to a chip."""
    with Chip(kind, *CHIPS[kind]) as chip, Parts(log_level="DEBUG") as parts:
        parts.env |= chip.env
        with (parts.folder / "qpu.log").open("w") as log:
            parts.start_qpu = lambda: parts.start_worker("--qpu", stderr=log)
            parts.worker, parts.chip = parts.start_qpu(), chip
            parts.sample = lambda *terms, **settings: parts.client.sample(
                *terms, sampler="qpu", seed=0, **settings
            )
            yield parts

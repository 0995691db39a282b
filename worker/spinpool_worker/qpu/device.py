"""The one connection to D-Wave. Its token stays in this module."""

import logging
import math
import time
from contextlib import suppress
from typing import Any

import dimod
import numpy as np
from dwave.cloud.api import Problems
from dwave.cloud.coders import decode_qp_numpy
from dwave.cloud.exceptions import SolverAuthenticationError, SolverNotFoundError
from dwave.system import DWaveSampler

from spinpool.model.errors import JobFailed, PoolError
from spinpool.wire.solver_names import SOFTWARE_PREFIX
from spinpool_engine.samplers.qpu.cost import DeviceDescription, DeviceTiming
from spinpool_engine.slices import Slices

BAD_TOKEN = "D-Wave refused the QPU worker's token; the pool's admin must renew it"
OFFLINE = "the QPU is offline; submit the job again once D-Wave has it back"

_TIMING_PARAMETERS = (
    "num_reads",
    "annealing_time",
    "anneal_schedule",
    "initial_state",
    "reinitialize_state",
    "programming_thermalization",
    "readout_thermalization",
    "reduce_intersample_correlation",
)

logging.getLogger("dwave").setLevel(logging.WARNING)  # at DEBUG it logs its configuration, token and all


class Device:
    """`beta` is the effective inverse temperature at which it is taken to sample what is programmed."""

    def __init__(self, beta: float) -> None:
        self.beta = beta
        try:
            self._sampler = DWaveSampler()
        except SolverAuthenticationError:
            raise PoolError(BAD_TOKEN) from None
        except SolverNotFoundError:
            raise PoolError("no QPU that D-Wave's configuration allows is online") from None
        except Exception as error:  # its text could hold the token, which is not known yet
            raise PoolError(
                f"cannot reach D-Wave ({type(error).__name__}); set DWAVE_API_TOKEN or run `dwave config "
                "create`, and check with `dwave ping`"
            ) from None
        if self.solver.name.startswith(SOFTWARE_PREFIX):
            self._sampler.close()
            raise PoolError(
                f"D-Wave's configuration leads to {self.solver.name}, which is software; start the QPU "
                "worker where the output of `spinpool ocean-config` does not apply"
            )
        self._problems = Problems.from_config(self._sampler.client.config)

    @property
    def solver(self) -> Any:
        return self._sampler.solver

    @property
    def properties(self) -> dict[str, Any]:
        return self.solver.properties

    @property
    def version(self) -> str:
        return f"{self.solver.name} {self.solver.graph_id}"

    def seconds_for(self, qubits: int, parameters: dict[str, Any]) -> float:
        """D-Wave's own estimate of a submission's QPU access time."""
        timing = {name: parameters[name] for name in _TIMING_PARAMETERS if name in parameters}
        seconds = float(self.solver.estimate_qpu_access_time(max(qubits, 1), **timing)) / 1e6
        if not 0 <= seconds < math.inf:
            raise ValueError(f"it would take {seconds} seconds")
        return seconds

    def describe(self) -> str:
        """For the server, which reserves quota and serves the Solver API."""
        size, annealing = (
            len(self.solver.nodes),
            self.properties["problem_timing_data"]["default_annealing_time"],
        )
        qubits, programming = (
            np.unique(np.geomspace(1, size, 24).astype(int)).tolist(),
            self.seconds_for(1, {"num_reads": 0}),
        )
        reads = [
            1e6 * (self.seconds_for(count, {"num_reads": 1}) - programming) - annealing for count in qubits
        ]
        timing = DeviceTiming(
            qubits_in_all=size,
            programming=1e6 * programming,
            annealing=annealing,
            qubits=qubits,
            rest_of_a_read=reads,
        )
        solver = self.solver
        return DeviceDescription(
            name=solver.name, graph_id=solver.graph_id, properties=self.properties, timing=timing
        ).model_dump_json()

    def without_token(self, text: object) -> str:
        return str(text).replace(self._sampler.client.config.token, "[token]")[:300]

    def refresh(self) -> None:
        """Look at the solver again; its working graph may have changed."""
        try:
            self._sampler.client.get_solver(name=self.solver.name, refresh=True)
        except SolverNotFoundError:
            raise JobFailed(OFFLINE) from None
        stale, self._sampler = self._sampler, DWaveSampler(solver={"name": self.solver.name})
        stale.client.close(wait=False)

    def check_schedule(self, schedule: list[list[float]]) -> None:
        self._sampler.validate_anneal_schedule(schedule)

    def submit(self, bqm: dimod.BQM, **parameters: Any) -> Slices[tuple[str, dimod.SampleSet]]:
        """Until D-Wave has given the problem an id."""
        pending = self._sampler.sample(bqm, answer_mode="raw", **{"auto_scale": False} | parameters)
        while True:
            with suppress(TimeoutError):
                if problem_id := pending.wait_id(timeout=0.05):
                    return problem_id, pending
            if pending.done():
                pending.resolve()  # raises why there is no id
            yield

    def find(self, label: str) -> str | None:
        return next(
            (found.id for found in self._problems.list_problems(label=label) if found.label == label), None
        )

    def fetch(self, problem_id: str) -> Slices[dict[str, Any]]:
        """A problem's answer by id. Unlike `retrieve_answer`, this works after the graph has changed."""
        while (status := self._problems.get_problem_status(problem_id).status.value) != "COMPLETED":
            if status in ("FAILED", "CANCELLED"):
                raise JobFailed(f"D-Wave reports problem {problem_id} as {status.lower()}")
            time.sleep(0.2)
            yield
        answer = self._problems.get_problem_answer(problem_id).model_dump(mode="json")
        return decode_qp_numpy({"type": "ising", "answer": answer})


current: Device | None = None

"""A problem that its sender has embedded already goes to the device as it is."""

import secrets

import dimod

from spinpool.model.errors import InvalidRequest, JobFailed
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.qpu import QpuOptions
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task
from spinpool_worker.qpu import device
from spinpool_worker.qpu.submissions import GraphChanged, Order, Submissions

_FIELD = "options.native"
_SET_BY_THE_POOL = ("num_reads", "answer_mode", "max_answers")


class NativeRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        options = task.plan.options
        assert isinstance(options, QpuOptions) and options.native and task.journal and device.current
        self._native, self._journal, self._device = options.native, task.journal, device.current
        self._submissions = Submissions(self._device, self._journal)
        for name in self._native.parameters:
            if name in _SET_BY_THE_POOL or name not in self._device.properties["parameters"]:
                raise InvalidRequest(f"{name!r:.60} cannot be passed to this device", field=_FIELD)

    def _build(self) -> dimod.BQM:
        task, qubits, solver = self.task, self._native.qubits, self._device.solver
        bqm = dimod.BQM.from_numpy_vectors(
            task.h[0], (*task.graph.edges.T, task.J[0]), 0, "SPIN", variable_order=qubits
        )
        if not solver.check_problem(bqm.linear, bqm.quadratic):
            raise InvalidRequest(f"has a qubit or a coupler that {solver.name} lacks", field=_FIELD)
        return bqm

    def slices(self) -> Slices[None]:
        parameters = self._native.parameters | {"num_reads": self.task.reads}
        try:
            seconds = self._device.seconds_for(self.task.size, parameters)
        except (LookupError, TypeError, ValueError) as error:
            raise InvalidRequest(f"a timing parameter is not valid: {error}", field=_FIELD) from None
        label = self._journal.note("label", f"spinpool-{secrets.token_hex(8)}")
        order = Order(label, self._native.graph_id, self._build, parameters, seconds, seconds)
        try:
            self._qubits, self._timing = yield from self._submissions.obtain(order)
        except GraphChanged:
            raise JobFailed(
                "the QPU's working graph (its usable qubits and edges) has changed; embed the problem again"
            ) from None

    def can_stop_early(self) -> bool:
        self._submissions.stop_unless_paid()
        return False

    def draws(self) -> Draws:
        return Draws(
            (self._qubits[None, :, self._native.qubits] > 0).astype("i1", order="C"),
            diagnostics={
                "solver": self._device.solver.name,
                "device_timing": self._timing,
                "problem_ids": self._submissions.paid,
            },
            timing={"qpu_access_time": self._timing["qpu_access_time"] / 1e6},
        )

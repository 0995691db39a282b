"""The Solver API over the pool's own admission, quotas, fair turns and ledger."""

import asyncio
import secrets
import time
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

import numpy as np
from fastapi import Request

from spinpool.model.errors import (
    InvalidRequest,
    JobNotFound,
    NotConverged,
    PoolBusy,
    PoolError,
    PoolUnavailable,
    QuotaExceeded,
)
from spinpool.wire.packing import unpack
from spinpool.wire.solver_names import ANNEAL_SUFFIX, BOLTZMANN_SOLVERS
from spinpool_server.replies import require_result
from spinpool_server.sapi import software, translation
from spinpool_server.sapi.app import State, Status
from spinpool_server.sapi.wire import Identity, Solver, Submission
from spinpool_server.service import Service
from spinpool_store.overview import KnownDevice
from spinpool_store.pieces import Buffer
from spinpool_store.records import Record

_STATES: dict[str, State] = {
    "queued": "PENDING",
    "running": "IN_PROGRESS",
    "done": "COMPLETED",
    "failed": "FAILED",
    "cancelled": "CANCELLED",
}
_MOST_BODY_BYTES = 64 * 2**20  # these are read in the event loop; Ocean's largest are far smaller
_PATIENCE_SECONDS = 20  # Ocean never repeats a submission, so a busy pool is waited for here


def _why(record: Record, solver: str) -> str | None:
    if not (error := record.info.error):
        return None
    if not isinstance(PoolError.from_details(error), NotConverged):
        return error.detail
    return (
        f"{solver} could not reach the Boltzmann law on this problem. Lower the parameter `beta`; or, for "
        f"low energies with no such promise, use the solver {solver}{ANNEAL_SUFFIX}"
    )


def _status(record: Record) -> Status:
    info, context = record.info, translation.Context.model_validate(unpack(record.context))
    why = _why(record, context.solver.name)
    return Status(
        info.id,
        context.type,
        context.solver,
        info.label,
        info.submitted_at,
        _STATES[info.status],
        why,
        info.ended_at,
    )


class PoolBackend:
    def __init__(self, service: Service) -> None:
        self._service, self._jobs = service, service.store.jobs
        self._software: dict[str, Solver] = {}
        self._device = KnownDevice()
        self._hardware: Solver | None = None

    async def user(self, token: str) -> str:
        return await self._service.authenticator.user(token)

    def body(self, request: Request, user: str) -> AbstractAsyncContextManager[Buffer]:
        return self._service.bodies.read(request, user, _MOST_BODY_BYTES)

    async def _qpu(self) -> Solver | None:
        device = await self._service.store.overview.device()
        if device.version != self._device.version:
            self._hardware = None
        if (told := device.description) and not self._hardware:
            graph = (np.array(told["properties"][name]) for name in ("qubits", "couplers"))
            identity = Identity(name=told["name"], version={"graph_id": told["graph_id"]})
            self._hardware = Solver(identity, next(graph), next(graph), told["properties"], "The lab's QPU.")
        if self._hardware and self._hardware.online != device.is_served:
            self._hardware = replace(self._hardware, online=device.is_served)
        self._device = device
        return self._hardware

    async def _qpu_quota(self, user: str) -> float | None:
        return (await self._service.store.users.account(user)).quota.qpu_seconds

    async def solvers(self, user: str) -> list[Solver]:
        """Ocean picks from this list by itself, so a user who expects the QPU must find no software in it."""
        quota, qpu = await self._qpu_quota(user), await self._qpu()
        if quota or (quota is None and qpu):
            return [qpu] if qpu else []
        return [await self.solver(user, name) for name in BOLTZMANN_SOLVERS]

    async def solver(self, user: str, name: str) -> Solver:
        if topology := software.topology_of(name):
            if name not in self._software:
                graph = await self._service.offloader.in_subprocess(user, software.perfect_graph, topology)
                self._software[name] = software.make_solver(name, topology, *graph)
            return self._software[name]
        if (qpu := await self._qpu()) and qpu.identity.name == name:
            return qpu
        raise JobNotFound(f"there is no solver {name!r:.80}")

    async def submit(self, user: str, submission: Submission, started: float) -> Status:
        solver = await self.solver(user, submission.solver.name)
        if submission.solver.version not in (None, solver.identity.version):
            raise InvalidRequest(
                f"the working graph of {solver.identity.name} has changed; make a new sampler"
            )
        if solver is self._hardware and await self._qpu_quota(user) == 0:
            raise QuotaExceeded("you have no QPU quota; ask the pool's admin")
        (body, context), key = translation.as_job(submission, solver), secrets.token_hex(16)
        while True:
            try:
                return _status(await self._service.admission.admit(user, key, body, True, 0, context))
            except (PoolBusy, PoolUnavailable):
                if time.monotonic() > started + _PATIENCE_SECONDS:
                    raise
                await asyncio.sleep(0.5)

    async def statuses(self, user: str, ids: list[str], wait: float) -> list[Status | None]:
        records = await self._jobs.read_many(ids, user, wait)
        return [_status(record) if record and record.context else None for record in records]

    async def recent(self, user: str) -> list[Status]:
        return [_status(record) for record in await self._jobs.page(user, "", 1000) if record.context]

    async def answer(self, user: str, problem_id: str) -> dict[str, Any]:
        require_result(record := await self._jobs.read(problem_id, user))
        if not (record.context and record.result):
            raise JobNotFound(f"problem {problem_id} has no answer")
        return await self._service.offloader.on_result(
            user, translation.as_answer, record.context, record.result, size=len(record.result)
        )

    async def cancel(self, user: str, problem_id: str) -> None:
        await self._jobs.cancel(problem_id, user)

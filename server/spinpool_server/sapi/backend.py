"""The Solver API over the pool's own admission, quotas, fair turns and ledger."""

import secrets
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import orjson

from spinpool.model.errors import (
    InvalidRequest,
    JobNotFound,
    NotConverged,
    PoolError,
    QuotaExceeded,
    ResultExpired,
)
from spinpool.model.limits import DEFAULT_KEEP_SECONDS
from spinpool.wire.packing import unpack
from spinpool.wire.solver_names import BOLTZMANN_SUFFIX, HYBRID_SOLVER, LISTED_SOLVERS
from spinpool_server.sapi import hybrid, software, translation
from spinpool_server.sapi.callers import patiently
from spinpool_server.sapi.wire import Context, Identity, Reference, Solver, State, Status, Submission
from spinpool_server.service import Service
from spinpool_store.overview import KnownDevice
from spinpool_store.records import Record

_STATES: dict[str, State] = {
    "queued": "PENDING",
    "running": "IN_PROGRESS",
    "done": "COMPLETED",
    "failed": "FAILED",
    "cancelled": "CANCELLED",
}
_PAGE = 200


def _why(record: Record, solver: str) -> str | None:
    if not (error := record.info.error):
        return None
    if solver not in software.NAMES or not isinstance(PoolError.from_details(error), NotConverged):
        return error.detail
    default = solver.removesuffix(BOLTZMANN_SUFFIX)
    return (
        f"{solver} did not converge to the Boltzmann distribution on this problem. Lower the parameter "
        f"`beta`. Or, if the samples need not be Boltzmann samples, use the solver {default} without `beta`"
    )


def _status(record: Record) -> Status:
    info, context = record.info, Context.model_validate(unpack(record.context))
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
        self._service, self._jobs, self._uploads = service, service.store.jobs, service.store.uploads
        self._device = KnownDevice()
        self._hardware: Solver | None = None

    async def _qpu(self) -> Solver | None:
        device = await self._service.store.overview.device()
        if device.version != self._device.version:
            self._hardware = None
        if (told := device.description) and not self._hardware:
            graph = (np.array(told["properties"][name]) for name in ("qubits", "couplers"))
            identity = Identity(name=told["name"], version={"graph_id": told["graph_id"]})
            self._hardware = Solver(identity, told["properties"], "The lab's QPU.", next(graph), next(graph))
        if self._hardware and self._hardware.online != device.is_served:
            self._hardware = replace(self._hardware, online=device.is_served)
        self._device = device
        return self._hardware

    async def _qpu_quota(self, user: str) -> float | None:
        return (await self._service.store.users.account(user)).quota.qpu_seconds

    async def solvers(self, user: str) -> list[Solver]:
        """Ocean picks from this list by itself, so a user who expects the QPU must find no imitation."""
        quota, qpu = await self._qpu_quota(user), await self._qpu()
        expects_qpu = quota or (quota is None and qpu)
        listed = [qpu] if expects_qpu else list(map(software.solver, LISTED_SOLVERS))
        return [*filter(None, listed), hybrid.solver(HYBRID_SOLVER)]

    async def solver(self, name: str) -> Solver:
        if name in software.NAMES:
            return software.solver(name)
        if name in hybrid.NAMES:
            return hybrid.solver(name)
        if (qpu := await self._qpu()) and qpu.identity.name == name:
            return qpu
        raise JobNotFound(f"there is no solver {name!r:.80}")

    async def _as_job(self, user: str, submission: Submission) -> tuple[bytes, bytes]:
        solver = await self.solver(submission.solver.name)
        name, data = solver.identity.name, submission.data
        types, encoding = (["bqm"], "ref") if name in hybrid.NAMES else (["ising", "qubo"], "qp")
        if submission.type not in types or data.format != encoding:
            raise InvalidRequest(f"{name} takes {' or '.join(types)} in the format {encoding}", field="type")
        if isinstance(data, Reference):
            upload = await self._uploads.read(user, data.data)
            return await self._service.offloader.on_result(
                user, hybrid.as_job, submission.model_dump(), upload, size=len(upload)
            )
        if submission.solver.version not in (None, solver.identity.version):
            raise InvalidRequest(f"the working graph of {name} has changed; make a new sampler")
        if solver is self._hardware and await self._qpu_quota(user) == 0:
            raise QuotaExceeded("you have no QPU quota; ask the pool's admin")
        return translation.as_job(submission, solver)

    async def submit(self, user: str, submission: Submission, started: float) -> Status:
        (body, context), key = await self._as_job(user, submission), secrets.token_hex(16)
        admit = partial(self._service.admission.admit, user, key, body, True, 0, bytes(context))
        record = await patiently(admit, started)
        sent = orjson.dumps(submission.model_dump(include={"data", "params"}))
        copy = await self._service.offloader.in_thread(user, zlib.compress, sent, 1)
        with suppress(PoolError):  # the job is accepted, whether or not there is room for this
            await self._uploads.begin(user, record.info.id, len(copy), DEFAULT_KEEP_SECONDS)
            await self._uploads.put(user, record.info.id, 1, copy)
        return _status(record)

    async def as_submitted(self, user: str, problem_id: str) -> tuple[str, dict[str, Any]]:
        """Who sent a problem, and its `data` and `params`."""
        (record,) = await self._jobs.read_many([problem_id], user)
        owner = record.info.user if record else user  # the admin may read anyone's
        with suppress(JobNotFound, InvalidRequest):
            return owner, orjson.loads(zlib.decompress(await self._uploads.read(owner, problem_id)))
        raise ResultExpired(f"the terms of problem {problem_id} are no longer kept")

    async def statuses(self, user: str, ids: list[str], wait: float) -> list[Status | None]:
        records = await self._jobs.read_many(ids, user, wait)
        return [_status(record) if record and record.context else None for record in records]

    async def recent(self, user: str, is_wanted: Callable[[Status], bool], most: int) -> list[Status]:
        """The newest first."""
        found: list[Status] = []
        before = ""
        with suppress(JobNotFound):  # the last page's end has expired meanwhile, as has all that is older
            while len(found) < most and (page := await self._service.store.search.page(user, before, _PAGE)):
                found += filter(is_wanted, (_status(record) for record in page if record.context))
                before = page[-1].info.id
        return found[:most]

    async def cancel(self, user: str, problem_id: str) -> Status:
        return _status(await self._jobs.cancel(problem_id, user))

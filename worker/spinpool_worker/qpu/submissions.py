"""Gets one answer from D-Wave and pays for it once, whatever dies on the way."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import dimod
import numpy as np
from dwave.cloud.exceptions import SolverFailureError, SolverOfflineError
from requests import RequestException

from spinpool.model.arrays import Spins
from spinpool.model.errors import InvalidRequest, JobFailed
from spinpool_engine.slices import Slices
from spinpool_engine.task import Journal
from spinpool_worker.qpu.device import BAD_TOKEN, OFFLINE, Device

Answer = tuple[Spins, dict[str, Any]]  # spins[read, qubit's label], and D-Wave's timing in microseconds

PATIENCE_SECONDS = 120.0


class GraphChanged(Exception):
    pass


class Order(NamedTuple):
    label: str
    build: Callable[[], dimod.BQM]
    parameters: dict[str, Any]
    seconds: float  # of QPU time, as estimated
    seconds_to_end: float  # for this and the rest of its job


def _from_sampleset(device: Device, answer: dimod.SampleSet) -> Answer:
    spins = np.zeros((len(answer), max(device.solver.nodes) + 1), np.int8)
    spins[:, list(answer.variables)] = answer.record.sample
    return spins, answer.info["timing"]


def _try_once(device: Device, journal: Journal, order: Order) -> Slices[Answer]:
    label = order.label
    # The intent is noted first: if the id is then lost, the label still finds the problem.
    problem_id = journal.note(label) or (device.find(label) if journal.note(f"{label} sent") else None)
    if not problem_id:
        bqm = order.build()
        journal.reserve(order.seconds_to_end, order.seconds)
        journal.note(f"{label} sent", "yes")
        try:
            problem_id, pending = yield from device.submit(bqm, label=label, **order.parameters)
        except (KeyError, TypeError) as error:  # Ocean could not encode it
            journal.reserve(0, 0)
            raise InvalidRequest(f"Ocean refused a parameter: {device.without_token(error)}") from None
        journal.note(label, problem_id)
        while not pending.done():
            time.sleep(0.005)
            yield
        return _from_sampleset(device, pending)
    try:
        answer = yield from device.fetch(problem_id)
    except JobFailed:
        journal.reserve(0, 0)
        raise
    return answer["solutions"], answer["timing"]


def obtain(device: Device, journal: Journal, order: Order) -> Slices[Answer]:
    failing_since, pause = None, 0.25
    while True:
        try:
            spins, timing = yield from _try_once(device, journal, order)
        except SolverOfflineError:
            journal.reserve(0, 0)
            raise JobFailed(OFFLINE) from None
        except RequestException as error:
            code, said = getattr(error, "error_code", None), device.without_token(error)
            if isinstance(error, SolverFailureError) or not journal.note(order.label):
                journal.reserve(order.seconds_to_end, 0)  # nothing is known to have run, so nothing is owed
            if code in (401, 403):
                raise JobFailed(BAD_TOKEN) from None
            if isinstance(error, SolverFailureError) or (code and code < 500 and code != 429):
                before = device.solver.graph_id
                with suppress(RequestException):
                    device.refresh()
                if device.solver.graph_id != before:
                    raise GraphChanged from None
                raise JobFailed(f"D-Wave refused the problem: {said}") from None
            failing_since = failing_since or time.monotonic()
            if time.monotonic() > failing_since + PATIENCE_SECONDS:
                trouble = (
                    "kept limiting the worker's rate" if code == 429 else f"could not be reached ({said})"
                )
                raise JobFailed(f"for {PATIENCE_SECONDS:.0f} seconds D-Wave {trouble}; try later") from None
            for _ in range(round(pause / 0.05)):
                time.sleep(0.05)
                yield
            pause = min(2 * pause, 10)
        else:
            journal.spend(order.label, timing["qpu_access_time"] / 1e6)
            return spins, timing

"""A stored result in brief. Of its samples, only a bounded part is read."""

from typing import Any

import numpy as np

from spinpool.model.result import Result
from spinpool.wire.files import SHOWN_VARIABLES
from spinpool.wire.status import ResultSummary
from spinpool.wire.summary import summarise
from spinpool_server.results.lazy import lazily, outline, read_array, read_rows
from spinpool_server.service import Service
from spinpool_store.records import Record

_NEEDED_WHOLE = ("energies", "counts", "log_z", "log_z_error", "beta")
_MOST_AVERAGED_SPINS = 2**22


def _means(samples: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    return np.average(samples[:, :SHOWN_VARIABLES], axis=0, weights=counts)


async def _add_variables(summary: ResultSummary, fields: dict[str, Any], service: Service, user: str) -> None:
    samples, best = fields["samples"], int(fields["energies"].argmin())
    if len(samples):
        summary.best_sample = (await read_rows(samples, best, 1))[0, :SHOWN_VARIABLES].tolist()
    if fields.get("marginals") is not None:
        summary.means = (await read_array(fields["marginals"][:SHOWN_VARIABLES])).tolist()
    elif 0 < np.prod(samples.shape) <= _MOST_AVERAGED_SPINS:
        means = await service.offloader.in_thread(user, _means, await read_array(samples), fields["counts"])
        summary.means = means.tolist()


async def summary_of(service: Service, user: str, record: Record) -> ResultSummary:
    async with service.downloads.alone(user):
        fields = await outline(await lazily(service.store.jobs.open_result(record, user)))
        fields |= {name: await read_array(fields[name]) for name in _NEEDED_WHOLE}
        summary = await service.offloader.in_thread(user, summarise, Result.model_construct(**fields))
        if fields["energies"].ndim == 1:
            await _add_variables(summary, fields, service, user)
    return summary

"""From a job's stored result to the Solver API's answer, a little at a time."""

import base64
import zlib
from collections.abc import AsyncIterator
from typing import Any

import numpy as np
import orjson

from spinpool.wire.packing import unpack
from spinpool_server.results.json_text import json_parts
from spinpool_server.results.lazy import BATCH_ENTRIES, Lazy, LazyArray, lazily, outline, read_array
from spinpool_server.sapi.wire import Context
from spinpool_store.results import StoredResult

_QPU_TIMES = (
    "qpu_access_time",
    "qpu_access_overhead_time",
    "qpu_programming_time",
    "qpu_sampling_time",
    "qpu_readout_time_per_sample",
    "qpu_delay_time_per_sample",
    "total_post_processing_time",
    "post_processing_overhead_time",
)


def _software_timing(context: Context, result: dict[str, Any]) -> dict[str, Any]:
    """Nothing else reaches a sample set's `info`, so this also says how the samples were drawn."""
    is_boltzmann = result["guarantee"] != "heuristic"
    return dict.fromkeys(_QPU_TIMES, 0.0) | {
        "qpu_anneal_time_per_sample": context.annealing_time,
        "software_time": 1e6 * result["timing"]["running"],
        "boltzmann": is_boltzmann,
        "anneal_sweeps": 0 if is_boltzmann else result["diagnostics"]["num_sweeps"],
    }


async def _solutions(samples: LazyArray | np.ndarray) -> AsyncIterator[bytes]:
    """As one text in base64, with each sample's bits filled up to whole bytes."""
    step = 3 * (1 + BATCH_ENTRIES // max(samples.shape[1], 1))  # base64 takes bytes in threes
    yield b'"'
    for first in range(0, len(samples), step):
        yield base64.b64encode(np.packbits(await read_array(samples[first : first + step]) > 0, axis=1).data)
    yield b'"'


async def _qp_answer(context: Context, result: dict[str, Any]) -> dict[str, Any]:
    """Its energies leave out the problem's offset, and its timing is in microseconds."""
    kept, counts = slice(context.max_answers), result.get("counts")
    energies = await read_array(result["energies"][kept])
    counts = np.ones(len(energies)) if counts is None else await read_array(counts[kept])
    arrays = {
        "active_variables": context.active,
        "energies": energies.astype("<f8").tobytes(),
        "num_occurrences": counts.astype("<i4").tobytes(),
    }
    return {
        "format": "qp",
        "num_variables": context.num_qubits,
        "timing": result["diagnostics"].get("device_timing") or _software_timing(context, result),
        **{name: base64.b64encode(data).decode() for name, data in arrays.items()},
        "solutions": _solutions(result["samples"][kept]),
        "offset": context.offset,
        "sampler": result["sampler"],
        "guarantee": result["guarantee"],
    }


class _Numbers(Lazy):
    def __init__(self, count: int) -> None:
        self._count = count

    async def batches(self) -> AsyncIterator[np.ndarray]:
        for first in range(0, self._count, BATCH_ENTRIES):
            yield np.arange(first, min(first + BATCH_ENTRIES, self._count))


def _array(values: Any, shape: list[int], kind: str) -> dict[str, Any]:
    return {"type": "array", "data": values, "data_type": kind, "shape": shape, "use_bytes": False}


def _bq_answer(context: Context, result: dict[str, Any]) -> dict[str, Any]:
    """A sample set, as `dimod.SampleSet.from_serializable` reads it."""
    size, microseconds = result["samples"].shape[1], round(1e6 * result["timing"]["running"])
    info = {"run_time": microseconds, "charge_time": microseconds, "qpu_access_time": 0}
    labels = orjson.Fragment(zlib.decompress(context.labels)) if context.labels else _Numbers(size)
    sample_set = {
        "type": "SampleSet",
        "version": {"sampleset_schema": "3.2.0"},
        "num_variables": size,
        "num_rows": 1,
        "variable_labels": labels,
        "variable_type": result["settings"]["vartype"],
        "sample_type": "int8",
        "sample_packed": False,
        "sample_data": _array(result["samples"], [1, size], "int8"),
        "vectors": {
            "energy": _array(result["energies"], [1], "float64"),
            "num_occurrences": _array([1], [1], "int64"),
        },
        "info": info | {"is_optimal": result["diagnostics"]["is_optimal"]},
    }
    return {"format": "bq", "data": sample_set}


async def answer(packed_context: bytes, stored: StoredResult) -> AsyncIterator[bytes]:
    """The answer's JSON."""
    context, result = Context.model_validate(unpack(packed_context)), await outline(await lazily(stored))
    fields = _bq_answer(context, result) if context.type == "bqm" else await _qp_answer(context, result)
    async for text in json_parts(fields):
        yield text

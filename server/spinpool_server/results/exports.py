"""A stored result as a CSV or NPZ file, a little at a time. The files are those of `--out`."""

import io
import math
from collections.abc import AsyncIterator, Callable
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib import format as npy

from spinpool.files import export, reports
from spinpool_server.problem_files import Source, names_in
from spinpool_server.results.json_text import as_json
from spinpool_server.results.lazy import BATCH_ENTRIES, lazily, outline, read_array, read_rows
from spinpool_server.service import Service
from spinpool_store.pieces import Buffer
from spinpool_store.records import Record

_MOST_LINES_AT_ONCE = 1000
_BYTES_A_NAME = 40  # as much work as this many bytes of a result


def csv_heading(variables: bytes, count: int, columns: list[str]) -> bytes:
    return export.csv_heading(columns, (names_in(variables) if variables else range(count))[:count])


def names_as_npy(variables: bytes) -> bytes:
    np.save(file := io.BytesIO(), names_in(variables), allow_pickle=False)
    return file.getvalue()


def _lines(values: np.ndarray) -> list[bytes]:
    """Each row's numbers, with commas between."""
    return as_json(np.ascontiguousarray(values.reshape(len(values), -1)))[2:-2].split(b"],[")


class _Sink(io.RawIOBase):
    """It cannot seek, so `ZipFile` never goes back to what has been taken."""

    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, data: Any) -> int:
        self._held += data
        return len(data)

    def take(self) -> bytearray:
        taken, self._held = self._held, bytearray()
        return taken


class Export:
    def __init__(self, service: Service, user: str, record: Record, source: Source | None) -> None:
        self._service, self._user, self._record, self._source = service, user, record, source
        self._names = source.variables if source else b""

    async def _contents(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """What was found, without the variables' names; and the result's fields, unless it is a solution."""
        fields = await outline(await lazily(self._service.store.jobs.open_result(self._record, self._user)))
        if not self._source:
            return fields, fields
        energies = fields["energies"] = await read_array(fields["energies"])
        if fields["sampler"] != "solve":
            return reports.sampled(self._source.file, (), fields), fields
        (sample,) = await read_rows(fields["samples"], best := int(energies.argmin()), 1)
        return reports.solved(
            self._source.file, (), float(energies[best]), sample, fields["diagnostics"]
        ), None

    async def _on_names(self, function: Callable[..., bytes], count: int, *args: object) -> Buffer:
        offloader = self._service.offloader
        return await offloader.on_result(self._user, function, self._names, *args, size=count * _BYTES_A_NAME)

    async def csv(self) -> AsyncIterator[Buffer]:
        """A line for each read. In a batch, the first column numbers the rows."""
        columns, samples = export.table((await self._contents())[0])
        *batch, reads = columns["energy"].shape
        total, width = math.prod(batch) * reads, samples.shape[-1] if samples.shape[-2] else 0
        yield await self._on_names(csv_heading, width, width, ["row"] * bool(batch) + list(columns))
        # Each column is far from the samples in the store, so it is read in long runs.
        for start in range(0, total, BATCH_ENTRIES):
            end = min(start + BATCH_ENTRIES, total)
            values = [np.arange(start, end) // reads] * bool(batch)
            values += [
                await read_rows(each.reshape((total,)), start, end - start) for each in columns.values()
            ]
            step = max(min(BATCH_ENTRIES // max(width, 1), _MOST_LINES_AT_ONCE), 1)
            for first in range(start, end, step):
                count = min(step, end - first)
                cells = [each[first - start :][:count] for each in values]
                if width:
                    cells.append(await read_rows(samples.reshape((total, width)), first, count))
                yield b"".join(b",".join(line) + b"\r\n" for line in zip(*map(_lines, cells), strict=True))
                await self._service.downloads.turn(self._user)

    async def _npy(self, array: Any) -> AsyncIterator[Buffer]:
        array = array if hasattr(array, "reshape") else np.asarray(array)
        header = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
        npy.write_array_header_1_0(head := io.BytesIO(), header)
        yield head.getvalue()
        flat = array.reshape((math.prod(array.shape),))
        for first in range(0, len(flat), BATCH_ENTRIES):
            yield (await read_rows(flat, first, BATCH_ENTRIES)).tobytes()

    async def _names_npy(self, count: int) -> AsyncIterator[Buffer]:
        whole = await self._on_names(names_as_npy, count)
        for first in range(0, len(whole), BATCH_ENTRIES):
            yield whole[first : first + BATCH_ENTRIES]

    async def npz(self) -> AsyncIterator[Buffer]:
        entries = {name: self._npy(array) for name, array in export.arrays(*await self._contents()).items()}
        if self._source:
            entries["variables"] = self._names_npy(self._source.file.num_variables)
        with ZipFile(sink := _Sink(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, parts in entries.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    async for part in parts:
                        entry.write(part)
                        yield sink.take()
                        await self._service.downloads.turn(self._user)  # long runs compress to nothing
        yield sink.take()

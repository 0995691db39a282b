"""A result that is written a little at a time reads as one that is written at once."""

import asyncio
import json

import numpy as np
import pytest

from spinpool.wire.packing import pack
from spinpool_server.results.json_text import json_parts
from spinpool_server.results.lazy import lazily, outline, read_array

RNG = np.random.default_rng(0)


class Stored:
    def __init__(self, value):
        self._data, self.longest_read = pack(value), 0

    async def read(self, start, count):
        self.longest_read = max(self.longest_read, count)
        return bytearray(self._data[start : start + count])


def spins(*shape):
    return RNG.choice(np.int8([-1, 1]), shape)


VALUES = {
    "rows that end inside a byte": spins(30_011, 7),
    "rows longer than a batch": spins(2, 3, 40_001),
    "bits": (spins(50_000, 1) > 0).astype(np.int8),
    "numbers": [RNG.normal(size=(3, 70_000)), RNG.integers(9, size=5000), np.arange(2000, dtype=np.float32)],
    "no entries": [np.zeros((3, 0, 5)), np.array(1.5), [], {}, RNG.normal(size=600)],
    "a long list": [[n, None, str(n)] for n in range(20_000)],
    "a large map": {"clamp": {str(n): spins(3) for n in range(3000)}, "states": spins(300, 300), "last": 1},
    "long text": {'"é' * 9000: "\n" * 20_000},
}


@pytest.mark.parametrize("name", VALUES)
def test_the_json_is_the_same_and_no_part_is_large(name):
    value = {"before": 1, "value": VALUES[name], "after": [True]}
    stored = Stored(value)

    async def parts():
        return [part async for part in json_parts({"result": await lazily(stored)})]

    written = asyncio.run(parts())
    assert json.loads(b"".join(written)) == json.loads(
        json.dumps({"result": value}, default=np.ndarray.tolist)
    )
    assert max(map(len, written)) < 700_000 and stored.longest_read < 300_000


def test_an_outline_reads_only_the_rows_that_are_asked_for():
    samples = spins(9000, 101)
    stored = Stored({"samples": samples, "notes": {"rows": list(range(5000))}})

    async def some():
        found = await outline(await lazily(stored))
        return await read_array(found["samples"][10:][3:8]), found["notes"]

    rows, notes = asyncio.run(some())
    assert np.array_equal(rows, samples[13:18]) and notes == {"rows": list(range(5000))}
    assert stored.longest_read < 5000

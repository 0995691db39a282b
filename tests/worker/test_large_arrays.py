"""The worker's way with large arrays gives just what the plain encoding does."""

import numpy as np

import spinpool
from spinpool.wire.packing import pack, unpack
from spinpool_worker.large_arrays import pack_result, unpack_request

RNG = np.random.default_rng(0)


def test_a_large_request_reads_the_same():
    problem = {
        "h": RNG.normal(size=(3, 50_001)),
        "J": RNG.normal(size=70_000).astype(np.float32),
        "edges": RNG.integers(9, size=(70_000, 2), dtype=np.int32),
        "offset": np.array(0.5),
    }
    options = {
        "initial_states": RNG.choice(np.int8([-1, 1]), size=(700, 1001)),
        "clamp": {str(index): index for index in range(40)},
        "schedule": [[index, 0.5] for index in range(3000)],
        "none": {},
    }
    payload = pack({"label": "é" * 1000, "problem": problem, "options": options, "seed": None})
    request = unpack_request(bytearray(payload))
    np.testing.assert_equal(request, unpack(payload))
    assert pack(request) == payload
    assert request["problem"]["h"].flags.aligned and request["problem"]["h"].flags.writeable


def test_a_large_result_has_the_same_bytes():
    result = spinpool.Engine().sample([0.1, 0.2])
    result.energies, result.marginals = RNG.normal(size=(301, 1000)).T, RNG.normal(size=200_000)
    assert isinstance(pack_result(result), bytearray) and pack_result(result) == pack(result)

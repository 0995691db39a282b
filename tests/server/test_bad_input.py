"""Bad input is refused by field and cause, and nothing is queued."""

import gzip
import json
import zlib

import pytest

from spinpool.model.limits import MAX_BODY_BYTES
from tests.support.pools import CHAIN

NAN, INF = float("nan"), float("inf")


def problem(**changes):
    return {"problem": CHAIN | changes}


def model(**changes):
    return {"model": {"W": [[1, 2]]} | changes}


CASES = [
    (problem(h=[0, NAN, 0]), 422, "problem.h[1]", "finite"),
    (problem(J=[[0, 0], [0, -INF]]), 422, "problem.J[1][1]", "finite"),
    (problem(offset=NAN), 422, "problem.offset", "finite"),
    (problem(h=[0, 1e200, 0]), 422, "problem.h[1]", "at most 1e+100"),
    (problem(h=[0, "1", 0]), 422, "problem.h[1]", "must be a number"),
    (problem(h=[0, None, True]), 422, "problem.h[1]", "must be a number"),
    (problem(h=[[0, 0, 0], [0, 0]]), 422, "problem.h[1]", "length 3"),
    (problem(h=[[[[0, 0, 0]]]]), 422, "problem.h", "at most 2"),
    (problem(h=1), 422, "problem.h", "must be a list"),
    (problem(h=[[0] * 3] * 2, J=[[0, 0]] * 3), 422, "problem.J", "do not broadcast: h (2,), J (3,)"),
    (problem(J=[1]), 422, "problem.J", "1 given for 2 edges"),
    (problem(edges=[[0, 1], [1, 3]]), 422, "problem.edges[1][1]", "out of range"),
    (problem(edges=[[-1, 1], [1, 2]]), 422, "problem.edges[0][0]", "out of range"),
    (problem(edges=[[0, 1.5], [1, 2]]), 422, "problem.edges[0][1]", "index"),
    (problem(edges=[[0, 1, 2]]), 422, "problem.edges", "pairs"),
    (problem(vartype="spin"), 422, "problem.vartype", "'SPIN' or 'BINARY'"),
    (problem(Q=[]), 422, "problem.Q", "unknown"),
    ({"problem": {}}, 422, "problem.h", "required"),
    ({}, 422, "problem", "exactly one"),
    (problem() | model(), 422, "problem", "exactly one"),
    ([], 422, "body", "object"),
    (problem() | {"reads": 5}, 422, "reads", "did you mean 'num_reads'"),
    (problem() | {"sampler": "chian"}, 422, "sampler", "did you mean 'chain'"),
    (problem() | {"options": {"beta": 2}}, 422, "options.beta", "unknown"),
    (problem() | {"sampler": "chain", "options": {"num_sweeps": 2}}, 422, "options.num_sweeps", "unknown"),
    (problem() | {"sampler": "neal", "options": {"num_sweeps": 0}}, 422, "options.num_sweeps", "1"),
    (problem() | {"beta": -1}, 422, "beta", "0"),
    (problem() | {"beta": NAN}, 422, "beta", "finite"),
    (problem() | {"num_reads": 0}, 422, "num_reads", "1"),
    (problem() | {"num_reads": True}, 422, "num_reads", "integer"),
    (problem() | {"seed": -1}, 422, "seed", "0"),
    (problem() | {"seed": 2**63}, 422, "seed", str(2**63 - 1)),
    (problem() | {"num_reads": 10**30}, 413, "num_reads", "limit"),
    (problem(h=[0] * 1000) | {"num_reads": 10**6}, 413, "num_reads", "limit of 100,000,000"),
    (problem(h=[[0] * 3] * 1000, J=[[[0, 0]]] * 1000), 413, "problem.J", "1,000,000 rows"),
    (
        problem(h=[0] * 10**4) | {"sampler": "gibbs", "options": {"num_sweeps": 10**10}},
        413,
        "options.num_sweeps",
        "spin updates",
    ),
    (problem() | {"label": "x" * 1025}, 422, "label", "1024"),
    (problem(h=[0] * 1_000_001), 413, "problem.h", "1,000,001 variables"),
    (model(W=[1, 2]), 422, "model.W", "matrix"),
    (model(W=[[1, NAN]]), 422, "model.W[0][1]", "finite"),
    (model(W=[[1e100], [1e100]], visible=[1, 1]), 422, "model", "QUBO that it stands for"),
    (model(U=[[1]]), 422, "model.U", "(2, 2)"),
    (model(visible=[[1, 0]]), 422, "model.visible", "(1,)"),
    (model(visible=[[1], [-1]]), 422, "model.visible[1][0]", "0 or 1"),
]


@pytest.fixture(autouse=True)
def _nothing_is_queued(rest):
    before = rest.get("/v1/jobs", params={"limit": 1}).json()
    yield
    assert [job["id"] for job in rest.get("/v1/jobs", params={"limit": 1}).json()] == [
        job["id"] for job in before
    ]


def check(reply, status, field, cause):
    details = reply.json()
    assert reply.headers["content-type"] == "application/problem+json"
    assert (reply.status_code, details["status"], details["field"]) == (status, status, field)
    assert field in details["detail"]
    assert cause in details["detail"]


@pytest.mark.parametrize(("body", "status", "field", "cause"), CASES, ids=[case[2] for case in CASES])
def test_a_bad_request(rest, body, status, field, cause):
    check(rest.post("/v1/jobs", content=json.dumps(body)), status, field, cause)


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff\xfe", b"[" * 100_000, b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff"]
)
@pytest.mark.parametrize("kind", ["json", "msgpack"])
def test_a_body_that_does_not_parse(rest, body, kind):
    reply = rest.post("/v1/jobs", content=body, headers={"Content-Type": f"application/{kind}"})
    check(reply, 422, "body", "")


def too_many_spaces():
    yield from [b" " * 2**16] * (MAX_BODY_BYTES // 2**16)
    yield b" "


def test_a_compressed_body_that_grows_too_large(rest):
    packer = zlib.compressobj(1, wbits=31)
    body = b"".join(map(packer.compress, too_many_spaces())) + packer.flush()
    reply = rest.post("/v1/jobs", content=body, headers={"Content-Encoding": "gzip"})
    check(reply, 413, "body", "once decompressed")


@pytest.mark.parametrize("declared", [True, False])
def test_an_oversized_body(rest, declared):
    headers = {"Content-Length": str(MAX_BODY_BYTES + 1)} if declared else {}
    check(rest.post("/v1/jobs", content=too_many_spaces(), headers=headers), 413, "body", "MiB")


@pytest.mark.parametrize("wait", ["-1", "nan", "1e9", "soon"])
def test_a_bad_wait(rest, wait):
    check(rest.post("/v1/jobs", params={"wait": wait}, json=problem()), 422, "wait", "should be")


@pytest.mark.parametrize(
    ("encoding", "body", "status", "cause"),
    [
        ("deflate", zlib.compress(json.dumps(problem()).encode())[:-3], 422, "not one whole"),
        ("gzip", b"{}", 422, "not valid gzip"),
        ("gzip", gzip.compress(b"[" + b"[]," * 5_000_000, 1), 413, "lists and objects"),
    ],
    ids=["cut short", "not gzip", "many lists"],
)
def test_a_bad_compressed_body(rest, encoding, body, status, cause):
    check(rest.post("/v1/jobs", content=body, headers={"Content-Encoding": encoding}), status, "body", cause)

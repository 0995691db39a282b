"""A light user's small calls, beside other users' downloads and open waits. Each row has a new pool."""

import asyncio
import multiprocessing
import resource
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

import spinpool
from benchmarks.common import print_table
from benchmarks.sharing import watching
from spinpool.wire.packing import MSGPACK
from spinpool_server.sharing.accepting import raise_file_limit
from spinpool_store.leases import LeaseStore
from tests.support.pools import CHAIN, Parts, new_user, wait_until


class Crowd(NamedTuple):
    requests: int
    users: int = 1
    accept: str = MSGPACK
    stalls: bool = False
    wait: int = 0  # seconds, for an open job; with none, they download a result
    seconds: int = 60  # after which they leave
    files: int | None = None  # the server's limit


CROWDS = {
    "Nothing": Crowd(0),
    "100 downloads": Crowd(100),
    "The same, by 10 users": Crowd(100, 10),
    "100 downloads as JSON, for 10 s": Crowd(100, accept="*/*", seconds=10),
    "The same, by 10 users who read nothing": Crowd(100, 10, "*/*", stalls=True, seconds=10),
    "5,000 waits of 10 s": Crowd(5000, wait=10),
    "5,000 waits, by 10 users": Crowd(5000, 10, wait=10),
    "5,000 waits, where the server may open 1,024 files": Crowd(5000, wait=10, files=1024),
}


async def _ask(port: int, token: str, job_id: str, crowd: Crowd) -> str:
    """Bare HTTP, since full clients would take the cores from what is being measured."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**18)
    headers = (
        f"Host: pool\r\nAuthorization: Bearer {token}\r\nAccept: {crowd.accept}\r\nConnection: close\r\n"
    )
    writer.write(f"GET /v1/jobs/{job_id}?wait={crowd.wait} HTTP/1.1\r\n{headers}\r\n".encode())
    status = "no reply yet"
    with closing(writer), suppress(TimeoutError):
        async with asyncio.timeout(crowd.seconds):
            status = (await reader.readline())[9:12].decode() or "closed"
            await asyncio.sleep(crowd.seconds * crowd.stalls)
            while await reader.read(2**20):
                pass
    return status


def _gather(port: int, jobs: list[tuple[str, str]], crowd: Crowd) -> Counter[str]:
    async def ask_all() -> list[str]:
        await asyncio.sleep(1)
        return await asyncio.gather(*(_ask(port, *jobs[n % len(jobs)], crowd) for n in range(crowd.requests)))

    return Counter(asyncio.run(ask_all()))


def _job_of(user: spinpool.Client, crowd: Crowd) -> tuple[str, str]:
    if crowd.wait:  # nobody takes this job, so it stays open and costs the light user no turns
        return user.token, user.submit(**CHAIN, sampler="qpu").id
    job = user.submit(np.zeros(1000), num_reads=100_000)  # 13 MB, or 250 MB as JSON
    wait_until(lambda: user.jobs()[0].status == "done")
    return user.token, job.id


def _row(crowd: Crowd, process: ProcessPoolExecutor) -> list[str]:
    with Parts(threads=1) as parts:
        if crowd.files:
            parts.kill(parts.server)
            limit = (crowd.files, crowd.files)
            parts.server = parts.start_server(
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit)
            )
        worker = parts.start_worker()
        parts.client.sample(**CHAIN)
        LeaseStore(parts.redis_url, "idle", "qpu", ["qpu"]).beat()
        jobs = [_job_of(new_user(parts.client, qpu_seconds=60), crowd) for _ in range(crowd.users)]
        replies = process.submit(_gather, parts.port, jobs, crowd)
        figures = watching.watch(parts, [worker], replies.done)
    return [", ".join(f"{code}: {count:,}" for code, count in sorted(replies.result().items())), *figures]


def main() -> None:
    raise_file_limit()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(_gather, 0, [], Crowd(0)).result()
        rows = [[name, *_row(crowd, process)] for name, crowd in CROWDS.items()]
    print_table("A small call on one worker, every 20 ms", ["beside", "its replies", *watching.HEADER], rows)

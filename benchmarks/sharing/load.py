"""100 clients at once, on a pool and then on stock RQ, each with two workers."""

import asyncio
import json
import sys
import time
from collections import Counter
from collections.abc import Callable

import psutil

from benchmarks.common import chain_batch, print_table
from tests.support.pools import Parts, free_port, new_user

CLIENTS, USERS, MINUTES = 100, 10, 7
_POLL_SECONDS = 0.05
_h, _edges, _J = chain_batch(1, 32)
BODY = json.dumps(
    {
        "problem": {"h": _h[0].tolist(), "edges": _edges.tolist(), "J": _J.tolist()},
        "num_reads": 10,
        "keep_seconds": 10,
    }
)


async def _client(port: int, token: str, until: float, tally: Counter[str]) -> None:
    """Bare HTTP, since 100 full clients would take the cores from what is being measured."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def ask(request: str, body: str = "") -> dict[str, str]:
        headers = f"Host: pool\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n"
        writer.write(f"{request} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        return json.loads(await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0])))

    while time.monotonic() < until:
        job = await ask("POST /v1/jobs?wait=30", BODY)
        while job["status"] in ("queued", "running"):
            await asyncio.sleep(_POLL_SECONDS)
            job = await ask(f"GET /v1/jobs/{job['id']}")
        tally[str(job["status"])] += 1
    writer.close()


async def _drive(
    port: int, tokens: list[str], minutes: int, each_minute: Callable[[int], None]
) -> tuple[float, Counter[str]]:
    tally, started = Counter[str](), time.monotonic()
    clients = asyncio.gather(
        *(_client(port, tokens[n % len(tokens)], started + 60 * minutes, tally) for n in range(CLIENTS))
    )
    for minute in range(1, minutes + 1):
        await asyncio.sleep(started + 60 * minute - time.monotonic())
        each_minute(minute)
    await clients
    return tally["done"] / (time.monotonic() - started), tally


def main() -> None:
    with Parts(threads=1, warm_up=1) as parts:
        workers, memory = [parts.start_worker() for _ in range(2)], []

        def note_memory(minute: int) -> None:
            sizes = [psutil.Process(process.pid).memory_info().rss for process in (parts.server, *workers)]
            memory.append(
                [str(minute), *(f"{size / 1e6:.0f}" for size in (*sizes, parts.redis.info()["used_memory"]))]
            )

        tokens = [new_user(parts.client).token for _ in range(USERS)]
        ours = asyncio.run(_drive(parts.port, tokens, MINUTES, note_memory))
    with Parts() as parts:
        parts.kill(parts.server)
        port, stock = free_port(), [sys.executable, "-m", "benchmarks.sharing.stock_rq", parts.redis_url]
        for words in ([], [], [str(port)]):
            parts.start([*stock, *words])
        time.sleep(15)
        theirs = asyncio.run(_drive(port, [""], 1, lambda minute: None))
    runs = {f"spinpool, {MINUTES} minutes": ours, "Forking RQ with 50 ms polls, 1 minute": theirs}
    rows = [
        [name, f"{rate:.0f}", f"{rate / theirs[0]:.1f}", str(dict(tally))]
        for name, (rate, tally) in runs.items()
    ]
    print_table(f"{CLIENTS} clients", ["service", "jobs a second", "ratio", "outcomes"], rows)
    print_table("Megabytes", ["minute", "server", "worker", "worker", "data in Redis"], memory)

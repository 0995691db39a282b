"""Each process's memory over 20,000 training-sized jobs, and what Redis holds during and after them."""

import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import redis

import spinpool
from benchmarks.common import chain_batch, print_table

JOBS, EVERY = 20_000, 4_000


def main() -> None:
    batch = chain_batch(64)
    echo = subprocess.Popen([sys.executable, "-m", "benchmarks.echo"], stdout=subprocess.PIPE, text=True)
    try:
        url = echo.stdout.readline().strip()
        with spinpool.local() as pool, httpx.Client(trust_env=False, timeout=30) as http:
            supervisor = next(child for child in psutil.Process().children() if "up" in child.cmdline())
            store, server, worker = sorted(supervisor.children(), key=lambda child: child.pid)
            watched = {"client": psutil.Process(), "up": supervisor, "server": server, "worker": worker}
            watched |= {"Redis": store, "FastAPI echo": psutil.Process(echo.pid)}
            connection = redis.Redis(unix_socket_path=str(Path(store.cwd()) / "redis.sock"))
            started, rows = time.monotonic(), []

            def note(label: str) -> None:
                sizes = [process.memory_info().rss for process in watched.values()]
                sizes.append(connection.info("memory")["used_memory"])
                rows.append(
                    [label, f"{time.monotonic() - started:.0f}", *(f"{size / 1e6:.0f}" for size in sizes)]
                )

            for job in range(1, JOBS + 1):
                pool.sample(*batch, num_reads=1)
                http.post(url, content=batch[0].tobytes())
                if job == 100 or job % EVERY == 0:
                    note(f"{job:,} jobs")
            for label, seconds in {"results expired": 65, "records expired": 300}.items():
                time.sleep(seconds)
                note(label)
    finally:
        echo.terminate()
    print_table("Resident megabytes", ["after", "seconds", *watched, "data in Redis"], rows)


if __name__ == "__main__":
    main()

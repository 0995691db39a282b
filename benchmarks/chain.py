"""The chain sampler beside Ocean's exact sampler, and a round trip beside a bare FastAPI echo."""

import subprocess
import sys

import httpx
from dwave.samplers import TreeDecompositionSampler

import spinpool
from benchmarks.common import as_bqm, chain_batch, in_process, interleaved, print_table, processor


def main() -> None:
    h, edges, J = chain_batch(64)
    many = chain_batch(4096)
    models, peer, order = [as_bqm(row, edges, J) for row in h], TreeDecompositionSampler(), list(range(128))

    def ocean() -> None:
        # At its fastest: models built beforehand, the order given, and no marginals.
        for model in models:
            peer.sample(model, num_reads=1, elimination_order=order, marginals=False)

    kernel = interleaved({"ours": lambda: in_process(*many, num_reads=1), "peer": ocean}, rounds=20, burst=3)
    ours, theirs = kernel["ours"] / 4096, kernel["peer"] / 64
    print_table(
        f"One read of a 128-spin chain, in process, on {processor()}",
        ["sampler", "microseconds a row", "ratio"],
        [
            ["`chain`, 4,096 rows a job", f"{ours * 1e6:.2f}", "1"],
            ["`TreeDecompositionSampler`", f"{theirs * 1e6:.0f}", f"{theirs / ours:,.0f}"],
        ],
    )

    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.echo"], stdout=subprocess.PIPE, text=True
    ) as echo:
        try:
            url, body = echo.stdout.readline().strip(), h.tobytes()
            with spinpool.local() as pool, httpx.Client(trust_env=False, timeout=30) as http:
                calls = {
                    "FastAPI echo of the same bytes": lambda: http.post(url, content=body),
                    "`pool.sample`": lambda: pool.sample(h, edges, J, num_reads=1),
                    "`TreeDecompositionSampler` in process, row by row": ocean,
                }
                trips = interleaved(calls, rounds=10, burst=30)
        finally:
            echo.terminate()
    rows = [[name, f"{s * 1e3:.2f}", f"{s / trips['`pool.sample`']:.2f}"] for name, s in trips.items()]
    print_table("A 64 x 128 chain batch, from call to numpy result", ["call", "median ms", "ratio"], rows)


if __name__ == "__main__":
    main()

"""The textbook service: FastAPI, RQ's forking worker, and a client that polls. It runs the same sampler."""

import sys
from typing import Any

import numpy as np
import redis
import uvicorn
from fastapi import FastAPI
from rq import Queue, Worker
from rq.serializers import JSONSerializer

from benchmarks.common import in_process


def sample(request: dict[str, Any]) -> list[list[int]]:
    terms = (np.array(request["problem"][name]) for name in ("h", "edges", "J"))
    return in_process(*terms, num_reads=request["num_reads"]).samples.tolist()


def _app(queue: Queue) -> FastAPI:
    app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})

    @app.post("/v1/jobs")
    def submit(request: dict[str, Any]) -> dict[str, Any]:
        return {"id": queue.enqueue(f"{__spec__.name}.sample", request, result_ttl=10).id, "status": "queued"}

    @app.get("/v1/jobs/{id}")
    def read(id: str) -> dict[str, Any]:
        job = queue.fetch_job(id)
        return (
            {"id": id, "status": "done", "result": job.return_value()}
            if job.is_finished
            else {"id": id, "status": "queued"}
        )

    return app


if __name__ == "__main__":
    queue = Queue(connection=redis.Redis.from_url(sys.argv[1]), serializer=JSONSerializer)
    if len(sys.argv) > 2:
        uvicorn.run(
            _app(queue), host="127.0.0.1", port=int(sys.argv[2]), log_level="warning", timeout_keep_alive=75
        )
    else:
        from benchmarks.sharing import stock_rq

        stock_rq.sample(
            {"problem": {"h": [0, 0], "edges": [[0, 1]], "J": [1]}, "num_reads": 1}
        )  # forks start warm
        Worker(queue, connection=queue.connection, serializer=JSONSerializer).work(logging_level="WARNING")

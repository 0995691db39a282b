"""The floor for a round trip: a FastAPI route that reads a body and answers with bytes."""

import sys

import uvicorn
from fastapi import FastAPI, Request, Response

from spinpool_server.listening import LOOPBACK, listen

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


@app.post("/")
async def echo(request: Request) -> Response:
    return Response((await request.body())[:8192])


if __name__ == "__main__":
    listener = listen(LOOPBACK, 0)
    print(f"http://{LOOPBACK}:{listener.getsockname()[1]}")
    sys.stdout.flush()
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=75)).run([listener])

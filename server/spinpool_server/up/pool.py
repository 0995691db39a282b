"""Starts a pool's parts in order, keeps them running, and stops them in reverse."""

import os
import select
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import httpx

from spinpool.model.errors import PoolError, PoolUnavailable
from spinpool_server.listening import LOOPBACK, listen
from spinpool_server.settings import UpSettings
from spinpool_server.up import append_only_file, data_dir, redis_server
from spinpool_server.up.processes import Child, stop
from spinpool_store.checks import check_store

# -P: a file in the working directory must not stand in for a library.
_SPINPOOL = [sys.executable, "-P", "-m", "spinpool"]
_DRAIN_SECONDS = 2
_SECRETS = ("SPINPOOL_TOKEN", "DWAVE_API_TOKEN")  # not for every part to see


class _Stopped(Exception):
    pass


class _Supervisor:
    def __init__(self, watch_stdin: bool) -> None:
        self.children: list[Child] = []
        self._watched = [sys.stdin] if watch_stdin else []
        self._signalled = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
                signal.signal(number, self._note_signal)

    def _note_signal(self, *_: object) -> None:
        self._signalled = True

    def _pause(self, seconds: float) -> None:
        if select.select(self._watched, [], [], seconds)[0] or self._signalled:
            raise _Stopped

    def start_up(self, is_ready: Callable[[], bool], hint: str) -> None:
        while not is_ready():
            self._pause(0.02)
            for child in self.children:
                if not (child.is_running or child.restart_if_mended()):
                    raise PoolError(f"{child.name} exited while starting; {hint}")

    def keep_running(self) -> None:
        while True:
            self._pause(0.1)
            for child in self.children:
                child.keep_running()


def _store_answers(url: str) -> bool:
    with suppress(PoolUnavailable):
        check_store(url)
        return True
    return False


def _is_healthy(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/healthz").is_success
    return False


def _start_redis(stack: ExitStack, supervisor: _Supervisor, folder: Path, memory: int | None) -> str:
    folder.mkdir(mode=0o700, exist_ok=True)
    socket = stack.enter_context(redis_server.socket_path(folder))
    # Redis would cut a log that ends early by itself, but keep no copy.
    command = [*redis_server.command(folder, socket, memory), "--aof-load-truncated", "no"]
    redis = Child("Redis", command, os.environ, mend=partial(append_only_file.mend, folder))
    supervisor.children.append(redis)
    stack.callback(stop, [redis], patience=20)
    url = redis_server.socket_url(socket)
    supervisor.start_up(lambda: _store_answers(url), f"see {folder / 'redis.log'}")
    return url


def run_pool(
    port: int, folder: Path, workers: int, redis_url: str | None, settings: UpSettings, temporary: bool
) -> None:
    """A `temporary` pool serves one Python program: it prints only its URL, and goes when stdin closes."""
    supervisor, folder = _Supervisor(watch_stdin=temporary), folder.resolve()
    with suppress(_Stopped), ExitStack() as stack:
        if temporary:  # a folder of its own making, so that nothing else can be removed with it
            folder = Path(tempfile.mkdtemp(prefix="spinpool-", dir=folder))
            stack.callback(shutil.rmtree, folder)
        stack.enter_context(data_dir.locked(folder))
        # Held here, so that callers wait in the backlog while the server restarts.
        listener = stack.enter_context(listen(LOOPBACK, port))
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        token_source = "SPINPOOL_TOKEN" if settings.token else folder / "token"
        token = settings.token.get_secret_value() if settings.token else data_dir.kept_token(folder / "token")
        if not temporary:
            stack.enter_context(data_dir.announced(url, token))
        local_store = {} if redis_url else {"SPINPOOL_REDIS_DIR": str(folder / "redis")}
        if redis_url:
            check_store(redis_url)
            shown_redis = "as given"  # it may hold a password
        else:
            shown_redis = redis_url = _start_redis(stack, supervisor, folder / "redis", settings.redis_memory)

        env = {
            "SPINPOOL_DRAIN_SECONDS": str(0 if temporary else _DRAIN_SECONDS),
            "SPINPOOL_WARM_UP": str(not temporary),
            "SPINPOOL_LOG_LEVEL": "ERROR" if temporary else "WARNING",  # a program sees its failures itself
            **{name: value for name, value in os.environ.items() if name not in _SECRETS},
            "SPINPOOL_REDIS_URL": redis_url,
        }
        server_env = env | local_store | {"SPINPOOL_TOKEN": token, "SPINPOOL_EXPECTED_WORKERS": str(workers)}
        fd = listener.fileno()
        parts = [Child("the server", [*_SPINPOOL, "server", "--fd", str(fd)], server_env, [fd])]
        stack.callback(stop, parts, patience=float(env["SPINPOOL_DRAIN_SECONDS"]) + 4)
        parts += (Child(f"worker {n + 1}", [*_SPINPOOL, "worker"], env) for n in range(workers))
        supervisor.children += parts

        if not temporary:
            print(
                "Starting. The first start compiles the samplers, which can take a few minutes.",
                file=sys.stderr,
            )
        with httpx.Client(base_url=url, trust_env=False, timeout=0.5) as http:
            supervisor.start_up(lambda: _is_healthy(http), "its message is above")
        banner = (
            f"spinpool is ready at {url} with {workers} worker{'s' * (workers != 1)}. Ctrl-C stops it.\n"
            f"  dashboard {url}/\n"
            f"  API docs  {url}/docs\n  token     in {token_source}\n  data      {folder}\n"
            f"  Redis     {shown_redis}\n"
            "Leave this running, and try `spinpool status` in another terminal. Your commands and\n"
            "spinpool.Client() find this pool by themselves. The dashboard asks for the token."
        )
        print(url if temporary else banner, flush=True)
        supervisor.keep_running()

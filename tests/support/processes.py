"""Starts Python processes by forking one that has already imported everything, which saves seconds for each.

They are real processes, with their own pid, streams, signals and exit. Where there is no fork server (outside
pytest, or off Linux), they are new interpreters. A test of what gets imported must use `subprocess`.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
_ADDRESS = "TESTS_FORK_SERVER"
_PRELOADED = [
    "dwave.system",
    "matplotlib.backends.backend_agg",
    "matplotlib.figure",
    "spinpool.cli.main",
    "spinpool.learn",
    "spinpool.ocean",
    "spinpool_server.app",
    "spinpool_server.up.pool",
    "spinpool_worker.service",
]
# These are read at start-up or on import, so a change to one takes a new interpreter.
_READ_EARLY = ("PYTHON", "NUMBA_", "LD_", "HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME")
_LONGEST_MESSAGE = 2**18
_FIRST_ENVIRONMENT = {}


def _read_early(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_EARLY)}


class _Forked:
    """The part of `Popen` that tests use."""

    def __init__(self, command, env, cwd=".", stdin=None, stdout=None, stderr=None):
        self.args, self.returncode = command, None
        self._link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._link.connect(os.environ[_ADDRESS])
        order = json.dumps([command[1:], dict(env), os.path.abspath(cwd)], default=str)
        streams = [file.fileno() if file else own for own, file in enumerate((stdin, stdout, stderr))]
        socket.send_fds(self._link, [order.encode()], streams)
        self.pid = int(self._link.recv(32))

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._link], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._link:
                self.returncode = int(self._link.recv(32))
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def start(command, env=None, **options):
    """Like `Popen`. It forks for `python -m` and `python -c`, if the streams are files."""
    env = os.environ if env is None else env
    can_fork = (
        _FIRST_ENVIRONMENT
        and _read_early(env) == _read_early(_FIRST_ENVIRONMENT)
        and command[:2] in ([sys.executable, "-m"], [sys.executable, "-c"])
        and options.keys() <= {"cwd", "stdin", "stdout", "stderr"}
        and not any(isinstance(value, int) for value in options.values())
    )
    return (_Forked if can_fork else subprocess.Popen)(command, env=env, **options)


def run(command, *, input="", timeout=None, check=False, **options):
    """Like `subprocess.run`, with the output captured as text."""
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3))
        stdin.write(input), stdin.seek(0)
        process = start(command, stdin=stdin, stdout=stdout, stderr=stderr, **options)
        stack.callback(process.kill)
        code = process.wait(timeout)
        stdout.seek(0), stderr.seek(0)
        ran = subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())
    assert not (check and code), ran.stderr
    return ran


def run_program(program, *words, **options):
    return run([sys.executable, "-c", program, *words], **options)


@contextmanager
def fork_server():
    """One for a whole test session: its parallel processes find it in their environment."""
    with ExitStack() as stack:
        if sys.platform == "linux":
            _FIRST_ENVIRONMENT.update(os.environ)
        if sys.platform == "linux" and "PYTEST_XDIST_WORKER" not in os.environ:
            os.environ[_ADDRESS] = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")) + "/socket"
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(os.environ[_ADDRESS])
                listener.listen()
                command = [sys.executable, "-m", __name__, str(listener.fileno())]
                server = subprocess.Popen(
                    command, cwd=ROOT, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
                )
            stack.enter_context(server)
        yield


def _preload():
    from tests.support import kernels

    for name in _PRELOADED:
        importlib.import_module(name)
    kernels.load_the_commonest()
    gc.freeze()  # or each child's collector would copy every page


def _accept_in_a_child(listener):
    """Returns only in children. The server itself ends when its stdin closes."""
    is_loaded = False
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if not is_loaded:  # not before, since many sessions start no process
            _preload()
            is_loaded = True
        link = listener.accept()[0]
        if not os.fork():
            listener.close()
            return link
        link.close()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def _report_on(child, link):
    """Only a parent can learn an exit code, so each process has one that passes it on."""
    with suppress(OSError):
        link.send(b"%d" % child)
        link.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def _run_and_leave(module):
    """Exits as Python does, but frees no objects, which would copy every page that they are on."""
    code = 0
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as end:
        code = end.code or 0
    if not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    threading._shutdown(), atexit._run_exitfuncs()
    sys.stdout.flush(), sys.stderr.flush()
    os._exit(code)


def _serve(listener):
    link = _accept_in_a_child(listener)
    order, streams, *_ = socket.recv_fds(link, _LONGEST_MESSAGE, 3)
    child = os.fork()
    for own, given in enumerate(streams):
        if not child:
            os.dup2(given, own)
        os.close(given)
    if child:
        _report_on(child, link)
    link.close()

    (kind, target, *words), env, cwd = json.loads(order)
    os.environ.clear(), os.environ.update(env), os.chdir(cwd)
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(own, mode, 1) for own, mode in enumerate("rww"))
    sys.argv, sys.path[0] = [kind, *words], cwd
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if kind == "-m":
        _run_and_leave(target)
    else:
        sys.modules["__main__"] = main = type(sys)("__main__")
        exec(target, vars(main))


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))

"""Child processes that are restarted when they die, and never outlive their parent."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

_PR_SET_PDEATHSIG = 1
_STABLE_SECONDS = 5
_LONGEST_PAUSE = 10

log = logging.getLogger(__name__)


def _die_with(parent: int) -> None:
    """Have Linux kill this process when its parent goes, even by `kill -9`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str],
        pass_fds: Sequence[int] = (),
        mend: Callable[[], bool] = bool,
    ) -> None:
        """If it exits with an error, `mend` may remove the cause, and says whether it did."""
        self._mend = mend
        self.name, self._command, self._env, self._pass_fds = name, command, env, pass_fds
        self._pause = 0.0
        self._start()

    def _start(self) -> None:
        parent = os.getpid()
        self._started = time.monotonic()
        self._restart_at: float | None = None
        self.process = subprocess.Popen(
            self._command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            pass_fds=self._pass_fds,
            start_new_session=True,  # Ctrl-C must reach the parent alone, which stops them in order
            preexec_fn=lambda: _die_with(parent),
        )

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def restart_if_mended(self) -> bool:
        if is_mended := self.process.returncode > 0 and self._mend():
            self._start()
        return is_mended

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.is_running or (self._restart_at is None and self.restart_if_mended()):
            return
        if self._restart_at is None:
            log.warning("%s exited with code %s; starting it again", self.name, self.process.returncode)
            self._pause = 0 if now - self._started > _STABLE_SECONDS else self._pause
            self._restart_at = now + self._pause
            self._pause = min(2 * self._pause + 0.25, _LONGEST_PAUSE)
        if now >= self._restart_at:
            self._start()


def stop(children: Sequence[Child], patience: float) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + patience
    for child in children:
        try:
            child.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.process.kill()
            child.process.wait()

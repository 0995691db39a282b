"""A pool that lives as long as one Python program needs it."""

import os
import secrets
import subprocess
import sys
import tempfile
import weakref

from spinpool.model.errors import PoolUnavailable
from spinpool.sdk.client import Client


def _stop(process: subprocess.Popen[str], owner: int) -> None:
    if os.getpid() == owner:  # a forked copy of the program must leave the pool alone
        process.terminate()
        process.communicate()


class _TemporaryPool(Client):
    def __init__(self, workers: int) -> None:
        token = secrets.token_hex(24)
        env = {name: value for name, value in os.environ.items() if name != "SPINPOOL_REDIS_URL"}
        options = ["--temporary", "--port=0", f"--workers={workers}", f"--data-dir={tempfile.gettempdir()}"]
        # The pool stops when its stdin closes, which happens however this program ends.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "spinpool", "up", *options],
            env=env | {"SPINPOOL_TOKEN": token},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # interrupting a notebook cell must not stop the pool
        )
        self._stop = weakref.finalize(self, _stop, process, os.getpid())
        assert process.stdout is not None
        if not (url := process.stdout.readline().strip()):
            self._stop()
            raise PoolUnavailable(
                "the temporary pool did not start; it needs spinpool's `all` extra, "
                "and has written the cause to standard error"
            )
        super().__init__(url, token)

    def close(self) -> None:
        super().close()
        self._stop()


def local(*, workers: int = 1) -> Client:
    """Start a private pool on this computer, and return a client for it.

    Closing the client, or ending the program, stops the pool and deletes its data. It needs spinpool's `all`
    extra. Use it to try out jobs and users; if you only want samples, `Engine` is simpler.

    Args:
        workers: How many worker processes to start.

    Raises:
        PoolUnavailable: The pool did not start. The cause is written to standard error.

    Examples:
        >>> import spinpool
        >>> with spinpool.local() as pool:
        ...     print(pool.sample([0, 0], [[0, 1]], [-1], seed=0).samples.shape)
        (100, 2)
    """
    return _TemporaryPool(workers)

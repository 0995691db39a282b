"""Every software sampler, in the caller's process."""

import time
from collections.abc import Mapping
from typing import Any

from spinpool.model.arguments import request_fields, seconds_allowed
from spinpool.model.errors import InvalidRequest, WaitTimeout
from spinpool.model.progress import ProgressBar
from spinpool.model.result import Result, SamplerInfo
from spinpool.model.sampling import Sampling
from spinpool_engine.compiling import watch_compiling
from spinpool_engine.samplers.spec import CPU
from spinpool_engine.samplers.table import SAMPLERS
from spinpool_engine.slices import punctually
from spinpool_engine.threads import MOST_THREADS, usable_cores
from spinpool_engine.work import Monitor, work


class Engine(Sampling):
    """Draws samples in your own Python process. It needs spinpool's `engine` extra, and no server.

    An engine has every sampler except `qpu`. For the same seed it gives the same samples as a pool, and it
    can be passed to any function that has a `pool` argument. It holds no resources, so it does not need
    closing, and threads and processes can share it.

    The first time that a sampler is used on a computer, it is compiled, which can take a minute. The
    compiled code is kept in your cache folder.

    Args:
        threads: The most threads that one call may use. The default is one for each core. The number of
            threads does not change the samples.

    Raises:
        InvalidRequest: `threads` is out of range.

    Examples:
        >>> import spinpool
        >>> engine = spinpool.Engine()
        >>> result = engine.sample(h=[0.1, -0.2], edges=[[0, 1]], J=[-1.0], num_reads=100, seed=0)
        >>> result.samples.shape, result.guarantee
        ((100, 2), 'exact')
    """

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads not in range(1, MOST_THREADS + 1):
            raise InvalidRequest(f"must be from 1 to {MOST_THREADS}, not {threads!r}", field="threads")
        self.threads = threads

    def __repr__(self) -> str:
        return f"Engine(threads={self.threads})"

    def close(self) -> None:
        """Do nothing. It exists so that code which closes a `Client` also works with an engine."""

    def samplers(self) -> dict[str, SamplerInfo]:
        """Return a description of each sampler that the engine has, by the sampler's name.

        Examples:
            >>> import spinpool
            >>> spinpool.Engine().samplers()["gibbs"].guarantee
            'mcmc'
        """
        return {name: spec.describe(1) for name, spec in SAMPLERS.items() if spec.worker_class == CPU}

    def _sample(self, terms: dict[str, Any], settings: Mapping[str, Any], timeout: float | None) -> Result:
        started, limit = time.monotonic(), seconds_allowed(timeout)
        watch_compiling()
        monitor, threads = Monitor(), int(self.threads or usable_cores())
        slices = punctually(work(request_fields(terms, settings), threads, monitor=monitor))
        try:
            with ProgressBar() as bar:
                while True:
                    next(slices)
                    if time.monotonic() - started > limit:
                        raise WaitTimeout(
                            f"the call was stopped at its timeout of {limit:g} seconds; allow it longer"
                        )
                    if bar.is_due:
                        bar.draw(monitor.read())
        except StopIteration as end:
            result = end.value
        except KeyboardInterrupt:
            if (result := monitor.best_so_far()) is None:
                raise
        finally:
            slices.close()
        result.timing.update(queued=0.0, running=time.monotonic() - started)
        return result

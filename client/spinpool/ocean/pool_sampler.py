"""A pool or an `Engine` as a `dimod.Sampler`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import dimod
import numpy as np

from spinpool.model.arguments import Settings
from spinpool.model.array_like import refuse_masked, refuse_renumbering
from spinpool.model.errors import InvalidRequest
from spinpool.model.result import Result
from spinpool.ocean.models import Model, require_bqm
from spinpool.sdk.client import Job
from spinpool.sdk.fallback import pool_or_engine
from spinpool.sdk.forks import fork_count
from spinpool.wire.jobs import OPEN_STATUSES

_KEEP_SECONDS = 24 * 3600  # for a sample set that is never looked at


def _flat(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """With each of `options` as a keyword, so that a call replaces only the defaults that it names."""
    keywords = dict(parameters)
    return dict(keywords.pop("options", None) or {}) | keywords


class _Pending:
    """A job, in the shape of the future that a `SampleSet` waits on."""

    def __init__(self, job: Job, discards: bool) -> None:
        self._job, self._discards, self._forks = job, discards, fork_count()

    def done(self) -> bool:
        return self._job.status() not in OPEN_STATUSES

    def wait_id(self, timeout: float | None = None) -> str:
        return self._job.id

    def cancel(self) -> bool:
        return self._job.cancel()

    def result(self) -> Result:
        result = self._job.result()
        # Or a loop of calls would fill the user's storage. After a fork, another process may still want it.
        if self._discards and self._forks == fork_count():
            self._discards = False
            self._job.discard()
        return result


def _sample_set(model: Model, row: Any, result: Result, job_id: str | None = None) -> dimod.SampleSet:
    counts = np.ones(result.energies.shape[-1], int) if result.counts is None else result.counts[row]
    info = result.model_dump(include={"sampler", "guarantee", "beta", "seed", "diagnostics", "timing"})
    for name in ("log_z", "log_z_error"):
        info[name] = None if (values := getattr(result, name)) is None else float(values[row])
    pairs = (
        [(model.labels[a], model.labels[b]) for a, b in model.edges] if result.marginals is not None else []
    )
    for name, keys in {"marginals": model.labels, "correlations": pairs}.items():
        for field in (name, f"{name}_error"):
            if (values := getattr(result, field)) is not None:
                info[field] = dict(zip(keys, values[row].tolist(), strict=True))
    return dimod.SampleSet.from_samples(
        (result.samples[row][counts > 0], list(model.labels)),
        model.vartype,
        result.energies[row][counts > 0],
        info | {"job_id": job_id},
        counts[counts > 0],
        sort_labels=False,
    )


def _resolve(model: Model, row: Any, pending: _Pending) -> dimod.SampleSet:
    return _sample_set(model, row, pending.result(), pending.wait_id())


class PoolSampler(dimod.Sampler):
    """A dimod sampler that draws Boltzmann samples, so that Ocean programs can use an engine or a pool.

    Args:
        pool: An `Engine` or a `Client`. The default is your pool if you have one, and otherwise an `Engine`.
        **defaults: Keywords of `sample`, to be used in every call that does not give its own.

    Examples:
        >>> import spinpool
        >>> from spinpool.ocean import PoolSampler
        >>> sampler = PoolSampler(spinpool.Engine(), beta=2.0)
        >>> sample_set = sampler.sample_ising({"a": 0.5}, {("a", "b"): -1}, num_reads=200, seed=0)
        >>> len(sample_set), sample_set.info["guarantee"]
        (200, 'exact')
    """

    def __init__(self, pool: Any = None, **defaults: Any) -> None:
        self.pool: Any = pool or pool_or_engine()
        self._owns_pool, self._defaults = pool is None, defaults
        self._properties: dict[str, Any] = {}

    def close(self) -> None:
        """Close the connection to the pool, unless you gave the pool yourself."""
        if self._owns_pool:
            self.pool.close()

    @property
    def properties(self) -> dict[str, Any]:
        # Python 3.11's cached_property would hold a lock during the call, and a fork would inherit it.
        """A dict whose entry `"samplers"` describes each sampler of the pool."""
        if not self._properties:
            samplers = self.pool.samplers()
            self._properties = {"samplers": {name: info.model_dump() for name, info in samplers.items()}}
        return self._properties

    @property
    def parameters(self) -> dict[str, list[str]]:
        """The keywords that `sample` takes with the default sampler. Ocean's composites pass these on."""
        known = self.properties["samplers"].get(self._defaults.get("sampler", "auto"), {})
        return {name: [] for name in Settings.__annotations__} | {
            name: ["samplers"] for name in known.get("options", ())
        }

    def _submit(self, models: list[Model], settings: dict[str, Any]) -> list[dimod.SampleSet]:
        if np.ndim(settings.get("beta", 1)) or not settings.get("options", {}).get("samples", True):
            raise InvalidRequest(
                "a sample set needs samples, at one `beta`; for more, use the pool's `sample`"
            )
        first, pick = models[0], (lambda values: values[0]) if len(models) == 1 else np.array
        h, J, offset = (pick([getattr(model, name) for model in models]) for name in ("h", "J", "offset"))
        terms = {"h": h, "edges": first.edges, "J": J, "vartype": first.vartype, "offset": offset}
        rows = range(len(models)) if len(models) > 1 else [()]
        if not hasattr(self.pool, "submit"):  # an Engine has no queue
            result = self.pool.sample(**terms, **settings)
            return [_sample_set(first, row, result) for row in rows]
        job = self.pool.submit(**terms, **{"keep_seconds": _KEEP_SECONDS} | settings)
        pending = _Pending(job, "keep_seconds" not in settings)
        return [dimod.SampleSet.from_future(pending, partial(_resolve, first, row)) for row in rows]

    def sample(self, bqm: dimod.BQM, **parameters: Any) -> dimod.SampleSet:
        """Draw Boltzmann samples of a binary quadratic model.

        With a pool, the call returns as soon as the job is queued, and the sample set waits for the job when
        you first look at it. Errors of the job are raised then.

        Args:
            bqm: The model.
            **parameters: The settings of `Engine.sample`, such as `beta`, `num_reads`, `seed` and `sampler`,
                and any of the sampler's options, such as `num_sweeps`. The options `clamp` and
                `initial_states` name variables by the model's labels.

        Returns:
            A sample set. Its `info` has the `guarantee`, `log_z` and `diagnostics` of a `Result`.

        Raises:
            InvalidRequest: A keyword is unknown or wrong, `beta` is an array, or a bias is not finite.
            NotConverged: The Monte Carlo chains did not converge.
        """
        return self.sample_many([bqm], **parameters)[0]

    def sample_ising(self, h: Any, J: Any, **parameters: Any) -> dimod.SampleSet:
        """Like `sample`, for a dict or list `h` of fields and a dict `J` from pairs to couplings."""
        refuse_masked(h, "h")  # dimod would drop a mask, and a pandas object's labels
        refuse_masked(J, "J")
        refuse_renumbering(h, "h")
        return super().sample_ising(h, J, **parameters)

    def sample_qubo(self, Q: Any, **parameters: Any) -> dimod.SampleSet:
        """Like `sample`, for a QUBO `Q` as a dict from pairs of variables to their terms."""
        refuse_masked(Q, "Q")
        return super().sample_qubo(Q, **parameters)

    def sample_many(self, bqms: Iterable[dimod.BQM], **parameters: Any) -> list[dimod.SampleSet]:
        """Sample many models at once. Those with the same variables and edges are sent as one batch.

        Args:
            bqms: The models.
            **parameters: The keywords of `sample`, for all of the models.

        Returns:
            A sample set for each model, in the same order.

        Examples:
            >>> import dimod
            >>> import spinpool
            >>> from spinpool.ocean import PoolSampler
            >>> bqms = [dimod.BQM.from_ising({"a": field}, {}) for field in (-20, 20)]
            >>> sample_sets = PoolSampler(spinpool.Engine()).sample_many(bqms, seed=0)
            >>> [int(sample_set.first.sample["a"]) for sample_set in sample_sets]
            [1, -1]
        """
        models, groups = [Model.of(require_bqm(bqm, "PoolSampler")) for bqm in bqms], defaultdict(list)
        for place, model in enumerate(models):
            groups[model.labels, model.vartype, model.edges.tobytes()].append(place)
        found: dict[int, dimod.SampleSet] = {}
        for places in groups.values():
            settings = models[places[0]].settings(_flat(self._defaults) | _flat(parameters))
            step, seed = models[places[0]].most_rows(settings.get("num_reads", 100)), settings.get("seed")
            for some in (places[first : first + step] for first in range(0, len(places), step)):
                if found and seed is not None:  # each job needs random numbers of its own
                    settings["seed"] = int(np.random.default_rng([seed, some[0]]).integers(2**63))
                found.update(
                    zip(some, self._submit([models[place] for place in some], settings), strict=True)
                )
        return [found[place] for place in range(len(models))]

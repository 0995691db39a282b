"""A pool or an `Engine` as a `dimod.Sampler`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import dimod
import numpy as np

from spinpool.model import limits
from spinpool.model.arguments import Settings
from spinpool.model.array_like import refuse_masked, refuse_renumbering
from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.result import Result
from spinpool.sdk.client import Job
from spinpool.sdk.fallback import pool_or_engine
from spinpool.sdk.forks import fork_count
from spinpool.wire.jobs import OPEN_STATUSES

_KEEP_SECONDS = 24 * 3600  # for a sample set that is never looked at


class _Model(NamedTuple):
    labels: tuple[Hashable, ...]
    vartype: Any
    h: Floats
    edges: Indices
    J: Floats
    offset: float

    @classmethod
    def of(cls, bqm: dimod.BQM) -> "_Model":
        if not isinstance(bqm, dimod.BinaryQuadraticModel):
            is_constrained = isinstance(bqm, dimod.ConstrainedQuadraticModel)
            advice = "; `dimod.cqm_to_bqm` turns its constraints into penalties" if is_constrained else ""
            raise InvalidRequest(
                f"PoolSampler takes a BinaryQuadraticModel, not a {type(bqm).__name__}{advice}"
            )
        labels = tuple(bqm.variables)
        h, (first, second, J), offset = bqm.to_numpy_vectors(list(labels), sort_indices=True)
        model = cls(
            labels,
            bqm.vartype.name,
            np.asarray(h, float),
            np.stack([first, second], axis=1).astype(np.int64),
            np.asarray(J, float),
            float(offset),
        )
        # The pool would name the term by its place, which the caller has never seen.
        for place in np.flatnonzero(~np.isfinite(model.h))[:1]:
            raise InvalidRequest(f"the bias of {labels[place]!r} must be finite, not {h[place]}")
        for place in np.flatnonzero(~np.isfinite(model.J))[:1]:
            pair = labels[first[place]], labels[second[place]]
            raise InvalidRequest(f"the bias of {pair!r} must be finite, not {J[place]}")
        return model

    def most_rows(self, reads: int) -> int:
        size, row_bytes = max(len(self.h), 1), 8 * (len(self.h) + len(self.J) + 1)
        by_reads = min(limits.MAX_READS, limits.MAX_RESULT_SPINS // size) // max(int(reads), 1)
        return max(min(limits.MAX_ROWS, by_reads, limits.MAX_BODY_BYTES // 2 // row_bytes), 1)

    def places(self, wanted: Iterable[Hashable], among: Iterable[Hashable], field: str) -> list[int]:
        place = {label: number for number, label in enumerate(among)}
        try:
            return [place[label] for label in wanted]
        except KeyError as error:
            raise InvalidRequest(f"does not match the model at variable {error}", field=field) from None

    def starts(self, states: Any) -> np.ndarray:
        if isinstance(states, dimod.SampleSet):
            states = states.change_vartype(self.vartype, inplace=False)
        refuse_masked(states, "initial_states")
        refuse_renumbering(states, "initial_states")
        values, labels = dimod.as_samples(states)
        return values[:, self.places(self.labels, labels, "initial_states")]

    def settings(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Keywords that are no field of a request are the sampler's options. Labels become places."""
        options = {name: value for name, value in parameters.items() if value is not None}
        settings = {name: options.pop(name) for name in Settings.__annotations__ if name in options}
        if clamp := options.get("clamp"):
            options["clamp"] = dict(
                zip(self.places(clamp, self.labels, "clamp"), clamp.values(), strict=True)
            )
        if "initial_states" in options:
            states = self.starts(options["initial_states"])
            reads = settings.setdefault("num_reads", len(states))
            options["initial_states"] = states[np.arange(reads) % len(states)] if len(states) > 1 else states
        return settings | {"options": options}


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


def _sample_set(model: _Model, row: Any, result: Result, job_id: str | None = None) -> dimod.SampleSet:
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


def _resolve(model: _Model, row: Any, pending: _Pending) -> dimod.SampleSet:
    return _sample_set(model, row, pending.result(), pending.wait_id())


class PoolSampler(dimod.Sampler):
    """Draws Boltzmann samples from `pool`, a `Client` or an `Engine`. `defaults` go with every call.

    With no `pool` it uses the one that `spinpool.Client()` finds or, if you have none, an `Engine`.
    Keywords are those of `Client.sample` and the sampler's options, such as `num_sweeps`. `clamp` and
    `initial_states` use the model's labels. An unknown keyword is an error.
    """

    def __init__(self, pool: Any = None, **defaults: Any) -> None:
        self.pool: Any = pool or pool_or_engine()
        self._owns_pool, self._defaults = pool is None, defaults
        self._properties: dict[str, Any] = {}

    def close(self) -> None:
        if self._owns_pool:
            self.pool.close()

    @property
    def properties(self) -> dict[str, Any]:
        # Python 3.11's cached_property would hold a lock during the call, and a fork would inherit it.
        if not self._properties:
            samplers = self.pool.samplers()
            self._properties = {"samplers": {name: info.model_dump() for name, info in samplers.items()}}
        return self._properties

    @property
    def parameters(self) -> dict[str, list[str]]:
        """Composites pass on what they find here, so it has only the options of the default sampler."""
        known = self.properties["samplers"].get(self._defaults.get("sampler", "auto"), {})
        return {name: [] for name in Settings.__annotations__} | {
            name: ["samplers"] for name in known.get("options", ())
        }

    def _submit(self, models: list[_Model], settings: dict[str, Any]) -> list[dimod.SampleSet]:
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
        """`info` has the guarantee, ln Z and the diagnostics. A pool returns once the job is queued."""
        return self.sample_many([bqm], **parameters)[0]

    def sample_ising(self, h: Any, J: Any, **parameters: Any) -> dimod.SampleSet:
        refuse_masked(h, "h")  # dimod would drop a mask, and a pandas object's labels
        refuse_masked(J, "J")
        refuse_renumbering(h, "h")
        return super().sample_ising(h, J, **parameters)

    def sample_qubo(self, Q: Any, **parameters: Any) -> dimod.SampleSet:
        refuse_masked(Q, "Q")
        return super().sample_qubo(Q, **parameters)

    def sample_many(self, bqms: Iterable[dimod.BQM], **parameters: Any) -> list[dimod.SampleSet]:
        """A sample set for each model. Those with the same variables and edges go as one job."""
        models, groups = [_Model.of(bqm) for bqm in bqms], defaultdict(list)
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

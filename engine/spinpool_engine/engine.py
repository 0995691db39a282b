"""Every software sampler, in the caller's process."""

import secrets
from typing import Any, Self

from numpy.typing import ArrayLike

from spinpool.model.arguments import model_terms, problem_terms, request_fields
from spinpool.model.problem import Vartype
from spinpool.model.request import JobRequest
from spinpool.model.result import Result
from spinpool_engine.plan import make_plan
from spinpool_engine.work import run_to_end


class Engine:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        pass

    def sample(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        timeout: float | None = None,
        **settings: Any,
    ) -> Result:
        return self._run(problem_terms(h, edges, J, vartype, offset), settings)

    def sample_model(
        self,
        W: ArrayLike,
        U: ArrayLike | None = None,
        L: ArrayLike | None = None,
        visible: ArrayLike | None = None,
        *,
        timeout: float | None = None,
        **settings: Any,
    ) -> Result:
        return self._run(model_terms(W, U, L, visible), settings)

    def _run(self, terms: dict[str, Any], settings: dict[str, Any]) -> Result:
        fields = request_fields(terms, settings)
        if fields.get("seed") is None:
            fields["seed"] = secrets.randbits(53)
        return run_to_end(make_plan(JobRequest.parse(fields)))

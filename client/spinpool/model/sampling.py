"""The calls that a pool's client and an engine share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from spinpool.model.arguments import Settings, model_terms, problem_terms
from spinpool.model.problem import Vartype
from spinpool.model.result import Result


class Sampling(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _sample(
        self, terms: dict[str, Any], settings: Mapping[str, Any], timeout: float | None
    ) -> Result: ...

    def sample(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Sample `p(s) ~ exp(-beta E(s))`, with `E(s) = offset + h.s + sum_k J[k] s[a_k] s[b_k]`.

        Args:
            h: The fields, `[..., N]`. Up to two leading axes of `h`, `J` and `offset` broadcast into a batch.
            edges: The pairs `(a_k, b_k)`, `[E, 2]`; or a networkx graph, whose weights stand in for `J`.
            J: The couplings, `[..., E]`. With no edges, a numpy or scipy.sparse matrix `[..., N, N]`, and
                then `E(s) = offset + h.s + s'Js`.
            vartype: `SPIN` for -1/+1, or `BINARY` for 0/1.
            timeout: Seconds to wait. Passing it, or Ctrl-C, stops the job.
            settings: `sampler`, `beta`, `num_reads`, `seed`, `common_random` and the sampler's `options`.

        Returns:
            A result with `samples[..., num_reads, N]`, their energies, and what they can be trusted for.

        Raises:
            InvalidRequest: An argument is wrong, or past a limit. Its `field` says which.
            NotConverged: Monte Carlo did not mix within its budget.
            WaitTimeout: `timeout` passed.
        """
        return self._sample(problem_terms(h, edges, J, vartype, offset), settings, timeout)

    def sample_model(
        self,
        W: ArrayLike,
        U: ArrayLike | None = None,
        L: ArrayLike | None = None,
        visible: ArrayLike | None = None,
        *,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Sample the 0/1 machine `E(v, h) = -v'Wh - h'Uh - v'Lv`, with the settings and errors of `sample`.

        Gives the hidden units for each row of `visible`, or without it the visible then the hidden units.
        """
        return self._sample(model_terms(W, U, L, visible), settings, timeout)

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
        h: ArrayLike | None = None,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Draw samples from the Boltzmann distribution of an Ising problem or a QUBO.

        A state `s` of the N variables is drawn with probability `exp(-beta E(s)) / Z`, where

            E(s) = offset + sum_i h[i] s[i] + sum_k J[k] s[a] s[b],  with (a, b) = edges[k]

        So a negative coupling makes two spins agree, and a negative field pulls a spin to +1.

        In the shapes below, `...` stands for up to two optional leading axes. Those of `h`, `J`, `offset` and
        `beta` broadcast as in numpy, and make a batch of problems with the same edges. Each problem of the
        batch is called a row. One call on a batch is much faster than one call for each row.

        Args:
            h: The field on each variable, with shape `[..., N]`. You may leave it out if there are no
                fields. With a list of edges, the last variable is then the highest that they name.
            edges: The pairs of coupled variables, numbered from 0, with shape `[E, 2]`. It may also be a
                networkx graph, whose edges' `weight` is used if you leave out `J`.
            J: The coupling on each edge, with shape `[..., E]`. If you leave out `edges`, it is a numpy or
                scipy.sparse matrix `[..., N, N]` that adds `s @ J @ s` to the energy. Both `J[a, b]` and
                `J[b, a]` then count.
            vartype: `"SPIN"` for variables that are -1 or +1, or `"BINARY"` for 0 or 1.
            offset: A constant that is added to every energy, with shape `[...]`.
            timeout: The most seconds to wait before stopping the work. By default there is no limit.
            **settings: Any of the keywords below.

        Other Parameters:
            beta (float | ArrayLike): One over the temperature, 0 or more. The default is 1. Give an array to
                sample several temperatures in one call.
            num_reads (int): How many samples to draw for each row. The default is 100.
            seed (int | None): A number from 0 to 2**63 - 1 that fixes the samples. By default one is picked,
                and reported as `result.seed`.
            sampler (str): The name of the sampling method, such as `"exact"`, `"gibbs"` or `"tempering"`. The
                default, `"auto"`, picks one that suits the problem. `samplers()` lists them all.
            options (dict): The sampler's own options. Common ones are `{"marginals": True}` to get means with
                standard errors, `{"log_z": True}` to get ln Z, `{"clamp": {3: 1}}` to hold variable 3 at 1,
                and `{"num_sweeps": 1000}` to fix the length of a Monte Carlo run.
            common_random (bool): If true, the rows along the first batch axis use the same random numbers,
                which makes the differences between them less noisy. The default is false.
            label (str | None): Your own name for the job on a pool, by which you can find it later.
            keep_seconds (float): How long a pool keeps the result after the job ends. The default is a
                minute, or an hour for the QPU.

        Returns:
            The `samples`, with shape `[..., num_reads, N]`, their `energies`, and what they can be trusted
            for. Print the result to read that in words.

        Raises:
            InvalidRequest: An argument is wrong or too large. The error's `field` names the argument.
            NotConverged: The Monte Carlo chains did not converge, so the samples could not be trusted.
            WaitTimeout: `timeout` ran out.
            PoolError: With a `Client`, the pool could not be reached, or refused or failed the job.

        Examples:
            Two spins that prefer to agree do so with probability `1 / (1 + exp(-2))`, or 0.88:

            >>> import numpy as np
            >>> import spinpool
            >>> engine = spinpool.Engine()
            >>> result = engine.sample(h=[0, 0], edges=[[0, 1]], J=[-1], num_reads=10_000, seed=0)
            >>> print(f"{np.mean(result.samples[:, 0] == result.samples[:, 1]):.1f}")
            0.9

            A QUBO as a matrix, at three temperatures:

            >>> Q = [[-1, 2], [0, -1]]
            >>> engine.sample([0, 0], J=Q, vartype="BINARY", beta=[0.5, 1, 2], seed=0).samples.shape
            (3, 100, 2)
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
        """Draw samples of a Boltzmann machine that is given as matrices.

        The machine has V visible units `v` and H hidden units `h`, each 0 or 1, and the energy

            E(v, h) = -v @ W @ h - h @ U @ h - v @ L @ v

        Note the minus signs: here a positive weight makes two units switch on together. As in `sample`, up to
        two leading axes `...` make a batch.

        Args:
            W: The weights between the layers, with shape `[..., V, H]`.
            U: The couplings between hidden units, `[..., H, H]`, with their biases on the diagonal. The
                default is all zeros.
            L: The same for the visible units, `[..., V, V]`.
            visible: Values of 0 or 1 to hold the visible units at, `[..., V]`.
            timeout: The most seconds to wait before stopping the work. By default there is no limit.
            **settings: The keywords of `sample`, such as `beta`, `num_reads` and `seed`.

        Returns:
            With `visible`, the `samples` are the hidden units, `[..., num_reads, H]`. Without it, they are
            the visible units followed by the hidden ones, `[..., num_reads, V + H]`.

        Raises:
            PoolError: Any of the errors of `sample`.

        Examples:
            >>> import numpy as np
            >>> import spinpool
            >>> W, visible = np.ones((3, 5)), [[1, 0, 1], [0, 1, 1]]
            >>> spinpool.Engine().sample_model(W, visible=visible, num_reads=10, seed=0).samples.shape
            (2, 10, 5)
        """
        return self._sample(model_terms(W, U, L, visible), settings, timeout)

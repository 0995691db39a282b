"""A sampler for the Boltzmann machines of D-Wave's PyTorch plugin."""

from typing import Any

import numpy as np

import spinpool
from spinpool.learn.chains import Chains
from spinpool.learn.sampling import Sampler, with_settings
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Spins, require
from spinpool.model.errors import InvalidRequest
from spinpool.model.extras import needs_extra

with needs_extra("torch"):
    import torch
    from dwave.plugins.torch.samplers.base import TorchSampler


class PersistentSampler(TorchSampler):
    """Samples a Boltzmann machine of D-Wave's PyTorch plugin while it is being trained.

    It takes the place of the plugin's `BlockSampler`, and needs spinpool's `torch` extra. It keeps its Markov
    chains from one call to the next, and runs them under the machine's current parameters, so a few sweeps in
    each call are enough. The chains are not checked for convergence. They follow the Boltzmann distribution
    only if the machine changes slowly enough for them to keep up.

    Args:
        grbm: The plugin's `GraphRestrictedBoltzmannMachine`.
        pool: An `Engine` or a `Client`. The default is a new `Engine`.
        num_chains: The number of chains, and so of samples that each call returns.
        num_sweeps: How many sweeps each call adds to every chain. An exact sampler or a QPU has no chains,
            and draws new samples instead.
        seed: Fixes the samples. By default it is drawn from PyTorch's generator, so `torch.manual_seed` fixes
            them too.
        **settings: `sampler`, `beta` and `options`, as in `Engine.sample`.

    Attributes:
        chains (numpy.ndarray | None): The chains' states, with shape `[num_chains, nodes]` in the order of
            `grbm.nodes`, or None before the first call. Save it with a checkpoint, and set it to resume.

    Raises:
        InvalidRequest: `num_chains` or `num_sweeps` is not a whole number of at least 1.

    Examples:
        >>> import torch
        >>> from dwave.plugins.torch.models import GraphRestrictedBoltzmannMachine
        >>> from spinpool.torch import PersistentSampler
        >>> grbm = GraphRestrictedBoltzmannMachine(range(3), [(0, 1), (1, 2)])
        >>> sampler = PersistentSampler(grbm, num_chains=64, seed=0)
        >>> observed = torch.ones(10, 3)
        >>> grbm.quasi_objective(observed, sampler.sample()).backward()  # the gradient for one step
        >>> grbm.quadratic.grad.shape
        torch.Size([2])
    """

    def __init__(
        self,
        grbm: Any,
        pool: Sampler | None = None,
        num_chains: int = 256,
        num_sweeps: int = 20,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        for name, value in {"num_chains": num_chains, "num_sweeps": num_sweeps}.items():
            if not (isinstance(value, int | np.integer) and value >= 1):
                raise InvalidRequest(f"must be a whole number of at least 1, not {value!r:.40}", field=name)
        self.num_chains, self.num_sweeps = num_chains, num_sweeps
        self.chains: Spins | None = None
        self._grbm = grbm
        self._edges = torch.stack([grbm.edge_idx_i, grbm.edge_idx_j], dim=1).cpu().numpy().astype(np.int64)
        rng = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else seed)
        self._jobs = Chains(rng, with_settings(pool or spinpool.Engine(), **settings))

    def _advance(self, states: Any, **settings: Any) -> Spins:
        terms = self._grbm.linear, self._edges, self._grbm.quadratic
        return self._jobs.sample(terms, self.num_sweeps, states, **settings).samples

    def _completed(self, rows: np.ndarray) -> Spins:
        if rows.ndim != 2 or rows.shape[1] != self._grbm.n_nodes:
            raise InvalidRequest(f"must have shape [rows, {self._grbm.n_nodes}], not {rows.shape}", field="x")
        require(np.isnan(rows) | (np.abs(rows) == 1), rows, "must be -1, +1 or NaN", "x")
        starts = None if self.chains is None else np.resize(as_numbers(self.chains), rows.shape)[:, None]
        masks, mask_of = np.unique(~np.isnan(rows), axis=0, return_inverse=True)
        completed = np.empty(rows.shape, np.int8)
        for number, mask in enumerate(masks):
            group = np.flatnonzero(mask_of == number)
            options = {"clamp": {int(node): rows[group, node] for node in np.flatnonzero(mask)}}
            states = None if starts is None else starts[group]
            drawn = self._advance(states, offset=np.zeros(len(group)), num_reads=1, options=options)
            completed[group] = drawn[:, 0]
        return completed

    def sample(self, x: torch.Tensor | None = None) -> torch.Tensor:
        """Advance the chains and return their states, or fill in the missing spins of `x`.

        Args:
            x: Rows of -1, +1 and NaN, with shape `[rows, nodes]`. Each NaN is replaced by a draw given the
                row's other spins, after `num_sweeps` sweeps. Each distinct pattern of NaN takes one job. The
                persistent chains are left as they are.

        Returns:
            Spins of -1 and +1, with the dtype and device of the machine's parameters. The shape is
            `[num_chains, nodes]`, or that of `x`.

        Raises:
            InvalidRequest: `x` has a wrong shape or value, or a parameter of the machine is not finite.
        """
        if x is None:
            spins = self.chains = self._advance(self.chains, num_reads=self.num_chains)
        else:
            spins = self._completed(as_numbers(x, "x"))
        return torch.tensor(spins, dtype=self._grbm.linear.dtype, device=self._grbm.linear.device)

"""The result of sampling, and the words that say what it can be trusted for."""

import math
from os import PathLike
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator

from spinpool.model.arrays import Floats, Indices, Spins, nested_schema
from spinpool.model.documented import DocumentedModel

Guarantee = Literal["exact", "mcmc", "heuristic", "hardware", "emulated"]


def _array_or_scalar(value: Any) -> Any:
    return np.asarray(value)[()]


_ARRAY = PlainValidator(_array_or_scalar)
_Samples = Annotated[Spins, _ARRAY, nested_schema("integer", range(2, 5))]
_Counts = Annotated[Indices, _ARRAY, nested_schema("integer", range(1, 4))]
_Vectors = Annotated[Floats, _ARRAY, nested_schema("number", range(1, 4))]
_Betas = Annotated[
    Any,
    PlainValidator(lambda beta: np.array(beta) if np.ndim(beta) else float(beta)),
    nested_schema("number", range(3)),
]
_Scalars = Annotated[Floats, _ARRAY, nested_schema("number", range(3))]


_MEANINGS = {
    "exact": "They are exact, independent draws from the Boltzmann distribution.",
    "mcmc": "",
    "heuristic": "They come from a search for low energies, and follow no known distribution.",
    "hardware": "They come from a quantum annealer, whose distribution is only roughly Boltzmann.",
    "emulated": "They come from an emulated device, which may distort the fields and couplings.",
}
_CONVERGENCE = {
    True: "The chains converged.",
    False: "The chains did NOT converge, so the samples may not follow the Boltzmann distribution.",
    None: "There were too few sweeps or chains to tell whether the chains converged.",
}


def is_boltzmann(guarantee: Guarantee, diagnostics: dict[str, Any]) -> bool:
    return guarantee == "exact" or (guarantee == "mcmc" and bool(diagnostics.get("converged")))


def is_feasible(diagnostics: dict[str, Any]) -> bool | None:
    """Whether the best state of `solve` meets the constraints that it found; None if it found none."""
    return not diagnostics["broken_constraints"] if diagnostics.get("constraints") else None


def constraints_met(diagnostics: dict[str, Any]) -> str:
    """The same in words."""
    found, broken = diagnostics.get("constraints"), diagnostics.get("broken_constraints")
    if not found:
        return ""
    which = (
        "the one constraint"
        if found == 1
        else f"{f'{broken:,} of the' if broken else 'all'} {found:,} constraints"
    )
    advice = " Try larger penalties, or a longer search." * bool(broken)
    verb = "BREAKS" if broken else "meets"
    return f"The best state {verb} {which} that spinpool recognised in the penalties.{advice}"


def verdict(guarantee: Guarantee, diagnostics: dict[str, Any]) -> str:
    """What samples can be trusted for, in plain words."""
    convergence = _CONVERGENCE[diagnostics["converged"]] if "converged" in diagnostics else ""
    ending = "The time limit was reached." if diagnostics.get("timed_out") else ""
    ending = "It was stopped early." if diagnostics.get("stopped") else ending
    proof = "The best state is proven optimal." if diagnostics.get("is_optimal") else ""
    parts = _MEANINGS[guarantee], convergence, proof, constraints_met(diagnostics), ending
    return " ".join(filter(None, parts))


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_are_equal(a[name], b[name]) for name in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_are_equal, a, b))
    a, b = np.asarray(a), np.asarray(b)
    return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")


class Result(DocumentedModel):
    """The samples that a call drew, and what they can be trusted for.

    In the shapes below, `...` stands for the batch axes, if there are any. N is the number of variables and E
    the number of edges. A field that was not asked for is None. Printing a result gives a summary in plain
    words.

    Attributes:
        samples (ndarray): The drawn states, as int8 with shape `[..., num_reads, N]`. Values are -1 or +1, or
            0 or 1 for a `BINARY` problem. With the option `samples=False`, the shape is `[..., 0, N]`.
        energies (ndarray): The energy of each sample, including the offset, with shape `[..., num_reads]`.
        log_z (ndarray | None): ln Z for each row, with shape `[...]`. The samplers `chain` and `exact` give
            it exactly, and `tempering` estimates it. The option `log_z` makes `auto` pick one of them.
        log_z_error (ndarray | None): The standard error of `log_z`, where that is an estimate.
        counts (ndarray | None): With the option `aggregate`, each distinct sample appears once, and this is
            how often it was drawn. It has the shape of `energies`.
        marginals (ndarray | None): With the option `marginals`, the mean of each variable, with shape
            `[..., N]`.
        correlations (ndarray | None): With the option `marginals`, the mean product of the two variables of
            each edge, with shape `[..., E]`. The product of their means is not subtracted.
        marginals_error (ndarray | None): The standard errors of `marginals`. They are 0 where the means are
            exact.
        correlations_error (ndarray | None): The standard errors of `correlations`. They are 0 where the means
            are exact.
        moments (dict | None): With the option `marginals` or `samples=False`, more means by name, each with
            shape `[...]`. They are `energy` and `energy_variance` (of the whole system, not per spin),
            `magnetisation` (a sample's mean spin), `abs_magnetisation`, `magnetisation_2` and
            `magnetisation_4` (its size, square and fourth power), and the same four for `overlap` (the mean
            product of the spins of two samples).
        moments_error (dict | None): The standard errors of `moments`, under the same names.
        sampler: The name of the sampler that drew the samples. If you asked for `auto`, it is the one that
            was picked.
        guarantee: `exact` for independent draws from the Boltzmann distribution, `mcmc` for Monte Carlo
            samples, `heuristic` for a search for low energies, `hardware` for a quantum annealer, or
            `emulated` for software that imitates one.
        beta (float | ndarray): The beta that was asked for, as a number or an array.
        seed: The seed that was used, whether you gave it or it was picked for you.
        settings: The keywords of the call. With the same problem, they give the same samples again, unless
            the call had a time limit or used the sampler `quick` or `qpu`.
        diagnostics: Facts about the run. For Monte Carlo they include `converged` (true, false, or None if
            there was too little evidence), `r_hat` (near 1 when the chains agree), `ess` (an effective sample
            size), `num_sweeps` and `chains`.
        timing: The seconds that the job spent `queued` and `running`, and any `qpu_access_time`.

    Examples:
        >>> import spinpool
        >>> result = spinpool.Engine().sample([0, 0], [[0, 1]], [-1], seed=0, options={"marginals": True})
        >>> print(result)
        100 samples of 2 variables, from the `exact` sampler. They are exact, independent draws from the
        Boltzmann distribution. The lowest energy is -1.
        >>> print(result.correlations.round(3))  # tanh(1)
        [0.762]
    """

    samples: _Samples
    energies: _Vectors
    log_z: _Scalars | None = None
    log_z_error: _Scalars | None = None
    counts: _Counts | None = None
    marginals: _Vectors | None = None
    correlations: _Vectors | None = None
    marginals_error: _Vectors | None = None
    correlations_error: _Vectors | None = None
    moments: dict[str, _Scalars] | None = None
    moments_error: dict[str, _Scalars] | None = None
    sampler: str
    guarantee: Guarantee
    beta: _Betas
    seed: int
    settings: dict[str, Any] = Field(default_factory=dict)
    diagnostics: dict[str, Any] = Field(default_factory=dict)
    timing: dict[str, float] = Field(default_factory=dict)

    @property
    def is_boltzmann(self) -> bool:
        """Whether these can be used as Boltzmann samples: they are exact, or from chains that converged."""
        return is_boltzmann(self.guarantee, self.diagnostics)

    def __eq__(self, other: object) -> bool:
        """Whether every field but `timing` has the same values."""
        if not isinstance(other, Result):
            return NotImplemented
        return _are_equal(dict(self) | {"timing": {}}, dict(other) | {"timing": {}})

    def __str__(self) -> str:
        *batch, reads = self.energies.shape
        reads = reads if self.counts is None else self.counts.sum(axis=-1).max()
        rows = f" for each of {math.prod(batch):,} rows" if batch else ""
        drawn = "1 sample" if reads == 1 else f"{reads:,} samples"
        size = self.samples.shape[-1]
        return (
            f"{drawn} of {size:,} variable{'s' * (size != 1)}{rows}, from the `{self.sampler}` sampler. "
            f"{verdict(self.guarantee, self.diagnostics)} The lowest energy is {self.energies.min():.8g}."
        )

    def __repr__(self) -> str:
        return f"<Result: {self}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write every field to one `.npz` file, whose arrays numpy can also read on its own.

        The problem itself is not saved. If the program crashes while saving, an older file stays intact.

        Args:
            path: The file to write. An existing file is replaced.

        Examples:
            >>> import spinpool
            >>> result = spinpool.Engine().sample([0, 0], [[0, 1]], [-1], seed=0)
            >>> result.save("result.npz")
            >>> spinpool.Result.load("result.npz") == result
            True
        """
        from spinpool.files import result_file

        result_file.save(self, path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Result":
        """Read a result that `save` or the command `spinpool sample --out` wrote.

        Args:
            path: The `.npz` file.

        Raises:
            InvalidRequest: The file is damaged, holds something else, or has a newer format.
        """
        from spinpool.files import result_file

        return result_file.load(path)


class SamplerInfo(DocumentedModel):
    """A description of one sampler.

    Attributes:
        name: The name to give as `sampler`.
        guarantee: What its results can be trusted for. It is None if that depends on the problem, as it does
            for `auto`.
        description: What the sampler does, in words.
        options: The JSON schema of each option that it takes, by the option's name.
        limits: The limits on the size of its problems, by name.
        workers: How many running workers offer it.
    """

    name: str
    guarantee: Guarantee | None
    description: str
    options: dict[str, Any]
    limits: dict[str, int | float]
    workers: int

"""What comes back."""

import math
from os import PathLike
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, PlainValidator

from spinpool.model.arrays import Floats, Indices, Spins, nested_schema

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


class Result(BaseModel):
    """Samples, and what they can be trusted for. `...` stands for the request's batch axes."""

    samples: _Samples = Field(
        description="`[..., reads, N]`, in the problem's vartype; or no reads, if so asked."
    )
    energies: _Vectors = Field(description="`[..., reads]`, with the offset.")
    log_z: _Scalars | None = Field(default=None, description="ln Z, `[...]`, where the sampler gives it.")
    log_z_error: _Scalars | None = Field(default=None, description="Its standard error, if estimated.")
    counts: _Counts | None = Field(default=None, description="With `aggregate`: each sample's count.")
    marginals: _Vectors | None = Field(default=None, description="With `marginals`: the mean of each s_i.")
    correlations: _Vectors | None = Field(
        default=None, description="With `marginals`: the mean of s_i s_j on each edge, as given."
    )
    marginals_error: _Vectors | None = Field(default=None, description="Standard errors; 0 where exact.")
    correlations_error: _Vectors | None = Field(default=None, description="Standard errors; 0 where exact.")
    moments: dict[str, _Scalars] | None = Field(
        default=None,
        description="With `marginals`: of the energy, the magnetisation and the overlap, each `[...]`.",
    )
    moments_error: dict[str, _Scalars] | None = Field(default=None, description="Their standard errors.")
    sampler: str = Field(description="The sampler that drew the samples; never `auto`.")
    guarantee: Guarantee
    beta: _Betas = Field(description="As it was asked for.")
    seed: int
    settings: dict[str, Any] = Field(
        default_factory=dict,
        description="Those of the request, which with its problem give these samples again.",
    )
    diagnostics: dict[str, Any] = Field(default_factory=dict)
    timing: dict[str, float] = Field(default_factory=dict, description="In seconds.")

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
        """Write every field to `path`, as one `.npz`. A crash leaves any older file whole."""
        from spinpool.files import result_file

        result_file.save(self, path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Result":
        """The result that `save` or `spinpool sample --out` wrote.

        Raises `InvalidRequest` if the file is damaged, holds something else, or is of a newer format.
        """
        from spinpool.files import result_file

        return result_file.load(path)


class SamplerInfo(BaseModel):
    name: str
    guarantee: Guarantee | None = Field(description="Null for `auto`, which has that of its choice.")
    description: str
    options: dict[str, Any] = Field(description="Each option's JSON schema.")
    limits: dict[str, int | float]
    workers: int = Field(description="Live workers that serve it.")

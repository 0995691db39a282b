"""The options that samplers take."""

from pydantic import Field

from spinpool.contract.strict import StrictModel


class Options(StrictModel):
    """Every sampler takes these."""


class MonteCarloOptions(Options):
    num_sweeps: int | None = Field(default=None, ge=1, le=10**9, description="Sweeps for each read.")

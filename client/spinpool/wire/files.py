"""A problem file, as far as a report on its job needs to know it."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from spinpool.model.problem import Vartype

SHOWN_VARIABLES = 200


class FileInfo(BaseModel):
    name: str
    format: str
    description: str = Field(description="Its format and size, in words.")
    vartype: Vartype
    num_variables: int
    variables: list[str] = Field(description=f"The file's names for the first {SHOWN_VARIABLES}.")
    is_maximized: bool = Field(description="If so, the file's objective is minus the job's energy.")
    cut_at_zero: float | None = Field(description="For max-cut: the cut is this, less half the energy.")
    notes: list[str] = Field(description="What was assumed or skipped in reading it.")

    def objective(self, energies: Any) -> Any:
        """Energies in the file's own terms."""
        return (-energies if self.is_maximized else energies) + 0.0

    def cuts(self, energies: Any) -> Any:
        return None if self.cut_at_zero is None else self.cut_at_zero - np.asarray(energies) / 2

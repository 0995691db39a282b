"""A problem file, as far as a report on its job needs to know it."""

from typing import Any

import numpy as np

from spinpool.model.documented import DocumentedModel
from spinpool.model.problem import Vartype

SHOWN_VARIABLES = 200


class FileInfo(DocumentedModel):
    """How a problem file that was uploaded to a pool was read.

    Attributes:
        name: The file's name.
        format: The name of its format.
        description: Its format and size, in words.
        vartype: `SPIN` or `BINARY`.
        num_variables: How many variables the problem has.
        variables: The file's own names for the first 200 variables.
        is_maximized: If true, the file's objective is minus the job's energy.
        cut_at_zero: For a max-cut problem, a state's cut is this number minus half of its energy.
        notes: What was assumed or skipped in reading the file.
    """

    name: str
    format: str
    description: str
    vartype: Vartype
    num_variables: int
    variables: list[str]
    is_maximized: bool
    cut_at_zero: float | None
    notes: list[str]

    def objective(self, energies: Any) -> Any:
        """Convert the job's energies to values of the file's objective."""
        return (-energies if self.is_maximized else energies) + 0.0

    def cuts(self, energies: Any) -> Any:
        """Convert the job's energies to cuts. Returns None unless the file is a max-cut problem."""
        return None if self.cut_at_zero is None else self.cut_at_zero - np.asarray(energies) / 2

"""Users, quotas and usage."""

import re
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from spinpool.model.errors import InvalidRequest
from spinpool.model.strict import StrictModel

ADMIN = "admin"

Period = Literal["day", "week", "month"]
Seconds = Annotated[float, Field(ge=0, le=1e12)]
_NAME = re.compile(r"[^\W_]([\w .@'+-]*[\w.])?")


class Quota(StrictModel):
    cpu_seconds: Seconds | None = Field(default=None, description="Null is no limit.")
    qpu_seconds: Seconds | None = Field(default=0, description="Null is no limit, for the admin alone.")
    period: Period = Field(default="month", description="By the UTC calendar; weeks start on Monday.")


class NewUser(StrictModel):
    name: str = Field(min_length=1, max_length=64, description="Letters, digits, spaces and `._-@'+`.")
    quota: Quota = Quota()

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise InvalidRequest("must start with a letter or digit, and may hold those, spaces and ._-@'+")
        return name


class UserChange(StrictModel):
    """Whatever is left out, within `quota` too, stays as it is."""

    quota: Quota = Quota()
    disabled: bool | None = None


class Credentials(BaseModel):
    name: str
    token: str = Field(repr=False, description="Shown only now; the pool keeps just its hash.")


class Spending(BaseModel):
    jobs: int = 0
    cpu_seconds: float = 0
    qpu_seconds: float = 0


class Day(Spending):
    """A line of the ledger."""

    user: str
    date: date


class Limits(BaseModel):
    """A quota as it stands. Null is no limit, which for the QPU only the admin can have."""

    cpu_seconds: float | None
    qpu_seconds: float | None
    period: Period


class Account(Spending):
    """A user, with what they have spent in the present period. That has running jobs' CPU time too."""

    name: str
    disabled: bool
    quota: Limits
    period_start: datetime
    qpu_seconds_reserved: float = Field(description="Held for open jobs.")
    total: Spending = Field(description="Billed, over all periods.")
    queued: int
    stored_bytes: int

"""Users, quotas and usage."""

import re
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field, field_validator

from spinpool.model.documented import DocumentedModel
from spinpool.model.errors import InvalidRequest
from spinpool.model.strict import StrictModel

ADMIN = "admin"

Period = Literal["day", "week", "month"]
Seconds = Annotated[float, Field(ge=0, le=1e12)]
_NAME = re.compile(r"[^\W_]([\w .@'+-]*[\w.])?")


class Quota(StrictModel):
    cpu_seconds: Seconds | None = Field(
        default=None, description="Processor time in each period. Null means no limit."
    )
    qpu_seconds: Seconds | None = Field(
        default=0, description="QPU time in each period. Only the admin may have null, for no limit."
    )
    period: Period = Field(
        default="month", description="When the quota renews, by the UTC calendar. Weeks start on Monday."
    )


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


class Credentials(DocumentedModel):
    """What a user needs to connect to the pool.

    Attributes:
        name: The user's name.
        token: The user's secret token. It is shown only this once, because the pool keeps only its hash.
    """

    name: str
    token: str = Field(repr=False)


class Spending(DocumentedModel):
    """What a user has spent.

    Attributes:
        jobs: The number of jobs.
        cpu_seconds: The workers' processor time, summed over their threads.
        qpu_seconds: The QPU's access time, as D-Wave reports it.
    """

    jobs: int = 0
    cpu_seconds: float = 0
    qpu_seconds: float = 0


class Day(Spending):
    """What one user spent on one day.

    Attributes:
        user: The user's name.
        date: The day, by the UTC calendar.
    """

    user: str
    date: date


class Limits(DocumentedModel):
    """A user's quota.

    Attributes:
        cpu_seconds: The processor time allowed in each period, or None for no limit.
        qpu_seconds: The QPU time allowed in each period. Only the admin can have None, for no limit.
        period: `day`, `week` or `month`, by the UTC calendar. Weeks start on Monday.
    """

    cpu_seconds: float | None
    qpu_seconds: float | None
    period: Period


class Account(Spending):
    """A user's quota and usage.

    It also has `jobs`, `cpu_seconds` and `qpu_seconds`, as `Spending` does. They are what the user has spent
    in the present period, and include the processor time of jobs that are still running.

    Attributes:
        name: The user's name.
        disabled: Whether the pool refuses the user's token.
        quota: What the user may spend in each period.
        period_start: When the present period began.
        qpu_seconds_reserved: The QPU time that is set aside for the user's unfinished jobs.
        total: What the user has been billed for in all periods together.
        queued: How many of the user's jobs are waiting.
        stored_bytes: How much of the pool's storage the user's jobs take.
    """

    name: str
    disabled: bool
    quota: Limits
    period_start: datetime
    qpu_seconds_reserved: float
    total: Spending
    queued: int
    stored_bytes: int

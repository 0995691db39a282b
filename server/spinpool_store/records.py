"""A job as the store hands it over."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from spinpool.contract.errors import ProblemDetails
from spinpool.contract.result import OPEN_STATUSES, JobInfo


def _moment(stamp: bytes) -> datetime | None:
    return datetime.fromtimestamp(float(stamp), UTC) if stamp else None


@dataclass(frozen=True)
class Submission:
    id: str
    user: str
    worker_class: str
    sampler: str
    fingerprint: str
    keep_seconds: float
    seed: int
    payload: bytes  # the packed request
    result_bytes: int


@dataclass(frozen=True)
class Record:
    info: JobInfo
    fingerprint: str
    result: bytes  # packed; empty where there is none

    @property
    def is_open(self) -> bool:
        return self.info.status in OPEN_STATUSES

    @classmethod
    def from_reply(cls, reply: list[Any]) -> Self:
        """From the list that `describe` in the Lua prelude makes."""
        job_id, status, sampler, fingerprint, attempts, submitted, ended, expires, error, result = reply
        info = JobInfo(
            id=job_id,
            status=status.decode(),
            sampler=sampler,
            attempts=attempts,
            submitted_at=_moment(submitted),
            ended_at=_moment(ended),
            expires_at=_moment(expires),
            error=ProblemDetails.model_validate_json(error) if error else None,
        )
        return cls(info, fingerprint.decode(), result)

"""A job as the store hands it over."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from spinpool.model.errors import ProblemDetails
from spinpool.model.progress import Progress
from spinpool.wire.jobs import OPEN_STATUSES, JobInfo
from spinpool_store.pieces import Buffer


def _moment(stamp: bytes) -> datetime | None:
    return datetime.fromtimestamp(float(stamp), UTC) if stamp else None


def flag(value: bool | None) -> str:
    """As a record holds it."""
    return "" if value is None else str(int(value))


class Submission(NamedTuple):
    """A checked request, with what admission needs to know of it."""

    worker_class: str
    sampler: str
    fingerprint: str
    keep_seconds: float
    seed: int
    label: str
    context: bytes  # kept with the record for whoever submitted it
    source: bytes  # describes the file that it came from, and is kept apart since it may be large
    result_bytes: int
    qpu_seconds: float
    payload: Buffer  # the packed request


@dataclass(frozen=True)
class Record:
    info: JobInfo
    fingerprint: str
    context: bytes
    result_bytes: int  # 0 where there is no result; `JobStore.open_result` reads it
    small_result: bytes  # packed, and empty unless it is small

    @property
    def is_open(self) -> bool:
        return self.info.status in OPEN_STATUSES

    @classmethod
    def from_reply(cls, reply: list[Any]) -> Self:
        """From the list that `describe` in states.lua makes."""
        job_id, status, sampler, fingerprint, attempts, submitted, ended, expires, error, result = reply[:10]
        user, label, context, progress, guarantee, converged = reply[10:]
        info = JobInfo(
            id=job_id,
            status=status.decode(),
            user=user,
            label=label or None,
            sampler=sampler,
            attempts=attempts,
            submitted_at=_moment(submitted),
            ended_at=_moment(ended),
            expires_at=_moment(expires),
            error=ProblemDetails.model_validate_json(error) if error else None,
            progress=Progress.model_validate_json(progress) if progress else None,
            guarantee=guarantee.decode() or None,
            converged=converged == b"1" if converged else None,
        )
        size, small = (result, b"") if isinstance(result, int) else (len(result), result)
        return cls(info, fingerprint.decode(), context, size, small)

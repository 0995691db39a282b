"""Which of a worker's unfinished jobs may go next. The store then chooses between users."""

import time

from spinpool_store.leases import LeasedJob, Paused

_MOST_JOBS, _MOST_JOBS_OF_A_USER = 16, 4
_SHORT_SECONDS = 0.5  # a job counts as long once it has had this much
_MOVABLE_SECONDS = 30  # the most work that is thrown away by moving a job
_STARVED_SECONDS = 2


class Turns:
    """A user's long jobs run in order. The first of them shares that user's time with their short ones."""

    def __init__(self) -> None:
        # Oldest first. It is replaced, never changed, since another thread reads it.
        self.jobs: list[LeasedJob] = []
        self._lead: dict[str, float] = {}  # how far each user's oldest job is ahead of their others

    def add(self, job: LeasedJob) -> None:
        if not any(job is known for known in self.jobs):
            self.jobs = [*self.jobs, job]

    def remove(self, job: LeasedJob) -> None:
        self.jobs = [known for known in self.jobs if known is not job]
        if not self._of(job.lease.user):
            self._lead.pop(job.lease.user, None)

    def _of(self, user: str) -> list[LeasedJob]:
        return [job for job in self.jobs if job.lease.user == user]

    def note_turn(self, job: LeasedJob, seconds: float) -> None:
        user, job.lease.last_turn = job.lease.user, time.monotonic()
        lead = self._lead.get(user, 0) + (seconds if job is self._of(user)[0] else -seconds)
        self._lead[user] = min(lead, _SHORT_SECONDS)

    @property
    def has_room(self) -> bool:
        return len(self.jobs) < _MOST_JOBS

    def paused(self, has_room: bool) -> dict[str, Paused]:
        offers = {}
        for user in {job.lease.user for job in self.jobs}:
            oldest, *others = self._of(user)
            short = [job for job in others if job.lease.seconds < _SHORT_SECONDS]
            if oldest.lease.seconds < _SHORT_SECONDS or self._lead.get(user, 0) <= 0:
                offers[user] = Paused(oldest, False)
            elif short:
                offers[user] = Paused(short[0], False)
            else:
                offers[user] = Paused(oldest, has_room and len(others) + 1 < _MOST_JOBS_OF_A_USER)
        return offers

    def movable(self) -> LeasedJob | None:
        """The long job that has had the least time, if it shares this worker."""
        long = [job for job in self.jobs if job.lease.seconds >= _SHORT_SECONDS]
        return (
            min(filter(may_move, long), key=lambda job: job.lease.worked, default=None)
            if len(long) > 1
            else None
        )

    def starved(self) -> LeasedJob | None:
        """A user's oldest job that gets no turns, as when their later ones use up their share elsewhere."""
        overdue = time.monotonic() - _STARVED_SECONDS
        last_turns = {
            job.lease.user: max(own.lease.last_turn for own in self._of(job.lease.user)) for job in self.jobs
        }
        return next((job for job in self.jobs if last_turns[job.lease.user] < overdue), None)


def may_move(job: LeasedJob) -> bool:
    return job.lease.may_move and job.lease.worked - job.lease.saved_seconds() < _MOVABLE_SECONDS

"""Lists and searches jobs, newest first.

It reads the records themselves, so there is no index to keep right, to migrate or to back up. Each user's
list is read in short stretches, between other users' calls, until no unread job can belong on the page.
"""

import heapq
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import compress
from typing import Any, NamedTuple

import msgpack

from spinpool.wire.jobs import EVERYONE, JobInfo, Status
from spinpool.wire.users import ADMIN
from spinpool_store.jobs import JobStore, not_found
from spinpool_store.records import Record, flag
from spinpool_store.round_robin import RoundRobin
from spinpool_store.scripts import AsyncScripts

_SCANNED_AT_ONCE, _READ_AT_ONCE = 4000, 100  # each takes Redis a few milliseconds
_SCRIPTS_AT_ONCE = 2
_FIRST_COUNT, _GROWTH = 8, 4
_END_OF_TIME = 1e12

Place = tuple[float, bytes]  # when a job was submitted, and its id: the order of a list


def _folded(text: str) -> str:
    """macOS writes an accent in a file's name as a character of its own."""
    return unicodedata.normalize("NFC", text.casefold())


class JobFilter(NamedTuple):
    """A job must meet all that are given."""

    label: str = ""  # a part of it, in any letter case
    statuses: Sequence[Status] = ()
    sampler: str = ""
    converged: bool | None = None
    id_start: str = ""

    def choices(self) -> dict[str, set[bytes]]:
        """The values that pass, for the fields that are matched whole. scan.lua wants `converged` last."""
        choices = {"status": self.statuses, "sampler": [self.sampler], "converged": [flag(self.converged)]}
        return {field: set(map(str.encode, values)) for field, values in choices.items() if any(values)}

    def fields(self) -> list[str]:
        return ["label"] * bool(self.label) + list(self.choices())

    def matches(self, rows: list[bytes]) -> list[bytes]:
        """The ids that pass. `rows` is flat: an id, then its value for each of the `fields`."""
        fields, start = self.fields(), self.id_start.lower().encode()
        places: Sequence[int] = range(0, len(rows), len(fields) + 1)
        for field, choices in self.choices().items():
            column = fields.index(field) + 1
            places = [place for place in places if rows[place + column] in choices]
        if part := _folded(self.label):
            labels = [rows[place + 1] or b"" for place in places]
            if part not in _folded(b"\n".join(labels).decode()):  # as in most stretches of a long search
                return []
            places = list(compress(places, (part in _folded(label.decode()) for label in labels)))
        return [rows[place] for place in places if rows[place].startswith(start)]

    def still_holds(self, job: JobInfo) -> bool:
        return not self.statuses or job.status in self.statuses


class _Cursor(NamedTuple):
    """How far a user's list has been read, and how many jobs to read next."""

    time: float
    id: bytes
    user: str
    size: int


def _next_batch(cursors: list[_Cursor]) -> Iterator[_Cursor]:
    """Takes from the end of `cursors` as many as one script should serve."""
    room = _SCANNED_AT_ONCE
    while cursors and cursors[-1].size <= room:
        room -= cursors[-1].size
        yield cursors.pop()


class JobSearch:
    def __init__(self, scripts: AsyncScripts, jobs: JobStore) -> None:
        self._scripts, self._jobs = scripts, jobs
        self._turns = RoundRobin(_SCRIPTS_AT_ONCE)

    async def page(
        self, user: str, before: str | datetime, limit: int, wanted: JobFilter | None = None
    ) -> list[Record]:
        """Up to `limit` jobs of a user or of `EVERYONE`. `before` is a job's id, a time, or empty."""
        wanted, page = wanted or JobFilter(), list[Record]()
        start = await self._start(user, before)
        while True:
            places = await self._find(user, start, missing := limit - len(page), wanted)
            for first in range(0, len(places), _READ_AT_ONCE):
                ids = [job_id.decode() for _, job_id in places[first : first + _READ_AT_ONCE]]
                async with self._turns.held(user):
                    records = await self._jobs.read_many(ids, ADMIN)
                page += (record for record in records if record and wanted.still_holds(record.info))
            if len(places) < missing or len(page) == limit:
                return page
            start = places[-1]  # some moved on meanwhile, and a short page would pass for the last

    async def _start(self, user: str, before: str | datetime) -> Place:
        if isinstance(before, datetime):
            return before.timestamp(), b""
        if not before:
            return _END_OF_TIME, b""
        (record,) = await self._jobs.read_many([before], ADMIN)
        if not record or user not in (EVERYONE, record.info.user):
            raise not_found(before)
        return record.info.submitted_at.timestamp(), before.encode()

    async def _run(self, user: str, script: str, *args: bytes) -> Any:
        """However many searches there are, few of their scripts are ahead of anyone's call."""
        async with self._turns.held(user):
            return await self._scripts.run(script, *args)

    async def _find(self, user: str, start: Place, limit: int, wanted: JobFilter) -> list[Place]:
        names = [ADMIN, *map(bytes.decode, await self._run(user, "names"))] if user == EVERYONE else [user]
        size = min(max(limit // len(names), _FIRST_COUNT), _SCANNED_AT_ONCE)
        cursors, found = [_Cursor(*start, name, size) for name in names], list[Place]()
        fields = msgpack.packb(wanted.fields())
        while batch := list(_next_batch(cursors)):
            stretches = msgpack.unpackb(
                await self._run(user, "scan", fields, msgpack.packb(batch, use_bin_type=False)), raw=True
            )
            ids = []
            for cursor, (rows, last_time) in zip(batch, stretches, strict=True):
                ids += wanted.matches(rows)
                if last_time:
                    last_id, size = (
                        rows[-len(rows) // cursor.size],
                        min(cursor.size * _GROWTH, _SCANNED_AT_ONCE),
                    )
                    cursors.append(_Cursor(last_time, last_id, cursor.user, size))
            if ids:
                times = await self._run(user, "submitted", *ids)
                places = {(float(time), job_id) for time, job_id in zip(times, ids, strict=True) if time}
                found = heapq.nlargest(limit, {place for place in places if place < start}.union(found))
            cursors = sorted(cursor for cursor in cursors if len(found) < limit or cursor[:2] > found[-1])
        return found

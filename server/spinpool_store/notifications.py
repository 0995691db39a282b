"""One subscription that wakes every request waiting on a job, so that none polls or holds a connection."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgpack
import redis.asyncio

from spinpool_store.connection import REPLY_SECONDS, ended_channel
from spinpool_store.records import Record

# Each entry is the ended job, or None for "look again".
Inbox = asyncio.Queue[Record | None]


class Notifications:
    def __init__(self, connection: redis.asyncio.Redis) -> None:
        self._connection = connection
        self._watchers: defaultdict[str, set[Inbox]] = defaultdict(set)

    @contextmanager
    def watch(self, *job_ids: str) -> Iterator[Inbox]:
        """News of these jobs' ends. Start watching before looking at them."""
        inbox = Inbox()
        for job_id in job_ids:
            self._watchers[job_id].add(inbox)
        try:
            yield inbox
        finally:
            for job_id in set(job_ids):
                self._watchers[job_id].remove(inbox)
                if not self._watchers[job_id]:
                    del self._watchers[job_id]

    def wake_all(self) -> None:
        for watchers in self._watchers.values():
            for inbox in watchers:
                inbox.put_nowait(None)

    def _deliver(self, message: bytes) -> None:
        reply = msgpack.unpackb(message, raw=True)
        if watchers := self._watchers.get(reply[0].decode()):
            record = Record.from_reply(reply)
            for inbox in watchers:
                inbox.put_nowait(record)

    async def listen(self) -> None:
        """On a bare connection, since redis-py's subscriptions cost more for each message."""
        link = self._connection.connection_pool.make_connection()
        while True:
            try:
                with suppress(redis.RedisError, OSError):
                    await link.send_command("SUBSCRIBE", ended_channel(self._connection))
                    await self._relay(link)
            finally:
                await link.disconnect(nowait=True)
            await asyncio.sleep(0.2)

    async def _relay(self, link: Any) -> None:
        quiet = False
        while True:
            message = await link.read_response(timeout=REPLY_SECONDS)
            if message is None:
                if quiet:  # not even the ping came back: the link is dead
                    return
                await link.send_command("PING")
            elif message[0] == b"subscribe":  # endings were missed while there was no subscription
                self.wake_all()
            elif message[0] == b"message":
                self._deliver(message[2])
            quiet = message is None

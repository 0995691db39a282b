"""One subscription that wakes every request waiting on a job, so that none polls or holds a connection."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import redis.asyncio

from spinpool_store.connection import ended_channel


class Endings:
    def __init__(self, connection: redis.asyncio.Redis) -> None:
        self._connection = connection
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Event]:
        """An event that is set when the job may have ended. Start watching before looking at the job."""
        event = asyncio.Event()
        self._watchers[job_id].add(event)
        try:
            yield event
        finally:
            self._watchers[job_id].remove(event)
            if not self._watchers[job_id]:
                del self._watchers[job_id]

    def wake_all(self) -> None:
        for job_id in self._watchers:
            self._wake(job_id)

    def _wake(self, job_id: str) -> None:
        for event in self._watchers.get(job_id, ()):
            event.set()

    async def listen(self) -> None:
        while True:
            with suppress(redis.RedisError, OSError):
                async with self._connection.pubsub() as subscription:
                    await subscription.subscribe(ended_channel(self._connection))
                    await self._relay(subscription)
            await asyncio.sleep(0.2)

    async def _relay(self, subscription: redis.asyncio.client.PubSub) -> None:
        quiet = False
        while True:
            message = await subscription.get_message(timeout=10)
            if message is None:
                if quiet:  # not even the ping came back: the link is dead
                    return
                await subscription.ping()
            elif message["type"] == "subscribe":  # endings were missed while there was no subscription
                self.wake_all()
            elif message["type"] == "message":
                self._wake(message["data"].decode())
            quiet = message is None

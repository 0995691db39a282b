"""One subscription that wakes every request waiting on a job, so that none polls or holds a connection."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgpack
import redis.asyncio

from spinpool_store.connection import ended_channel
from spinpool_store.records import Record

# Each entry is the ended job, or None for "look again".
News = asyncio.Queue[Record | None]


class Endings:
    def __init__(self, connection: redis.asyncio.Redis) -> None:
        self._connection = connection
        self._watchers: defaultdict[str, set[News]] = defaultdict(set)

    @contextmanager
    def watch(self, *job_ids: str) -> Iterator[News]:
        """News of these jobs' ends. Start watching before looking at them."""
        news = News()
        for job_id in job_ids:
            self._watchers[job_id].add(news)
        try:
            yield news
        finally:
            for job_id in set(job_ids):
                self._watchers[job_id].remove(news)
                if not self._watchers[job_id]:
                    del self._watchers[job_id]

    def wake_all(self) -> None:
        for watchers in self._watchers.values():
            for news in watchers:
                news.put_nowait(None)

    def _deliver(self, message: bytes) -> None:
        reply = msgpack.unpackb(message, raw=True)
        for news in self._watchers.get(reply[0].decode(), ()):
            news.put_nowait(Record.from_reply(reply) if len(reply) > 1 else None)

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
                self._deliver(message["data"])
            quiet = message is None

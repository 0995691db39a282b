"""Makes sure that what Redis has acknowledged is on its disk.

`appendfsync always` would make every small blocking call wait for the disk several times. WAITAOF needs Redis
7.2, and waits up to a second for the next periodic fsync. So `always` is turned on for one write, when it
matters: Redis answers that write only after an fsync of its file, which has every earlier write too.
"""

import asyncio
from contextlib import suppress

import redis

from spinpool.model.errors import PoolError
from spinpool_store.connection import REPLY_SECONDS, connect, translated_errors

# Holds Redis's own `appendfsync` while that is replaced. Whoever wrote it last puts the setting back.
USUAL_POLICY_KEY = "spinpool:appendfsync"
# Redis lets a script that has deleted go on writing when it is out of memory.
_REPLACE = "redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1], ARGV[1])"

_REQUIRED_SETTINGS = {
    "appendonly": ("yes", "lose jobs and users in a crash"),
    "no-appendfsync-on-rewrite": ("no", "lose jobs and users in a power cut"),
    "maxmemory-policy": ("noeviction", "evict the pool's data"),
}


class Disk:
    def __init__(self, url: str) -> None:
        self._redis = connect(url)
        # The setting is the whole server's, so pools in all of its databases must share the key.
        self._redis.connection_pool.connection_kwargs["db"] = 0

    def close(self) -> None:
        self._redis.connection_pool.disconnect()

    def check_settings(self) -> None:
        """Refuse a Redis that could lose what it has acknowledged."""
        with translated_errors():
            try:
                found = {name: self._setting(name) for name in (*_REQUIRED_SETTINGS, "appendfsync")}
                if found["appendfsync"] != "always":  # a change to nothing, to learn whether it is allowed
                    self._redis.config_set("no-appendfsync-on-rewrite", found["no-appendfsync-on-rewrite"])
            except redis.ResponseError as error:
                raise PoolError(
                    f"cannot make sure that Redis keeps the pool's data ({error}); allow the pool "
                    "CONFIG GET, and either allow CONFIG SET or set appendfsync to always"
                ) from None
        faults = [
            f"would {loss} with `{name} {found[name]}` (run `CONFIG SET {name} {wanted}`)"
            for name, (wanted, loss) in _REQUIRED_SETTINGS.items()
            if found[name] != wanted
        ]
        if faults:
            # Restarted with a new `appendonly yes`, Redis would ignore its snapshot and come up empty.
            advice = "change the running Redis first, and then its configuration file"
            raise PoolError(f"Redis {', and '.join(faults)}; {advice}")

    def _setting(self, name: str) -> str:
        return self._redis.config_get(name).get(name) or "unknown"

    def sync(self) -> None:
        """Return once every write that Redis has acknowledged is on its disk."""
        with translated_errors(), self._redis.pipeline(transaction=False) as batch:
            # Under `always`, a Redis that cannot write exits. Such a Redis refuses this deletion first.
            batch.delete("spinpool:nothing")
            batch.get(USUAL_POLICY_KEY)
            batch.config_get("appendfsync")
            _, replaced, current = batch.execute()
            if (usual := replaced or current["appendfsync"].encode()) == b"always":
                return
            batch.eval(_REPLACE, 1, USUAL_POLICY_KEY, usual)
            batch.config_set("appendfsync", "always")
            batch.execute()
            # If another process has begun the same meanwhile, its fsync must not be called off. Out of
            # memory, Redis may refuse the transaction. Either way a later call puts the setting back.
            with suppress(redis.WatchError, redis.ResponseError):
                batch.watch(USUAL_POLICY_KEY)
                batch.multi()
                batch.delete(USUAL_POLICY_KEY)
                batch.config_set("appendfsync", usual)
                batch.execute()


class AsyncDisk:
    """Callers that wait at the same time share an fsync."""

    def __init__(self, url: str) -> None:
        self._disk, self._turn = Disk(url), asyncio.Lock()
        self._asked = self._synced = 0

    def close(self) -> None:
        self._disk.close()

    async def sync(self) -> None:
        number = self._asked = self._asked + 1
        with translated_errors():
            async with asyncio.timeout(REPLY_SECONDS), self._turn:
                if self._synced < number:
                    covered = self._asked
                    await asyncio.to_thread(self._disk.sync)
                    self._synced = covered

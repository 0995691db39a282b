"""A backup of a million job records, beside a light user's small calls, and its restore."""

import numpy as np
import redis

from benchmarks.common import print_table, timed
from benchmarks.sharing import watching
from tests.support.pools import CHAIN, SPINPOOL, Parts, new_user, run_command

RECORDS, _AT_ONCE = 1_000_000, 1000

# Running so many jobs would take an hour. So one real job is copied under other ids, a tenth with its result.
_CLONE = """
local model, user = ARGV[3], ARGV[4]
local due = redis.call('ZSCORE', 'spinpool:expiries', model)
for number = ARGV[1], ARGV[2] - 1 do
  local id = redis.sha1hex(number):sub(1, 32)
  redis.call('COPY', 'spinpool:job:' .. model, 'spinpool:job:' .. id)
  if number % 10 == 0 then redis.call('COPY', 'spinpool:result:' .. model, 'spinpool:result:' .. id) end
  redis.call('HSET', 'spinpool:job:' .. id, 'label', 'copy ' .. number)
  redis.call('ZADD', 'spinpool:jobs:' .. user, number, id)
  redis.call('ZADD', 'spinpool:expiries', due + number, id)
end
"""
_DIGEST = """
local parts = {}
for number = ARGV[1], ARGV[2] - 1 do
  local id = redis.sha1hex(number):sub(1, 32)
  local fields = redis.call('HMGET', 'spinpool:job:' .. id, unpack(ARGV, 4))
  local scores = {redis.call('ZSCORE', 'spinpool:jobs:' .. ARGV[3], id)}
  scores[2] = redis.call('ZSCORE', 'spinpool:expiries', id)
  parts[#parts + 1] = cmsgpack.pack(fields, scores, redis.call('GET', 'spinpool:result:' .. id))
end
return redis.sha1hex(table.concat(parts))
"""


def _on_all(store: redis.Redis, script: str, *args: object) -> list[bytes]:
    return [store.eval(script, 0, first, first + _AT_ONCE, *args) for first in range(0, RECORDS, _AT_ONCE)]


def main() -> None:
    with Parts(threads=1) as parts, Parts() as new:
        worker, owner, file = parts.start_worker(), new_user(parts.client), parts.folder / "backup"
        model, large = owner.submit(**CHAIN, num_reads=10), owner.submit(np.zeros(1000), num_reads=100_000)
        model.result(), large.result()
        _on_all(parts.redis, _CLONE, model.id, owner.name)
        backup = parts.start([*SPINPOOL, "backup", str(file)])
        figures = watching.watch(parts, [worker], lambda: backup.poll() is not None)
        seconds, _ = timed(lambda: run_command("restore", file, env=new.env, check=True))
        names = [owner.name, *parts.redis.hkeys(f"spinpool:job:{model.id}")]
        is_whole = _on_all(parts.redis, _DIGEST, *names) == _on_all(new.redis, _DIGEST, *names)
        is_whole &= np.array_equal(new.client.job(large.id).result().samples, large.result().samples)
        row = [f"{RECORDS:,}", f"{file.stat().st_size / 1e6:.0f}", *figures, f"{seconds:.0f}", str(is_whole)]
    print_table("A backup", ["records", "file, MB", *watching.HEADER, "restore, s", "whole"], [row])

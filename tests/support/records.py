"""Fills a pool with the records of ended jobs, as 0.1.0 wrote them, far faster than running them would."""

import hashlib
import time
from typing import NamedTuple


class Stored(NamedTuple):
    user: str
    label: str
    status: str
    submitted: float

    @property
    def id(self):
        return hashlib.sha256(repr(self).encode()).hexdigest()[:32]


def store_records(redis, jobs):
    pipeline, expires = redis.pipeline(transaction=False), f"{time.time() + 86400:.6f}"
    for job in jobs:
        submitted = f"{job.submitted:.6f}"
        fields = job._asdict() | {"submitted": submitted, "ended": submitted, "expires": expires}
        fields |= {"class": "cpu", "sampler": "auto", "fingerprint": job.id, "keep": 86400, "seed": 1}
        fields |= {"context": "", "attempts": 1, "bytes": 1000, "worker": job.id, "billed": 1}
        pipeline.hset(f"spinpool:job:{job.id}", mapping=fields)
        pipeline.zadd(f"spinpool:jobs:{job.user}", {job.id: submitted})
        if len(pipeline) >= 10_000:
            pipeline.execute()
    pipeline.execute()

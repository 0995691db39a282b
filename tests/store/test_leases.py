"""The length of a lease is one setting."""

import pytest

from tests.support.pools import Parts, lasting


@pytest.mark.parametrize("seconds", [2, 50])
def test_a_running_job_is_leased_for_as_long_as_the_setting_says(seconds):
    with Parts(lease_seconds=seconds) as parts:
        parts.start_worker()
        job = parts.client.submit(**lasting(600))
        parts.wait_for(job, "running")
        with parts.redis.pipeline() as moment:
            deadline, (now, micros) = moment.zscore("spinpool:leases", job.id).time().execute()
    assert seconds - 40 < deadline - (now + micros / 1e6) <= seconds

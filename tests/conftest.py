import os

import pytest
from hypothesis import HealthCheck, settings

import spinpool
from tests.support.pools import Parts, rest_client

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keep the tests away from any real pool, and from D-Wave's hosts."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SPINPOOL_", "DWAVE_")):
                patch.delenv(name)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def pool():
    with spinpool.local() as client:
        yield client


@pytest.fixture(scope="session")
def rest(pool):
    with rest_client(pool.url, pool.token) as client:
        yield client


@pytest.fixture
def parts():
    with Parts() as started:
        yield started

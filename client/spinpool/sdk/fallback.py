"""What to sample with when the caller has not said."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

import spinpool
from spinpool.model.errors import PoolUnavailable
from spinpool.wire.announcement import known_pools

if TYPE_CHECKING:
    from spinpool import Client, Engine


def pool_or_engine() -> "Client | Engine":
    """The user's pool if they have one, whether or not it answers. Otherwise an `Engine`."""
    if os.environ.get("SPINPOOL_URL") or known_pools():
        return spinpool.Client()
    if not find_spec("numba"):
        raise PoolUnavailable(
            "no pool found, and sampling without one needs spinpool's `engine` extra. In spinpool's folder, "
            "run: pip install '.[engine]'. Or, to use your lab's pool, run: spinpool login URL"
        )
    return spinpool.Engine()

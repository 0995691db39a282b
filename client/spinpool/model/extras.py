"""Parts of spinpool that are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from spinpool.model.errors import PoolError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise PoolError(
            f"this needs spinpool's `{extra}` extra ({error.name} is missing); "
            f"in spinpool's folder, run: pip install '.[{extra}]'"
        ) from None

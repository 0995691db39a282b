"""The Lua scripts. Each change of a job's state is one of them, so none can be seen half done."""

from functools import cache
from importlib.resources import files

from spinpool.contract.errors import PoolError


@cache
def source(name: str) -> str:
    folder = files(__package__) / "lua"
    return "".join((folder / f"{part}.lua").read_text("utf-8") for part in ("prelude", name))


def stored_error(error: PoolError) -> str:
    return error.details().model_dump_json()

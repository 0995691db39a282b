"""What every command shares: logging, settings, and errors that read as messages."""

import json
import logging
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from spinpool.model.errors import PoolError

if TYPE_CHECKING:
    from rich.progress import Progress

Settings = TypeVar("Settings")
_FACTS = ("job", "user", "sampler", "status", "seconds", "error", "change")  # that a log call may add


def settings_from_environment(load: Callable[[], Settings]) -> Settings:
    try:
        return load()
    except ValidationError as error:
        faults = [
            f"SPINPOOL_{str(fault['loc'][0]).upper()} "
            + ("must be set" if fault["type"] == "missing" else f"is not valid: {fault['msg']}")
            for fault in error.errors()
        ]
        raise PoolError("; ".join(faults)) from None


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(
            line | {name: vars(record)[name] for name in _FACTS if name in vars(record)} | trace
        )


def start_logging() -> None:
    """One JSON object a line, so that no name or label can forge a line."""
    level = os.environ.get("SPINPOOL_LOG_LEVEL", "INFO").upper()
    if level not in logging.getLevelNamesMapping():
        raise PoolError(f"SPINPOOL_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR, not {level!r}")
    (handler := logging.StreamHandler()).setFormatter(_JsonLines())
    logging.basicConfig(level=level, handlers=[handler])
    for chatty in ("httpx", "httpcore", "numba"):
        logging.getLogger(chatty).setLevel(logging.WARNING)


def can_draw() -> bool:
    """For commands whose pictures are a by-product. It says what to install."""
    if not (found := find_spec("matplotlib")):
        print("No pictures were drawn. For those, run: pip install matplotlib", file=sys.stderr)
    return bool(found)


def progress_bar() -> "Progress":
    """On standard error, so that `--json` keeps standard output to itself."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=Console(stderr=True))

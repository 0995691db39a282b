"""Mends Redis's log when a crash or a power cut has damaged its end."""

import logging
import mmap
import os
import re
import shlex
import shutil
import time
from pathlib import Path

from spinpool.files.atomic import replacing
from spinpool.model.errors import PoolError

FOLDER = "appendonlydir"  # since Redis 7; before, the log was one file
_COMMAND = re.compile(rb"\*([1-9]\d{0,9})\r\n\$\d{1,2}\r\n([A-Za-z]+)\r\n")
_ARGUMENT = re.compile(rb"\$(\d{1,10})\r\n")
_TRANSACTION = b"*1\r\n$5\r\nMULTI\r\n"
_USERS_DATA = re.compile(rb"\r\nspinpool:(job|user|usage):")

log = logging.getLogger(__name__)


def _files(folder: Path) -> list[Path]:
    """In the order in which Redis reads them."""
    if not (manifest := folder / FOLDER / "appendonly.aof.manifest").exists():
        return list(folder.glob("appendonly.aof"))
    names = re.findall(r"^file (\S+\.aof) .*type [bi]", manifest.read_text(errors="replace"), re.MULTILINE)
    return [path for name in names if (path := folder / FOLDER / name).exists()]


def _find_damage(data: mmap.mmap) -> tuple[int, int]:
    """Where the last whole transaction ends, and where the last whole command does."""
    sound = end = 0
    is_in_transaction = False
    while command := _COMMAND.match(data, end):
        at = command.end()
        for _ in range(int(command[1]) - 1):
            if not (argument := _ARGUMENT.match(data, at)):
                return sound, end
            at = argument.end() + int(argument[1]) + 2
            if data[at - 2 : at] != b"\r\n":
                return sound, end
        end, is_in_transaction = (
            at,
            {b"MULTI": True, b"EXEC": False}.get(command[2].upper(), is_in_transaction),
        )
        sound = sound if is_in_transaction else end
    return sound, end


def _cut(path: Path, size: int, folder: Path) -> None:
    copy = folder / f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    with path.open("rb") as original, replacing(copy, private=True) as file:
        shutil.copyfileobj(original, file)
    lost = path.stat().st_size - size
    os.truncate(path, size)
    log.warning(
        "the last %d bytes of Redis's log were damaged, and are dropped; the original is %s", lost, copy
    )


def mend(folder: Path) -> bool:
    """Cut a damaged end off, and keep a copy. False if there was none. Raises if the damage is earlier."""
    for path in (paths := [path for path in _files(folder) if path.stat().st_size]):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:5] in (b"REDIS", b"VALKE"):  # a snapshot, which `up` never asks for
                continue
            sound, damage = _find_damage(data)
            if sound == len(data):
                continue
            later = data.find(_TRANSACTION, damage) if sound < damage else damage
            hides_work = later >= 0 and bool(_USERS_DATA.search(data, later))
        if hides_work or path != paths[-1] or ".base." in path.name:
            cut = f"truncate -s {sound} {shlex.quote(str(path))}"
            raise PoolError(
                f"Redis's log {path} is damaged at byte {damage:,}, and more of the pool's data follows. "
                f"Nothing was changed. Restore a backup into a new --data-dir; or, to give up the rest of "
                f"this file, copy {folder} and run `{cut}`"
            )
        _cut(path, sound, folder)
        return True
    return False

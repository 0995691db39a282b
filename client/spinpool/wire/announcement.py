"""How `spinpool up` and `spinpool login` tell this user's clients where a pool is."""

import os
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from spinpool.files.atomic import replacing
from spinpool.model.errors import PoolError


class Announcement(BaseModel):
    url: str
    token: str
    pid: int | None = None  # of `spinpool up`; a login has none

    def is_live(self) -> bool:
        """Whether the pool still runs. After a crash, a stranger could hold its port."""
        try:
            if self.pid is not None:
                os.kill(self.pid, 0)
        except OSError:
            return False
        return True

    def publish(self, name: str) -> Path:
        (path := announcement_path(name)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path, private=True) as file:
            file.write(self.model_dump_json().encode())
        return path


def announcement_path(name: str) -> Path:
    """One owner-only file for each pool that this user runs, and one for their login."""
    return platformdirs.user_state_path("spinpool") / "pools" / f"{name}.json"


def known_pools() -> list[Announcement]:
    """The newest first."""
    found = []
    for path in announcement_path("").parent.glob("*.json"):
        try:
            found.append((path.stat().st_mtime, Announcement.model_validate_json(path.read_bytes())))
        except FileNotFoundError:  # it stopped just now
            continue
        except ValidationError:
            raise PoolError(f"{path} is damaged; delete it, then log in or start your pool again") from None
    return [pool for _, pool in sorted(found, key=lambda entry: -entry[0]) if pool.is_live()]

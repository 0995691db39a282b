"""How `spinpool up` tells this user's clients where it is."""

import os
from pathlib import Path

import platformdirs
from pydantic import BaseModel


class Announcement(BaseModel):
    url: str
    token: str
    pid: int

    def is_live(self) -> bool:
        """Whether the pool still runs. After a crash, a stranger could hold its port."""
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return True


def announcements_dir() -> Path:
    """Holds one owner-only file for each pool that this user runs."""
    return platformdirs.user_state_path("spinpool") / "pools"


def running_pools() -> list[Announcement]:
    """The live pools of this user, the newest first."""
    found = []
    for path in announcements_dir().glob("*.json"):
        try:
            found.append((path.stat().st_mtime, Announcement.model_validate_json(path.read_bytes())))
        except FileNotFoundError:  # it stopped just now
            continue
    return [pool for _, pool in sorted(found, key=lambda entry: -entry[0]) if pool.is_live()]

"""A pool's whole store as one file, which any Redis or Valkey can take back."""

from spinpool_store.backup.dumping import back_up, dump
from spinpool_store.backup.restoring import load, restore

__all__ = ["back_up", "dump", "load", "restore"]

"""Reads training data."""

from spinpool.files.datasets import read_data

__all__ = ["read_data"]

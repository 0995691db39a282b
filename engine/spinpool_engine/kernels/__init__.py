"""Compiled inner loops. They take plain arrays and know nothing of requests."""

LANES = 64  # chains in a block

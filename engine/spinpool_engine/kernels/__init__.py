"""Compiled inner loops. They take plain arrays and know nothing of requests."""

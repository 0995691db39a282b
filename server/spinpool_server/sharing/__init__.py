"""Shares the server's connections, waits and memory between users."""

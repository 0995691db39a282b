"""Saves a long job's state in the store, and goes on from what another worker has saved."""

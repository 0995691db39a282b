"""The HTTP service, and `spinpool up`, which runs a whole pool."""

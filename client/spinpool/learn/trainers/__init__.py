"""The ways to train a machine. Each is one module with a `Trainer`, and one line in `table.py`."""

"""The ways to train a machine. Each is `init` and `step`."""

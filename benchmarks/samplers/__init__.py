"""Our samplers beside their peers: `python -m benchmarks.samplers [PART ...]`."""

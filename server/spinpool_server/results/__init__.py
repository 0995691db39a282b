"""Results on their way out, a little at a time."""

"""A pool under many users, and under faults."""

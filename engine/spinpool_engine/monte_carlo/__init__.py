"""Chains, their diagnostics, and the search for basins."""

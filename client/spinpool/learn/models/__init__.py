"""Machines, and how likely they find data."""

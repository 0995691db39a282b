"""Whole runs of a trainer: recipes, budgets and checkpoints."""

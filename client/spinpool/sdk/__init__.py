"""The clients of a pool, and how they find and reach it."""

"""The samplers, as a library. A worker is a loop around it, and `spinpool.Engine` runs it in process."""

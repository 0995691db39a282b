"""What a graph allows: paths, Chimera layouts and elimination orders."""

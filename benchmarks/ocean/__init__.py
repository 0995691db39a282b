"""Problem files, the search for low energies, and the Solver API."""

"""`spinpool demo`: a Boltzmann machine learns to denoise digits, through a pool."""

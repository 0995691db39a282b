"""One module for each sampler that a request can name. None imports numba until it runs."""

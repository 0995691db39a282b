"""Optimisers and inference that need no gradient of the sampler."""

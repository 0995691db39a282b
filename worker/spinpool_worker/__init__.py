"""The job loop and the samplers that it runs."""

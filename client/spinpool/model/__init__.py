"""What is sampled and what comes back: problems, results, errors and limits."""

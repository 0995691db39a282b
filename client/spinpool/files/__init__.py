"""Users' files: problems, training data, results and pictures."""

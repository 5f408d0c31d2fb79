"""A study of arms and replicates: running it, keeping it and reporting it."""

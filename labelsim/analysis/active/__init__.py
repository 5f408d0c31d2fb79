"""Active learning: what to query, what to show of it, and what the labels teach a model."""

"""From a judgment table to labels, scores, models and reports."""

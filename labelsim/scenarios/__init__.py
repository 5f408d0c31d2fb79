"""Scenario files: their schema, loading and sweeps. Imports nothing else of labelsim."""

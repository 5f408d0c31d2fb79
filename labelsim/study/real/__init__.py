"""Labelling a real log, and reporting on its crowd."""

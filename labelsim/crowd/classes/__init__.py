"""The crowd model of a log with more than two classes."""

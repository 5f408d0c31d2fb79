"""The judgment table, and readers for the files that users bring."""

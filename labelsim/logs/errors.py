"""The error that a user's data file or output path raises."""


class InputError(ValueError):
    """A fault in a log, table, image or output path; the message names it and the remedy."""

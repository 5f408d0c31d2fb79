"""The error that a user's data file or output path raises."""


class InputError(ValueError):
    """A fault in a user's log, table, images or output path; the message names it and the remedy."""

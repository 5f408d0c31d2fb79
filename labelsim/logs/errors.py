"""The errors that a user's data file or output path raises."""


class InputError(ValueError):
    """A fault in a log, table, image or output path; the message names it and the remedy."""


class EmptyError(InputError):
    """A file or table holds no rows, or no answers, as a log does before the work begins."""


class NoColumnError(InputError):
    """A column that was named is not there."""


class UnmatchedError(InputError):
    """A separate table has none of the log's tasks."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option
        """The keyword of `read_log` that gave the table."""


class NoClassError(InputError):
    """A class that was named is not there."""

    def __init__(self, message: str, classes: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.classes = classes
        """Those that are."""

"""How long work tells of its progress."""

import sys
import time
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Told (done, total) as work finishes."""

QUIET_SECONDS = 20.0
EPOCHS = "Fine-tuning, epochs of the current fit"


def progress_lines(work: str, seconds: float | None = None) -> Progress:
    """Prints a line to standard error now and then; quick work prints nothing.

    It serves inside a contest, which may be running in another process.
    """
    spoke = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal spoke
        if time.monotonic() - spoke >= (QUIET_SECONDS if seconds is None else seconds):
            spoke = time.monotonic()
            print(f"{work}: {done:,} of {total:,} done", file=sys.stderr, flush=True)

    return tell

"""Keeping Python's garbage collector out of work that makes many lasting objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS = 100_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Search only new objects for garbage, and only once there are many, not a few hundred."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS:  # as the user set it, or another thread that will set it back
        yield
        return
    gc.set_threshold(_OBJECTS, _OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)

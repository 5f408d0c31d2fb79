"""Numba's `njit`, with a cache that may be damaged, full or missing without stopping a run."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes so many objects that searching them for garbage is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Decorate a function as `njit(cache=True, **options)` does."""

    def decorate(function: Function) -> Function:
        dispatcher: Any = njit(no_cfunc_wrapper=True, **options)(function)
        if is_jitted(dispatcher):  # not under NUMBA_DISABLE_JIT
            dispatcher.compile = _collector_paused()(dispatcher.compile)
            with suppress(RuntimeError):  # no folder can be written to
                dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`compiled`, for a function that makes and returns no array, and divides as NumPy does.

    With no references to count, it is quicker to compile and to call.
    """
    return compiled(_nrt=False, error_model="numpy", **options)

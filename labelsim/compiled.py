"""Numba's `njit`, with a cache that may be damaged, full or missing without stopping a run."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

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


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Decorate a function as `njit(cache=True, **options)` does."""

    def decorate(function: Function) -> Function:
        dispatcher: Any = njit(**options)(function)
        with suppress(RuntimeError):  # no folder can be written to
            dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate

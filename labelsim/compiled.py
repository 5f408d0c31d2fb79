"""Numba's `njit`, with a cache that may be damaged, full or missing without stopping a run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numba import njit, typeof
from numba.core.caching import FunctionCache
from numba.extending import is_jitted, register_jitable

from labelsim.collector import collecting_rarely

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
        dispatcher: Any = njit(no_cfunc_wrapper=True, **options)(function)
        if is_jitted(dispatcher):  # not under NUMBA_DISABLE_JIT
            dispatcher.compile = collecting_rarely()(dispatcher.compile)
            with suppress(RuntimeError):  # no folder can be written to
                dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`compiled`, for a function that makes and returns no array, and divides as NumPy does.

    With no references to count, it is quicker to compile and to call.
    """
    return compiled(_nrt=False, error_model="numpy", **options)


def helper(**options: Any) -> Callable[[Function], Function]:
    """For a function that kernels call. From Python it runs as it is written."""
    return register_jitable(no_cfunc_wrapper=True, _nrt=False, error_model="numpy", **options)


def unchecked(function: Any, first: Sequence[np.ndarray], *rest: Any) -> Callable[..., Any]:
    """`partial(function, *first)`, without the check of types that is most of a short call's cost.

    `rest` has a scalar's type or an example of an array for each further argument. Every array must
    be contiguous and like its example, so none may come from a user's code.
    """
    kinds = (
        kind if isinstance(kind, type) else (kind.dtype, kind.ndim) for kind in (*first, *rest)
    )
    return partial(_entry_point(function, *kinds) if is_jitted(function) else function, *first)


@cache
def _entry_point(function: Any, *kinds: type | tuple[np.dtype, int]) -> Callable[..., Any]:
    examples = (k() if isinstance(k, type) else np.empty((0,) * k[1], k[0]) for k in kinds)
    return function.compile(tuple(map(typeof, examples)))

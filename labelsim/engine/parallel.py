"""Spreading independent calls over this machine's cores."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from labelsim.engine import plugins
from labelsim.scenarios.errors import ScenarioError

T = TypeVar("T")

# About what a new process spends on imports, twice over.
_WORTH_PROCESSES_SECONDS = 3.0


class Cores:
    """With `jobs` unset, every core is used once the calls so far show that it will pay."""

    def __init__(self, jobs: int | None) -> None:
        if jobs is not None and jobs < 1:
            raise ScenarioError(f"jobs must be at least 1, not {jobs}")
        self.jobs = jobs
        self._timed, self._spent, self._slowest = 0, 0.0, 0.0

    def map(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]], to_come: int
    ) -> Iterator[T]:
        """`function(*call)` for each call, in order. `to_come` counts these and any to follow."""
        calls = iter(calls)
        while self.jobs in (None, 1):
            if (call := next(calls, None)) is None:
                return
            started = time.perf_counter()
            result = function(*call)
            to_come -= 1
            if self.jobs is None and self._worth_processes(time.perf_counter() - started, to_come):
                self.jobs = cpu_count()
            yield result
        # joblib takes a worker that has loaded PyTorch for a leak, and replaces it without harm.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        members = plugins.registered()
        processes = Parallel(min(self.jobs or 1, max(to_come, 1)), return_as="generator")
        yield from processes(
            delayed(_call_in_worker)(os.getpid(), members, function, *call) for call in calls
        )

    def _worth_processes(self, seconds: float, to_come: int) -> bool:
        self._timed += 1
        self._spent += seconds
        self._slowest = max(self._slowest, seconds)
        # The slowest call was probably compiling, which then spares every process that.
        usual = (self._spent - self._slowest) / max(self._timed - 1, 1)
        return usual * to_come > _WORTH_PROCESSES_SECONDS


@cache
def _end_with(parent: int) -> None:
    """Or the workers of a killed run would stay, with their memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call_in_worker(
    parent: int, members: dict[str, dict[str, Any]], function: Callable[..., T], *args: Any
) -> T:
    if os.getppid() == parent:  # joblib may also run a call in the parent itself
        _end_with(parent)
    plugins.adopt(members)
    return function(*args)

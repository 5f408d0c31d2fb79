"""What the contest asks of a policy that chooses production tasks for people."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np
import simpy

from labelsim.scenarios.draws import Draws
from labelsim.scenarios.registry import Registry
from labelsim.scenarios.schema import Scenario

OFF_DUTY = np.empty(0, np.int32)
"""Deal this to someone who need not ask again until work returned by `observe` has finished."""


@dataclass(frozen=True)
class Platform:
    """All that a routing policy may know in advance. It holds no production truth."""

    scenario: Scenario
    tasks: int
    """Production tasks are numbered from 0 to this; gold tasks follow."""
    workers: int
    draws: Draws
    clock: simpy.Environment
    scores: np.ndarray | None = None
    """The assistant's score for every task, gold included, if there is an assistant."""


class Router(Protocol):
    """Chooses production tasks. The contest mixes in the gold."""

    @property
    def wanting(self) -> bool:
        """Whether any task could use another answer now. While not, nobody is dealt anything."""

    def deal(self, worker: int, count: int) -> np.ndarray:
        """Up to `count` tasks that this person has never been dealt. All will be answered,
        unless the deadline comes first.

        Someone who is dealt none waits, and asks again after another page has come in. The contest
        ends when nothing is under way and nobody is dealt anything.
        """

    def observe(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> Generator[simpy.Event, Any, None] | None:
        """Take in a finished page. `truth` is 0 or 1 on gold, and -1 on production tasks.
        Gold that the person has met before is left out.

        Work that takes simulated time, such as retraining, is returned as a SimPy generator: the
        contest runs it, and then lets those who are waiting ask again.
        """


class QueuedRouter(Router, Protocol):
    """A policy that can be given its tasks bit by bit, once made with `queue_all=False`."""

    def queue(self, tasks: np.ndarray) -> None:
        """Open tasks that have not been queued before."""


class RouterFactory(Protocol):
    def __call__(self, platform: Platform, /) -> Router: ...


def queued(factory: RouterFactory, platform: Platform) -> QueuedRouter:
    """The policy with no task open yet."""
    return cast(Any, factory)(platform, queue_all=False)


ROUTERS: Registry[RouterFactory] = Registry(
    "routing",
    "labelsim.routers",
    {
        "fixed": "labelsim.sim.fixed:FixedVotes",
        "adaptive": "labelsim.sim.adaptive:AdaptiveVotes",
    },
)

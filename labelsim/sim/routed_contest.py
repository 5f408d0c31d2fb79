"""A policy chooses the production tasks, and people stay available until the work is done."""

from collections import deque
from collections.abc import Generator
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
import simpy

from labelsim.notes import Note
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.sim.dealer import MISROUTED, NOT_ROUTED
from labelsim.sim.dealing import LONGEST_PAGE
from labelsim.sim.fixed import FixedVotes
from labelsim.sim.people import Person
from labelsim.sim.routing import OFF_DUTY, Platform, QueuedRouter, Router, RouterFactory, queued
from labelsim.sim.state import ContestState

Process = Generator[simpy.Event, Any, None]

ROUTED_BATCH = 30
ENOUGH_PAGES = {"fixed": 3000, "adaptive": 1000}
"""Long pages are faster, and so many in a large job still leave work for everyone."""


class RoutedContest:
    def __init__(self, state: ContestState, draws: Draws, router: RouterFactory) -> None:
        self.state = state
        scenario, tasks, rules = state.scenario, state.tasks, state.rules
        usual = ROUTED_BATCH
        if rules.routing == "fixed" or (rules.routing == "adaptive" and scenario.active is None):
            usual = max(
                usual, int(state.expected / max(scenario.people, ENOUGH_PAGES[rules.routing]))
            )
        self.batch = min(rules.batch or usual, LONGEST_PAGE)
        workers = len(state.people)
        platform = Platform(scenario, tasks.production, workers, draws, state.clock, tasks.score)
        self.router: Router
        if state.periods:
            self.router = queued(router, platform)
            state.clock.process(self._post_periods(self.router, draws))
        else:
            self.router = router(platform)
        self.fixed = self.router if type(self.router) is FixedVotes else None
        """The policy, if the answers cannot matter to it."""
        self.newcomers: dict[str, deque[Person]] = {name: deque() for name in scenario.crowd}
        for person in state.people[scenario.people :]:
            self.newcomers[person.group].append(person)
        self.known = tasks.truth.copy()
        self.known[: tasks.production] = -1
        self.waiting: deque[simpy.Event] = deque()
        self.off_duty: list[simpy.Event] = []
        self.uncalled = 0

    def play(self) -> list[Note]:
        """Returns why work was left unfinished, if any was."""
        state = self.state
        for worker, page in state.pilot.items():
            self._observe(worker, *self._report(state.people[worker], page))
        state.clock.process(self._arrive(state.people[: state.scenario.people]))
        state.clock.run()
        # Those who still wait refer back to the contest, whose memory would otherwise linger.
        for call in (*self.waiting, *self.off_duty):
            call.callbacks.clear()
        late = state.ledger.last_answer > state.deadline
        if not self.router.wanting and not late:
            return []
        cause = "nobody was left who could answer them"
        if late or state.clock.now > state.deadline:
            cause = "the deadline passed"
        elif any(person.trials >= person.max_answers for person in state.people):
            cause = "those who could answer them had given their most (max_answers)"
        return [Note(f"The contest ended with tasks still wanting answers: {cause}.")]

    def _post_periods(self, router: QueuedRouter, draws: Draws) -> Process:
        state = self.state
        for period in range(1, state.periods + 1):
            if period > 1:
                yield state.clock.timeout(state.period_seconds)
            router.queue(draws.stream("queue", period).permutation(state.tasks.posted(period)))
            self._call_everyone()

    def _arrive(self, people: list[Person]) -> Process:
        clock = self.state.clock
        for person in sorted(people, key=attrgetter("arrival")):
            yield clock.timeout(max(person.arrival - clock.now, 0))
            if self.fixed and not self.fixed.wanting and not self.state.periods:
                return
            clock.process(self._take_part(person))

    def _take_part(self, person: Person) -> Process:
        state, clock = self.state, self.state.clock
        state.welcome(person, clock.now)
        for sitting in count(1):
            goal, start = person.trials_after(sitting), person.trials
            while person.trials < goal:
                while isinstance(dealt := self._ask(person, goal), simpy.Event):
                    yield dealt
                    self._call_next()
                page, seconds = dealt
                heard = None if self.fixed else self._report(person, page)
                yield clock.timeout(seconds)
                state.review(person)
                if heard:
                    self._observe(person.worker, *heard)
                if self.waiting:
                    self._call_waiting()
                if person.done:
                    if not person.removed and (newcomers := self.newcomers[person.group]):
                        clock.process(self._take_part(newcomers.popleft()))
                    return
            keenness = person.keenness(state.board.standing(person)) if goal > start else 1.0
            yield clock.timeout(person.rest(sitting, keenness))

    def _observe(self, worker: int, *heard: np.ndarray) -> None:
        if (upkeep := self.router.observe(worker, *heard)) is not None:
            self.state.clock.process(upkeep).callbacks.append(self._call_everyone)

    def _report(self, person: Person, page: np.ndarray) -> tuple[np.ndarray, ...]:
        """A page's tasks, answers and known truths, for the policy to observe."""
        if self.state.dealer.repeats_gold[person.worker]:
            page = page.compress(page["met"] == 0)
        tasks = page["task"].copy()
        return tasks, page["answer"].copy(), self.known.take(tasks)

    def _ask(self, person: Person, goal: int) -> tuple[np.ndarray, float] | simpy.Event:
        """A page and its seconds, or the call to wait for."""
        state, now = self.state, self.state.clock.now
        if not self.router.wanting or now > state.deadline:
            return self._join(self.waiting)
        length = person.page_length(goal, self.batch)
        routed = NOT_ROUTED
        if slots := state.dealer.choose_decks(person.worker, length):
            chosen = self.router.deal(person.worker, slots)
            if not len(chosen):
                return self._join(self.off_duty if chosen is OFF_DUTY else self.waiting)
            routed = np.ascontiguousarray(chosen, np.int32)
            if routed.ndim > 1 or len(routed) > slots:
                raise ScenarioError(MISROUTED)
        return state.answer_page(person, length, now, routed)

    def _join(self, queue: deque[simpy.Event] | list[simpy.Event]) -> simpy.Event:
        queue.append(self.state.clock.event())
        return queue[-1]

    def _call_everyone(self, _: simpy.Event | None = None) -> None:
        self.waiting += self.off_duty
        self.off_duty.clear()
        self._call_waiting()

    def _call_waiting(self) -> None:
        """Let those who wait ask again, one by one, for as long as there is work."""
        self.uncalled = len(self.waiting)
        self._call_next()

    def _call_next(self) -> None:
        if self.uncalled and self.router.wanting:
            self.uncalled -= 1
            self.waiting.popleft().succeed()

"""People arrive, answer random tasks for a sitting, see their rank, and return if they like."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import count, groupby
from operator import attrgetter

import simpy

from labelsim.sim.dealing import LONGEST_PAGE
from labelsim.sim.people import Person
from labelsim.sim.state import ContestState

FEWEST_VISITS, MOST_VISITS = 32, 512
"""So many visitors in a row are worth dealing to together, and so many fit in the cache."""


class OpenContest:
    def __init__(self, state: ContestState) -> None:
        self.state = state
        self.batch = min(state.rules.batch or LONGEST_PAGE, LONGEST_PAGE)
        self.last_visit = -math.inf if state.scripted or state.periods else state.deadline

    def play(self) -> None:
        state = self.state
        by_arrival = sorted(state.people, key=attrgetter("arrival"))
        for visitors, row in groupby(by_arrival, self._is_visitor):
            people = list(row)
            if visitors and len(people) >= FEWEST_VISITS:
                self._follow(self._visit(people))
            else:
                for person in people:
                    self._follow(self._take_part(person))
        state.clock.run()

    def _follow(self, waits: Iterator[float], _: simpy.Event | None = None) -> None:
        """Like a SimPy process, without its two events for starting and ending."""
        if (seconds := next(waits, None)) is not None:
            self.state.clock.timeout(seconds).callbacks.append(partial(self._follow, waits))

    def _is_visitor(self, person: Person) -> bool:
        """Whether they will answer one page and leave, whatever happens."""
        return (
            person.sittings == 1
            and person.stamina <= self.batch
            and person.arrival <= self.last_visit
        )

    def _visit(self, visitors: list[Person]) -> Iterator[float]:
        """Visitors decide nothing, so those who come before anyone else acts need no events."""
        state, clock = self.state, self.state.clock
        arrivals, first = [person.arrival for person in visitors], 0
        yield arrivals[0]
        while first < len(visitors):
            if arrivals[first] > clock.peek():
                yield arrivals[first] - clock.now
            next_event, most = clock.peek(), min(first + MOST_VISITS, len(visitors))
            people = visitors[first : bisect_right(arrivals, next_event, first + 1, most)]
            for person, end in zip(people, state.answer_visits(people).tolist(), strict=True):
                if end < next_event:
                    state.review(person)
                else:
                    self._follow(self._leave(person, end - clock.now))
            first += len(people)

    def _leave(self, person: Person, seconds: float) -> Iterator[float]:
        yield seconds
        self.state.review(person)

    def _take_part(self, person: Person) -> Iterator[float]:
        """Yields the seconds until they next act."""
        state, clock = self.state, self.state.clock
        yield person.arrival
        state.welcome(person, clock.now)
        for sitting in count(1):
            start = clock.now
            if start > state.deadline:
                return
            more_to_come = state.periods and self._turn_to_period(person)
            # Nobody else can affect a sitting, so its pages need no events of their own.
            goal, seconds, tasks_left = person.trials_after(sitting), 0.0, True
            while tasks_left and person.trials < goal and not person.removed:
                length = person.page_length(goal, self.batch)
                state.dealer.choose_decks(person.worker, length)
                page, spent = state.answer_page(person, length, start + seconds)
                seconds += spent
                tasks_left = len(page) == length
            yield seconds
            state.review(person)
            if person.done or not (tasks_left or more_to_come):
                return
            keenness = person.keenness(state.board.standing(person))
            if not person.returns(sitting, keenness):
                return
            yield person.rest(sitting, keenness)

    def _turn_to_period(self, person: Person) -> bool:
        """Give someone the tasks that were posted last. Returns whether more will follow."""
        state = self.state
        period = min(int(state.clock.now // state.period_seconds) + 1, state.periods)
        state.dealer.turn_to(person.worker, period)
        return period < state.periods

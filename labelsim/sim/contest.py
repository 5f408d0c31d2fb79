"""The contest as SimPy processes: people arrive, play sittings, see their rank and return."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import simpy

from labelsim.agents.tasks import TaskSet
from labelsim.notes import Note
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.sim.blocks import Programme
from labelsim.sim.dealing import LONGEST_PAGE, MISROUTED, NOT_ROUTED, VISIT, Dealer
from labelsim.sim.feasibility import absent_classes, expected_judgments, refuse_impossible
from labelsim.sim.fixed import FixedVotes
from labelsim.sim.leaderboard import Leaderboard
from labelsim.sim.ledger import Ledger
from labelsim.sim.people import HOUR, Person, recruit
from labelsim.sim.routing import (
    OFF_DUTY,
    ROUTERS,
    Platform,
    QueuedRouter,
    Router,
    RouterFactory,
    queued,
)

Process = Generator[simpy.Event, Any, None]

ROUTED_BATCH = 30
ENOUGH_PAGES = 3000
FEWEST_VISITS, MOST_VISITS = 32, 512
"""So many visitors in a row are worth dealing to together, and so many fit in the cache."""


@dataclass(frozen=True)
class Outcome:
    table: pd.DataFrame
    """The judgment table: the answers that count."""
    tasks: TaskSet
    collected: int
    """Every answer given, including those left out of the table."""
    wages: float
    """The price of them all."""
    repeats: bool
    """Whether anyone may have answered a task twice."""
    hours: float
    """Until the last answer."""
    finished: bool
    """Whether the routing got all the answers that it wanted, and in time."""
    board: Leaderboard
    people: list[Person]
    notes: list[Note]

    def leaderboard(self) -> pd.DataFrame:
        return self.board.table(self.people)


def play_contest(
    scenario: Scenario, tasks: TaskSet, draws: Draws, router: RouterFactory | None = None
) -> Outcome:
    """Play one contest of a resolved scenario. `router` replaces the one that it names."""
    if router is None and scenario.contest.routing == "open":
        return OpenContest(scenario, tasks, draws).play()
    return RoutedContest(scenario, tasks, draws, router or ROUTERS[scenario.contest.routing]).play()


class ContestState:
    """The people, ledger and leaderboard, and what any contest does with one person and page."""

    def __init__(self, scenario: Scenario, tasks: TaskSet, draws: Draws) -> None:
        self.rules = rules = scenario.contest
        self.tasks = tasks
        self.clock = simpy.Environment()
        self.deadline = math.inf if rules.deadline is None else rules.deadline * HOUR
        self.programme = Programme(scenario, tasks, draws)
        most_trials = self.programme.most_trials
        refuse_impossible(scenario, tasks, most_trials)
        self.expected = expected_judgments(scenario, tasks, most_trials)
        room = int(1.25 * self.expected) + LONGEST_PAGE
        crowd = recruit(scenario, tasks, draws, most_trials, room)
        self.people = crowd.people
        suggest = scenario.assistant is not None and scenario.assistant.show
        self.dealer = Dealer(tasks, suggest, crowd.habits, self.deadline)
        practice = rules.practice if scenario.gold.share else 0
        self.practice = self.dealer.practice(practice, scenario.gold.feedback)
        self.practises, self.practice_times = self.practice.size > 0, self.practice["time"]
        self.ledger = Ledger(rules, tasks, len(self.people), room)
        self.board = Leaderboard(rules.min_trials, rules.prizes)
        self.periods = len(scenario.tasks.periods)
        self.period_seconds = scenario.period_hours * HOUR
        self.scripted = bool(rules.blocks or rules.qualification)
        self.told, self.min_score = rules.told, rules.min_score

    def welcome(self, person: Person, now: float) -> None:
        if self.told is not None:
            person.annotators.tell(person.member, self.told)
        if self.practises:
            self.practice_times[person.worker] = now
            person.annotators.answer(person.member, self.practice[person.worker])
        person.stretch = self.programme.usual
        if self.scripted:
            person.stretches = self.programme.stretches(person.group, person.member)
            self._start_stretch(person)

    def _start_stretch(self, person: Person) -> None:
        assert person.stretches is not None
        miss_weight = person.stretch.miss_weight
        person.stretch, person.stretch_start = next(person.stretches), person.trials
        if person.stretch.miss_weight != miss_weight and hasattr(person.annotators, "offer"):
            person.annotators.offer(person.member, person.stretch.miss_weight)
        if person.stretch.announced is not None:
            person.annotators.tell(person.member, person.stretch.announced)

    def page_length(self, person: Person, wanted: int) -> int:
        """A page never spans two stretches."""
        length = person.stretch.length
        return min(wanted, person.stretch_start + length - person.trials) if length else wanted

    def answer_page(
        self, person: Person, length: int, now: float, routed: np.ndarray = NOT_ROUTED
    ) -> tuple[np.ndarray, float]:
        """Deal a page and have it answered. Returns it, and the seconds that it takes."""
        stretch = person.stretch
        page = self.dealer.deal(
            person.worker, length, stretch, person.stretch_start, now, person.rested, routed
        )
        person.rested = False
        person.annotators.answer(person.member, page)
        seconds = self.ledger.record(person, page, now)
        if stretch.length and person.trials == person.stretch_start + stretch.length:
            if person.trials == self.rules.qualification:
                person.removed = person.score < self.rules.min_score
            self._start_stretch(person)
        return page, seconds

    def answer_visits(self, people: list[Person]) -> np.ndarray:
        """`welcome` and `answer_page` for newcomers who want one page each. Returns their ends."""
        visits = np.zeros(len(people), VISIT)
        visits["worker"] = [person.worker for person in people]
        visits["arrival"] = [person.arrival for person in people]
        visits["count"] = [person.trials_after(1) for person in people]
        pages, first = self.dealer.deal_visits(visits, self.programme.usual), 0
        for person, end in zip(people, visits["end"].tolist(), strict=True):
            self.welcome(person, person.arrival)
            person.annotators.answer(person.member, pages[first:end])
            first = end
        self.ledger.record_visits(people, visits, pages)
        return visits["arrival"] + visits["seconds"]

    def review(self, person: Person) -> None:
        """Remove someone whose score is too low, and post their score."""
        if person.score < self.min_score and person.gold_trials >= self.rules.min_score_after:
            person.removed = True
        self.board.post(person)

    def close(self, counted: np.ndarray, notes: list[Note], finished: bool = True) -> Outcome:
        if removed := sum(person.removed for person in self.people):
            played = sum(person.trials > 0 for person in self.people)
            notes.append(Note("{} of {} people were removed for a low score.", removed, played))
        if repeaters := np.count_nonzero(self.dealer.repeats_gold):
            reused = "{} people ran out of gold and met it again; raise gold.count to avoid that."
            reused += " No real log has checked how well they recognise it."
            notes.append(Note(reused, repeaters))
        ledger = self.ledger
        return Outcome(
            table=ledger.close(counted, self.programme),
            tasks=self.tasks,
            collected=ledger.rows,
            wages=sum(person.trials * person.price for person in self.people),
            repeats=bool(self.rules.blocks or repeaters),
            hours=ledger.last_answer / HOUR,
            finished=finished,
            board=self.board,
            people=self.people,
            notes=[*notes, *absent_classes(self.programme.scenario, self.tasks)],
        )


class OpenContest:
    """People answer random tasks for as long as they like."""

    def __init__(self, scenario: Scenario, tasks: TaskSet, draws: Draws) -> None:
        self.state = state = ContestState(scenario, tasks, draws)
        self.batch = min(scenario.contest.batch or LONGEST_PAGE, LONGEST_PAGE)
        self.last_visit = -math.inf if state.scripted or state.periods else state.deadline

    def play(self) -> Outcome:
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
        min_trials = state.rules.min_trials
        counted = [person.trials >= min_trials and not person.removed for person in state.people]
        return state.close(np.array(counted), [])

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
                length = state.page_length(person, min(self.batch, goal - person.trials))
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


class RoutedContest:
    """A policy chooses the production tasks, and people stay available until the work is done."""

    def __init__(
        self, scenario: Scenario, tasks: TaskSet, draws: Draws, router: RouterFactory
    ) -> None:
        self.state = state = ContestState(scenario, tasks, draws)
        usual = ROUTED_BATCH
        if scenario.contest.routing == "fixed":
            # Long pages are faster, and in a large job still leave work for everyone.
            usual = max(usual, int(state.expected / max(scenario.people, ENOUGH_PAGES)))
        self.batch = min(scenario.contest.batch or usual, LONGEST_PAGE)
        workers = len(state.people)
        platform = Platform(scenario, tasks.production, workers, draws, state.clock, tasks.score)
        self.router: Router
        if state.periods:
            self.router = queued(router, platform)
            state.clock.process(self._post_periods(self.router, draws))
        else:
            self.router = router(platform)
        self.heeded = type(self.router) is not FixedVotes
        """Whether the answers can matter to the policy."""
        self.first_comers = state.people[: scenario.people]
        self.newcomers: dict[str, deque[Person]] = {name: deque() for name in scenario.crowd}
        for person in state.people[scenario.people :]:
            self.newcomers[person.group].append(person)
        self.known = tasks.truth.copy()
        self.known[: tasks.production] = -1
        self.waiting: deque[simpy.Event] = deque()
        self.off_duty: list[simpy.Event] = []
        self.uncalled = 0

    def play(self) -> Outcome:
        state = self.state
        for person in self.first_comers:
            state.clock.process(self._take_part(person, person.arrival))
        state.clock.run()
        notes = []
        late = state.ledger.last_answer > state.deadline
        if self.router.wanting or late:
            late |= state.clock.now > state.deadline
            cause = "the deadline passed" if late else "nobody was left who could answer them"
            if not late and any(person.trials >= person.max_answers for person in state.people):
                cause = "those who could answer them had reached max_answers"
            notes.append(Note(f"The contest ended with tasks still wanting answers: {cause}."))
        return state.close(np.ones(len(state.people), bool), notes, finished=not notes)

    def _post_periods(self, router: QueuedRouter, draws: Draws) -> Process:
        state = self.state
        for period in range(1, state.periods + 1):
            if period > 1:
                yield state.clock.timeout(state.period_seconds)
            router.queue(draws.stream("queue", period).permutation(state.tasks.posted(period)))
            self._call_everyone()

    def _take_part(self, person: Person, wait: float) -> Process:
        state, clock = self.state, self.state.clock
        yield clock.timeout(wait)
        state.welcome(person, clock.now)
        for sitting in count(1):
            goal, start = person.trials_after(sitting), person.trials
            while person.trials < goal:
                while isinstance(dealt := self._ask(person, goal), simpy.Event):
                    yield dealt
                    self._call_next()
                page, seconds = dealt
                heard = self._report(person, page) if self.heeded else None
                yield clock.timeout(seconds)
                state.review(person)
                if heard and (upkeep := self.router.observe(person.worker, *heard)) is not None:
                    clock.process(upkeep).callbacks.append(self._call_everyone)
                if self.waiting:
                    self._call_waiting()
                if person.done:
                    if not person.removed and (newcomers := self.newcomers[person.group]):
                        clock.process(self._take_part(newcomers.popleft(), 0))
                    return
            keenness = person.keenness(state.board.standing(person)) if goal > start else 1.0
            yield clock.timeout(person.rest(sitting, keenness))

    def _report(self, person: Person, page: np.ndarray) -> tuple[np.ndarray, ...]:
        """A page's tasks, answers and known truths, for the policy to observe."""
        if self.state.dealer.repeats_gold[person.worker]:
            page = page[page["met"] == 0]
        tasks = page["task"].copy()
        return tasks, page["answer"].copy(), self.known.take(tasks)

    def _ask(self, person: Person, goal: int) -> tuple[np.ndarray, float] | simpy.Event:
        """A page and its seconds, or the call to wait for."""
        state, now = self.state, self.state.clock.now
        if not self.router.wanting or now > state.deadline:
            return self._join(self.waiting)
        length = state.page_length(person, min(self.batch, goal - person.trials))
        routed = NOT_ROUTED
        if slots := state.dealer.production_slots(
            person.worker, length, person.stretch, person.stretch_start
        ):
            chosen = self.router.deal(person.worker, slots)
            if not len(chosen):
                return self._join(self.off_duty if chosen is OFF_DUTY else self.waiting)
            if len(chosen) > slots:
                raise ScenarioError(MISROUTED)
            routed = np.ascontiguousarray(chosen, np.int32)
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

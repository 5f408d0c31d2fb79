"""What any contest does with one person and one page."""

import math

import numpy as np
import simpy

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.blocks import Programme
from labelsim.sim.dealer import NOT_ROUTED, Dealer
from labelsim.sim.dealing import LONGEST_PAGE, VISIT
from labelsim.sim.feasibility import expected_judgments, refuse_impossible
from labelsim.sim.leaderboard import Leaderboard
from labelsim.sim.ledger import Ledger
from labelsim.sim.people import ENDLESS, HOUR, Person, recruit
from labelsim.sim.pilot import pilot_pages


class ContestState:
    """The clock, people, dealer, ledger and leaderboard."""

    def __init__(self, scenario: Scenario, tasks: TaskSet, draws: Draws) -> None:
        self.scenario = scenario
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
        self.pilot = pilot_pages(scenario, tasks, self.people, draws)
        suggest = scenario.assistant is not None and scenario.assistant.show
        self.dealer = Dealer(tasks, suggest, crowd.habits, self.deadline)
        self.dealer.begin(slice(None), self.programme.usual)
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
        person.stretch = next(person.stretches)
        person.stretch_end = person.trials + (person.stretch.length or ENDLESS)
        self.dealer.begin(person.worker, person.stretch, person.trials)
        if person.stretch.miss_weight != miss_weight and hasattr(person.annotators, "offer"):
            person.annotators.offer(person.member, person.stretch.miss_weight)
        if person.stretch.announced is not None:
            person.annotators.tell(person.member, person.stretch.announced)

    def answer_page(
        self, person: Person, length: int, now: float, routed: np.ndarray = NOT_ROUTED
    ) -> tuple[np.ndarray, float]:
        """Deal the page whose decks were just chosen, and have it answered. Returns it, and the
        seconds that it takes."""
        page = self.dealer.deal(person.worker, length, now, person.rested, routed)
        person.rested = False
        person.annotators.answer(person.member, page)
        seconds = self.ledger.record(person, page, now)
        if person.trials == person.stretch_end:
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
        pages, first = self.dealer.deal_visits(visits), 0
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

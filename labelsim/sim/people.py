"""Who plays: each person's annotator, pace, arrival and stamina."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from statistics import NormalDist

import numpy as np

from labelsim.agents import ANNOTATORS
from labelsim.agents.protocol import Annotators, Cohort
from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import MAX_PEOPLE, Group, Scenario
from labelsim.sim.dealer import Stretch

HOUR = 3600.0
ENDLESS = 2**30 - 1
"""More trials than any contest has."""
# Adding an irrational step modulo 1 gives each sitting or person an evenly spread draw of its own.
_LENGTH_STEP, _BREAK_STEP, _RANK_STEP = math.sqrt(2), math.sqrt(3), (math.sqrt(5) - 1) / 2


@dataclass(slots=True)
class Person:
    worker: int
    member: int
    group: str
    annotators: Annotators
    rank_pull: float
    break_seconds: float
    max_answers: float
    price: float
    arrival: float
    stamina: float
    """The trials that they would give if the leaderboard left them cold."""
    sittings: int
    """In this many sittings."""
    length_luck: float
    break_luck: float
    return_luck: float
    trials: int = 0
    rested: bool = True
    """Whether their next trial opens a sitting."""
    gold_trials: int = 0
    score: float = math.nan
    removed: bool = False
    stretches: Iterator[Stretch] | None = None
    stretch: Stretch = field(init=False)
    stretch_end: int = ENDLESS
    """Their trial count when it is over."""

    def trials_after(self, sitting: int) -> int:
        """Their trial count at the end of a sitting, the first being 1."""
        jitter = 0.0
        if sitting != self.sittings:
            jitter = 0.6 * ((self.length_luck + sitting * _LENGTH_STEP) % 1 - 0.5)
        trials = round(self.stamina * (sitting + jitter) / self.sittings)
        if trials < sitting:
            trials = sitting
        return trials if trials < self.max_answers else int(self.max_answers)

    def page_length(self, goal: int, batch: int) -> int:
        """A page never spans two stretches, or passes the trial count that ends the sitting."""
        left = (goal if goal < self.stretch_end else self.stretch_end) - self.trials
        return left if left < batch else batch

    @property
    def done(self) -> bool:
        return self.removed or self.trials >= self.max_answers

    def keenness(self, standing: float) -> float:
        """1 in the middle of the leaderboard, so rank leaves the crowd's mean effort unchanged."""
        return 1 + self.rank_pull * (2 * standing - 1)

    def returns(self, sitting: int, keenness: float) -> bool:
        return sitting - 1 + self.return_luck < (self.sittings - 1) * keenness

    def rest(self, sitting: int, keenness: float) -> float:
        """End a sitting. Returns the seconds until the next."""
        self.rested = True
        luck = (self.break_luck + sitting * _BREAK_STEP) % 1
        return -math.log(1 - luck) * self.break_seconds * (2 - keenness)


@dataclass(frozen=True)
class Crowd:
    people: list[Person]
    """The scenario's people, group by group, and then the newcomers who may replace them."""
    habits: dict[str, np.ndarray]
    """What the dealer needs of each."""


def recruit(
    scenario: Scenario, tasks: TaskSet, draws: Draws, most_trials: float, most_answers: int
) -> Crowd:
    """A person's draws depend on their group's name and their place in it, and on nothing else.

    There are newcomers enough for any one group to give `most_answers`.
    """
    people: list[Person] = []
    habits: dict[str, list[np.ndarray]] = defaultdict(list)
    spare = scenario.people
    for name, group in scenario.crowd.items():
        if not group.count:
            continue
        count, limit = group.count, most_trials
        if scenario.contest.routing != "open":
            limit = math.inf
            if group.replaced and group.max_answers:
                count += min(most_answers // group.max_answers + 1, MAX_PEOPLE)
        model = ANNOTATORS[group.model]
        cohort = Cohort(name, count, tasks, draws, scenario.contest.miss_weight)
        annotators = model(model.Settings(**(group.model_extra or {})), cohort)
        speed, endurance = draws.stream("habits", name).standard_normal((count, 2)).T
        habits["key"].append(draws.stream("key", name).integers(2**64, size=count, dtype=np.uint64))
        habits["pace"].append(group.seconds * np.exp(group.seconds_spread * speed))
        for habit in ("speedup", "practised_after"):
            habits[habit].append(np.full(count, getattr(group, habit)))
        stamina = _stamina(group, endurance, limit)
        sittings = np.maximum(1, np.rint(stamina / group.sitting)).astype(int)
        arrival, *luck = draws.stream("luck", name).random((count, 4)).T
        own = (arrival * scenario.contest.hours * HOUR, stamina, sittings, *luck)
        terms = (group.max_answers or math.inf, scenario.price(name))
        shared = (name, annotators, group.rank_pull, group.break_hours * HOUR, *terms)
        first = len(people) - (spare - scenario.people)
        workers = [*range(first, first + group.count), *range(spare, spare + count - group.count)]
        spare += count - group.count
        common = (repeat(value) for value in shared)
        people += map(Person, workers, range(count), *common, *(trait.tolist() for trait in own))
    order = np.argsort([person.worker for person in people], kind="stable")
    by_worker = {name: np.concatenate(parts)[order] for name, parts in habits.items()}
    return Crowd([people[place] for place in order.tolist()], by_worker)


def _stamina(group: Group, endurance: np.ndarray, most_trials: float) -> np.ndarray:
    """`endurance` is a standard normal draw for each member."""
    if len(set(group.workloads)) < 2:
        return median_stamina(group, most_trials) * np.exp(group.trials_spread * endurance)
    logarithms = np.log(sorted(group.workloads))
    shape = np.exp(group.trials_spread * (logarithms - logarithms.max()) / logarithms.std())
    # Evenly spread, so that even a small crowd has its share of the few who do most of the work.
    ranks = (NormalDist().cdf(endurance[0]) + _RANK_STEP * np.arange(len(endurance))) % 1
    return group.trials * shape[(ranks * len(shape)).astype(int)] / shape.mean()


def median_stamina(group: Group, most_trials: float) -> float:
    """The median at which the mean is `group.trials`, although nobody can exceed `most_trials`."""
    spread, below = group.trials_spread, NormalDist().cdf
    median = group.trials * math.exp(-(spread**2) / 2)
    if not spread or math.isinf(most_trials):
        return median
    if group.trials >= most_trials:
        return max(median, most_trials * math.exp(4 * spread))
    for _ in range(100):
        room = math.log(most_trials / median) / spread
        mean = median * math.exp(spread**2 / 2) * below(room - spread) + most_trials * below(-room)
        median *= group.trials / mean
    return median


def share_reaching(group: Group, most_trials: float, trials: int) -> float:
    """The expected share of a group that gives at least `trials` under open routing."""
    if trials > (group.max_answers or math.inf):
        return 0.0
    median = median_stamina(group, most_trials)
    if not group.trials_spread or not trials or trials > most_trials:
        return float(min(median, most_trials) >= trials)
    return NormalDist().cdf(math.log(median / trials) / group.trials_spread)

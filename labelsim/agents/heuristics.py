"""People who label a table's rows from one attribute or a few, each split into yes and no."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from labelsim.agents.cues import Directions, Exits, Splits, Ties, Tree, grow_tree, learn_cues
from labelsim.agents.protocol import LEAST_BELIEF, NO_FEEDBACK, Cohort
from labelsim.compiled import compiled
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.section import Section, Share

# What reading a cue does: end the search if it says no, or yes; vote; or wait in reserve.
_VOTE, _RESERVE = 2, 3
_LEAST_LEAN = 0.01

_PERSON = np.dtype(
    [(name, np.float64) for name in ("belief", "noise", "prevalence_weight", "learning_rate")]
)
_STEP = np.dtype([("confidence", np.float64), ("cue", np.int32), ("role", np.int32)])


class HeuristicSettings(Section):
    """The defaults make a noiseless oracle who knows every cue."""

    splits: Splits = "median"
    """Where an attribute turns from low to high: at its median, or where it is most accurate."""
    ties: Ties = "low"
    """The side on which a value equal to the median falls."""
    directions: Directions = "learned"
    """Whether people know which side of each attribute means yes, or take high to mean yes."""
    noise: float = Field(0.0, ge=0, le=20)
    """How far the splits wander from trial to trial, in standard deviations of normal scores."""
    knows: float = Field(1.0, gt=0, le=1)
    """The share of the attributes that each member knows; members know different ones."""
    prevalence_weight: float = Field(0.0, ge=0, le=20)
    """How far the splits move toward yes per unit of log-odds of believed prevalence."""
    learning_rate: Share = 0.05
    """How far each feedback moves the believed prevalence toward the class shown."""


class TreeSettings(HeuristicSettings):
    """A fast-and-frugal tree can answer at every cue, and must at the last."""

    depth: int = Field(3, ge=1, le=8)
    """The most cues in the tree."""
    exits: Exits = "zigzag"
    """`zigzag`: the most accurate cues, ending on no and yes by turns. `reliable`: each ends on the
    answer that it more often gets right. `fitted`: cues and exits chosen for accuracy."""
    regrows: bool = False
    """Where a cue is hidden or missing, grow a new tree on those in view, rather than skip it."""


class TallySettings(HeuristicSettings):
    """Cues vote, and the most accurate breaks a tie."""

    cues: int | None = Field(None, ge=1, le=10_000)
    """How many of the most accurate cues vote. Unset: all."""


class _Heuristic:
    """Members who each follow a plan: the cues that they know, in order, and each one's role."""

    def __init__(self, settings: HeuristicSettings, cohort: Cohort) -> None:
        self.tasks = tasks = cohort.tasks
        if tasks.cues is None:
            raise ScenarioError(
                f"crowd.{cohort.name}: this model reads a table's attributes, and these tasks have "
                'none; set tasks.table to a CSV file or to "synthetic"'
            )
        self.cues = learn_cues(tasks, settings.splits, settings.ties, settings.directions)
        self.hidden = np.zeros(tasks.cues.shape, bool) if tasks.hidden is None else tasks.hidden
        self.base_rate = float(tasks.truth[: tasks.production].mean())
        self.people = np.zeros(cohort.count, _PERSON)
        self.people["belief"] = 0.5
        for name in ("noise", "prevalence_weight", "learning_rate"):
            self.people[name] = getattr(settings, name)
        ranking = self.cues.ranking
        tickets = cohort.stream("cues").random((cohort.count, len(ranking)))
        known = max(1, round(settings.knows * len(ranking)))
        self.known = ranking[np.sort(tickets.argsort(axis=1)[:, :known], axis=1)]
        self._plans: dict[bytes, np.ndarray] = {}

    def answer(self, member: int, page: np.ndarray) -> None:
        self._follow(member, page, self.known[member])

    def _follow(self, member: int, page: np.ndarray, known: np.ndarray) -> None:
        if (plan := self._plans.get(key := known.tobytes())) is None:
            plan = self._plans[key] = self._plan(known.tolist())
        _judge(page, self.people, member, plan, self.cues.evidence, self.hidden, self.base_rate)

    def tell(self, member: int, prevalence: float) -> None:
        self.people["belief"][member] = prevalence

    def first_choices(self, ranking: list[int]) -> Tree:
        """The cues that are read first, and their roles. The others are for when none shows."""
        raise NotImplementedError

    def _plan(self, ranking: list[int]) -> np.ndarray:
        cues, roles = self.first_choices(ranking) if ranking else ([], [])
        reserve = [cue for cue in ranking if cue not in cues]
        plan = np.zeros(len(ranking), _STEP)
        plan["cue"], plan["role"] = cues + reserve, roles + [_RESERVE] * len(reserve)
        plan["confidence"] = np.maximum(self.cues.accuracy[plan["cue"]], 0.5 + _LEAST_LEAN)
        return plan


class TakeTheBest(_Heuristic):
    """The most accurate cue in view decides."""

    Settings: ClassVar[type[Section]] = HeuristicSettings

    def first_choices(self, ranking: list[int]) -> Tree:
        return Tree([], [])


class FrugalTree(_Heuristic):
    """A node whose cue is not in view is skipped, and the last one in view decides either way."""

    Settings: ClassVar[type[Section]] = TreeSettings

    def __init__(self, settings: TreeSettings, cohort: Cohort) -> None:
        super().__init__(settings, cohort)
        self.settings = settings

    def answer(self, member: int, page: np.ndarray) -> None:
        if not self.settings.regrows:
            super().answer(member, page)
            return
        known = self.known[member]
        for trial, task in enumerate(page["task"].tolist()):
            unseen = self.hidden[task] | np.isnan(self.cues.evidence[task])
            self._follow(member, page[trial : trial + 1], known[~unseen[known]])

    def first_choices(self, ranking: list[int]) -> Tree:
        met = slice(self.tasks.production)
        evidence, truth = self.cues.evidence[met], self.tasks.truth[met]
        return grow_tree(evidence, truth, ranking, self.settings.depth, self.settings.exits)


class Tallying(_Heuristic):
    """The cues in view vote with equal weight."""

    Settings: ClassVar[type[Section]] = TallySettings

    def __init__(self, settings: TallySettings, cohort: Cohort) -> None:
        super().__init__(settings, cohort)
        self.voters = settings.cues

    def first_choices(self, ranking: list[int]) -> Tree:
        voters = ranking[: self.voters]
        return Tree(voters, [_VOTE] * len(voters))


@compiled(error_model="numpy")
def _decide(
    plan: np.ndarray, evidence: np.ndarray, hidden: np.ndarray, shift: float, base_rate: float
) -> float:
    """On a slider, a cue speaks with its accuracy, and a tally with its share of the votes."""
    answer, read = base_rate, False
    yes_votes = votes = 0.0
    for node in range(len(plan)):
        cue, role = plan[node]["cue"], plan[node]["role"]
        if read and role == _RESERVE:
            break
        if hidden[cue] or math.isnan(evidence[cue]):
            continue
        yes = evidence[cue] + shift > 0
        if role == _VOTE:
            vote = 1.0 if read else 1.5
            yes_votes, votes = yes_votes + vote * yes, votes + vote
            answer = (yes_votes + 0.5) / (votes + 1)
        else:
            answer = plan[node]["confidence"] if yes else 1 - plan[node]["confidence"]
            if role == yes:
                break
        read = True
    return answer


@compiled(error_model="numpy")
def _judge(
    page: np.ndarray,
    people: np.ndarray,
    member: int,
    plan: np.ndarray,
    evidence: np.ndarray,
    hidden: np.ndarray,
    base_rate: float,
) -> None:
    person = people[member]
    for i in range(len(page)):
        trial = page[i]
        belief = min(max(person["belief"], LEAST_BELIEF), 1 - LEAST_BELIEF)
        shift = person["prevalence_weight"] * math.log(belief / (1 - belief))
        shift += person["noise"] * trial["noise"]
        task = trial["task"]
        trial["answer"] = _decide(plan, evidence[task], hidden[task], shift, base_rate)
        if trial["feedback"] != NO_FEEDBACK:
            person["belief"] += person["learning_rate"] * (trial["feedback"] - person["belief"])

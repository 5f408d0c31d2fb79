"""The policies that a plan may choose from."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from labelsim.analysis.methods import METHODS
from labelsim.engine.loading import arm_scenario, blamed_on
from labelsim.planner.evidence import untested_levers
from labelsim.planner.trials import Cut
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.sim.feasibility import most_votes
from labelsim.sim.tasks import positives_among


def _rounded(log_odds: np.ndarray) -> list[float]:
    """Probabilities whose distance from the nearer end has two significant digits."""
    tails = [float(f"{tail:.2g}") for tail in expit(-np.abs(log_odds))]
    return [tail if x < 0 else round(1 - tail, 12) for tail, x in zip(tails, log_odds, strict=True)]


PREVALENCES = (0.2, 0.35, 0.5, 0.65, 0.8)
SHARES = (0.02, 0.05, 0.1, 0.2, 0.333, 0.5)
GOLD_COUNTS, MOST_FREE_GOLD = (40, 80, 150, 300, 600), 150
VOTES = (1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 15, 18, 21)
REVIEWED_SHARES = (0, 0.005, 0.02, 0.08)
BUILT_IN_METHODS = ("mean", "crowd-llo", "worker-llo", "worker-crowd-llo", "dawid-skene", "pooled")
FORKS = ("routing", "response", "score")
"""The levers that change a contest too much for one surrogate to span their values."""
CONFIDENCES = _rounded(np.arange(0.4, 7, 0.1))
THRESHOLDS = _rounded(np.r_[-9.2:-6:0.4, -6:3:0.1, 3:9.3:0.4])
FLAGGED_SHARES = [0.0, *_rounded(np.arange(-7, 3, 0.08)), 1.0]
_BOUGHT = ("votes", "confidence", "reviews", "gold_count", "gold_share")
_START = {"gold_prevalence": 0.5, "gold_share": 0.1, "gold_count": 80, "votes": 5}
_START |= {"confidence": 0.93, "reviews": 10**9, "best_share": 1.0}


class Policy(NamedTuple):
    """Each field is a lever. One that does not apply, or is left until afterwards, is None."""

    routing: str
    response: str
    feedback: bool | None
    gold_prevalence: float | None
    gold_share: float
    gold_count: int | None
    votes: int
    confidence: float | None = None
    centre: float | None = None
    """The threshold that adaptive routing works to, which leaves the labels' own for afterwards."""
    best_share: float | None = None
    pilot: bool | None = None
    score: bool | None = None
    show: bool | None = None
    reviews: int | None = None
    threshold: float | None = None
    flagged: float | None = None
    method: str | None = None

    @property
    def adaptive(self) -> bool:
        return self.routing == "adaptive"

    @property
    def effort(self) -> str:
        """The lever that buys more answers."""
        return "confidence" if self.adaptive else "votes"

    @property
    def settings(self) -> dict[str, Any]:
        """The dotted keys that put it into a scenario."""
        settings = {KEYS[lever]: getattr(self, lever) for lever in KEYS}
        settings["adaptive.stop"] = "confidence" if self.adaptive else None
        settings["labels.methods"] = self.method and [self.method]
        settings = {key: value for key, value in settings.items() if value is not None}
        return settings | ({"assistant": None} if self.score is False else {})


KEYS = {
    "response": "contest.response",
    "feedback": "gold.feedback",
    "gold_prevalence": "gold.prevalence",
    "gold_share": "gold.share",
    "gold_count": "gold.count",
    "routing": "contest.routing",
    "votes": "labels.votes",
    "confidence": "adaptive.confidence",
    "centre": "adaptive.threshold",
    "best_share": "adaptive.best_share",
    "pilot": "pilot.reuse",
    "show": "assistant.show",
    "reviews": "review.budget",
    "threshold": "labels.threshold",
    "flagged": "labels.flagged_share",
}
SCALES: dict[str, Callable[[Any], float]] = {
    "feedback": float,
    "gold_prevalence": lambda share: share / 0.35,
    "gold_share": lambda share: 4 * math.sqrt(share) - (share == 0),
    "gold_count": lambda count: math.log1p(count) / 1.3,
    "votes": lambda votes: math.log(votes) / 0.7,
    "confidence": lambda chance: logit(chance) / 1.2,
    "centre": lambda chance: logit(chance) / 3,
    "best_share": math.log,
    "show": float,
    "reviews": lambda count: math.log1p(count) / 2,
    "threshold": lambda chance: logit(chance) / 1.5,
}
"""Where a lever's values lie. A step of 1 is a large change, and about as large on every lever."""


@dataclass(frozen=True, eq=False)
class Branch:
    """The policies that agree on the FORKS: a ladder of values for each other lever."""

    scenario: Scenario
    ladders: dict[str, list[Any]]
    methods: list[str]
    cuts: list[Cut]
    """These are all scored from one contest, by each method."""

    def __len__(self) -> int:
        return math.prod(map(len, self.ladders.values()))

    @cached_property
    def rungs(self) -> dict[str, np.ndarray]:
        """The places of the values of each lever that has a choice."""
        return {
            lever: np.array([SCALES[lever](value) for value in ladder])
            for lever, ladder in self.ladders.items()
            if len(ladder) > 1
        }

    @cached_property
    def strides(self) -> np.ndarray:
        """Per lever: a step that is long enough to reach the next rung."""
        return np.array([max(1, np.median(np.diff(rungs))) for rungs in self.rungs.values()])

    def holds(self, policy: Policy) -> bool:
        return all(self.ladders[lever] == [getattr(policy, lever)] for lever in FORKS)

    def place(self, policy: Policy) -> np.ndarray:
        """A lever that does not apply stays at the start."""
        values = ((lever, getattr(policy, lever)) for lever in self.rungs)
        found = np.array([np.nan if at is None else SCALES[lever](at) for lever, at in values])
        return np.where(np.isnan(found), self.start, found)

    @cached_property
    def start(self) -> np.ndarray:
        """A place from which most scenarios' best policies are not far."""
        scenario, threshold = self.scenario, _likely_thresholds(self.scenario)[0]
        shown = scenario.assistant is not None and scenario.assistant.show
        start = _START | {"threshold": threshold, "feedback": scenario.gold.feedback, "show": shown}
        start["centre"] = threshold
        if self.ladders.get("pilot") == [True] and not scenario.gold.feedback:
            start["gold_share"] = 0.0
        return np.array(
            [np.clip(SCALES[lever](start[lever]), *at[[0, -1]]) for lever, at in self.rungs.items()]
        )

    def corners(self, policy: Policy) -> list[Policy]:
        """The policy with the most of all that money buys, as far as the crowd can give it, with
        the most answers and reviews alone, and with the least of everything."""
        found = []
        for levers, end in ((_BOUGHT, -1), (_BOUGHT[:3], -1), (_BOUGHT, 0)):
            here = self.place(policy)
            ends = [at[end if lever in levers else 0] for lever, at in self.rungs.items()]
            way = (ends - here) * [lever in levers for lever in self.rungs]
            nearer = (self.at(here + share * way) for share in np.linspace(1, 0, 21))
            found.append(next(filter(None, nearer), policy))
        return list(dict.fromkeys(found))

    def at(self, place: np.ndarray) -> Policy | None:
        """The nearest policy, unless there is too little gold for it or too few people."""
        values = {lever: ladder[0] for lever, ladder in self.ladders.items()}
        for (lever, rungs), spot in zip(self.rungs.items(), place, strict=True):
            values[lever] = self.ladders[lever][np.abs(rungs - spot).argmin()]
        policy, rules = Policy(**values), self.scenario.contest
        if policy.routing == "fixed" and policy.votes > most_votes(
            self.scenario, policy.gold_share
        ):
            return None
        if not (
            policy.gold_share or rules.qualification or any(b.gold_share for b in rules.blocks)
        ):
            return policy._replace(feedback=None, gold_prevalence=None, gold_count=None)
        count = _within_cap(self.scenario, policy.gold_prevalence, policy.gold_count)
        too_few = count is not None and count < max(1, rules.qualification)
        return None if too_few else policy._replace(gold_count=count)

    def moved(self, policy: Policy, lever: str, steps: Sequence[float]) -> list[Policy]:
        """The other policies that lie so many strides along one lever, under the same rule."""
        stride = self.strides * [name == lever for name in self.rungs]
        found = dict.fromkeys(self.at(self.place(policy) + step * stride) for step in steps)
        return [
            one._replace(method=policy.method, threshold=policy.threshold, flagged=policy.flagged)
            for one in found
            if one and getattr(one, lever) != getattr(policy, lever)
        ]

    def labelled(self, policy: Policy, rule: int) -> Policy:
        """With one of the methods x cuts."""
        method, cut = divmod(rule, len(self.cuts))
        threshold, flagged = self.cuts[cut]
        return policy._replace(
            method=self.methods[method], threshold=threshold or policy.threshold, flagged=flagged
        )


def branches(scenario: Scenario, tasks: int) -> list[Branch]:
    """The whole space, for a stream of so many tasks."""
    wanted, rules, untested = scenario.plan, scenario.contest, untested_levers(scenario)
    responses = [rules.response] if "response" in untested else ["binary", "probability"]
    own = [rules.routing] * (rules.routing != "open")
    choices = _gold_ladders(scenario) | _model_and_expert(scenario, tasks, "show" in untested)
    choices["votes"] = _ladder(scenario, "votes", "votes", [*VOTES, scenario.labels.votes])
    choices["routing"] = _ladder(scenario, "routings", "routing", ["fixed", "adaptive", *own])
    choices["response"] = sorted({*(wanted.responses or responses)})
    found = [
        _branch(scenario, choices | {lever: [at] for lever, at in zip(FORKS, fork, strict=True)})
        for fork in itertools.product(*(choices[lever] for lever in FORKS))
    ]
    if not (found := [branch for branch in found if branch.methods]):
        raise ScenarioError("plan.methods all need a slider; add 'mean', or allow a slider")
    return found


def _branch(scenario: Scenario, ladders: dict[str, list[Any]]) -> Branch:
    wanted, [response] = scenario.plan, ladders["response"]
    methods = list(dict.fromkeys(wanted.methods or [*BUILT_IN_METHODS, *scenario.labels.methods]))
    with blamed_on("plan.methods"):
        methods = [m for m in methods if not METHODS[m].needs_slider or response == "probability"]
    # Yes/no answers and a slider's cannot share a log.
    piloted = _reuses_pilot(scenario) and response == scenario.contest.response
    if scenario.pilot is not None:
        ladders["pilot"] = [piloted]
    if ladders["score"] == [False]:
        ladders["show"] = [None]
    if adaptive := ladders["routing"] == ["adaptive"]:
        ladders["votes"] = ladders["votes"][-1:]
        ladders["confidence"] = sorted({*(wanted.confidences or CONFIDENCES)})
        ladders["best_share"] = sorted({*(wanted.best_shares or [1.0])})
    # The crowd model decides when to stop and what to review.
    if adaptive or piloted or scenario.review is not None:
        methods = ["pooled"] if "pooled" in methods else methods[:1]
    thresholds = sorted({*(wanted.thresholds or THRESHOLDS)})
    shares: Sequence[float | None] = [0.0 if scenario.labels.flagged_share else None]
    if piloted and not wanted.thresholds and wanted.max_false_alarm_rate is None:
        # The pilot calibrates the probabilities where the prices cut them. It hardly shows the
        # smallest, and a threshold that is a little too low there would flag every task.
        priced = _likely_thresholds(scenario)[-1]
        shares = shares if wanted.max_miss_rate is None else FLAGGED_SHARES
        # A cheap expert clears what a lower threshold flags.
        cleared = scenario.review is not None and scenario.review.price < scenario.costs.false_alarm
        thresholds = [*(one for one in thresholds if cleared and one < 0.95 * priced), priced]
    if scenario.review is not None:
        ladders["threshold"] = thresholds
        return Branch(scenario, ladders, methods, [(None, share) for share in shares])
    if adaptive:
        ladders["centre"] = _likely_thresholds(scenario)
    return Branch(scenario, ladders, methods, list(itertools.product(thresholds, shares)))


def _likely_thresholds(scenario: Scenario) -> list[float]:
    """That of the prices, and before it the prevalence, toward which a limit on misses pushes."""
    likely = [scenario.costs.threshold]
    if scenario.plan.max_miss_rate is not None:
        likely.append(min(scenario.tasks.prevalence or 1, *likely))
    return sorted({float(f"{one:.4g}") for one in np.clip(likely, THRESHOLDS[0], THRESHOLDS[-1])})


def _reuses_pilot(scenario: Scenario) -> bool:
    if scenario.pilot is None or scenario.monitor.share or scenario.tasks.from_data:
        return False
    return scenario.pilot.reuse is not False


def _gold_ladders(scenario: Scenario) -> dict[str, list[Any]]:
    gold, costs = scenario.gold, scenario.costs
    prevalences, counts = [gold.prevalence], [gold.count]
    # With data, gold is taken from the tasks' own rows, so the user says what is on offer.
    if not scenario.tasks.from_data:
        own, priced = gold.count or 0, costs.gold_positive or costs.gold_negative
        prevalences = _with_own(PREVALENCES, gold.prevalence)
        counts = [count for count in GOLD_COUNTS if priced or count <= max(own, MOST_FREE_GOLD)]
        counts = _with_own(counts, own) if own >= min(GOLD_COUNTS) / 2 else counts
    shares = _with_own(SHARES, gold.share)
    if scenario.tasks.table is not None and not (gold.count or scenario.plan.gold_counts):
        shares = [0.0]
    if scenario.plan.max_gold_positives == 0 or _reuses_pilot(scenario):
        shares.append(0.0)
    return {
        "feedback": _ladder(scenario, "feedback", "feedback", [gold.feedback]),
        "gold_prevalence": _ladder(scenario, "gold_prevalences", "gold_prevalence", prevalences),
        "gold_share": _ladder(scenario, "gold_shares", "gold_share", shares),
        "gold_count": _ladder(scenario, "gold_counts", "gold_count", counts),
    }


def _model_and_expert(scenario: Scenario, tasks: int, as_shown: bool) -> dict[str, list[Any]]:
    wanted, ladders = scenario.plan, dict[str, list[Any]](score=[None])
    if scenario.assistant is not None:
        usual = [scenario.assistant.show] if as_shown else [False, True]
        ladders["show"] = sorted({*(wanted.show or usual)})
        usual = [False, True] if scenario.assistant.price else [True]
        ladders["score"] = sorted({*(wanted.scores or usual)})
    elif wanted.show or wanted.scores:
        raise ScenarioError("plan.scores and plan.show need a model; add [assistant]")
    if scenario.review is not None:
        most = tasks if scenario.review.budget is None else scenario.review.budget
        counts = [min(round(share * tasks), most) for share in REVIEWED_SHARES]
        ladders["reviews"] = sorted({*(wanted.reviews or [*counts, most])})
    elif wanted.reviews:
        raise ScenarioError("plan.reviews needs an expert's price; set review.price")
    return ladders


def _ladder(scenario: Scenario, choice: str, lever: str, usual: list[Any]) -> list[Any]:
    """A user's values must all be possible; of the usual ones, those that are."""
    listed, ladder = getattr(scenario.plan, choice), []
    certain = scenario.model_copy(update={"uncertainty": []})
    plain = {"contest.routing": "fixed", "labels.votes": 1}
    # Whether the workload allows a policy depends on its other levers too.
    plain |= {f"crowd.{name}.replaced": True for name in scenario.crowd}
    if counts := scenario.plan.gold_counts:
        plain["gold.count"] = min(counts)
    for value in sorted({*(listed or usual)}):
        try:
            arm_scenario(certain, plain | {KEYS[lever]: value})
            ladder.append(value)
        except ScenarioError as fault:
            if listed:
                raise ScenarioError(f"plan.{choice}: {fault}") from None
            last_fault = fault
    if not ladder:
        raise last_fault
    return ladder


def _within_cap(scenario: Scenario, prevalence: float | None, count: int | None) -> int | None:
    cap, monitor = scenario.plan.max_gold_positives, scenario.monitor
    if cap is None:
        return count
    if count is None or prevalence is None:
        raise ScenarioError("plan.max_gold_positives needs gold.count and gold.prevalence set")
    cap -= positives_among(monitor.count, monitor.prevalence) if monitor.share else 0
    if positives_among(count, prevalence) <= cap:
        return count
    return math.floor(cap / prevalence + 1e-9) if cap > 0 else 0


def _with_own(usual: Sequence[Any], own: Any) -> list[Any]:
    """The scenario's own value takes the place of a usual one near it."""
    return [own, *(value for value in usual if abs(value - own) > 0.1 * value)]

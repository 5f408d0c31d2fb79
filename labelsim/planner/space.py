"""The policies that a plan may choose from."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import expit, logit

from labelsim.analysis.methods import METHODS
from labelsim.engine.loading import arm_scenario, blamed_on
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.sim.feasibility import most_votes
from labelsim.sim.tasks import positives_among

T = TypeVar("T")

MAX_POLICIES = 200_000
PREVALENCES = (0.2, 0.35, 0.5, 0.65, 0.8)
SHARES = (0.05, 0.1, 0.2, 0.333, 0.5)
GOLD_COUNTS = (40, 150, 600)
VOTES = (1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 15, 18, 21)
CONFIDENCES = (0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995, 0.999)
BUILT_IN_METHODS = ("mean", "crowd-llo", "worker-llo", "worker-crowd-llo", "dawid-skene", "pooled")
# The most that is searched of free gold, unless the scenario has more.
_MODEST_GOLD = 150
_AIM_STEP = 0.6


class Policy(NamedTuple):
    """What must be decided before a contest is played; each field is a lever."""

    response: str
    feedback: bool
    gold_prevalence: float | None
    gold_share: float
    gold_count: int | None
    routing: str
    effort: float
    """The confidence under adaptive routing; otherwise the votes."""
    aim: float | None = None
    """The threshold under adaptive routing, whose stopping depends on it."""

    @property
    def adaptive(self) -> bool:
        return self.routing == "adaptive"

    @property
    def buying(self) -> tuple[str, float, float | None]:
        return self.routing, self.effort, self.aim

    @property
    def teaches(self) -> bool:
        return self.feedback and self.gold_share > 0


class Space:
    """A ladder of values for each lever, crossed."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, wanted = scenario, scenario.plan
        self.methods = distinct(wanted.methods or [*BUILT_IN_METHODS, *scenario.labels.methods])
        with blamed_on("plan.methods"):
            slider_only = {name for name in self.methods if METHODS[name].needs_slider}
        responses = sorted({*(wanted.responses or ["binary", "probability"])})
        if slider_only == {*self.methods}:
            responses = [mode for mode in responses if mode == "probability"]
        if not responses:
            raise ScenarioError("plan.methods all need a slider; add 'mean', or allow a slider")
        self.votes = self._ladder("votes", "labels.votes", [*VOTES, scenario.labels.votes])
        self._confidences = sorted({*(wanted.confidences or CONFIDENCES)})
        self._thresholds, self._aims = _thresholds(scenario), _aims(scenario)
        own = [scenario.contest.routing] if scenario.contest.routing != "open" else []
        self.routings = self._ladder("routings", "contest.routing", ["fixed", "adaptive", *own])
        self._at = dict(self._crossed([responses, *self._gold_ladders(), self.routings]))
        self._place = {policy: place for place, policy in reversed(self._at.items())}
        self.policies = distinct(list(self._at.values()))
        if not self.policies:
            raise ScenarioError(
                "plan.max_gold_positives leaves too little gold for any policy; raise it, or add "
                "0 to plan.gold_shares"
            )

    def settings(self, policy: Policy) -> dict[str, Any]:
        """The dotted keys that put a policy into a scenario."""
        settings: dict[str, Any] = {
            "contest.response": policy.response,
            "gold.feedback": policy.feedback,
            "gold.prevalence": policy.gold_prevalence,
            "gold.share": policy.gold_share,
            "gold.count": policy.gold_count,
            "contest.routing": policy.routing,
            "labels.votes": self.votes[-1] if policy.adaptive else policy.effort,
        }
        if policy.adaptive:
            settings["adaptive.stop"] = "confidence"
            settings["adaptive.confidence"] = policy.effort
            settings["labels.threshold"] = policy.aim
        return settings

    def thresholds(self, policy: Policy) -> np.ndarray:
        """Those at which a contest under this policy may be scored."""
        return np.array([policy.aim]) if policy.adaptive else self._thresholds

    def moved(self, policy: Policy, lever: str, steps: int = 1) -> list[Policy]:
        """The policies that lie `steps` rungs down and up one lever's ladder, or at its ends."""
        place, axis = self._place[policy], Policy._fields.index(lever)
        found = []
        for direction in (-1, 1):
            rungs = (place[axis] + direction * step for step in range(steps, 0, -1))
            places = ((*place[:axis], rung, *place[axis + 1 :]) for rung in rungs)
            found += [self._at[other] for other in places if other in self._at][:1]
        return [other for other in distinct(found) if other != policy]

    def coordinates(self) -> np.ndarray:
        """Policies x features, each from 0 to 1, on scales along which cost changes evenly."""
        levers = zip(*self.policies, strict=True)
        response, feedback, prevalence, share, count, routing, effort, aim = levers
        routings, efforts = np.array(routing), np.array(effort, float)
        adaptive = routings == "adaptive"
        efforts[adaptive] = _unit(logit(efforts[adaptive]))
        efforts[~adaptive] = _unit(np.log(efforts[~adaptive]))
        columns = [
            np.array(response) == "probability",
            np.array(feedback),
            np.nan_to_num(np.array(prevalence, float)),
            np.sqrt(share),
            np.log1p(np.nan_to_num(np.array(count, float))),
            efforts,
            logit(np.nan_to_num(np.array(aim, float), nan=np.median(self._aims))),
            *(routings == name for name in self.routings[1:]),
        ]
        return np.column_stack(
            [_unit(column.astype(float)) for column in columns if np.ptp(column * 1)]
        )

    def _gold_ladders(self) -> list[list[Any]]:
        scenario = self.scenario
        gold, costs = scenario.gold, scenario.costs
        prevalences, counts = [gold.prevalence], [gold.count]
        # With data, gold is taken from the tasks' own rows, so the user says what is on offer.
        if not scenario.tasks.from_data:
            own, priced = gold.count or 0, costs.gold_positive or costs.gold_negative
            prevalences = _with_own(PREVALENCES, gold.prevalence)
            counts = [count for count in GOLD_COUNTS if priced or count <= max(own, _MODEST_GOLD)]
            counts = _with_own(counts, own) if own >= min(GOLD_COUNTS) / 2 else counts
        shares = _with_own(SHARES, gold.share)
        if scenario.tasks.table is not None and not (gold.count or scenario.plan.gold_counts):
            shares = [0.0]
        if scenario.plan.max_gold_positives == 0:
            shares.append(0.0)
        learning = (".feedback_step", ".learning_rate")
        untaught = any(key.endswith(learning) for key in scenario.undetermined)
        return [
            self._ladder("feedback", "gold.feedback", [gold.feedback, gold.feedback or untaught]),
            self._ladder("gold_prevalences", "gold.prevalence", prevalences),
            self._ladder("gold_shares", "gold.share", shares),
            self._ladder("gold_counts", "gold.count", counts),
        ]

    def _ladder(self, choice: str, key: str, usual: list[Any]) -> list[Any]:
        """A user's values must all be possible; of the usual ones, those that are."""
        listed, ladder = getattr(self.scenario.plan, choice), []
        scenario = self.scenario.model_copy(update={"uncertainty": []})
        plain = {"contest.routing": "fixed", "labels.votes": 1}
        if counts := scenario.plan.gold_counts:
            plain["gold.count"] = min(counts)
        for value in sorted({*(listed or usual)}):
            try:
                arm_scenario(scenario, plain | {key: value})
                ladder.append(value)
            except ScenarioError as fault:
                if listed:
                    raise ScenarioError(f"plan.{choice}: {fault}") from None
        return ladder

    def _crossed(self, ladders: list[list[Any]]) -> Iterator[tuple[tuple[int, ...], Policy]]:
        """Each policy, and its rung on every ladder."""
        buying: dict[str, tuple[Sequence[float], Sequence[float | None]]] = {
            name: (self._confidences, self._aims) if name == "adaptive" else (self.votes, [None])
            for name in self.routings
        }
        ways = sum(len(efforts) * len(aims) for efforts, aims in buying.values())
        if math.prod(map(len, ladders[:-1])) * ways > MAX_POLICIES:
            raise ScenarioError(f"[plan] makes more than {MAX_POLICIES:,} policies; list fewer")
        rules = self.scenario.contest
        other_gold = rules.qualification or any(block.gold_share for block in rules.blocks)
        for rungs in product(*map(enumerate, ladders)):
            place, (response, feedback, prevalence, share, count, routing) = zip(
                *rungs, strict=True
            )
            if share or other_gold:
                count = self._within_cap(prevalence, count)
                if count is not None and count < max(1, rules.qualification):
                    continue
            else:  # gold that is never dealt makes no difference
                feedback, prevalence, count = (ladders[lever][0] for lever in (1, 2, 4))
            efforts, aims = buying[routing]
            for (i, effort), (j, aim) in product(enumerate(efforts), enumerate(aims)):
                if routing == "fixed" and effort > most_votes(self.scenario, share):
                    continue
                gold = (feedback, prevalence, share, count)
                yield (*place, i, j), Policy(response, *gold, routing, effort, aim)

    def _within_cap(self, prevalence: float | None, count: int | None) -> int | None:
        cap, monitor = self.scenario.plan.max_gold_positives, self.scenario.monitor
        if cap is None:
            return count
        if count is None or prevalence is None:
            raise ScenarioError("plan.max_gold_positives needs gold.count and gold.prevalence set")
        cap -= positives_among(monitor.count, monitor.prevalence) if monitor.share else 0
        if positives_among(count, prevalence) <= cap:
            return count
        return math.floor(cap / prevalence + 1e-9) if cap > 0 else 0


def distinct(values: list[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _with_own(usual: Sequence[Any], own: Any) -> list[Any]:
    """The scenario's own value takes the place of a usual one near it."""
    return [own, *(value for value in usual if abs(value - own) > 0.1 * value)]


def _thresholds(scenario: Scenario) -> np.ndarray:
    """Those nearest the one that the costs imply come first, so that they win a tie."""
    grid = _rounded(np.r_[-9.2:-6:0.4, -6:6:0.1, 6:9.3:0.4])
    values = np.unique(scenario.plan.thresholds or [*grid, *_aims(scenario)])
    return values[np.abs(np.log(values / scenario.costs.threshold)).argsort(kind="stable")]


def _aims(scenario: Scenario) -> list[float]:
    """A few thresholds around the one that the costs imply, reaching toward what a limit needs."""
    limits = scenario.plan
    if limits.thresholds:
        return sorted({*limits.thresholds})
    natural = np.clip(logit(scenario.costs.threshold), -12, 12)
    prior = np.clip(logit(scenario.tasks.prevalence or 0.2), -8, 8)
    lowest = min(natural - 2 * _AIM_STEP, prior if limits.max_miss_rate is None else prior - 1.6)
    highest = natural + _AIM_STEP
    if limits.max_false_alarm_rate is not None:
        highest = max(highest, 1.6)
    rungs = np.arange(round((lowest - natural) / _AIM_STEP), (highest - natural) / _AIM_STEP + 0.5)
    return _rounded(natural + _AIM_STEP * rungs)


def _rounded(log_odds: np.ndarray) -> list[float]:
    """Probabilities whose distance from the nearer end has two significant digits."""
    tails = [float(f"{tail:.2g}") for tail in expit(-np.abs(log_odds))]
    return [tail if x < 0 else round(1 - tail, 12) for tail, x in zip(tails, log_odds, strict=True)]


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1) if len(values) else values

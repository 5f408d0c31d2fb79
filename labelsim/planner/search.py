"""Finding the best policy by a response surface in a shrinking region.

Each round plays single contests of policies around the best one so far, fits a surrogate to all
that were played, and moves to the policy that it finds cheapest within the limits.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.planner.space import Branch, Policy
from labelsim.planner.surrogate import Surrogate
from labelsim.planner.trials import Contests, limits_of, order_of, play
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario

RADII = np.geomspace(1.0, 0.25, 8)
"""The region's size in each round."""
OUT_OF_REACH = 0.35
"""A branch is dropped once it costs so much more than the best, times the radius."""
NEIGHBOURS, MOST_CONTESTS = 300, 1200
_CASES = {"miss_rate": "positives", "false_alarm_rate": "negatives"}
_METRICS = (*_CASES, "judgments_per_task", "spend", "hours", "unfinished")
_OFFSETS = {"miss_rate": 5.0, "false_alarm_rate": 5.0, "unfinished": 5.0}
"""Added to a count before its logarithm is taken, which makes a rare one about normal too."""


def margin(contests: int) -> float:
    """For the forecast's own error, in standard deviations between contests."""
    return float(4 / np.sqrt(contests))


def search(
    scenario: Scenario, branches: list[Branch], runner: Runner, contests: int
) -> list["Region"]:
    """Each branch's region after about twice so many contests in all."""
    # Played without it, a late contest shows how late it is.
    no_deadline = scenario.contest.model_copy(update={"deadline": None})
    played = scenario.model_copy(update={"contest": no_deadline})
    regions = [Region(branch, Draws(scenario.seed), margin(contests)) for branch in branches]
    if not (regions := [region for region in regions if region.centre is not None]):
        raise ScenarioError(
            "plan.max_gold_positives leaves too little gold for any policy, or max_answers too "
            "few answers; raise it, or add 0 to plan.gold_shares"
        )
    standing = regions
    for number, radius in enumerate(RADII):
        pairs = max(search_contests(contests) // (2 * len(RADII) * len(standing)), 2)
        for region in standing:
            region.step(played, runner, radius, pairs)
        if number:
            reach = (1 + OUT_OF_REACH * radius) * min(map(Region.promise, standing))
            standing = [region for region in standing if region.promise() <= reach]
    return regions


def search_contests(contests: int) -> int:
    return min(2 * contests, MOST_CONTESTS)


class Region:
    """The search of one branch."""

    def __init__(self, branch: Branch, draws: Draws, margin: float) -> None:
        self.branch, self.margin, self.limits = branch, margin, limits_of(branch.scenario)
        self.random = draws.stream(
            "region", *branch.ladders["routing"], *branch.ladders["response"]
        )
        self.tried: list[Policy] = []
        self.replicates: list[int] = []
        self.contests: list[Contests] = []
        # The start may ask too much of the gold or the crowd, so take the nearest that does not.
        outward = (self._around(branch.start, radius, NEIGHBOURS) for radius in (0, 0.5, 1, 2, 4))
        self.centre = next((branch.place(found[0]) for found in outward if found), None)

    def step(self, scenario: Scenario, runner: Runner, radius: float, pairs: int) -> None:
        """Play pairs of policies on opposite sides of the centre, each pair on a new crowd."""
        assert self.centre is not None
        orders: list[Order] = []
        first = max(self.replicates, default=-1) + 1
        for replicate in range(first, first + pairs):
            offset = self._offsets(radius, 1)[0]
            sides = (self.branch.at(self.centre + side * offset) for side in (1, -1))
            for policy in dict.fromkeys(one or self.branch.at(self.centre) for one in sides):
                assert policy is not None
                settings = policy.settings | {"labels.methods": self.branch.methods}
                own = range(replicate, replicate + 1)
                orders.append(order_of(scenario, settings, own, self.branch.cuts))
                self.tried.append(policy)
                self.replicates.append(replicate)
        self.contests += play(runner, orders)
        self._fit()
        self.near = list({*self.tried, *self._around(self.centre, radius, NEIGHBOURS)})
        self.near.sort(key=lambda policy: tuple(self.branch.place(policy)))
        self.best = cheapest(self.forecast(self.near, self.margin))
        self.centre = self.branch.place(self.best["policy"])

    def promise(self) -> float:
        """The best policy's cost, raised in proportion as it overshoots a limit."""
        return float(self.best["cost"] * np.exp(self.best["overshoot"]))

    def forecast(self, policies: list[Policy], margin: float) -> pd.DataFrame:
        """Each policy's means, under the cheapest method and cut that keep the limits.

        `overshoot` is 0 if they are kept, and else the logarithm of a bad contest's worst excess.
        """
        places = np.array([self.branch.place(policy) for policy in policies])
        needed = ndtri(self.branch.scenario.plan.assurance)
        means, held, overshoot = {}, np.ones((1, 1)), np.zeros((1, 1))
        levels, spreads = (np.hsplit(part, self.ends) for part in self.surrogate.predict(places))
        for metric, level, spread in zip(_METRICS, levels, spreads, strict=True):
            offset, cases = _OFFSETS.get(metric, 0.01), self.cases[metric]
            means[metric] = (np.exp(level + spread**2 / 2) - offset).clip(0) / (cases or np.nan)
            if metric in self.limits:
                most = self.limits[metric] * cases
                most = np.floor(most + 1e-9) + 0.5 if metric in _OFFSETS else most
                room = np.log(most + offset) - level
                held = held * ndtr(room / spread)
                overshoot = np.maximum(overshoot, needed * spread - room)
        # Of those that only lack the margin, the safest is the nearest.
        overshoot = np.where(held >= ndtr(needed + margin), 0, overshoot + 1e-6 * (1 - held))
        costs = self.branch.scenario.costs
        errors = costs.of_errors(*(np.nan_to_num(means[m]) * self.cases[m] for m in _CASES))
        means |= {"error_cost": errors, "cost": costs.total(means["spend"], means["hours"], errors)}
        columns = means | {"limits_held": held, "overshoot": overshoot}
        columns = dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
        least = columns["overshoot"] == columns["overshoot"].min(axis=1, keepdims=True)
        rules = np.where(least, columns["cost"], np.inf).argmin(axis=1)
        rows = np.arange(len(policies))
        table = pd.DataFrame({name: values[rows, rules] for name, values in columns.items()})
        labelled = list(map(self.branch.labelled, policies, rules))
        return table.assign(policy=pd.Series(labelled, dtype=object))

    def _fit(self) -> None:
        """Rates become counts among the usual number of cases, which a twin's draws vary."""

        def gathered(metric: str) -> np.ndarray:
            return np.nan_to_num(np.concatenate([contest[metric] for contest in self.contests]))

        self.cases = {m: gathered(_CASES[m]).mean() if m in _CASES else 1.0 for m in _METRICS}
        outcomes = [np.log(gathered(m) * self.cases[m] + _OFFSETS.get(m, 0.01)) for m in _METRICS]
        self.ends = np.cumsum([part.shape[1] for part in outcomes])[:-1]
        places = np.array([self.branch.place(policy) for policy in self.tried])
        self.surrogate = Surrogate(places, np.array(self.replicates), np.hstack(outcomes))

    def _offsets(self, radius: float, count: int) -> np.ndarray:
        strides = self.branch.strides
        return radius * strides * self.random.standard_normal((count, len(strides)))

    def _around(self, centre: np.ndarray, radius: float, count: int) -> list[Policy]:
        policies = map(self.branch.at, centre + self._offsets(radius, count))
        return [policy for policy in policies if policy is not None]


def cheapest(forecast: pd.DataFrame) -> pd.Series:
    """The cheapest row that keeps the limits, or else the nearest."""
    return forecast.sort_values(["overshoot", "cost"], kind="stable").iloc[0]

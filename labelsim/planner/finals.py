"""The search's best policies on fresh contests, which choose one and give its figures."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from labelsim.engine.runner import Runner
from labelsim.planner.search import Region, cheapest
from labelsim.planner.space import FLAGGED_SHARES, Policy
from labelsim.planner.trials import best_rule, limits_of, order_of, play, under_rule
from labelsim.scenarios.schema import Scenario

MORE_MARGIN = (0.0, 0.2, 0.6, 1.5)
"""Added to the search's, step by step, for as long as its winner breaks the limits."""
BAD_LUCK = 0.1
"""A rival plays on while the chance of keeping the limits so seldom is above this."""
FRONTIER_STEPS = (-2.2, -1.4, -0.7, 0.7, 1.4)
"""How much less and more than the winner the frontier's policies buy, in strides."""


class Finals:
    """All policies meet the same crowds."""

    def __init__(self, scenario: Scenario, runner: Runner, contests: int) -> None:
        self.scenario, self.runner, self.contests = scenario, runner, contests
        self.assurance = scenario.plan.assurance
        self.glance = max(2, contests // 12)
        """The contests of a policy that is not expected to win."""
        self.played: dict[Policy, pd.DataFrame] = {}
        self.extra_cost: dict[Policy, float] = {}

    def enter(self, regions: list[Region]) -> None:
        """Play a winner that keeps the limits if there is one, and glance at its rivals."""
        for more in MORE_MARGIN:
            forecasts = [region.forecast(region.near, region.margin + more) for region in regions]
            best = cheapest(pd.concat(forecasts))
            self.play([best["policy"]], self.contests)
            if self.holds(best["policy"]) or best["overshoot"]:
                break
        [home] = (region for region in regions if region.branch.holds(best["policy"]))
        rivals = [region.best["policy"] for region in regions]
        if best["policy"].pilot:  # beside which gold seldom earns its price
            rivals += home.branch.moved(best["policy"], "gold_share", [-10])
        self.play([*rivals, *_frontier(home, best["policy"])], self.glance)
        if not self.holds(self.winner()):
            self._enter_corners(regions)

    def _enter_corners(self, regions: list[Region]) -> None:
        """A search is local, so only the ends of the space can show that no policy will do."""
        for region in regions:
            branch = region.branch
            corners = branch.corners(region.best["policy"])
            settings = (one.settings | {"labels.methods": branch.methods} for one in corners)
            each = range(2 * self.glance)
            orders = [order_of(self.scenario, own, each, branch.cuts) for own in settings]
            rules = [best_rule(own, self.assurance) for own in play(self.runner, orders)]
            self.play(list(map(branch.labelled, corners, rules)), len(each))

    def without_pilot(self, policy: Policy) -> tuple[float, pd.DataFrame]:
        """The share to flag if the pilot's answers are lost, and the contests under it."""
        cuts = [(None, share) for share in FLAGGED_SHARES if share >= (policy.flagged or 0)]
        settings = policy._replace(pilot=False).settings
        [own] = play(self.runner, [order_of(self.scenario, settings, range(self.contests), cuts)])
        return cuts[rule := best_rule(own, self.assurance)][1], under_rule(own, rule)

    def winner(self) -> Policy:
        """Whichever leads plays on, until the leader has played every contest."""
        while (
            count := len(self.played[leader := min(self.played, key=self._rank)])
        ) < self.contests:
            self.play([leader], min(2 * count, self.contests))
        return leader

    def holds(self, policy: Policy) -> bool:
        return bool(self.played[policy]["limits_held"].mean() >= self.assurance)

    def play(self, policies: list[Policy], contests: int) -> None:
        """Each policy's first contests, exactly as its scenario file would be run."""
        have = {policy: len(self.played.get(policy, ())) for policy in policies}
        short = [policy for policy, count in have.items() if count < contests]
        orders = [
            order_of(self.scenario, one.settings, range(have[one], contests)) for one in short
        ]
        for policy, more in zip(short, play(self.runner, orders), strict=True):
            tables = [self.played.get(policy), under_rule(more)]
            self.played[policy] = pd.concat(tables, ignore_index=True)

    def _rank(self, policy: Policy) -> tuple[bool, float, float]:
        own, overshoot = self.played[policy], 0.0
        # Two bad contests in a glance must not rule out a policy that holds nine times in ten.
        chance = bdtr(own["limits_held"].sum(), len(own), self.assurance)
        fails = chance < BAD_LUCK if len(own) < self.contests else not self.holds(policy)
        if fails:
            for metric, limit in limits_of(self.scenario).items():
                bad = np.nan_to_num(own[metric].quantile(self.assurance, interpolation="higher"))
                overshoot = max(overshoot, bad / (limit + 1e-6))
        # The first contests may be dear ones for any policy, which must not hide a good rival.
        usual = next(iter(self.played.values()))["cost"]
        bad_luck = max(usual[: len(own)].mean() - usual.mean(), 0)
        cost = own["cost"].mean() - bad_luck + self.extra_cost.get(policy, 0.0)
        return bool(fails), overshoot, cost


def candidates_of(regions: list[Region]) -> pd.DataFrame:
    """The forecast of every policy that the search played, with its number of `contests`."""
    tables = []
    for region in regions:
        tried = list(dict.fromkeys(region.tried))
        counts = [region.tried.count(policy) for policy in tried]
        tables.append(region.forecast(tried, region.margin).assign(contests=counts))
    return pd.concat(tables).sort_values(["overshoot", "cost"], kind="stable", ignore_index=True)


def undominated(spend: np.ndarray, error_cost: np.ndarray) -> np.ndarray:
    """Marks each point that no other matches on both counts while beating it on one."""
    no_worse = (spend[:, None] <= spend) & (error_cost[:, None] <= error_cost)
    return (no_worse & ~no_worse.T).sum(axis=0) == 0


def _frontier(region: Region, policy: Policy) -> list[Policy]:
    """With fewer and more answers, each under the rule that makes its errors cheapest."""
    others = region.branch.moved(policy, policy.effort, FRONTIER_STEPS)
    return list(region.forecast(others, margin=-np.inf)["policy"]) if others else []

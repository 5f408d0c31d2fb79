"""Finding the best policy: survey the space, then race the promising ones on more contests."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from labelsim.scenarios.draws import Draws
from labelsim.study.planner.landscape import Landscape, Outlook
from labelsim.study.planner.rules import Verdict, certify, has_limits, judge, needed_share
from labelsim.study.planner.space import Policy, distinct
from labelsim.study.planner.trials import Trials

SMALL_SPACE = 48
"""A space with no more policies is tried in full."""
FIRST_LOOK, SURVEY_ROUNDS, SURVEY_ROUND = 36, 5, 12
ENTRANTS, CHALLENGERS, FINALISTS = 12, 4, 3
_CLIMBS = 2
_ATTEMPTS, _MOST_STEPS = 3, 4


class Winner(NamedTuple):
    policy: Policy
    verdict: Verdict
    certified: bool
    """Whether it kept the limits in enough of the contests that it was tuned on."""


class Search:
    def __init__(self, trials: Trials, contests: int) -> None:
        self.trials, self.contests = trials, contests
        self.space, self.scenario = trials.space, trials.scenario
        self.small = len(self.space.policies) <= SMALL_SPACE
        self.glance = max(2, contests // 100)
        self.heat, self.round = max(4, contests // 25), max(8, contests // 10)
        """The contests of a policy in the survey, of an entrant, and of one that goes through."""
        self.share = min(needed_share(contests), 0.99)
        """The share of contests in which a policy is asked to keep the limits."""
        self.field: list[Policy] = []
        self.rejected: set[Policy] = set()
        self.outlook = self._survey()

    def winner(self) -> Winner:
        """The cheapest policy that keeps the limits, or the nearest."""
        self.field = self.field or self._race()
        if not has_limits(self.scenario):
            field = self._best(self.field, self.contests // 4, 2)
            best = self._best(field, self.contests // 2, 1)[0]
            return Winner(best, self._strict([best], self.contests // 2)[best], True)
        leaders, certified = [], []
        for attempt in range(_ATTEMPTS):
            if attempt == _ATTEMPTS - 1 and not certified:
                self.field = self._roomy() or self.field
            leaders.append(leader := self._best_within_limits())
            hoped = self._judged([leader], self.contests // 4)[leader]
            if (verdict := self._certified(leader)) is not None:
                certified.append(Winner(leader, verdict, True))
                # A poor method may keep the limits where a good one only needed more answers.
                if verdict.rule.method == hoped.rule.method or verdict.cost < 1.03 * hoped.cost:
                    break
            if not hoped.feasible and not self._roomy():
                break
            self.tighten(leader)
        if certified:
            return min(certified, key=lambda winner: winner.verdict.cost)
        verdicts = self._strict(leaders, self.contests // 2)
        nearest = _ranked(verdicts, 0.0)[0]
        return Winner(nearest, verdicts[nearest], False)

    def tighten(self, failed: Policy) -> None:
        """Ask more of the next winner. Only a policy whose threshold is free can offer more."""
        self.share = (1 + 2 * self.share) / 3
        self.field += self.space.moved(failed, "effort")
        if failed.adaptive or self.scenario.plan.budget is not None:
            self.rejected.add(failed)

    def _roomy(self) -> list[Policy]:
        """The last resort: the cheapest policies foreseen to keep the limits with room to spare."""
        outlook, policies, limits = self.outlook, self.space.policies, self.scenario.plan
        roomy = outlook.excess < -0.5
        if limits.max_miss_rate is None or limits.max_false_alarm_rate is None:
            # A threshold that is free to move can always keep one of the two.
            roomy |= [len(self.space.thresholds(policy)) > 1 for policy in policies]
        roomy &= outlook.overspend < -0.1
        ranked = [policies[row] for row in outlook.order(0.0) if roomy[row]]
        return [policy for policy in ranked if policy not in self.rejected][:2]

    def _survey(self) -> Outlook:
        policies, contests = self.space.policies, self.glance
        if self.small:
            return Outlook.of(self._judged(policies, self.heat).values())
        landscape = Landscape(self.space)
        rows = landscape.spread_out(FIRST_LOOK, Draws(self.scenario.seed).stream("first look"))
        verdicts = self._judged([policies[row] for row in rows], contests)
        for number in range(SURVEY_ROUNDS):
            outlook = landscape.outlook(verdicts, hope=1.0, relearn=number in (0, 2))
            verdicts |= self._judged(self._promising(outlook, SURVEY_ROUND, verdicts), contests)
        return landscape.outlook(verdicts, hope=0.0, relearn=False)

    def _race(self) -> list[Policy]:
        """Successive halving. Along the way the leaders meet challengers from near them."""
        entrants = self._promising(self.outlook, SMALL_SPACE if self.small else ENTRANTS)
        field = self._best(entrants, self.heat, 8 if self.small else 5)
        for _ in range(_CLIMBS):
            verdicts = self._judged(field, self.round)
            leader = self._best(field, self.round, 1)[0]
            near = self._promising(self._corrected(verdicts), CHALLENGERS, field)
            near += [*self.space.moved(leader, "effort"), *self.space.moved(leader, "aim")]
            field += self._best({*near} - {*field}, self.heat, 2)
        return self._best(field, self.round, FINALISTS + self.small)

    def _best_within_limits(self) -> Policy:
        """A leader that proves to break a limit is joined by those that buy more or less."""
        contests = self.contests // 4
        for _ in range(_MOST_STEPS):
            leader = self._best(self.field, contests, 1)[0]
            verdict = self._judged([leader], contests)[leader]
            if verdict.feasible:
                return leader
            self.field += [
                near
                for near in self.space.moved(leader, "effort")
                if (near.effort > leader.effort) == (verdict.excess > verdict.overspend)
            ]
        return _ranked(self._strict(self._standing(self.field), contests), 0.0)[0]

    def _certified(self, policy: Policy) -> Verdict | None:
        """Half the contests will do if they already settle it."""
        half = self.trials.first([policy], self.contests // 2)[policy]
        hoped = judge(half, self.scenario, self.share, True)
        verdict = certify(half, self.scenario, self.share)
        if verdict is not None and verdict.cost <= 1.005 * hoped.cost:
            return verdict
        if max(hoped.excess, hoped.overspend) > 0.1:
            return verdict
        return certify(
            self.trials.first([policy], self.contests)[policy], self.scenario, self.share
        )

    def _corrected(self, verdicts: dict[Policy, Verdict]) -> Outlook:
        """The survey's few crowds may all have been lucky; longer trials show by how much."""
        policies = self.space.policies
        routings = np.array([policy.routing for policy in policies])
        guessed, measured = np.array(self.outlook), np.array(Outlook.of(verdicts.values()))
        rows = np.array([policies.index(policy) for policy in verdicts])
        with np.errstate(invalid="ignore"):
            gaps = np.nan_to_num(measured - guessed[:, rows], posinf=0, neginf=0)
        for routing in np.unique(routings[rows]):
            shift = gaps[:, routings[rows] == routing].mean(axis=1, keepdims=True)
            guessed[:, routings == routing] += shift
        return Outlook(*np.maximum(guessed[:2], 0), *guessed[2:])

    def _judged(self, policies: Iterable[Policy], contests: int) -> dict[Policy, Verdict]:
        scores = self.trials.first(policies, contests).items()
        return {policy: judge(own, self.scenario, self.share, True) for policy, own in scores}

    def _strict(self, policies: Iterable[Policy], contests: int) -> dict[Policy, Verdict]:
        scores = self.trials.first(policies, contests).items()
        return {policy: judge(own, self.scenario, self.share) for policy, own in scores}

    def _standing(self, policies: Iterable[Policy]) -> list[Policy]:
        return sorted({*policies} - self.rejected or {*policies})

    def _best(self, policies: Iterable[Policy], contests: int, count: int) -> list[Policy]:
        field = self._standing(policies)
        doubt = 0.0 if contests >= self.contests // 4 else 0.3 / np.sqrt(contests)
        return _ranked(self._judged(field, contests), doubt)[:count] if field else []

    def _promising(
        self, outlook: Outlook, count: int, tried: Iterable[Policy] = ()
    ) -> list[Policy]:
        """The best by the outlook, with a quarter of the places kept for other routings."""
        tried, policies = {*tried}, self.space.policies
        ranked = [policies[row] for row in outlook.order(0.0) if policies[row] not in tried]
        others = [policy for policy in ranked if policy.routing != ranked[0].routing]
        return distinct([*others[: count // 4], *ranked[:count]])[:count]


def _ranked(verdicts: dict[Policy, Verdict], doubt: float) -> list[Policy]:
    policies = list(verdicts)
    return [policies[row] for row in Outlook.of(verdicts.values()).order(doubt)]

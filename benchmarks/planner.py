"""The planner's time, how plans differ by seed, and their cost beside an enumerated best."""

import argparse
import itertools
import time

import numpy as np
import pandas as pd

import labelsim
from labelsim.engine.loading import arm_scenario
from labelsim.engine.runner import Runner, open_runner
from labelsim.planner.space import branches
from labelsim.planner.trials import order_of, play, under_rule

FIXED = {
    "plan.routings": ["fixed"],
    "plan.gold_prevalences": [0.2, 0.5],
    "plan.gold_shares": [0.05, 0.2],
    "plan.gold_counts": [40, 150],
    "plan.votes": [3, 5, 7, 9],
}
ADAPTIVE = {
    "plan.responses": ["probability"],
    "plan.gold_prevalences": [0.5],
    "plan.gold_shares": [0.05, 0.2],
    "plan.gold_counts": [40],
    "plan.votes": [5, 9],
    "plan.confidences": [0.85, 0.93, 0.97],
    "plan.thresholds": [0.08, 0.17],
}
LONG = {"tasks.count": 20_000, "tasks.prevalence": 0.02}
WHOLE = {"whole": {}, "whole, 20,000 tasks at 2%": LONG}
SMALL = {
    "small, fixed votes": FIXED,
    "small, fixed or adaptive": ADAPTIVE,
}
OTHER_SEED = 987_654
ROUNDS = ((12, 1.2), (60, 1.06), (300, 1.0))
"""The contests of each policy that is still in, and how near the best it must be to stay."""
LONG_CONTESTS = 50


def plans_elsewhere(overrides: dict, seeds: int, runner: Runner) -> pd.DataFrame:
    """Each seed's plan, on contests that none of them saw, and the processor time of making it."""
    other = labelsim.load_scenario("plan", overrides | {"seed": OTHER_SEED})
    contests, rows = range(LONG_CONTESTS if overrides is LONG else ROUNDS[-1][0]), []
    for seed in range(1, seeds + 1):
        started = time.process_time()
        found = labelsim.plan("plan", overrides=overrides | {"seed": seed}, jobs=1)
        seconds = time.process_time() - started
        [played] = play(runner, [order_of(other, found.settings, contests)])
        rows.append(under_rule(played).mean().to_dict() | {"seconds": seconds})
    return pd.DataFrame(rows)


def enumerated_best(overrides: dict, runner: Runner) -> float:
    """By counting alone, and with no margin: a rule must hold often enough in these contests."""
    other = arm_scenario(labelsim.load_scenario("plan", overrides), {"seed": OTHER_SEED})
    needed = other.plan.assurance
    near = [
        (policy.settings | {"labels.methods": branch.methods}, branch.cuts)
        for branch in branches(other, other.tasks.count)
        for policy in dict.fromkeys(map(branch.at, itertools.product(*branch.rungs.values())))
        if policy is not None
    ]
    for contests, reach in ROUNDS:
        # Until the last round, one that misses a limit by bad luck stays in.
        slack = 2 * np.sqrt(needed * (1 - needed) / contests) * (reach > 1)
        orders = [order_of(other, settings, range(contests), rules) for settings, rules in near]
        played = [(own["cost"].mean(0), own["limits_held"].mean(0)) for own in play(runner, orders)]
        best = min(cost[held >= needed].min(initial=np.inf) for cost, held in played)
        hoped = [cost[held >= needed - slack].min(initial=np.inf) for cost, held in played]
        near = [one for one, cost in zip(near, hoped, strict=True) if cost <= reach * best]
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("--only", choices=["whole", "small"], help="of the spaces")
    parser.add_argument("--seeds", type=int, default=2, help="plans for each case")
    parser.add_argument("--jobs", type=int, default=1, help="for the contests that judge the plans")
    options = parser.parse_args()
    cases = {"whole": WHOLE, "small": SMALL, None: WHOLE | SMALL}[options.only]
    print("The scenario `plan`: 750 tasks at 20%, of whose positives at most 5% may be missed.")
    print(f"{'space':27}{'cost by seed':16}{'apart':7}{'limit held':12}{'seconds':9}over the best")
    with open_runner(jobs=options.jobs) as runner:
        for name, overrides in cases.items():
            small = name in SMALL
            plans = plans_elsewhere(
                overrides | {"undetermined": []} if small else overrides, options.seeds, runner
            )
            cost = plans["cost"]
            over = cost / enumerated_best(overrides, runner) - 1 if small else []
            print(
                f"{name:27}{' '.join(map('{:.1f}'.format, cost)):16}"
                f"{cost.max() / cost.min() - 1:<7.1%}"
                f"{' '.join(map('{:.0%}'.format, plans['limits_held'])):12}"
                f"{plans['seconds'].min():<9.0f}{' '.join(map('{:+.1%}'.format, over))}",
                flush=True,
            )


if __name__ == "__main__":
    main()

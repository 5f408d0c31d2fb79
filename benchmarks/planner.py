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
from labelsim.scenarios.planning import Planning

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
NO_LIMIT = {"plan.max_miss_rate": None}
SPACES = {"fixed votes": FIXED, "fixed or adaptive": ADAPTIVE}
LIMITS = {"no limit": NO_LIMIT, "misses at most 5%": {}}
LONG = {"tasks.count": 20_000, "tasks.prevalence": 0.02}
HOLD = Planning().assurance
OTHER_SEED = 987_654
ROUNDS = ((16, 1.2), (80, 1.06), (300, 1.0))
"""The contests of each policy that is still in, and how near the best it must be to stay."""


def plans_elsewhere(overrides: dict, seeds: int, runner: Runner) -> list[pd.Series]:
    """Each seed's plan, on contests that none of them saw."""
    other = labelsim.load_scenario("plan", overrides | {"seed": OTHER_SEED})
    means = []
    for seed in range(1, seeds + 1):
        own = overrides | {"seed": seed, "undetermined": []}
        found = labelsim.plan("plan", overrides=own, jobs=runner.cores.jobs)
        [played] = play(runner, [order_of(other, found.settings, range(ROUNDS[-1][0]))])
        means.append(under_rule(played).mean())
    return means


def enumerated_best(overrides: dict, runner: Runner) -> float:
    """By counting alone, and with no margin: a rule must hold in 90% of these very contests."""
    other = arm_scenario(labelsim.load_scenario("plan", overrides), {"seed": OTHER_SEED})
    near = [
        (policy.settings | {"labels.methods": branch.methods}, branch.cuts)
        for branch in branches(other, other.tasks.count)
        for policy in dict.fromkeys(map(branch.at, itertools.product(*branch.rungs.values())))
        if policy is not None
    ]
    for contests, reach in ROUNDS:
        # Until the last round, one that misses a limit by bad luck stays in.
        slack = 2 * np.sqrt(HOLD * (1 - HOLD) / contests) * (reach > 1)
        orders = [order_of(other, settings, range(contests), rules) for settings, rules in near]
        played = [(own["cost"].mean(0), own["limits_held"].mean(0)) for own in play(runner, orders)]
        best = min(cost[held >= HOLD].min(initial=np.inf) for cost, held in played)
        hoped = [cost[held >= HOLD - slack].min(initial=np.inf) for cost, held in played]
        near = [one for one, cost in zip(near, hoped, strict=True) if cost <= reach * best]
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("--only", choices=["time", "seeds", "choice"])
    parser.add_argument("--seeds", type=int, default=2, help="plans for each case")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if options.only in (None, "time"):
        for name, overrides in {"750 tasks at 20%": {}, "20,000 tasks at 2%": LONG}.items():
            started = time.process_time()
            labelsim.plan("plan", overrides=overrides, jobs=1)
            print(f"{name}: {time.process_time() - started:.0f} s of processor time", flush=True)
    with open_runner(jobs=options.jobs) as runner:
        for limit, limited in LIMITS.items() if options.only in (None, "seeds") else ():
            means = plans_elsewhere(limited, options.seeds, runner)
            said = (f"{own['cost']:.1f} (holds {own['limits_held']:.1%})" for own in means)
            print(f"the whole space, {limit}: {', '.join(said)}", flush=True)
        cases = itertools.product(SPACES.items(), LIMITS.items())
        for (name, space), (limit, limited) in cases if options.only in (None, "choice") else ():
            best = enumerated_best(space | limited, runner)
            means = plans_elsewhere(space | limited, options.seeds, runner)
            said = (
                f"{own['cost'] / best - 1:+.1%} (holds {own['limits_held']:.1%})" for own in means
            )
            print(f"{name}, {limit}: best {best:.1f}; plans {', '.join(said)}", flush=True)


if __name__ == "__main__":
    main()

"""`simulate` beside a bare SimPy loop with one timeout per judgment, on one core."""

import argparse
import math
import random
from functools import partial

import pandas as pd
import simpy
from timing import best_seconds, peak_megabytes

import labelsim

MILLION = {"crowd.people.count": 1667}
RARE = {"contest.routing": "adaptive", "tasks.count": 20_000, "tasks.prevalence": 0.02}
SHAPES = {
    "open, a million judgments": MILLION,
    "open, a million yes/no judgments": MILLION | {"contest.response": "binary"},
    "open, the paper's size": {},
    "open, 5,000 people with 20 answers each": {
        "crowd.people.count": 5000,
        "crowd.people.trials": 20,
        "contest.min_trials": 0,
    },
    "fixed, a million judgments": MILLION | {"contest.routing": "fixed", "tasks.count": 75_000},
    "fixed, a million judgments, pages of 30": MILLION
    | {"contest.routing": "fixed", "tasks.count": 75_000, "contest.batch": 30},
    "fixed, the paper's size": {"contest.routing": "fixed"},
    "adaptive, 20,000 tasks at 2%": RARE,
    "adaptive, 20,000 tasks at 2%, pages of 30": RARE | {"contest.batch": 30},
    "adaptive, the paper's size": {"contest.routing": "adaptive"},
}


def bare_simpy(people: int, trials: int) -> pd.DataFrame:
    clock, rows = simpy.Environment(), []
    truths = [random.random() < 0.2 for _ in range(1330)]

    def annotator(worker: int):
        sensitivity, belief = random.gauss(1.6, 0.8), 0.5
        for trial in range(trials):
            yield clock.timeout(random.expovariate(0.4))
            gold = random.random() < 0.333
            task = random.randrange(750, 1330) if gold else random.randrange(750)
            evidence = random.gauss(sensitivity * (truths[task] - 0.5), 1)
            margin = evidence + 0.4 * math.log(belief / (1 - belief))
            if gold:
                belief += 0.05 * (truths[task] - belief)
            probability = 1 / (1 + math.exp(-1.5 * margin))
            rows.append(
                (task, worker, margin > 0, probability, truths[task], gold, trial, clock.now)
            )

    for worker in range(people):
        clock.process(annotator(worker))
    clock.run()
    columns = ["task", "worker", "label", "probability", "truth", "gold", "trial", "time"]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.parse_args()
    print(f"{'simulated contest':44}{'judgments':>10}{'ms':>8}{'times bare SimPy':>18}")
    peers = []
    for shape, overrides in SHAPES.items():
        scenario = labelsim.load_scenario("feedback-prevalence", {"sweep": {}, **overrides})
        judgments = len(labelsim.simulate(scenario))
        repeats = min(max(3_000_000 // judgments, 7), 100)
        seconds = best_seconds(partial(labelsim.simulate, scenario), repeats)
        # The loop is fastest with few people, whose event heap is small, so it is given few.
        peers.append(75 * 600 / best_seconds(partial(bare_simpy, 75, 600)))
        ratio = judgments / seconds / peers[-1]
        print(f"{shape:44}{judgments:10,}{1000 * seconds:8.1f}{ratio:18.1f}")
    print(f"bare SimPy, beside each: {min(peers):,.0f} to {max(peers):,.0f} judgments a second")
    load = "labelsim.load_scenario('feedback-prevalence', {'crowd.people.count': 17_000})"
    peak = peak_megabytes(f"import labelsim; assert len(labelsim.simulate({load})) > 1e7")
    print(f"ten million judgments: peak {peak:.0f} MB")


if __name__ == "__main__":
    main()

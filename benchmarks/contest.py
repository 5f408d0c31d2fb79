"""`simulate` beside a bare SimPy loop with one timeout per judgment, on one core."""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
from functools import partial

import pandas as pd
import simpy
from timing import best_seconds, peak_megabytes

import labelsim

MILLION = {"crowd.people.count": 1667}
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
    "adaptive, 20,000 tasks at 2%": {
        "contest.routing": "adaptive",
        "tasks.count": 20_000,
        "tasks.prevalence": 0.02,
    },
}
FIRST_STUDY = """
import time, labelsim
labelsim.run(labelsim.load_scenario("feedback-prevalence", {"sweep": {}, "replicates": 2}), jobs=1)
print(time.process_time())
"""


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


def compiling_seconds() -> tuple[float, float]:
    """The processor time of a first small study, and of the same once its loops are compiled."""
    with tempfile.TemporaryDirectory() as cache:
        run = partial(
            subprocess.run,
            [sys.executable, "-c", FIRST_STUDY],
            env=os.environ | {"NUMBA_CACHE_DIR": cache},
            capture_output=True,
            check=True,
        )
        return float(run().stdout), float(run().stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.parse_args()
    # The loop is fastest with few people, whose event heap is small, so it gets the better rate.
    peer = max(
        people * 600 / best_seconds(lambda people=people: bare_simpy(people, 600), repeats)
        for people, repeats in ((75, 3), (1667, 1))
    )
    print(f"bare SimPy: {peer / 1e6:.2f} M judgments/s")
    for shape, overrides in SHAPES.items():
        scenario = labelsim.load_scenario("feedback-prevalence", {"sweep": {}, **overrides})
        judgments = len(labelsim.simulate(scenario))
        rate = judgments / best_seconds(lambda scenario=scenario: labelsim.simulate(scenario), 7)
        print(f"{shape}: {judgments:,} at {rate / 1e6:.1f} M/s, ratio {rate / peer:.1f}x")
    cold, warm = compiling_seconds()
    print(f"a first study: {cold:.1f} s, of which compiling {cold - warm:.1f} s")
    load = "labelsim.load_scenario('feedback-prevalence', {'crowd.people.count': 17_000})"
    peak = peak_megabytes(f"import labelsim; assert len(labelsim.simulate({load})) > 1e7")
    print(f"ten million judgments: peak {peak:.0f} MB")


if __name__ == "__main__":
    main()

"""Running a plan: its answers and errors on real logs, beside the simulated router, its warnings
of drift, and its speed beside `aggregate`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from real_logs import thinned, truths, two_class_logs
from stepping import BatchByBatch
from timing import best_seconds, peak_megabytes

import labelsim
from labelsim.engine.scoring import Labelling
from labelsim.report.next import CrowdDrift, StreamDrift
from labelsim.scenarios.draws import Draws
from labelsim.sim.contest import play_contest
from labelsim.sim.tasks import synthetic_tasks

LOGS = {
    "development": ("rte", "sp_amt", "bluebird", "dog"),
    "held out": ("blast", "weather", "relations"),
}
"""Those with nine answers a task."""
VOTES, MISS_COST, PREVALENCE, THINNINGS = 9, 10.0, 0.05, 12
GOLD = {"100 gold": (50, 50), "no gold": (0, 0)}
RARE = {"contest.response": "binary", "tasks.prevalence": PREVALENCE, "costs.miss": MISS_COST}
DRIFTS = {
    "none": {},
    "half the prevalence": {"tasks.prevalence": PREVALENCE / 2},
    "twice the prevalence": {"tasks.prevalence": 2 * PREVALENCE},
    "four times the prevalence": {"tasks.prevalence": 4 * PREVALENCE},
    "sensitivity 1.5 for 2.2": {"crowd.people.sensitivity": 1.5},
    "sensitivity 1.0 for 2.2": {"crowd.people.sensitivity": 1.0},
}


def plan_with(settings: dict):
    return labelsim.load_scenario("adaptive", {"sweep": {}} | settings)


def replay(log: pd.DataFrame) -> dict[str, float]:
    """Gold's answers are there from the start. A task in a batch gets its next logged answer."""
    plan, truth = plan_with(RARE), truths(log[~log["gold"]])
    blind = log.assign(truth=log["truth"].where(log["gold"]))
    place, bought = log.groupby("task").cumcount(), pd.Series(0, truth.index)
    logged = log["task"].value_counts()[truth.index]
    while True:
        seen = blind[log["gold"] | (place < log["task"].map(bought))]
        step = labelsim.next_batch(seen, tasks=truth.index, plan=plan)
        more = truth.index.isin(step.batch["task"]) & (bought < logged)
        if not more.any():
            break
        bought += more

    def cost(labels: pd.DataFrame) -> float:
        label = labels.set_index("task")["label"][truth.index]
        return MISS_COST * (label < truth).sum() + (label > truth).sum()

    nine = labelsim.aggregate(blind, miss_cost=MISS_COST)
    found = {"cost": cost(step.tasks), "answers": bought.sum()}
    found["stream warnings"] = StreamDrift in map(type, step.warnings)
    return found | {"cost of nine": cost(nine), "nine": logged.sum()}


def on_real_logs(data: Path, seed: int, sets: list[str]) -> None:
    rows = []
    for kind in sets:
        for name, _, log in two_class_logs(data, LOGS[kind]):
            for known, gold in GOLD.items():
                for random in np.random.default_rng(seed).spawn(THINNINGS):
                    rare = thinned(log, PREVALENCE, gold, random).sample(
                        frac=1, random_state=random
                    )
                    played = replay(rare.groupby("task").head(VOTES).reset_index(drop=True))
                    rows.append({"gold": known, "set": kind, "log": name} | played)
    replays = pd.DataFrame(rows).groupby(["gold", "set", "log"], sort=False)
    sums = replays.sum()
    ratios = {
        "cost": sums["cost"] / sums["cost of nine"],
        "answers": sums["answers"] / sums["nine"],
    }
    ratios["false stream warnings"] = replays["stream warnings"].mean()
    table = pd.DataFrame(ratios).sort_index(level="gold", sort_remaining=False)
    means = table.groupby(["gold", "set"]).mean()
    print(f"Real logs, as a share of nine votes'\n{table.round(2)}\n{means.round(2)}\n")


def beside_the_router(seed: int, contests: int) -> None:
    rows = []
    for best_share, sizes in ((1.0, [None]), (0.1, [None, 300, 100])):
        scenario = plan_with({"seed": seed, "adaptive.best_share": best_share})
        routers = {f"size {size}": lambda p, size=size: BatchByBatch(p, size) for size in sizes}
        for name, router in ({"simulated": None} | routers).items():
            for draws in (Draws(seed, replicate) for replicate in range(contests)):
                tasks = synthetic_tasks(scenario, draws)
                outcome = play_contest(scenario, tasks, draws, router)
                first = outcome.table.drop_duplicates(["task", "worker"])
                labelling = Labelling(scenario, first, tasks, draws)
                scores = labelling.scores(labelling.probabilities("pooled", labelling.crowds))
                errors = scores["miss_rate"] + scores["false_alarm_rate"]
                rows.append((best_share, name, errors, outcome.collected))
    table = pd.DataFrame(rows, columns=["best_share", "router", "miss+FA", "answers"])
    means = table.groupby(["best_share", "router"], sort=False).mean()
    print(f"Simulated, {contests} contests\n{means.round(3)}\n")


def drift(seed: int, contests: int) -> None:
    """Looks at a tenth, a third, two thirds and all of each contest; a warning at any counts."""
    rows = []
    for routing, votes in (("adaptive", 9), ("fixed", 3)):
        planned = RARE | {"seed": seed, "tasks.count": 2000, "crowd.people.sensitivity": 2.2}
        planned |= {"contest.routing": routing, "labels.votes": votes}
        plan = plan_with(planned)
        for name, change in DRIFTS.items():
            for replicate in range(100, 100 + (contests if change else 5 * contests)):
                log = labelsim.simulate(plan_with(planned | change), replicate).sort_values("time")
                parts = (log[: int(share * len(log))] for share in (0.1, 1 / 3, 2 / 3, 1))
                steps = [labelsim.next_batch(part, tasks=range(2000), plan=plan) for part in parts]
                kinds = {type(warning) for step in steps for warning in step.warnings}
                rows.append((routing, name, StreamDrift in kinds, CrowdDrift in kinds))
    table = pd.DataFrame(rows, columns=["routing", "drift", "stream", "crowd"])
    shares = table.groupby(["routing", "drift"], sort=False).mean()
    print(f"Simulated contests with a warning\n{shares}\n")


def speed(count: int, response: str, gold_share: float) -> None:
    """From CSV files, with every table, finding and warning of the step worked out."""
    settings = {"contest.response": response, "tasks.count": count, "gold.share": gold_share}
    settings |= {"crowd.people.count": count // 100, "contest.hours": 0.0}
    plan = plan_with(settings)
    log = labelsim.simulate(plan_with(settings | {"contest.routing": "fixed", "labels.votes": 5}))
    log = log.assign(task="t" + log["task"].astype(str), truth=log["truth"].where(log["gold"]))
    with tempfile.TemporaryDirectory() as folder:
        answers, tasks = f"{folder}/log.csv", f"{folder}/tasks.csv"
        log.filter(["task", "worker", "label", "probability", "truth"]).to_csv(answers, index=False)
        log.loc[~log["gold"], ["task"]].drop_duplicates().to_csv(tasks, index=False)
        peer = best_seconds(lambda: labelsim.aggregate(answers), 5)
        ours = best_seconds(lambda: repr(labelsim.next_batch(answers, tasks=tasks, plan=plan)), 5)
        call = f"repr(labelsim.next_batch({answers!r}, tasks={tasks!r}, plan='adaptive'))"
        peak = peak_megabytes(f"import labelsim; {call}")
    print(
        f"{len(log):,} {response} answers, {gold_share:.0%} gold: a step {ours:.2f} s and "
        f"{peak:.0f} MB, aggregate {peer:.2f} s, {ours / peer:.2f} times as long"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crowd/ and classes/")
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--contests", type=int, default=12)
    parser.add_argument("--tasks", type=int, default=100_000, help="for the timing")
    arguments = parser.parse_args()
    if arguments.data is not None:
        on_real_logs(arguments.data, arguments.seed, list(LOGS))
    beside_the_router(arguments.seed, arguments.contests)
    drift(arguments.seed, arguments.contests)
    for response in ("binary", "probability"):
        for gold_share in (0.05, 0.0):
            speed(arguments.tasks, response, gold_share)

"""Plans on real people: fit a pilot, plan, and replay the other tasks through `next`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from real_logs import truths, two_class_logs

import labelsim

LOGS = ("rte", "sp_amt", "bluebird", "dog", "blast", "relations", "weather")
"""Those with about ten answers a task or more."""
PILOT_VOTES, PILOT_SHARE, FEWEST_POSITIVES = 3, 1 / 3, 30
MAX_MISS_RATE = 0.1
PRICES = {"miss": 10.0, "false_alarm": 2.0, "judgment": 0.05}
"""Those of the built-in scenario `plan`."""
CONTESTS = 100


def scored(label: pd.Series, truth: pd.Series, answers: int) -> dict[str, float]:
    label = label.reindex(truth.index).astype(bool)
    missed, raised = ~label[truth == 1], label[truth == 0]
    counts = {"miss": missed.sum(), "false_alarm": raised.sum(), "judgment": answers}
    cost = sum(PRICES[name] * count for name, count in counts.items())
    return {"miss_rate": missed.mean(), "false_alarm_rate": raised.mean(), "cost": cost}


def voting(log: pd.DataFrame, votes: int, least: int) -> dict[str, float]:
    """A task is positive if at least so many of its first answers say so."""
    bought = log[log["turn"] < votes]
    return scored(bought.groupby("task")["label"].sum() >= least, truths(log), len(bought))


def best_vote(pilot: pd.DataFrame) -> tuple[int, int]:
    """The cheapest rule that kept the limit on the pilot, or else the cheapest."""
    rules = [(votes, least) for votes in range(1, PILOT_VOTES + 1) for least in range(1, votes + 1)]
    scores = {rule: voting(pilot, *rule) for rule in rules}
    return min(rules, key=lambda r: (scores[r]["miss_rate"] > MAX_MISS_RATE, scores[r]["cost"]))


def planned(pilot: pd.DataFrame, stream: pd.DataFrame, seed: int):
    """The pilot's tasks are the gold on offer. A replay can buy no more answers than were logged,
    and can give no feedback."""
    known, votes = truths(pilot), stream.groupby("task").size()
    choices = {
        "max_miss_rate": MAX_MISS_RATE,
        "votes": list(range(1, min(int(votes.median()), 21) + 1)),
        "gold_counts": [len(known)],
        "gold_prevalences": [float(known.mean())],
        "contests": CONTESTS,
    }
    settings = {"seed": seed, "tasks.count": len(votes), "costs": PRICES, "plan": choices}
    twin = labelsim.fit(pilot[["task", "worker", "label", "truth"]])
    settings["undetermined"] = [key for key in twin.undetermined if key.endswith("slider_gain")]
    return labelsim.plan(twin, overrides=settings, jobs=1)


def carried_out(plan, gold: pd.DataFrame, stream: pd.DataFrame) -> dict[str, float]:
    """Each task that `next` posts gets its next logged answers, until no posted task has any left.

    `gold` has the answers to the pilot's tasks that the pilot did not use. They are paid for too.
    """
    pool, truth = pd.concat([stream, gold], ignore_index=True), truths(stream)
    turn, known = pool.groupby("task").cumcount(), truths(gold).reset_index()
    given = pd.Series(0, pool["task"].unique())
    options = {"gold": known} if plan.gold.share else {}
    log = pool[:0]
    while True:
        answers = log[["task", "worker", "label"]] if len(log) else None
        step = labelsim.next_batch(answers, tasks=list(truth.index), plan=plan, **options)
        given[step.batch["task"]] += step.batch["answers_wanted"].to_numpy()
        more = pool[turn < pool["task"].map(given)].drop(log.index)
        if not more["task"].isin(truth.index).any():
            return scored(step.tasks.set_index("task")["label"], truth, len(log))
        log = pd.concat([log, more])


def replay(log: pd.DataFrame, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    log = log.drop_duplicates(["task", "worker"]).sample(frac=1, random_state=random)
    log = log.assign(task=log["task"].astype(str), worker=log["worker"].astype(str))
    log.attrs.clear()
    log["turn"] = log.groupby("task").cumcount()
    tasks = random.permutation(log["task"].unique())
    in_pilot = log["task"].isin(tasks[: round(PILOT_SHARE * len(tasks))])
    early = log["turn"] < PILOT_VOTES
    pilot, gold, stream = log[in_pilot & early], log[in_pilot & ~early], log[~in_pilot]
    found, rival = planned(pilot, stream, seed), voting(stream, *best_vote(pilot))
    real = carried_out(found.scenario, gold, stream)
    forecast = {rate: found.column("recommended", rate).mean() for rate in real}
    return {
        "held": real["miss_rate"] <= MAX_MISS_RATE,
        "miss_rate": real["miss_rate"],
        "miss_gap": abs(real["miss_rate"] - forecast["miss_rate"]),
        "false_alarm_rate": real["false_alarm_rate"],
        "alarm_gap": abs(real["false_alarm_rate"] - forecast["false_alarm_rate"]),
        "cost_ratio": real["cost"] / rival["cost"],
        "voting_held": rival["miss_rate"] <= MAX_MISS_RATE,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--logs", nargs="+", default=LOGS)
    parser.add_argument("--draws", type=int, default=4, help="pilots for each log")
    parser.add_argument("--seed", type=int, default=0, help="of the first draw")
    parser.add_argument("--answer", type=float, default=PRICES["judgment"], help="its price")
    options = parser.parse_args()
    PRICES["judgment"] = options.answer
    if options.data is None:
        print("Skipped: this needs --data.")
        return
    rows = []
    for name in options.logs:
        logs = [log for *_, log in two_class_logs(options.data, (name,))]
        logs = [log for log in logs if truths(log).sum() >= FEWEST_POSITIVES]
        # Where there are many classes, the draws take them in turn as the positive one.
        for seed in range(options.seed, options.seed + options.draws):
            rows.append({"log": name} | replay(logs[seed % len(logs)], seed))
    table = pd.DataFrame(rows).groupby("log", sort=False).mean()
    table.loc["all"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()

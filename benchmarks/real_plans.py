"""Plans on real people: fit a pilot, plan, and replay the other tasks through `next`."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from real_logs import thinned, truths, two_class_logs

import labelsim
from labelsim.scenarios.schema import Scenario

MANY_ANSWERS = ("rte", "sp_amt", "bluebird", "dog", "blast", "relations", "weather")
"""Those with about ten answers a task or more."""
RARE, PREVALENCE = ("citations", "dog", "music", "product", "cifar10n"), 0.05
"""Those that keep enough positives when they are thinned to that."""
DEVELOPMENT = (*MANY_ANSWERS, "citations")
"""The planner was developed on these, with the seeds 0 to 11."""
PILOT_VOTES, PILOT_SHARE, FEWEST_POSITIVES = 3, 1 / 3, 30
PRICES = {"miss": 10.0, "false_alarm": 2.0, "judgment": 0.05}
"""Those of the built-in scenario `plan`."""
CONTESTS = 100
ANSWERS = ["task", "worker", "label"]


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


def best_vote(pilot: pd.DataFrame, limit: float) -> tuple[int, int]:
    """The cheapest rule that kept the limit on the pilot, or else the cheapest."""
    rules = [(votes, least) for votes in range(1, PILOT_VOTES + 1) for least in range(1, votes + 1)]
    scores = {rule: voting(pilot, *rule) for rule in rules}
    return min(rules, key=lambda r: (scores[r]["miss_rate"] > limit, scores[r]["cost"]))


def planned(twin: Scenario, stream: pd.DataFrame, seed: int, limits: dict[str, float]):
    """A replay can buy no more answers than were logged, and has no gold beyond the pilot."""
    votes = stream.groupby("task").size()
    choices = limits | {
        "votes": list(range(1, min(int(votes.median()), 21) + 1)),
        "gold_shares": [0.0],
        "contests": CONTESTS,
    }
    settings = {"seed": seed, "tasks.count": len(votes), "costs": PRICES, "plan": choices}
    settings["undetermined"] = [key for key in twin.undetermined if key.endswith("slider_gain")]
    return labelsim.plan(twin, overrides=settings, jobs=1)


def carried_out(plan: Scenario, pilot: pd.DataFrame, stream: pd.DataFrame) -> dict[str, float]:
    """Each task that `next` posts gets its next logged answers, until no posted task has any left.

    The log begins with the pilot, as the plan says.
    """
    truth, gold = truths(stream), truths(pilot)
    asked, log = pd.Series(0, truth.index), stream[:0]
    while True:
        answers = pd.concat([pilot, log])[ANSWERS]
        step = labelsim.next_batch(answers, tasks=list(truth.index), plan=plan, gold=gold)
        asked[step.batch["task"]] += step.batch["answers_wanted"].to_numpy()
        bought = stream[stream["turn"] < stream["task"].map(asked)]
        if len(bought) == len(log):
            return scored(step.tasks.set_index("task")["label"], truth, len(log))
        log = bought


def split(log: pd.DataFrame, seed: int, rare: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pilot, and the answers to the other tasks."""
    random = np.random.default_rng(seed)
    if rare and truths(log).mean() > PREVALENCE:
        log = thinned(log, PREVALENCE, (0, 0), random)
    log = log.drop_duplicates(["task", "worker"]).sample(frac=1, random_state=random)
    log = log.assign(task=log["task"].astype(str), worker=log["worker"].astype(str))
    log.attrs.clear()
    log["turn"] = log.groupby("task").cumcount()
    tasks = random.permutation(log["task"].unique())
    in_pilot = log["task"].isin(tasks[: round(PILOT_SHARE * len(tasks))])
    return log[in_pilot & (log["turn"] < PILOT_VOTES)], log[~in_pilot]


def replay(log: pd.DataFrame, seed: int, rare: bool, limits: dict[str, float]) -> dict[str, float]:
    (pilot, stream), limit = split(log, seed, rare), limits["max_miss_rate"]
    found = planned(labelsim.fit(pilot[[*ANSWERS, "truth"]]), stream, seed, limits)
    real, rival = (
        carried_out(found.scenario, pilot, stream),
        voting(stream, *best_vote(pilot, limit)),
    )
    forecast = found.chosen.mean()
    return {
        "plan kept": real["miss_rate"] <= limit,
        "voting kept": rival["miss_rate"] <= limit,
        "cost ratio": real["cost"] / rival["cost"],
        "misses": real["miss_rate"],
        "off by": abs(real["miss_rate"] - forecast["miss_rate"]),
        "false alarms": real["false_alarm_rate"],
        "off by ": abs(real["false_alarm_rate"] - forecast["false_alarm_rate"]),
    }


def summary(replays: pd.DataFrame) -> str:
    table = replays.groupby("log", sort=False).mean()
    table.loc["all"] = table.mean()
    ours, theirs = replays["plan kept"], replays["voting kept"]
    return (
        f"{table.round(3).rename_axis(None).to_string()}\n"
        f"The limit held in {ours.sum()} of {len(ours)} replays, and under voting in "
        f"{theirs.sum()}. Plans cost {replays['cost ratio'].mean():.2f} times voting,\nand "
        f"{replays['cost ratio'][theirs].mean():.2f} times in the replays where voting kept it."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--rare", action="store_true", help=f"thin the logs to {PREVALENCE}")
    parser.add_argument("--limit", type=float, default=0.1, help="on the miss rate")
    parser.add_argument("--assurance", type=float, default=0.9, help="that the limit holds")
    parser.add_argument("--logs", nargs="+")
    parser.add_argument("--draws", type=int, default=4, help="pilots for each log")
    parser.add_argument("--seed", type=int, default=100, help="of the first draw")
    options = parser.parse_args()
    if options.data is None:
        print("Skipped: this needs --data.")
        return
    rows, limits = [], {"max_miss_rate": options.limit, "assurance": options.assurance}
    for name in options.logs or (RARE if options.rare else MANY_ANSWERS):
        logs = [log for *_, log in two_class_logs(options.data, (name,))]
        logs = [log for log in logs if truths(log).sum() >= FEWEST_POSITIVES]
        # Where there are many classes, the draws take them in turn as the positive one.
        for seed in range(options.seed, options.seed + options.draws):
            played = replay(logs[seed % len(logs)], seed, options.rare, limits)
            rows.append({"log": name + " *" * (name not in DEVELOPMENT)} | played)
            print(seed, *(f"{value:.3g}" for value in played.values()), name, file=sys.stderr)
    streams = f"streams of at most {PREVALENCE:.0%} positives" if options.rare else "whole logs"
    aim = f"to miss at most {options.limit:.0%} with {options.assurance:.0%} assurance"
    print(
        f"Plans {aim}, on {streams},\nbeside voting tuned on the same pilot.\n"
        f"'kept': missed at most {options.limit:.0%}. 'off by': the forecast's mean error. "
        "*: a held-out log.\nThe others were developed on, with the seeds 0 to 11.\n"
        f"{summary(pd.DataFrame(rows))}"
    )


if __name__ == "__main__":
    main()

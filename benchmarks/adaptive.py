"""Adaptive routing: error and cost beside nine votes, the stopping rule on real logs, and speed."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from label_quality import real_logs
from timing import best_seconds, peak_megabytes

import labelsim
from labelsim.analysis.methods.pooled import pooled
from labelsim.analysis.metrics import score
from labelsim.crowd.answers import UNKNOWN, Answers, index_log
from labelsim.crowd.stopping import Stopping
from labelsim.scenarios.adaptive import Adaptive

POLICIES = {
    "open, the paper's pipeline": ("worker-crowd-llo", {"contest.routing": "open"}),
    "fixed, the paper's pipeline": ("worker-crowd-llo", {"contest.routing": "fixed"}),
    "fixed": ("pooled", {"contest.routing": "fixed"}),
    "adaptive": ("pooled", {}),
    "adaptive, stopping alone": ("pooled", {"adaptive.best_share": 1.0}),
    "adaptive, stopping on cost": ("pooled", {"adaptive.stop": "cost"}),
    "adaptive, yes/no": ("pooled", {"contest.response": "binary"}),
    "adaptive, no gold": ("pooled", {"gold.share": 0.0}),
    "fixed, 2% positive": ("pooled", {"contest.routing": "fixed", "tasks.prevalence": 0.02}),
    "adaptive, 2% positive": ("pooled", {"tasks.prevalence": 0.02}),
}
HELPERS = {
    "neither": {},
    "noise": {"assistant": {"auc": 0.5, "overlap": 0.0}},
    "AUC 0.8": {"assistant.auc": 0.8},
    "AUC 0.9": {"assistant.auc": 0.9},
    "AUC 0.9, reversed": {"assistant": {"auc": 0.1, "overlap": -0.5}},
    "AUC 0.99": {"assistant.auc": 0.99},
    "an expert at 0.5, for 100 tasks": {"review": {"price": 0.5, "budget": 100}},
    "an expert at 0.1": {"review.price": 0.1},
}
SIZES = {
    "the paper's size": {},
    "ten times that": {"tasks.count": 7500, "crowd.people.count": 750},
    "200,000 tasks and 5,000 people": {"tasks.count": 200_000, "crowd.people.count": 5000},
}
ADAPTIVE = {"sweep": {}, "contest.routing": "adaptive"}
CONFIDENCES = (Adaptive().confidence, 0.99)
MOST_VOTES = 20
ORDERS = 50


def in_simulation(seed: int, contests: int) -> None:
    rows = {}
    for policy, (method, settings) in POLICIES.items():
        common = {"seed": seed, "replicates": contests, "labels.sizes": [9]}
        scenario = labelsim.load_scenario(
            "adaptive", ADAPTIVE | common | settings | {"labels.methods": [method]}
        )
        summary = labelsim.run(scenario, jobs=1).summary
        means = summary[summary["stage"] == "crowd"].set_index("metric")["mean"]
        rows[policy] = {
            "miss+FA": means["miss_rate"] + means["false_alarm_rate"],
            **means[["ece", "judgments_per_task", "spend", "cost", "hours"]],
        }
    print(f"Simulated, {contests} contests\n{pd.DataFrame(rows).T.round(3).to_string()}\n")


def with_help(seed: int, contests: int) -> None:
    """The built-in `assistant` scenario, with a model's score, an expert or neither."""
    common = {"sweep": {}, "seed": seed, "replicates": contests}
    bare = labelsim.load_scenario("assistant", common).model_copy(update={"assistant": None})
    rows = {}
    for helper, settings in HELPERS.items():
        summary = labelsim.run(labelsim.load_scenario(bare, settings), jobs=1).summary
        means = summary[summary["stage"] == "crowd"].set_index("metric")["mean"]
        shown = ["miss_rate", "false_alarm_rate", "judgments_per_task", "reviews", "spend", "cost"]
        rows[helper] = means.reindex(shown)
    print(f"Simulated, {contests} contests\n{pd.DataFrame(rows).T.round(3).to_string()}\n")


def pages(answers: Answers, rows: np.ndarray, random: np.random.Generator) -> Iterator[tuple]:
    """These answers as one page a worker, in a random order of workers."""
    workers = answers.worker[rows]
    for worker in random.permutation(np.unique(workers)).tolist():
        own = rows[workers == worker]
        tasks = answers.task[own]
        yield worker, tasks, answers.value[own], answers.gold_truth[tasks]


def replay(answers: Answers, confidence: float, random: np.random.Generator) -> np.ndarray:
    """How many of each task's logged answers the router's stopping rule buys, gold coming first."""
    settings = {
        "contest.response": "binary",
        "labels.votes": MOST_VOTES,
        "adaptive.confidence": confidence,
    }
    scenario = labelsim.load_scenario("adaptive", ADAPTIVE | settings)
    stopping = Stopping(scenario, answers.tasks, answers.workers)
    bought, logged = stopping.beliefs.votes, answers.votes
    for page in pages(answers, np.flatnonzero(answers.on_gold), random):
        stopping.hear(*page)
    tasks = np.flatnonzero(answers.gold_truth == UNKNOWN)
    while len(tasks):
        rows = answers.starts[tasks] + bought[tasks]
        tasks = np.concatenate([stopping.hear(*page) for page in pages(answers, rows, random)])
        if not (bought[tasks] < logged[tasks]).any():
            tasks = stopping.second_look()
        tasks = tasks[bought[tasks] < logged[tasks]]
    return bought


def one_order(log: pd.DataFrame, gold: int, random: np.random.Generator) -> pd.DataFrame:
    """Each fixed number of votes and each confidence, on one shuffle and one draw of gold."""
    known = random.choice(log["task"].unique(), gold, replace=False)
    log = log.sample(frac=1, random_state=random).groupby("task").head(MOST_VOTES)
    indexed = index_log(log.assign(gold=log["task"].isin(known)))
    answers, production = indexed.answers, indexed.answers.gold_truth == UNKNOWN
    place = np.arange(len(answers.task)) - answers.starts[answers.task]

    def scored(votes: np.ndarray) -> dict[str, float]:
        kept = place < votes[answers.task]
        bought = answers.only(kept | answers.on_gold)
        probability, truth = pooled(bought).probability[production], indexed.truth[production]
        return {
            "votes": np.diff(bought.starts)[production].mean(),
            "error": np.mean((probability > 0.5) != truth),
            "ece": score(probability, truth)["ece"],
        }

    fixed = {
        ("fixed", votes): scored(np.full(answers.tasks, votes))
        for votes in range(1, place.max() + 2)
    }
    stopped = {
        ("stopped", confidence): scored(replay(answers, confidence, random))
        for confidence in CONFIDENCES
    }
    return pd.DataFrame(fixed | stopped).T


def on_real_logs(data: Path, seed: int) -> None:
    rows = {}
    for name, log, gold in real_logs(data):
        randoms = np.random.default_rng(seed).spawn(ORDERS)
        means = sum(one_order(log, gold, random) for random in randoms) / ORDERS
        fixed = means.loc["fixed"]
        # Fixed voting is credited with its best error so far, and with a mix of two sizes.
        errors, sizes = fixed["error"].cummin().drop_duplicates(), fixed["votes"]
        for confidence, stopped in means.loc["stopped"].iterrows():
            equal = np.interp(stopped["error"], errors[::-1], sizes[errors.index][::-1])
            rows[name, confidence] = {
                **stopped,
                "fixed votes at equal error": equal,
                "saved": 1 - stopped["votes"] / equal,
                "all votes": sizes.iloc[-1],
                "error with all": fixed["error"].iloc[-1],
            }
    print(f"Real logs, {ORDERS} orders\n{pd.DataFrame(rows).T.round(3).to_string()}\n")


def speed() -> None:
    for size, settings in SIZES.items():
        line = size
        for routing in ("fixed", "adaptive"):
            overrides = ADAPTIVE | settings | {"contest.routing": routing}
            scenario = labelsim.load_scenario("adaptive", overrides)
            contests = range(1 if settings else 20)
            seconds = best_seconds(
                lambda s=scenario, runs=contests: [labelsim.simulate(s, run) for run in runs], 2
            )
            line += f"; {routing} {1000 * seconds / len(contests):,.1f} ms"
        print(line, flush=True)
    load = f"labelsim.load_scenario('adaptive', {overrides})"
    print(
        f"peak at that size: {peak_megabytes(f'import labelsim; labelsim.simulate({load})'):.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crowd/")
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--contests", type=int, default=100)
    arguments = parser.parse_args()
    in_simulation(arguments.seed, arguments.contests)
    with_help(arguments.seed, arguments.contests // 4)
    if arguments.data is not None:
        on_real_logs(arguments.data, arguments.seed)
    speed()

"""Truths picked in many ways, and logs that can hardly be checked: do the labels stay right?"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from real_logs import DEVELOPMENT, HELD_OUT, thinned, truths, two_class_logs

import labelsim

PICKED, DRAWS = 200, 3


def by_task(log: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each task's truth, share of yes and share of right answers, in a random order."""
    tasks = log.groupby("task").agg(truth=("truth", "first"), yes=("label", "mean"))
    return tasks.assign(right=1 - (tasks["truth"] - tasks["yes"]).abs()).sample(
        frac=1, random_state=random
    )


def first(tasks: pd.DataFrame, count: int) -> pd.Index:
    return tasks.index[: min(count, len(tasks) // 2)]


def of_each_class(tasks: pd.DataFrame, count: int) -> pd.Index:
    return first(tasks.query("truth == 1"), count // 2).union(
        first(tasks.query("truth == 0"), count // 2)
    )


PICKS: dict[str, Callable[[pd.DataFrame, int], pd.Index]] = {
    "balanced gold": of_each_class,
    "at random": first,
    "clearest gold": lambda tasks, count: of_each_class(
        tasks.sort_values("right", ascending=False, kind="stable"), count
    ),
    "flagged": lambda tasks, count: first(tasks.query("yes > 0.5"), count),
    "disputed": lambda tasks, count: first(
        tasks.sort_values("yes", key=lambda yes: (yes - 0.5).abs(), kind="stable"), count // 2
    ),
    "half flagged, half not": lambda tasks, count: first(
        tasks.query("yes > 0.5"), count // 2
    ).union(first(tasks.query("yes <= 0.5"), count // 2)),
    "gold and flagged": lambda tasks, count: of_each_class(tasks, count // 2).union(
        first(tasks.query("yes > 0.5"), count // 2)
    ),
    "corrections": lambda tasks, count: first(tasks.query("right < 0.5"), count),
}


def with_truths(log: pd.DataFrame, tasks: pd.Index) -> pd.DataFrame:
    """The log with a bare `truth` column that is filled on these tasks only."""
    return log.assign(truth=log["truth"].where(log["task"].isin(tasks)))


def brier(labels: pd.DataFrame, truth: pd.Series) -> float:
    return ((labels.set_index("task")["probability"][truth.index] - truth) ** 2).mean()


def ways_of_picking(data: Path, names: tuple[str, ...], random: np.random.Generator) -> None:
    rows = []
    for name, _, whole in list(two_class_logs(data, names)) * DRAWS:
        rare = thinned(whole, 0.05, (0, 0), random).drop(columns="gold")
        for stream, log in (("as collected", whole), ("thinned to 5%", rare)):
            blind, tasks = labelsim.aggregate(log.drop(columns="truth")), by_task(log, random)
            for way, pick in PICKS.items():
                picked = pick(tasks, PICKED)
                result, rest = labelsim.analyse(with_truths(log, picked)), truths(log).drop(picked)
                labels = pd.DataFrame({"task": blind["task"], "probability": result.probability})
                rows.append((way, stream, name, brier(labels, rest), brier(blind, rest)))
    table = pd.DataFrame(rows, columns=["picked", "stream", "log", "with", "without"])
    sums = table.groupby(["picked", "stream", "log"], sort=False).sum()
    ratios = (sums["with"] / sums["without"]).groupby(["picked", "stream"], sort=False)
    print(f"\n{'Held out' if names == HELD_OUT else 'Development'}: {', '.join(names)}")
    print("The other tasks' Brier score over that with no truth")
    print(ratios.agg(["mean", "max"]).unstack().swaplevel(axis=1).sort_index(axis=1).round(2))


def show(case: str, log: pd.DataFrame, truth: pd.Series, **options: object) -> None:
    """What is stated about the tasks outside gold, beside what is so."""
    result = labelsim.analyse(log, **options)
    labels = result.labels.set_index("task").query("source != 'gold'")
    truth = truth[labels.index]
    real = {"prevalence": truth.mean(), "miss_rate": 1 - labels["label"][truth == 1].mean()}
    stated = "; ".join(
        "{} {:.3f} ({:.3f} to {:.3f}), real {:.3f}".format(name, *result.estimates.loc[name], value)
        for name, value in real.items()
    )
    known = result.labels.query("source != 'crowd'")
    read = (
        f"; {len(known)} truths read as {', '.join(known['source'].unique())}" if len(known) else ""
    )
    print(
        f"{case}: {labels['label'].sum()} labelled positive, {truth.sum()} real{read}\n  {stated}"
    )


def hard_cases(data: Path, random: np.random.Generator) -> None:
    logs = {name: log for name, _, log in two_class_logs(data, ("product", "rte", "citations"))}
    product, citations = logs["product"], logs["citations"]
    truth, tasks = truths(product), by_task(product, random)
    show("product, no truth", product.drop(columns="truth"), truth)
    for way in ("flagged", "disputed"):
        show(f"product, {way}", with_truths(product, PICKS[way](tasks, PICKED)), truth)
    for name in ("rte", "product"):
        clear = PICKS["clearest gold"](by_task(logs[name], random), 100)
        show(f"{name}, clearest gold", with_truths(logs[name], clear), truths(logs[name]))
    cited = by_task(citations, random)
    gold = first(cited.query("truth == 1"), 20).union(first(cited.query("truth == 0"), 80))
    show("citations, 20 and 80 gold", with_truths(citations, gold), truths(citations))
    show("citations, no gold", citations.drop(columns="truth"), truths(citations))

    alone = pd.DataFrame({"task": range(1000), "worker": 0, "label": [1] * 20 + [0] * 980})
    show("one annotator (taken as right)", alone, alone["label"])
    pair = pd.concat([alone[10:210], alone[10:210].assign(worker=1)])
    show("two who agree (taken as right)", pair, alone["label"])

    doubtful = labelsim.analyse(product.drop(columns="truth")).doubtful["task"][:300]
    reviews = truth[doubtful].rename("truth").reset_index()
    show("product, 300 doubtful reviewed", product.drop(columns="truth"), truth, reviews=reviews)
    rare = thinned(product, 0.02, (0, 0), random).drop(columns="gold")
    sample = PICKS["half flagged, half not"](by_task(rare, random), 600)
    show("product at 2%, half flagged", with_truths(rare, sample), truths(rare))


def chosen_by_a_learner() -> None:
    for strategy in ("random", "entropy"):
        settings = {"sweep": {}, "active.strategy": strategy, "labels.methods": ["pooled"]}
        summary = labelsim.run(
            labelsim.load_scenario("uncertainty-sampling", settings), jobs=1
        ).summary
        ece = summary.query("stage == 'crowd' and metric == 'ece'")["mean"].item()
        print(f"Simulated {strategy} queries: ECE {ece:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crowd/ and classes/")
    parser.add_argument("--seed", type=int, default=0, help="of the picks")
    parser.add_argument("--only", choices=["cases", "development", "held-out"])
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    if arguments.only in (None, "cases"):
        chosen_by_a_learner()
        if arguments.data is not None:
            hard_cases(arguments.data, generator)
    for part, logs in (("development", DEVELOPMENT), ("held-out", HELD_OUT)):
        if arguments.data is not None and arguments.only in (None, part):
            ways_of_picking(arguments.data, logs, generator)

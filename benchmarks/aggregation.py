"""Speed of `labelsim.aggregate` beside crowd-kit's Dawid-Skene, and its memory."""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_seconds, peak_megabytes, show_ratio

import labelsim
from labelsim.analysis.methods.dawid_skene import dawid_skene
from labelsim.crowd.answers import index_log

VOTES = 5


def simulated_log(answers: int, workers: int, gold: int) -> pd.DataFrame:
    """Signal-detection workers with shared errors; the first `gold` tasks have a truth."""
    random = np.random.default_rng(0)
    tasks = answers // VOTES
    truth = random.random(tasks) < 0.2
    signal = truth - 0.5 + 0.2 * random.normal(size=tasks)
    sensitivity, bias = random.uniform(0.3, 2.7, workers), random.normal(0, 0.3, workers)
    task = np.repeat(np.arange(tasks), VOTES)
    steps = random.integers(1, workers // VOTES, (tasks, VOTES)).cumsum(axis=1)
    worker = ((random.integers(workers, size=(tasks, 1)) + steps) % workers).ravel()
    evidence = sensitivity[worker] * signal[task] + random.normal(size=len(task))
    log = pd.DataFrame({"task": task, "worker": worker, "label": 1 * (evidence > bias[worker])})
    return log.assign(truth=np.where(task < gold, truth[task], np.nan)) if gold else log


def named(log: pd.DataFrame) -> pd.DataFrame:
    return log.assign(task="t" + log["task"].astype(str), worker="w" + log["worker"].astype(str))


def speed() -> None:
    from crowdkit.aggregation import DawidSkene

    warnings.filterwarnings("ignore", module="crowdkit")
    plain, with_gold = simulated_log(500_000, 1000, 0), simulated_log(500_000, 1000, 100)
    logs = {"no gold": plain, "100 gold": with_gold, "100 gold, text names": named(with_gold)}
    for name, log in logs.items():
        gold = log.groupby("task")["truth"].first().dropna().astype(int) if "truth" in log else None
        peer = DawidSkene()
        seconds = best_seconds(partial(peer.fit_predict_proba, log, gold), 2)
        rival = f"crowd-kit ({len(peer.loss_history_)} rounds)"
        print(f"aggregate, 500,000 answers, {name}")
        for method in ("dawid-skene", "pooled"):
            ours = best_seconds(partial(labelsim.aggregate, log, method), 5)
            show_ratio(f"  {method}", ours, seconds, rival)
        fit = best_seconds(partial(dawid_skene, index_log(log).answers))
        show_ratio("  the Dawid-Skene fit alone", fit, seconds, rival)


def width() -> None:
    """The grid of worker types must not cost a wide crowd much more than a narrow one."""
    seconds = {}
    for workers in (200, 6000, 25_000):
        log = simulated_log(60_000, workers, 100)
        sureness = np.random.default_rng(1).uniform(0.02, 1, len(log))
        log["probability"] = 0.5 + (log["label"] - 0.5) * sureness
        seconds[workers] = best_seconds(partial(labelsim.aggregate, log), 5)
        print(
            f"pooled, 60,000 slider answers, 100 gold, {workers:,} workers: "
            f"{seconds[workers]:.3f} s, {seconds[workers] / seconds[200]:.1f} times as long"
        )


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        named(simulated_log(10_000_000, 20_000, 1000)).to_csv(path, index=False)
        for method in ("dawid-skene", "pooled"):
            words = ["aggregate", str(path), "--out", f"{folder}/labels.csv", "--method", method]
            program = f"from labelsim.cli import app; app({words!r}, standalone_mode=False)"
            peak = peak_megabytes(program)
            print(f"labelsim aggregate, {method}, ten million answers: {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="not needed")
    parser.add_argument("--only", choices=["speed", "memory"])
    only = parser.parse_args().only
    if only != "memory":
        speed()
        width()
    if only != "speed":
        memory()

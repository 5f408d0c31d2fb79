"""Logs of many classes: labels beside crowd-kit and cleanlab, intervals, speed and memory."""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_seconds, peak_megabytes, show_ratio

import labelsim

LOGS = ("dog", "music", "weather", "adult")
RARE, GOLD, REVIEWS = 0.03, 120, 80
CHOSEN_ON = 7500
"""The model's form and priors were chosen on the CIFAR-10N tasks below this number."""
VOTES = 5


def load(data: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A log without repeats or truths, and its truths."""
    log = pd.read_csv(data / "classes" / f"{name}.csv").drop_duplicates(["task", "worker"])
    return log.drop(columns="truth"), log.groupby("task")["truth"].first().dropna().astype(int)


def ours(log: pd.DataFrame, method: str = "pooled", **options: object) -> pd.DataFrame:
    labels = labelsim.aggregate(log, method, **options).set_index("task").filter(like="p_")
    return labels.rename(columns=lambda name: int(name[2:]))


def crowd_kit(log: pd.DataFrame) -> pd.DataFrame:
    from crowdkit.aggregation import DawidSkene

    return DawidSkene().fit_predict_proba(log).sort_index(axis=1)


def measures(probability: pd.DataFrame, truth: pd.Series) -> pd.Series:
    """A tie counts as a draw among the tied classes. ECE is of the top class, in ten bins."""
    given = probability.loc[truth.index].to_numpy()
    is_true = probability.columns.to_numpy() == truth.to_numpy()[:, None]
    top = given.max(axis=1)
    tied = np.isclose(given, top[:, None])
    right = (tied & is_true).sum(axis=1) / tied.sum(axis=1)
    gaps = np.bincount(np.minimum(top * 10, 9).astype(int), right - top)
    brier = ((given - is_true) ** 2).sum(axis=1).mean()
    return pd.Series(
        [right.mean(), brier, abs(gaps).sum() / len(top)], ["accuracy", "Brier", "ECE"]
    )


def few_votes(log: pd.DataFrame, votes: int, seed: int) -> pd.DataFrame:
    return log.sample(frac=1, random_state=seed).groupby("task").head(votes)


def quality(data: Path) -> None:
    methods = {name: partial(ours, method=name) for name in ("mean", "dawid-skene", "pooled")}
    for title, votes in (("every answer", 100), ("three answers a task", 3)):
        rows = {}
        for name in LOGS:
            log, truth = load(data, name)
            for method, label in (methods | {"crowd-kit": crowd_kit}).items():
                rows[method, name] = measures(label(few_votes(log, votes, 100)), truth)
        table = pd.DataFrame(rows).T.stack().unstack(1)[list(LOGS)]
        print(f"No gold, {title}:", table.assign(mean=table.mean(axis=1)).round(3), sep="\n")


def crowdlab(log: pd.DataFrame, scores: pd.DataFrame) -> pd.Series:
    from cleanlab.multiannotator import get_label_quality_multiannotator

    wide = log.pivot(index="task", columns="worker", values="label")
    chances = scores.set_index("task").loc[wide.index].to_numpy()
    found = get_label_quality_multiannotator(
        wide, chances / chances.sum(axis=1, keepdims=True), verbose=False
    )
    return found["label_quality"]["consensus_label"]


def with_scores(data: Path) -> None:
    whole, truth = load(data, "cifar10n")
    scores = pd.read_csv(data / "classes" / "cifar10n_scores.csv")
    rows = {}
    for tasks, first in (("all", 0), ("held out", CHOSEN_ON)):
        three, own = whole[whole["task"] >= first], scores[scores["task"] >= first]
        second = (three["worker"] == 2) & (three["task"] < first + 500)
        for votes, log in (("one", three[(three["worker"] == 1) | second]), ("three", three)):
            known = truth[truth.index >= first]
            row = measures(ours(log, scores=own), known)
            row["without scores"] = measures(ours(log), known)["accuracy"]
            if find_spec("cleanlab"):
                row["CROWDLAB"] = (crowdlab(log, own) == known).mean()
            rows[tasks, votes] = row
    print("CIFAR-10N with a model's scores, no gold:", pd.DataFrame(rows).T.round(3), sep="\n")


def streams(data: Path) -> Iterator[tuple[pd.DataFrame, pd.Series, int | None]]:
    """Logs of two to ten votes, whole and with each class in turn thinned to be rare."""
    random = np.random.default_rng(100)
    for name in (*LOGS, "cifar10n"):
        log, truth = load(data, name)
        truth = truth.iloc[-2500:]
        shares = truth.value_counts(normalize=True)
        for votes in (2, 4, 10):
            for rare in (None, *shares.index):
                keep = 1 if rare is None else RARE / (1 - RARE) * (1 / shares[rare] - 1)
                kept = truth[(truth != rare) | (random.random(len(truth)) < keep)]
                yield few_votes(log[log["task"].isin(kept.index)], votes, 100 + votes), kept, rare


def intervals(data: Path) -> None:
    rows = []
    for log, truth, rare in streams(data):
        by_class = truth.sample(frac=1, random_state=0).groupby(truth)
        gold = by_class.apply(lambda of: of.head(min(GOLD // by_class.ngroups, len(of) // 2)))  # noqa: B023
        doubtful = labelsim.analyse(log).doubtful["task"][: min(REVIEWS, len(truth) // 4)]
        for kind, known in (
            ("none", None),
            ("gold", gold.droplevel(0)),
            ("reviews", truth[doubtful]),
        ):
            found = labelsim.analyse(log, **({} if known is None else {kind: known})).estimates
            stream = truth.drop(known.index) if kind == "gold" else truth
            true = stream.value_counts(normalize=True).reindex(found.index, fill_value=0)
            columns = {
                "held": true.between(found["low"] - 1e-9, found["high"] + 1e-9),
                "width": found["high"] - found["low"],
                "error": (found["estimate"] - true).abs(),
            }
            rows.append(pd.DataFrame(columns).assign(truths=kind, thinned=found.index == rare))
    groups = pd.concat(rows).groupby(["truths", "thinned"])
    print("Intervals of shares:", groups.mean().assign(count=groups.size()).round(3), sep="\n")


def simulated_log(answers: int, workers: int, classes: int, shared: float) -> pd.DataFrame:
    """Workers of varied skill, who are misled alike by `shared` noise in each task."""
    random, tasks = np.random.default_rng(0), answers // VOTES
    look = shared * random.standard_normal((tasks, classes), np.float32)
    look[np.arange(tasks), random.integers(classes, size=tasks)] += np.log(classes) + 1
    steps = random.integers(1, workers // VOTES, (tasks, VOTES)).cumsum(axis=1)
    worker = (random.integers(workers, size=(tasks, 1)) + steps) % workers
    skill = random.uniform(0.4, 1.4, workers)
    label = [
        (skill[who, None] * look + random.gumbel(size=look.shape)).argmax(1) for who in worker.T
    ]
    task = np.repeat(np.arange(tasks), VOTES)
    return pd.DataFrame({"task": task, "worker": worker.ravel(), "label": np.ravel(label, "F")})


def speed() -> None:
    print("500,000 answers of 10 classes")
    for errors, shared in (("independent", 0), ("shared", 1)):
        log = simulated_log(500_000, 1000, 10, shared)
        peer = best_seconds(partial(crowd_kit, log), 2)
        for method in ("dawid-skene", "pooled"):
            seconds = best_seconds(partial(labelsim.aggregate, log, method), 5)
            job = f"{method}, {errors} errors"
            show_ratio(job, seconds, peer, "crowd-kit")


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.parquet")
        for answers, workers in ((50_000, 5000), (500_000, 5000), (500_000, 50_000)):
            simulated_log(answers, workers, 100, 1).to_parquet(path)
            for method in ("dawid-skene", "pooled"):
                peak = peak_megabytes(
                    f"import labelsim; labelsim.aggregate({str(path)!r}, {method!r})"
                )
                size = f"100 classes, {answers:,} answers, {workers:,} workers"
                print(f"{method}, {size}: {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    on_real_logs = {"quality": quality, "scores": with_scores, "intervals": intervals}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--only", choices=[*on_real_logs, "speed", "memory"])
    given = parser.parse_args()
    warnings.filterwarnings("ignore", module="crowdkit|cleanlab")
    jobs = {name: partial(job, given.data) for name, job in on_real_logs.items() if given.data}
    for name, job in (jobs | {"speed": speed, "memory": memory}).items():
        if given.only in (None, name):
            job()

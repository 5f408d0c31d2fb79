"""Audits of real rare streams: do their intervals hold, and how many checks do they save?"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_pointestimate
from real_logs import DEVELOPMENT, HELD_OUT, thinned, truths, two_class_logs
from scipy.special import expit, logit

import labelsim
from labelsim.analysis.audit.bounds import CheckCounts
from labelsim.analysis.audit.strata import stratify

TASKS, CHECKS, RANDOM_CHECKS, PPI_CHECKS = 20_000, 300, 900, 600
PREVALENCES, FITTED_AT = (0.01, 0.03, 0.05), 0.1
AUDITS, POINT_AUDITS, CLASSES_A_LOG = 12, 200, 2


def labelled(log: pd.DataFrame, random: np.random.Generator) -> Iterator[tuple[str, pd.Series]]:
    """Probabilities for a stream thinned to FITTED_AT, from all votes or few."""
    shuffled = thinned(log, FITTED_AT, (30, 60), random).sample(frac=1, random_state=random)
    for kind, votes, method in (
        ("good: all votes", 1000, "pooled"),
        ("good: three votes", 3, "pooled"),
        ("poor: one vote", 1, "pooled"),
        ("poor: three votes' mean", 3, "mean"),
    ):
        labels = labelsim.aggregate(shuffled.groupby("task").head(votes), method)
        yield kind, labels.query("source == 'crowd'").set_index("task")["probability"]


def streams(log: pd.DataFrame, random: np.random.Generator) -> Iterator[tuple]:
    """TASKS real tasks, drawn with replacement at each prevalence, with their probabilities."""
    for kind, probability in labelled(log, random):
        truth = truths(log)[probability.index].to_numpy()
        for prevalence in PREVALENCES:
            positives = round(prevalence * TASKS)
            rows = np.append(
                random.choice(np.flatnonzero(truth == 1), positives),
                random.choice(np.flatnonzero(truth == 0), TASKS - positives),
            )
            odds = logit(probability.to_numpy()[rows])
            odds += 0 if "mean" in kind else logit(prevalence) - logit(FITTED_AT)
            yield kind, prevalence, expit(odds), truth[rows]
            if kind == "good: three votes":
                yield "miscalibrated: too sure", prevalence, expit(3 * odds), truth[rows]
                yield "miscalibrated: too high", prevalence, expit(0.5 * odds + 1), truth[rows]


def audited(probability: np.ndarray, truth: np.ndarray, random: np.random.Generator) -> dict:
    label = 1 * (probability > 0.5)
    strata = stratify(probability, label, CHECKS)
    real = np.bincount(strata.of_task, truth).astype(int)
    found = random.hypergeometric(
        real, strata.tasks - real, strata.checks, (POINT_AUDITS, len(real))
    )
    tallies = [
        CheckCounts(strata.tasks, strata.flagged, strata.checks, one) for one in found[:AUDITS]
    ]
    right = tallies[0].measures(real)
    tables = [tally.estimates(draws=2000) for tally in tallies]
    held = pd.concat(
        [(t["low"] <= right) & (right <= t["high"]) | np.isnan(right) for t in tables], axis=1
    )

    def error(estimates: list) -> float:
        return float(np.sqrt(np.mean((np.ravel(estimates) - truth.mean()) ** 2)))

    def by_ppi() -> float:
        checked = random.choice(TASKS, PPI_CHECKS, replace=False)
        return ppi_mean_pointestimate(
            truth[checked], probability[checked], np.delete(probability, checked)
        )

    row = dict(held.mean(axis=1))
    row["miss rate's width"] = np.mean([(t["high"] - t["low"])["miss_rate"] for t in tables])
    if round(truth.mean(), 2) == 0.03:
        at_random = random.hypergeometric(truth.sum(), TASKS - truth.sum(), RANDOM_CHECKS, 10_000)
        row["error"] = error(found @ (strata.tasks / strata.checks) / TASKS)
        row["900 random"] = error(at_random / RANDOM_CHECKS)
        row["600 with PPI"] = error([by_ppi() for _ in range(POINT_AUDITS)])
    return row


def on_real_logs(data: Path, names: tuple[str, ...], random: np.random.Generator) -> pd.DataFrame:
    logs = pd.DataFrame(two_class_logs(data, names), columns=["name", "positive", "log"])
    rows = [
        {"kind": kind, "at": prevalence} | audited(probability, truth, random)
        for log in logs.groupby("name").head(CLASSES_A_LOG)["log"]
        for kind, prevalence, probability, truth in streams(log, random)
    ]
    table = pd.DataFrame(rows)
    return pd.concat(
        [
            table.drop(columns=other).groupby(by).mean()
            for by, other in (("kind", "at"), ("at", "kind"))
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crowd/ and classes/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["development", "held-out"])
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    for part, logs in (("development", DEVELOPMENT), ("held-out", HELD_OUT)):
        if arguments.data is not None and arguments.only in (None, part):
            table = on_real_logs(arguments.data, logs, generator)
            print(f"\n{part}: the share of intervals that held, and the prevalence's error at 3%")
            print(table.round(4).to_string(), flush=True)

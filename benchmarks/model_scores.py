"""What a model's scores add to real people's answers, and what bad ones take away."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from real_logs import DEVELOPMENT, HELD_OUT, thinned, truths, two_class_logs
from scipy.special import expit, logit, ndtri
from sklearn.linear_model import LogisticRegression

import labelsim
from labelsim.analysis import metrics

PREVALENCE, VOTES, DRAWS = 0.05, 3, 5
GOLDS = {"150 gold": (50, 100), "no gold": (0, 0)}
GAP = np.sqrt(2) * ndtri(0.92)


def probabilities(log: pd.DataFrame, score: pd.Series | None = None) -> pd.Series:
    """Of the production tasks, whose truth is withheld."""
    given = log.assign(truth=log["truth"].where(log["gold"]))
    scores = None if score is None else score.rename("score").rename_axis("task").reset_index()
    labels = labelsim.aggregate(given, scores=scores).set_index("task")
    return labels.loc[labels["source"] == "crowd", "probability"]


def stacked(log: pd.DataFrame, score: pd.Series) -> pd.Series:
    """The rival: a regression of gold on vote share and score, moved to the stream by EM."""
    tasks = log.groupby("task").agg(yes=("label", "mean"), gold=("gold", "first"))
    rank = ndtri((score[tasks.index].rank() - 0.5) / len(tasks))
    features, gold = np.column_stack([4 * tasks["yes"], rank]), tasks["gold"].to_numpy()
    truth = truths(log)[gold]
    fitted = LogisticRegression().fit(features[gold], truth)
    evidence, prevalence = fitted.decision_function(features[~gold]) - logit(truth.mean()), 0.5
    for _ in range(200):
        probability = expit(evidence + logit(prevalence))
        prevalence = max(probability.mean(), 1e-6)
    return pd.Series(probability, tasks.index[~gold])


def brier(probability: pd.Series, truth: pd.Series) -> float:
    return float(((probability - truth[probability.index]) ** 2).mean())


def made_scores(truth: pd.Series, others: pd.Series, random: np.random.Generator) -> dict:
    """`others` is the share of yes among the real answers that the log was not given."""
    noise = pd.Series(random.standard_normal(len(truth)), truth.index)
    independent = GAP * truth + noise
    return {
        "AUC 0.92": independent,
        "its label": 1.0 * (independent > GAP / 2),
        "reversed": -independent,
        "noise": noise,
        "constant": 0 * noise,
        "echo": others.reindex(truth.index).fillna(0.5) + 0.1 * noise,
    }


def streams(data: Path, names: tuple[str, ...], random: np.random.Generator) -> Iterator[tuple]:
    for name, positive, log in two_class_logs(data, names):
        for gold, counts in GOLDS.items():
            for _ in range(DRAWS if positive in ("1", "blast") else 1):
                whole = thinned(log, PREVALENCE, counts, random)
                yield name, positive, gold, whole.sample(frac=1, random_state=random)


def show(title: str, rows: list[dict]) -> None:
    """Each log's Brier score over that without a score: the mean over logs, and the worst."""
    by_log = pd.DataFrame(rows).groupby(["gold", "log"]).mean()
    ratios = by_log.div(by_log.pop("none"), axis=0).groupby("gold").agg(["mean", "max"])
    table = ratios.stack(0).dropna() if len(ratios) > len(GOLDS) else ratios.stack(0).unstack(0)
    print(f"\n{title}: Brier over that without a score\n{table.round(2).to_string()}", flush=True)


def beside_real_people(data: Path, names: tuple[str, ...], random: np.random.Generator) -> list:
    rows = []
    for name, _, gold, whole in streams(data, names, random):
        votes = min(VOTES, whole.groupby("task").size().max() - 1)
        log, truth = whole.groupby("task").head(votes), truths(whole)
        others = whole.drop(log.index).groupby("task")["label"].mean()
        scores = {"none": None} | made_scores(truth, others, random)
        row = {kind: brier(probabilities(log, score), truth) for kind, score in scores.items()}
        if log["gold"].any():
            row["AUC 0.92, regression"] = brier(stacked(log, scores["AUC 0.92"]), truth)
        rows.append(row | {"log": name, "gold": gold})
    return rows


def real_scores(data: Path, random: np.random.Generator) -> list:
    """CIFAR-10N's classes, each against the rest, with a ResNet-50's scores."""
    network = pd.read_csv(data / "classes/cifar10n_scores.csv")
    rows = []
    for _, positive, gold, whole in streams(data, ("cifar10n",), random):
        truth = truths(whole)
        score = network.set_index("task")[f"p_{positive}"][truth.index]
        for votes in (1, 3):
            log = whole.groupby("task").head(votes)
            row = {"none": probabilities(log), "pooled": probabilities(log, score)}
            if log["gold"].any():
                row["regression"] = stacked(log, score)
            briers = {kind: brier(probability, truth) for kind, probability in row.items()}
            rows.append(briers | {"log": positive, "gold": f"{gold}, {votes} votes"})
    return rows


def suggestions(data: Path, random: np.random.Generator) -> None:
    rows = []
    for name, condition in (("cards", "after"), ("rearrest", "after"), ("rearrest", "prelabel")):
        log = pd.read_csv(data / f"suggestions/{name}.csv")
        log = log.query("condition == @condition")
        truth = truths(log)
        for gold in (300,) * DRAWS + (0,):
            marked = log.assign(gold=log["task"].isin(random.choice(truth.index, gold, False)))
            dropped = {"no score": ["score", "shown"], "not told": ["shown"], "told": []}
            for kind, columns in dropped.items():
                probability = probabilities(marked.drop(columns=columns))
                real = truth[probability.index].to_numpy()
                measured = metrics.score(probability.to_numpy(), real)
                scores = {"Brier": measured["brier"], "ECE": measured["ece"]}
                rows.append({"log": f"{name}, {condition}", "gold": gold, "kind": kind} | scores)
    table = pd.DataFrame(rows).groupby(["gold", "log", "kind"]).mean().unstack()
    print(f"\nPeople who saw the suggestion\n{table.round(3).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if (data := arguments.data) is not None:
        generator = np.random.default_rng(arguments.seed)
        show("Development logs", beside_real_people(data, DEVELOPMENT, generator))
        show("Held-out logs", beside_real_people(data, HELD_OUT, generator))
        show("A real network", real_scores(data, generator))
        suggestions(data, generator)

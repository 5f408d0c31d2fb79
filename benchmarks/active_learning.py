"""A full learning curve against scikit-activeml's, and how information density scales."""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from timing import best_seconds, peak_megabytes, show_ratio

import labelsim
from labelsim.analysis.active.curve import Curve
from labelsim.analysis.active.features import standardised
from labelsim.engine.active.learners import ask_oracle, oracle_scenario
from labelsim.engine.tasks.tables import table_tasks
from labelsim.papers.dropout.experiment import study_tables
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario, Tasks

LARGE = """
import labelsim
keys = {"tasks.count": 50_000, "active.budget": 1_010, "active.strategy": "density", "sweep": {}}
assert len(labelsim.simulate(labelsim.load_scenario("dropout", keys))) == 1_010
"""


def peer_curve(features: np.ndarray, truth: np.ndarray, ours: Curve, strategy: str) -> list[float]:
    """From the same first rows and the same labels, with one fit for each query."""
    learner = ours.learner
    oracle, labels = np.empty(len(truth)), np.full(len(truth), np.nan)
    oracle[learner.queried] = learner.labels
    first = learner.queried[: learner.first]
    labels[first] = oracle[first]
    model = SklearnClassifier(LogisticRegression(), classes=[0, 1]).fit(features, labels)
    sampler = UncertaintySampling(method="entropy", random_state=0)
    # The peer is spared the update of density as the pool shrinks.
    density = (1 / (1 + pairwise_distances(features))).mean(1) if strategy == "density" else None
    accuracy = []
    for _ in range(len(truth) - len(first)):
        row = sampler.query(features, labels, model, fit_clf=False, utility_weight=density)
        labels[row] = oracle[row]
        accuracy.append(np.mean(model.fit(features, labels).predict(features) == truth))
    return accuracy


def compare(name: str, table: Tasks, strategy: str) -> None:
    draws = Draws(1)
    tasks = table_tasks(Scenario(tasks=table), draws)
    settings = {"crowd.oracle.model": "take-the-best", "active.strategy": strategy}
    scenario = oracle_scenario(settings)
    curve, features = ask_oracle(scenario, tasks, draws), standardised(tasks.cues)
    ours = best_seconds(lambda: ask_oracle(scenario, tasks, draws).summary(), 5)
    peer = best_seconds(partial(peer_curve, features, tasks.truth, curve, strategy), 1)
    job = f"{name} {features.shape[0]} x {features.shape[1]}, {strategy}"
    show_ratio(job, ours, peer, "scikit-activeml")
    keys = {f"tasks.{key}": value for key, value in table.model_dump(exclude_unset=True).items()}
    contest = labelsim.load_scenario("dropout", {"sweep": {}, **keys, **settings})
    inside = best_seconds(lambda: labelsim.simulate(contest), 2)
    show_ratio("  the same inside a contest", inside, peer, "scikit-activeml")
    learner = curve.learner
    exact = LogisticRegression(tol=1e-10, solver="newton-cholesky")
    exact.fit(features[learner.queried], learner.labels)
    gap = np.abs(learner.model.weights - np.r_[exact.coef_[0], exact.intercept_]).max()
    print(f"  largest difference from scikit-learn's coefficients: {gap:.1e}")


def density_seconds(rows: int, queries: int) -> float:
    keys = {"tasks.count": rows, "active.budget": queries, "active.strategy": "density"}
    scenario = labelsim.load_scenario("dropout", {"sweep": {}, **keys})
    return best_seconds(lambda: labelsim.simulate(scenario))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, bundled tables are used")
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    tables = study_tables(data)
    for name in ("pima_diabetes", "ionosphere") if data else ("synthetic", "breast-cancer"):
        for strategy in ("entropy", "density"):
            compare(name, tables[name], strategy)
    for queries in (100, 1_000):
        small, large = (density_seconds(rows, queries) for rows in (10_000, 100_000))
        print(f"density, {queries:,} queries: 100,000 rows take {large / small:.1f} times 10,000")
    print(f"density, 50,000 rows and 1,000 queries: peak {peak_megabytes(LARGE):.0f} MB")


if __name__ == "__main__":
    main()

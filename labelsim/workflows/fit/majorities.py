"""A majority's miss and false-alarm rates: in a full log, and as forecasts have them."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import bdtrc
from scipy.stats import betabinom, hypergeom

from labelsim.engine.loading import load_scenario
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.run import run


def real_majority(log: pd.DataFrame, votes: int) -> np.ndarray:
    """Over every choice of an odd number of answers, on the tasks that have that many."""
    tasks = _tallies(log)
    tasks = tasks[tasks["answers"] >= votes]
    yes = hypergeom.sf(votes // 2, tasks["answers"], tasks["yes"], votes)
    return _errors(yes, tasks["truth"])


def independent_majority(log: pd.DataFrame, votes: int) -> np.ndarray:
    """If every answer erred at the log's rate for its class, whatever the task."""
    return bdtrc(votes // 2, votes, _errors(log["label"].to_numpy(), log["truth"]))


def beta_binomial_majority(log: pd.DataFrame, votes: int) -> np.ndarray:
    """If each class's tasks had chances of a yes from a beta distribution, fitted to the log."""

    def says_yes(tasks: pd.DataFrame) -> float:
        def surprise(logs: np.ndarray) -> float:
            return -betabinom.logpmf(tasks["yes"], tasks["answers"], *np.exp(logs)).sum()

        shapes = np.exp(minimize(surprise, [0, 0], bounds=[(-5, 8)] * 2).x)
        return betabinom.sf(votes // 2, votes, *shapes)

    tasks = _tallies(log).astype(int)
    return np.array([abs(truth - says_yes(tasks[tasks["truth"] == truth])) for truth in (1, 0)])


def twin_majority(twin: Scenario, votes: int) -> np.ndarray:
    settings = {"labels.votes": votes, "labels.methods": ["mean"], "labels.sizes": []}
    summary = run(load_scenario(twin, settings), jobs=1).summary
    means = summary[summary["stage"] == "crowd"].set_index("metric")["mean"]
    return means[["miss_rate", "false_alarm_rate"]].to_numpy()


def _tallies(log: pd.DataFrame) -> pd.DataFrame:
    return log.groupby("task", observed=True).agg(
        yes=("label", "sum"), answers=("label", "size"), truth=("truth", "first")
    )


def _errors(yes: np.ndarray, truth: pd.Series) -> np.ndarray:
    return np.array([1 - yes[truth == 1].mean(), yes[truth == 0].mean()])

"""The same measures of a log and of its twin's simulated contests."""

import numpy as np
import pandas as pd

from labelsim.analysis.metrics import decide
from labelsim.crowd.answers import UNKNOWN, index_log
from labelsim.engine.contests import play
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.fit.operation import production_tasks

_ANSWERS_SIMULATED = 1_000_000
_MOST_CONTESTS, _CONTESTS_FOR_A_RANGE = 51, 10


def compare(table: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """By measure: the `log`, the `twin`'s mean, and where nine of its contests in ten fall."""
    real = behaviour(table).dropna()
    contests = min(max(_ANSWERS_SIMULATED // len(table), 1), _MOST_CONTESTS)
    twin = pd.DataFrame(behaviour(play(scenario, run).outcome.table) for run in range(contests))
    columns = {"log": real, "twin": twin.mean()}
    if contests >= _CONTESTS_FOR_A_RANGE:
        columns |= {"low": twin.quantile(0.05), "high": twin.quantile(0.95)}
    return pd.DataFrame(columns).loc[real.index].rename_axis("measure").reset_index()


def behaviour(table: pd.DataFrame) -> pd.Series:
    """NaN for what the table cannot show."""
    log = index_log(table)
    answers, votes = log.answers, log.answers.votes
    production = production_tasks(log) & (votes > 0)
    yes, truth = answers.value > 0.5, log.truth[answers.task]
    yeses = np.bincount(answers.task, yes, len(votes))
    crowd = decide(np.bincount(answers.task, answers.value, len(votes)) / np.maximum(votes, 1))
    workload = np.bincount(answers.worker)
    busiest = np.sort(workload)[-max(len(workload) // 10, 1) :]
    split = _ratio((2 * yeses * (votes - yeses))[production], (votes * (votes - 1))[production])
    measures = {
        "share of answers that say yes": _mean(yes[production[answers.task]]),
        "two answers to a task agree": 1 - split,
        "one answer: miss rate": _mean(~yes[truth == 1]),
        "one answer: false-alarm rate": _mean(yes[truth == 0]),
        "mean answer: miss rate": _mean(~crowd[production & (log.truth == 1)]),
        "mean answer: false-alarm rate": _mean(crowd[production & (log.truth == 0)]),
        "spread of workers' accuracy": _spread(
            answers.worker[truth != UNKNOWN], (yes == truth)[truth != UNKNOWN]
        ),
        "spread of workers' yes rates": _spread(answers.worker, yes),
        "answers per worker": workload.mean(),
        "busiest tenth's share of answers": _ratio(busiest, workload),
    }
    if answers.slider:
        measures["slider: mean yes"] = _mean(answers.value[yes])
        measures["slider: mean no"] = _mean(answers.value[~yes])
    if "duration" in table:
        measures["median seconds"] = table["duration"].median()
    return pd.Series(measures, dtype=float)


def _ratio(parts: np.ndarray, wholes: np.ndarray) -> float:
    return parts.sum() / wholes.sum() if wholes.any() else np.nan


def _mean(values: np.ndarray) -> float:
    return values.mean() if len(values) else np.nan


def _spread(worker: np.ndarray, happened: np.ndarray) -> float:
    """The standard deviation of workers' own rates, weighted by their answers, less chance."""
    count, times = np.bincount(worker), np.bincount(worker, happened)
    count, times = count[count > 1], times[count > 1]
    twice = _ratio(times * (times - 1) / (count - 1), count)
    return float(np.sqrt(np.maximum(twice - _ratio(times, count) ** 2, 0)))

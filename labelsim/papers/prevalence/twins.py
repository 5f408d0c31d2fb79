"""Twins of real people, asked what another arm of their experiment would do."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from labelsim.crowd.scores import suggests_yes
from labelsim.engine.loading import load_scenario
from labelsim.engine.scoring import simulate
from labelsim.logs.delimited import find_column, read_cells
from labelsim.logs.reading import read_log
from labelsim.papers.prevalence.people import DRAWS, ERRORS, Compared, Prediction
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.fit.twin import fit

CONTESTS = 21
FIRST_TRIALS = 3


def feedback_or_not(data: Path) -> Compared:
    """Forecast each arm from the other.

    The rival keeps the arm's d', and moves its criterion until the share of yes is the prevalence,
    or without feedback that of the first trials.
    """
    cells, predictions = _cells(data / "prevalence" / "feedback_or_not.csv", "condition"), []
    for condition, rows in cells.groupby("condition"):
        log = read_log(rows)
        for given in (True, False):
            pilot = log[log["feedback"] != given]
            twin = _answers(fit(pilot), {"tasks.feedback": given})
            first = pilot["trial"] <= FIRST_TRIALS
            share = pilot["truth"].mean() if given else pilot["label"][first].mean()
            rates = _yes_rates(log[log["feedback"] == given]), _yes_rates(twin), _at(pilot, share)
            where = f"{condition}, {'with' if given else 'without'} feedback"
            predictions += [
                Prediction("feedback or not", where, error, *(abs(truth - r[truth]) for r in rates))
                for truth, error in ERRORS.items()
            ]
    return Compared(predictions)


def suggestions(data: Path) -> Compared:
    """Fit half of the people, and predict the others' accuracy once they have seen the suggestion.

    The rival is the accuracy of the first half.
    """
    predictions = []
    for name in ("rearrest", "cards"):
        cells = _cells(data / "suggestions" / f"{name}.csv", "worker", "shown")
        worker, names = pd.factorize(cells["worker"], sort=True)
        half = DRAWS.stream("suggestions").permutation(len(names))[worker] % 2
        seen = [read_log(cells[(half == own) & (cells["shown"] == "1")]) for own in (0, 1)]
        for left_out in (0, 1):
            twin = _answers(fit(cells[half != left_out]), {"assistant.show": True})
            rates = [_accuracy(log) for log in (seen[left_out], twin, seen[1 - left_out])]
            predictions += [
                Prediction(
                    "suggestions",
                    f"{name}, half {left_out + 1}",
                    f"errors where the model is {'right' if right else 'wrong'}",
                    *(1 - rate[right] for rate in rates),
                )
                for right in (True, False)
            ]
    return Compared(predictions)


def _cells(path: Path, *needed: str) -> pd.DataFrame:
    cells = read_cells(path)
    named = {name: cells[find_column(cells, name, str(path))].astype(str) for name in needed}
    return cells.assign(**named)


def _answers(twin: Scenario, settings: dict[str, bool]) -> pd.DataFrame:
    scenario = load_scenario(twin, settings)
    return pd.concat(simulate(scenario, replicate) for replicate in range(CONTESTS))


def _yes_rates(log: pd.DataFrame) -> np.ndarray:
    return log.groupby("truth")["label"].mean().to_numpy(float)


def _at(log: pd.DataFrame, share: float) -> np.ndarray:
    """The yes rates by class at the criterion that gives this share of yes."""
    probits, positive = ndtri(_yes_rates(log)), log["truth"].mean()
    shift = brentq(lambda by: ndtr(probits + by) @ [1 - positive, positive] - share, -5, 5)
    return ndtr(probits + shift)


def _accuracy(log: pd.DataFrame) -> pd.Series:
    """By whether the model is right."""
    truth = log["truth"].to_numpy(bool)
    right = pd.Series(log["label"].to_numpy(bool) == truth)
    return right.groupby(suggests_yes(log["score"].to_numpy()) == truth).mean()

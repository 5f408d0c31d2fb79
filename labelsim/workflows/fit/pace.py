"""How fast a log's people answer, and how much faster they get with practice."""

import math

import numpy as np
import pandas as pd

from labelsim.scenarios.schema import MAX_TASKS

FEWEST_PEOPLE = 4
FEWEST_ANSWERS = 3
"""Of one person, for a pace of their own."""
SHORTEST_PRACTICE = 10
_PLATEAUS_TRIED = 16
_CLEAR = 2.0
"""The standard errors by which a speed-up must show."""


def pace(table: pd.DataFrame, order: np.ndarray | None) -> dict[str, float]:
    """Those keys of a group that the durations determine. `order` sorts a person's answers."""
    if "duration" not in table:
        return {}
    durations = table["duration"].to_numpy(float, na_value=np.nan)
    if not (timed := durations > 0).any():
        return {}
    everyone = pd.factorize(table["worker"])[0]
    worker = pd.factorize(everyone[timed])[0]
    seconds, keys = np.log(durations[timed]), {}
    if order is not None:
        trial = pd.Series(order).groupby(everyone).rank(method="first", na_option="bottom")
        trial = trial.to_numpy()[timed]
        if keys := _practice(seconds, trial, worker):
            seconds += keys["speedup"] * np.log(trial.clip(max=keys["practised_after"]))
    keys["seconds"] = min(math.exp(np.median(seconds)), 1e6)
    own = pd.Series(seconds).groupby(worker).agg(["median", "size"])
    own = own["median"][own["size"] >= FEWEST_ANSWERS]
    if len(own) >= FEWEST_PEOPLE:
        keys["seconds_spread"] = min(float(own.std()), 3)
    return keys


def _practice(seconds: np.ndarray, trial: np.ndarray, worker: np.ndarray) -> dict[str, float]:
    """Regress log seconds on log trials within people, since the quick ones also stay longer."""
    answers = np.bincount(worker)
    if np.count_nonzero(answers >= SHORTEST_PRACTICE) < FEWEST_PEOPLE:
        return {}

    def within(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(worker, values) / answers)[worker]

    # The log vouches for no speed-up beyond the trial that a few people reached.
    reached = pd.Series(trial).groupby(worker).max().nlargest(FEWEST_PEOPLE).min()
    plateaus = np.geomspace(SHORTEST_PRACTICE, min(reached, MAX_TASKS), _PLATEAUS_TRIED).round()
    own, logarithms, fits = within(seconds), np.log(trial), []
    for plateau in np.unique(plateaus):
        practice = within(logarithms.clip(max=math.log(plateau)))
        squares = max(practice @ practice, 1e-9)
        slope = practice @ own / squares
        # People differ in how they learn, so the error counts people rather than answers.
        error = np.linalg.norm(np.bincount(worker, practice * (own - slope * practice))) / squares
        fits.append((slope**2 * squares, -slope, error, int(plateau)))
    _, speedup, error, plateau = max(fits)
    if speedup < _CLEAR * error:
        return {"speedup": 0.0, "practised_after": int(plateaus[-1])}
    return {"speedup": min(float(speedup), 1.0), "practised_after": plateau}

"""The annotator model against real people, in experiments that the paper never used.

Each comparison fits some people or conditions and predicts the others. Its rival is what a
statistician would make of the same training data.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr, ndtri

from labelsim.logs.delimited import find_column, numbers, read_cells
from labelsim.papers.prevalence.replay import Replay
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.presets import PRESETS

DRAWS = Draws(seed=1)
ERRORS = {1: "miss rate", 0: "false-alarm rate"}
# Trials since the prevalence last changed.
SINCE_CHANGE = [0, 5, 10, 20, 40, 80, np.inf]
EARLY_TRIALS, LATE_TRIALS = 200, 600
BLUE_BOUNDARY, BLUE_RANGE = 204.5, 100
STRETCH, RARE = 100, 0.02


class Prediction(NamedTuple):
    data: str
    condition: str
    measure: str
    real: float
    model: float
    rival: float


class Compared(NamedTuple):
    predictions: list[Prediction]
    course: pd.DataFrame | None = None
    """Real and predicted rates over trials: `line`, `x`, `real` and `model`."""


def under_feedback(data: Path) -> Compared:
    """Leave out one prevalence level at a time."""
    trials = _read(data / "prevalence" / "feedback.csv", ["trial", "feedback", "prevalence"])
    change = trials.groupby("worker")["prevalence"].diff()
    block = change.ne(0).cumsum()
    since = pd.cut(trials.groupby(block).cumcount() + 1, SINCE_CHANGE, labels=False)
    rose = np.sign(change.groupby(block).transform("first"))
    cells = trials.groupby(["prevalence", "truth", since >= 3]).ngroup()
    start = _defaults("sensitivity", "bias_spread", "feedback_step")
    trials["condition"] = trials["prevalence"].map("{:.0%} prevalence".format)
    line = logit(trials[["prevalence"]])
    predictions, yes = _leave_each_out("feedback", trials, start, cells, line)

    # The yes rate that a stream at 50% would get, so that only the criterion moves it.
    by_class = trials.assign(real=trials["label"], model=yes, line=rose, x=since)[rose != 0]
    course = by_class.groupby(["line", "x", "truth"])[["real", "model"]].mean()
    course = course.groupby(["line", "x"]).mean().reset_index()
    course["line"] = course["line"].map({1: "prevalence rose", -1: "prevalence fell"})
    course["x"] = np.take(SINCE_CHANGE, course["x"].astype(int)) + 1
    return Compared(predictions, course)


def when_told(data: Path) -> Compared:
    """Leave out one of the three screening studies at a time."""
    trials = _read(data / "prevalence" / "told.csv", [], ["study"])
    trials = trials[trials["study"].str.startswith("screening")]
    trials = trials.assign(
        worker=trials["worker"] + trials["study"],
        told=trials.groupby("study")["truth"].transform("mean").round(3),
    )
    # The file does not give the order in which cases were read.
    order = DRAWS.stream("order").permutation(len(trials))
    trials = trials.iloc[order].sort_values("worker", kind="stable", ignore_index=True)
    start = {"sensitivity": 1.0, "bias": 0.0, "told_weight": 0.5}
    cells = trials.groupby(["told", "truth"]).ngroup()
    trials["condition"] = trials["told"].map("{:.0%} prevalence".format)
    return Compared(_leave_each_out("told", trials, start, cells, logit(trials[["told"]]))[0])


def when_paid(data: Path) -> Compared:
    """Leave out one pair of prevalence and pay at a time."""
    numeric = ["trial", "feedback", "prevalence", "payoff"]
    trials = _read(data / "prevalence" / "payoff.csv", numeric, ["session"])
    trials["worker"] += "/" + trials["session"]
    trials = trials.sort_values(["worker", "trial"], ignore_index=True)
    trials["condition"] = trials["prevalence"].map("{:.0%} prevalence".format)
    trials["condition"] += trials["payoff"].map(", a hit pays {:g}".format)
    cells = trials.groupby(["condition", "truth"]).ngroup()
    line = pd.concat([logit(trials["prevalence"]), np.log(trials["payoff"])], axis=1)
    start = _defaults("sensitivity", "payoff_weight")
    return Compared(_leave_each_out("pay", trials, start, cells, line)[0])


def on_a_rare_stream(data: Path) -> Compared:
    """Predict the answers that followed the stretches with the fewest positives, from the rest."""
    trials = _read(data / "crowd" / "citations.csv", ["trial"])
    # So few positives are left out that the luck of drawing their difficulties would decide.
    trials["difficulty"] = 0.0
    before = trials.groupby("worker")["truth"].transform(
        lambda truth: truth.shift().rolling(STRETCH).mean()
    )
    left_out, replay = (before <= RARE).to_numpy(), Replay(trials, DRAWS)
    fitted = replay.fit(_defaults("sensitivity", "bias"), {}, trials["truth"].mask(left_out))
    yes, same = replay.yes_rate(fitted), pd.DataFrame(index=trials.index)
    condition = f"after {STRETCH} trials at {before[left_out].mean():.1%}"
    return Compared(list(_errors("rare stream", condition, trials, yes, left_out, same)))


def without_feedback(data: Path) -> Compared:
    """Fit half of the people; for the others see only the trials before the prevalence falls."""
    trials = _read(data / "prevalence" / "no_feedback.csv", ["trial", "blue"], ["condition"])
    # The colour shown is known, so it is the task's difficulty.
    trials["difficulty"] = 0.5 - np.abs(trials["blue"] - BLUE_BOUNDARY) / BLUE_RANGE
    held = {"difficulty": 1.0}
    early, late = trials["trial"] <= EARLY_TRIALS, trials["trial"] > LATE_TRIALS
    shade = trials["blue"] // 10
    cells = trials.groupby(["condition", early, late, shade]).ngroup()
    half = trials.groupby("condition")["worker"].transform(lambda names: pd.factorize(names)[0] % 2)
    trials["model"] = np.nan
    for left_out in (0, 1):
        training = half != left_out
        start = {"sensitivity": 8.0, "bias": 0.0, "evidence_pull": 0.15}
        fitted = Replay(trials[training], DRAWS).fit(start, held, cells[training])
        for _, tested in trials[~training].groupby("condition"):
            replay = Replay(tested, DRAWS)
            own = replay.fit({"bias": fitted["bias"]}, fitted, tested["truth"].where(early))
            trials.loc[tested.index, "model"] = replay.yes_rate(own)

    negatives = trials[trials["truth"] == 0].rename(columns={"label": "real"})
    predictions = []
    for condition, rows in negatives.groupby("condition"):
        # The rival moves each half's early rate as far, in probits, as the other half's moved.
        first, last = (ndtri(rows.loc[when, "real"].groupby(half).mean()) for when in (early, late))
        moved = ndtr(first + (last - first).to_numpy()[::-1])
        rates = (
            *rows.loc[late, ["real", "model"]].mean(),
            half[rows.index][late].map(moved).mean(),
        )
        where = f"{condition}, trials after {LATE_TRIALS}"
        predictions.append(Prediction("no feedback", where, ERRORS[0], *rates))
    stretch = ((negatives["trial"] - 1) // 100 * 100 + 50).rename("x")
    course = negatives.groupby([negatives["condition"].rename("line"), stretch])[["real", "model"]]
    return Compared(predictions, course.mean().reset_index())


def _defaults(*keys: str) -> dict[str, float]:
    return {key: PRESETS["field"][key] for key in keys}


def _leave_each_out(
    name: str, trials: pd.DataFrame, start: dict[str, float], cells: pd.Series, line: pd.DataFrame
) -> tuple[list[Prediction], np.ndarray]:
    """Each `condition`. Also returns each trial's yes rate from the fit that left it out."""
    replay, yes = Replay(trials, DRAWS), np.zeros(len(trials))
    predictions: list[Prediction] = []
    for condition in sorted(trials["condition"].unique()):
        left_out = (trials["condition"] == condition).to_numpy()
        yes[left_out] = replay.yes_rate(replay.fit(start, {}, cells.mask(left_out)))[left_out]
        predictions += _errors(name, condition, trials, yes, left_out, line)
    return predictions, yes


def _errors(
    name: str,
    condition: str,
    trials: pd.DataFrame,
    yes: np.ndarray,
    left_out: np.ndarray,
    line: pd.DataFrame,
) -> Iterator[Prediction]:
    """The rival is a probit regression of each class's yes rate on the columns of `line`."""
    label, terms = trials["label"].to_numpy(), line.assign(intercept=1.0).to_numpy()
    for truth, measure in ERRORS.items():
        of_class = trials["truth"].to_numpy() == truth
        tested, training = of_class & left_out, of_class & ~left_out
        rate = trials["label"][training].groupby(list(terms[training].T)).transform("mean")
        slopes = np.linalg.lstsq(terms[training], ndtri(rate))[0]
        rates = label[tested].mean(), yes[tested].mean(), ndtr(terms[tested] @ slopes).mean()
        yield Prediction(name, condition, measure, *(abs(truth - rate) for rate in rates))


def _read(path: Path, numeric: list[str], text: Sequence[str] = ()) -> pd.DataFrame:
    """Read as it stands: `read_log` would drop a reader's second answer to a case."""
    cells, source = read_cells(path), str(path)
    columns = {
        name: cells[find_column(cells, name, source)]
        for name in ("worker", "label", "truth", *numeric, *text)
    }
    table = pd.DataFrame(
        {
            name: column.to_numpy() if name in ("worker", *text) else numbers(column, source)
            for name, column in columns.items()
        }
    )
    order = ["worker", "trial"] if "trial" in table else ["worker"]
    return table.dropna().sort_values(order, kind="stable", ignore_index=True)

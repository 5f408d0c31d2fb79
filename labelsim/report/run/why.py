"""The one figure behind a run's decision: the winner beside a few of its rivals."""

from collections.abc import Sized

import numpy as np
import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.report.costs import Option, cost_part
from labelsim.report.figures.bars import Bar, named_bars
from labelsim.report.figures.style import MISSED
from labelsim.report.names import capital
from labelsim.report.page import Part
from labelsim.report.run.findings import circumstances, winners
from labelsim.report.run.learners import Learners
from labelsim.report.run.ranking import (
    Choice,
    arm_name,
    choice_name,
    choices_of,
    error_counts,
    ranking,
)

MOST_BARS = 5


def why(results: RunTables) -> Part | None:
    if not (networks := ranking(results, "cnn", "error_cost")).empty:
        return _costs(results, networks, _spread(choices_of(networks)))
    if (learners := Learners(results)).ranked:
        return _learners(learners)
    if (ranked := ranking(results)).empty:
        return None
    if circumstances(results):
        return _costs(results, ranked, winners(results, ranked)[:MOST_BARS], won=False)
    return _costs(results, ranked, _telling(ranked))


def _telling(ranked: pd.DataFrame) -> list[Choice]:
    """The winner, plain averaging at its best and its extremes, and some of the rest."""
    choices = choices_of(ranked)
    plain = ranked[ranked.index.isin(["mean"], level="method")]
    by_misses = choices_of(plain.sort_values("miss_rate"))
    shown = {choices[0], *choices_of(plain)[:1], *by_misses[:1], *by_misses[-1:]}
    for others in (choices_of(ranked.groupby("arm").head(1)), choices):
        shown.update(
            _spread([one for one in others[::-1] if one not in shown], MOST_BARS - len(shown))
        )
    return [choice for choice in choices if choice in shown]


def _spread(ranked: list, most: int = MOST_BARS) -> list:
    """The first, the last, and some between."""
    places = np.linspace(0, len(ranked) - 1, min(len(ranked), most)).round().astype(int)
    return [ranked[place] for place in places]


def _costs(results: RunTables, ranked: pd.DataFrame, shown: list[Choice], won: bool = True) -> Part:
    options = [
        Option(
            capital(choice_name(results, choice)),
            missed,
            false_alarms,
            results.arms[choice.arm].scenario.costs,
            ranked.loc[choice].get("cost"),
        )
        for choice in shown
        for missed, false_alarms in [error_counts(results, ranked, choice)]
    ]
    return cost_part(options, _among(shown, ranked) if won else (), won)


def _among(shown: Sized, options: Sized) -> list[str]:
    some = f"These are {len(shown)} of the {len(options):,} options."
    return [some] if len(shown) < len(options) else []


def _learners(learners: Learners) -> Part:
    shown, bars = _spread(learners.ranked), []
    for arm in shown:
        wrong = 100 - 100 * learners.mean(arm, "mean_accuracy")
        name = capital(arm_name(learners.results, arm)) or "The model"
        bars.append(Bar(name, [wrong], f"{wrong:.1f} wrong", chosen=arm == shown[0]))
    text = ["Averaged over the whole of its learning, so learning early counts. Shorter is better."]
    text += _among(shown, learners.ranked)
    figure = named_bars(bars, {"Wrong": MISSED})
    return Part("The model's errors in 100 tasks", text, {"decision": figure})

"""The one figure behind a run's decision: the winner beside a few of its rivals."""

import numpy as np
import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.report.figures.bars import Bar, named_bars
from labelsim.report.figures.style import FALSE_ALARMS, MISSED, NEUTRAL
from labelsim.report.names import capital
from labelsim.report.numerals import amount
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
NOTICEABLE = 0.1
"""Spend is drawn if it differs between options by this share of what their errors do."""


def why(results: RunTables) -> Part | None:
    if not (networks := ranking(results, "cnn", "error_cost")).empty:
        return _costs(results, networks, _spread(choices_of(networks)), "networks' errors")
    if (learners := Learners(results)).ranked:
        return _learners(learners)
    if (ranked := ranking(results)).empty:
        return None
    if circumstances(results):
        return _costs(results, ranked, winners(results, ranked)[:MOST_BARS], "errors", False)
    return _costs(results, ranked, _telling(ranked), "errors")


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


def _costs(
    results: RunTables, ranked: pd.DataFrame, shown: list[Choice], what: str, rivals: bool = True
) -> Part:
    counts = np.array([error_counts(results, ranked, choice) for choice in shown])
    prices = [results.arms[choice.arm].scenario.costs for choice in shown]
    lengths = counts * [(costs.miss, costs.false_alarm) for costs in prices]
    colours, title = {"Misses": MISSED, "False alarms": FALSE_ALARMS}, f"Cost of the {what}"
    text = ["Shorter is better."] if rivals and shown[1:] else []
    if rivals and len(shown) < len(ranked):
        text.append(f"These are {len(shown)} of the {len(ranked):,} options.")
    if "cost" in ranked:
        spend = ranked.loc[shown, "cost"].to_numpy() - lengths.sum(axis=1)
        if np.ptp(spend) > NOTICEABLE * np.ptp(lengths.sum(axis=1)):
            lengths, title = np.column_stack([spend, lengths]), "Total cost"
            colours = {"Spend and time" if prices[0].hour else "Spend": NEUTRAL} | colours
        elif shown[1:]:
            text.append("They spend about the same.")
    if len({(costs.miss, costs.false_alarm) for costs in prices}) == 1:
        text.append(
            f"A miss (costs.miss) is priced at {prices[0].miss:,g} and a false alarm at "
            f"{prices[0].false_alarm:,g}."
        )
    bars = [
        Bar(
            capital(choice_name(results, choice)),
            own,
            f"{amount(missed)} missed, {amount(false_alarms)} false alarms",
            chosen=rivals and choice == shown[0],
        )
        for choice, own, (missed, false_alarms) in zip(shown, lengths, counts, strict=True)
    ]
    return Part(f"{title} in an average contest", text, {"decision": named_bars(bars, colours)})


def _learners(learners: Learners) -> Part:
    shown, bars = _spread(learners.ranked), []
    for arm in shown:
        wrong = 100 - 100 * learners.mean(arm, "mean_accuracy")
        name = capital(arm_name(learners.results, arm)) or "The model"
        bars.append(Bar(name, [wrong], f"{wrong:.1f} wrong", chosen=arm == shown[0]))
    text = ["Averaged over the whole of its learning, so learning early counts. Shorter is better."]
    if len(shown) < len(learners.ranked):
        text.append(f"These are {len(shown)} of the {len(learners.ranked):,} options.")
    figure = named_bars(bars, {"Wrong": MISSED})
    return Part("The model's errors in 100 tasks", text, {"decision": figure})

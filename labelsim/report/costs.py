"""The figure that runs and plans open with: what a few options cost, and why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelsim.report.figures.bars import Bar, named_bars
from labelsim.report.figures.style import FALSE_ALARMS, MISSED, NEUTRAL
from labelsim.report.numerals import amount
from labelsim.report.page import Part
from labelsim.scenarios.schema import Costs

NOTICEABLE = 0.1
"""Spend is drawn if it differs between options by this share of what their errors do."""


class Option(NamedTuple):
    name: str
    missed: float
    false_alarms: float
    costs: Costs
    total: float | None
    """With spend and time, where those count."""


def cost_part(options: Sequence[Option], remarks: Sequence[str] = (), won: bool = True) -> Part:
    """If the first option has `won`, it stands out."""
    prices = np.array([(one.costs.miss, one.costs.false_alarm) for one in options])
    lengths = prices * [(one.missed, one.false_alarms) for one in options]
    colours, title = {"Misses": MISSED, "False alarms": FALSE_ALARMS}, "Cost of the errors"
    text = [*["Shorter is better."] * (won and len(options) > 1), *remarks]
    if options[0].total is not None and options[1:]:
        spend = [one.total for one in options] - lengths.sum(axis=1)
        if np.ptp(spend) > NOTICEABLE * np.ptp(lengths.sum(axis=1)):
            lengths, title = np.column_stack([spend, lengths]), "Total cost"
            colours = {"Spend and time" if options[0].costs.hour else "Spend": NEUTRAL} | colours
        else:
            text.append("They spend about the same.")
    if (prices == prices[0]).all():
        priced = "A miss (costs.miss) is priced at {:,g} and a false alarm at {:,g}."
        text.append(priced.format(*prices[0]))
    bars = [
        Bar(
            one.name,
            own,
            f"{amount(one.missed)} missed, {amount(one.false_alarms)} false alarms",
            chosen=won and one is options[0],
        )
        for one, own in zip(options, lengths, strict=True)
    ]
    return Part(f"{title} in an average contest", text, {"decision": named_bars(bars, colours)})

"""The first screen of a reproduction, from its scorecard."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from labelsim.logs.cells import counted
from labelsim.report.decision import Decision
from labelsim.report.figures.bars import Bar, named_bars
from labelsim.report.figures.style import GOOD, MISSED
from labelsim.report.names import joined
from labelsim.report.page import Part, Report

MOST_BARS = 6


def with_first_screen(report: Report, card: pd.DataFrame, wording: Mapping[str, str]) -> Report:
    """`wording` says what each claim is. The report's own first finding gives way."""
    checks = pd.crosstab(card["claim"], card["verdict"])
    checks = checks.reindex(card["claim"].unique(), columns=["holds", "misses"], fill_value=0)
    missed = checks.index[checks["misses"] > 0]
    decision = Decision(
        f"{len(checks) - len(missed)} of the paper's {len(checks)} claims hold in simulation.",
        f"A claim holds if all its checks do; of {len(card)} checks, {checks['holds'].sum()} hold.",
        f"{joined(missed)} {'miss' if missed[1:].size else 'misses'}." * bool(len(missed)),
    )
    named = checks.index if len(checks) <= MOST_BARS else missed[: MOST_BARS - 1]
    rows = {f"{claim}. {wording.get(claim, '')}": checks.loc[claim] for claim in named}
    if len(rest := checks.drop(index=named)):
        rows[f"The {'other ' * bool(rows)}{counted(len(rest), 'claim')}"] = rest.sum()
    bars = [
        Bar(name, 100 * own / own.sum(), f"{own['holds']} of {own.sum()}")
        for name, own in rows.items()
    ]
    figure = named_bars(bars, {"Hold": GOOD, "Miss": MISSED}, None)
    why = Part("Checks that hold, claim by claim", figures={"claims": figure})
    return replace(report, findings=[decision, *report.findings[1:]], why=why)

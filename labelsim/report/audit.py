"""An audit in words: what it is likely to show, what it showed, and its certificate."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from labelsim.analysis.audit.bounds import CheckCounts
from labelsim.logs.cells import counted, quoted
from labelsim.report.decision import Decision
from labelsim.report.numerals import count, count_between, count_of, percent

if TYPE_CHECKING:
    from labelsim.report.page import Report

LOOSE = 0.3
"""How far above the miss rate its bound may lie before that is the caveat."""
_MEASURES = {
    "prevalence": "Tasks that are positive",
    "miss_rate": "Positives labelled negative (misses)",
    "false_alarm_rate": "Negatives labelled positive (false alarms)",
    "precision": "Positive labels that are right (precision)",
}


@dataclass(frozen=True)
class Audit:
    subject: str
    """What the labels' file is called."""
    code: str
    estimates: pd.DataFrame
    tally: CheckCounts
    reviews: np.ndarray
    """The labels that an expert had given before."""
    skipped: int
    unreached: int
    """Blank rows after the last that was filled in."""
    positive: list[str]
    """The classes that were named as positive, if any."""

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.unreached:
            notes.append(
                f"The sample is unfinished: its last {counted(self.unreached, 'task')} had no "
                "truth. The rest is still a fair sample, and the intervals are those of its size."
            )
        if self.skipped:
            notes.append(
                f"The expert passed over {counted(self.skipped, 'task')}, which may be the hard "
                "ones. The intervals are widened to hold whatever their truths; fill them in to "
                "narrow them."
            )
        return notes

    @property
    def caveats(self) -> list[str]:
        """The gravest first."""
        estimate, _, most = self.estimates.loc["miss_rate"]
        loose = (
            f"So few checks say little about misses: up to {most:.0%} of the positives could be "
            "missed. A larger audit would narrow that."
        )
        return [
            *reversed(self.notes),
            *[loose] * bool(most - estimate > LOOSE),
            "The bounds assume that the expert is right, and that this sample was not chosen "
            "among several.",
        ]

    @property
    def flagged(self) -> int:
        """The tasks labelled positive."""
        return int(self.tally.tasks @ self.tally.flagged + self.reviews.sum())

    @property
    def counts(self) -> pd.DataFrame:
        """Of positives `found` and `missed`, and `false_alarms`, as in `estimates`."""
        found = self.flagged * self.estimates.loc["precision"].fillna(0)
        wrong = (self.flagged - found).rename({"low": "high", "high": "low"})
        rows = {"found": found, "missed": self.estimates.loc["missed"], "false_alarms": wrong}
        return pd.DataFrame(rows).T[["estimate", "low", "high"]]

    @property
    def findings(self) -> list[str]:
        (found, *_), (missed, fewest, most), (wrong, low, high) = self.counts.to_numpy()
        headline = (
            f"The labels miss about {count(missed)} of {count_of(found + missed, 'positive')}: "
            f"with 95% confidence, {fewest:,.0f} to {most:,.0f}."
            if missed
            else f"No check found a missed positive: with 95% confidence, the labels miss at most "
            f"{most:,.0f}."
        )
        false_alarms = (
            f"Of the {self.flagged:,} labelled positive, about {count(found)} are right and "
            f"{count_between(wrong, low, high)} are false alarms."
        )
        tasks = counted(self.tally.tasks.sum() + len(self.reviews), "task")
        checked = f"An expert checked {self.tally.checked.sum():,} of {tasks}."
        bound = self.estimates.at["miss_rate", "high"]
        rate = f"That is a miss rate of at most {percent(bound)}." * (not math.isnan(bound))
        meaning = f"Positive means {' or '.join(map(quoted, self.positive))}." * bool(self.positive)
        return [Decision(headline, rate, false_alarms * bool(self.flagged), checked, meaning)]


def rates_table(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (name, percent(estimate), "" if math.isnan(low) else f"{percent(low)} to {percent(high)}")
        for name, (estimate, low, high) in zip(
            _MEASURES.values(), estimates.loc[list(_MEASURES)].to_numpy(), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["", "estimate", "95% interval"])


def forecast_findings(
    expected: pd.DataFrame, size: int, tasks: int, wanted: float | None
) -> list[str]:
    """The decision, and then any caveat."""
    if size == tasks:
        return [f"The sample holds all {counted(tasks, 'task')}, so the audit will be exact."]
    prevalence, miss_rate = expected.loc["prevalence"], expected.loc["miss_rate"]
    return [
        Decision(
            f"With {size:,} checks of {tasks:,} tasks, expect to show that at most about "
            f"{count_of(expected.at['missed', 'high'], 'positive')} are missed.",
            f"That is a miss rate below {percent(miss_rate['high'])}, with a prevalence between "
            f"{percent(prevalence['low'])} and {percent(prevalence['high'])}.",
            f"Fewer checks would too often fail to certify {percent(wanted)}." if wanted else "",
        ),
        "That bound says little. To size an audit for the bound that you need, give "
        "--max-miss-rate in place of --size."
        if miss_rate["high"] - miss_rate["estimate"] > LOOSE
        else "This forecast takes the labels' probabilities as right. The audit itself will not.",
    ]


def certificate_page(audit: Audit) -> "Report":
    from labelsim.report.figures.bars import Bar, named_bars
    from labelsim.report.figures.style import FALSE_ALARMS, GOOD, MISSED
    from labelsim.report.page import Part, Report

    tally = audit.tally
    checks = pd.DataFrame(
        [
            [
                name,
                *(
                    f"{counts[side].sum():,}"
                    for counts in (tally.tasks, tally.checked, tally.positives)
                ),
            ]
            for name, side in (
                ("Labelled positive", tally.flagged),
                ("Labelled negative", ~tally.flagged),
            )
        ],
        columns=["", "tasks", "checked", "found positive"],
    )
    method = (
        f"The tasks were split into {counted(len(tally.tasks), 'band')} by label and probability, "
        "and drawn at random within each, more densely where positives are likely. Each check "
        "counts for the tasks of its band, so the counts below cannot be read as rates. The list "
        "for the expert showed no labels. Gold tasks are left out."
    )
    if len(audit.reviews):
        method += f" Earlier reviews of {counted(len(audit.reviews), 'task')} count as right."
    parts = [
        Part("The same as rates", table=rates_table(audit.estimates)),
        Part("How the audit was done", [method], table=checks),
    ]
    colours = {"Positives found": GOOD, "Positives missed": MISSED, "False alarms": FALSE_ALARMS}
    bars = [
        Bar(name, tasks * own, count_between(tasks, low, high), (low, high))
        for name, own, (tasks, low, high) in zip(
            colours, np.eye(3), audit.counts.to_numpy(), strict=True
        )
    ]
    text = f"Whiskers are 95% intervals. Audit code: {audit.code}."
    figure = named_bars(bars, colours, "Tasks", legend=False)
    why = Part("What the labels find and miss", [text], {"audit": figure})
    title = f"Certificate of label quality: {audit.subject}"
    return Report(title, audit.findings, parts, audit.caveats, why)

"""An audit in words: what it is likely to show, what it showed, and its certificate."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from labelsim.analysis.audit.bounds import CheckCounts
from labelsim.logs.cells import counted
from labelsim.report.numerals import percent

if TYPE_CHECKING:
    from labelsim.report.page import Report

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
    def findings(self) -> list[str]:
        tally, table = self.tally, self.estimates
        tasks, flagged = (
            tally.tasks.sum() + len(self.reviews),
            tally.tasks @ tally.flagged + self.reviews.sum(),
        )
        missed, positives = table.loc["missed"], tasks * table.at["prevalence", "estimate"]
        if missed["estimate"]:
            misses = (
                f"The labels miss about {missed['estimate']:,.0f} of {positives:,.0f} positives, "
                f"and with 95% confidence between {missed['low']:,.0f} and {missed['high']:,.0f}."
            )
        else:
            misses = (
                "No check found a missed positive. With 95% confidence the labels miss at most "
                f"{missed['high']:,.0f}, and find about {positives:,.0f}."
            )
        findings = [
            f"An expert checked {tally.checked.sum():,} of {counted(tasks, 'task')}. {misses}"
        ]
        if flagged:
            wrong = flagged * (1 - table.loc["precision"])
            findings.append(
                f"Of the {flagged:,} labelled positive, about {wrong['estimate']:,.0f} are false "
                f"alarms ({wrong['high']:,.0f} to {wrong['low']:,.0f})."
            )
        return findings


def rates_table(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (name, percent(estimate), "" if math.isnan(low) else f"{percent(low)} to {percent(high)}")
        for name, (estimate, low, high) in zip(
            _MEASURES.values(), estimates.loc[list(_MEASURES)].to_numpy(), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["", "estimate", "95% interval"])


def forecast_findings(expected: pd.DataFrame, size: int, tasks: int) -> list[str]:
    if size == tasks:
        return [f"The sample holds all {counted(tasks, 'task')}, so the audit will be exact."]
    prevalence, miss_rate = expected.loc["prevalence"], expected.loc["miss_rate"]
    return [
        f"With {size:,} checks of {tasks:,} tasks, expect to bound the prevalence between about "
        f"{percent(prevalence['low'])} and {percent(prevalence['high'])}, and the miss rate below "
        f"about {percent(miss_rate['high'])} ({expected.at['missed', 'high']:,.0f} missed).",
        "This forecast takes the labels' probabilities as right. The audit itself will not.",
    ]


def certificate_page(audit: Audit) -> "Report":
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
        "for the expert showed no labels. The figures assume only that the expert is right, and "
        "that this sample was not chosen among several. Gold tasks are left out."
    )
    if len(audit.reviews):
        method += f" Earlier reviews of {counted(len(audit.reviews), 'task')} count as right."
    parts = [
        Part("Results", table=rates_table(audit.estimates)),
        Part(
            "Method", [method, f"Labels: {audit.subject}. Audit code: {audit.code}."], table=checks
        ),
    ]
    return Report("Certificate of label quality", audit.findings, parts, audit.notes)

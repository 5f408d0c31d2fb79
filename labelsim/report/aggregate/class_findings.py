"""A labelled log of many classes in sentences and short tables."""

import numpy as np
import pandas as pd

from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.logs.cells import counted, quoted
from labelsim.report.aggregate import findings
from labelsim.report.decision import Decision
from labelsim.report.names import joined
from labelsim.report.numerals import count, percent

NAMED_CONFUSIONS = 3


def label_findings(result: LabelledClasses) -> list[str]:
    errors, shares = result.errors, result.estimates["estimate"]
    counts = findings.shown_counts(result.counts)
    tasks, wrong = errors["labelled"].sum(), errors["missed"].sum()
    commonest, rarest = shares.idxmax(), shares.idxmin()
    labels = f"About {count(wrong)} of {counted(tasks, 'label')} ({percent(wrong / tasks)})"
    headline, scope = f"{labels} are wrong.", findings.GOLD_LEFT_OUT * (not result.production.all())
    if not result.production.any():
        headline = f"{labels} would be wrong from the crowd alone."
        scope = "Every task has a truth, which is its label."
    return [
        Decision(headline, _main_confusions(result.confusions), scope),
        f"Of the {len(shares)} classes, the commonest is {quoted(commonest)} with "
        f"{counts[commonest]} tasks, and the rarest {quoted(rarest)} with {counts[rarest]}.",
        findings.size_finding(result),
    ]


def _main_confusions(confusions: pd.DataFrame) -> str:
    pairs = confusions.mask(np.eye(len(confusions), dtype=bool), 0).stack()
    largest = pairs[pairs >= 1].nlargest(NAMED_CONFUSIONS)
    named = [
        f"{n:,.0f} of {quoted(true)} labelled {quoted(label)}"
        for (true, label), n in largest.items()
    ]
    return f"The commonest mistakes: {joined(named)}." if named else ""


def class_table(result: LabelledClasses) -> pd.DataFrame:
    errors = result.errors
    table = pd.DataFrame(
        {
            "share": findings.shown_rates(result.estimates),
            "tasks": findings.shown_counts(result.counts),
            "labelled so": errors["labelled"].map("{:,}".format),
            "wrongly so": errors["wrong"].map("{:,.0f}".format),
            "missed": errors["missed"].map("{:,.0f}".format),
        },
        errors.index,
    )
    if (result.miss_costs != 1).any():
        table["cost of a miss"] = result.miss_costs.map("{:g}".format)
    return table.reset_index()


def worker_finding(result: LabelledClasses) -> str:
    measured = result.workers.dropna(subset="accuracy")
    if measured.empty:
        return findings.UNASSESSED
    right = np.average(measured["accuracy"], weights=measured["answers"])
    flags = findings.flag_finding(result.workers) or "No worker is clearly careless."
    return f"About {right:.0%} of the answers are right. {flags}"

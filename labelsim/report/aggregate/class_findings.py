"""A labelled log of many classes in sentences and short tables."""

import numpy as np
import pandas as pd

from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.logs.cells import counted, quoted
from labelsim.report.aggregate import findings
from labelsim.report.numerals import percent

NAMED_CONFUSIONS = 3


def label_findings(result: LabelledClasses) -> list[str]:
    errors, shares = result.errors, result.estimates["estimate"]
    counts = findings.shown_counts(result.counts)
    tasks, wrong = errors["labelled"].sum(), errors["missed"].sum()
    extremes = (
        f"the commonest class is {quoted(shares.idxmax())} with {counts[shares.idxmax()]}, and the "
        f"rarest {quoted(shares.idxmin())} with {counts[shares.idxmin()]}."
    )
    wrong_labels = f"{wrong:,.0f} wrong labels ({percent(wrong / tasks)})"
    if result.production.any():
        among, outcome = f"Among the {counted(tasks, 'task')} outside gold,", "Expect about"
    else:
        among, outcome = "Every task has a truth, which is its label:", "The crowd alone gives"
    return [
        findings.size_finding(result, f"{len(shares)} classes"),
        f"{among} {extremes}",
        f"{outcome} {wrong_labels}.{_main_confusions(result.confusions)}",
    ]


def _main_confusions(confusions: pd.DataFrame) -> str:
    pairs = confusions.mask(np.eye(len(confusions), dtype=bool), 0).stack()
    largest = pairs[pairs >= 1].nlargest(NAMED_CONFUSIONS)
    named = [
        f"{n:,.0f} of {quoted(true)} labelled {quoted(label)}"
        for (true, label), n in largest.items()
    ]
    return f" The commonest: {', '.join(named)}." if named else ""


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


def score_table(result: LabelledClasses) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scored on": name,
            "tasks": int(row["tasks"]),
            "accuracy": findings.with_interval(row, "accuracy"),
            "ECE": row["ece"],
            "Brier": row["brier"],
        }
        for name, row in result.scores.iterrows()
    )


def worker_finding(result: LabelledClasses) -> str:
    measured = result.workers.dropna(subset="accuracy")
    if measured.empty:
        return findings.UNASSESSED
    right = np.average(measured["accuracy"], weights=measured["answers"])
    flags = findings.flag_finding(result.workers) or "No worker is clearly careless."
    return f"About {right:.0%} of the answers are right. {flags}"

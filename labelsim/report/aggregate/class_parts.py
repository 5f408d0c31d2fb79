"""The parts of the page that only a log of many classes has."""

import pandas as pd

from labelsim.analysis.labelled_classes import LabelledClasses
from labelsim.analysis.worker_habits import CARELESS, CARELESS_AT_MOST
from labelsim.report.aggregate import class_findings
from labelsim.report.figures import classes as figures
from labelsim.report.numerals import percent
from labelsim.report.page import Part

SHOWN_CLASSES = 20


def classes(result: LabelledClasses) -> Part:
    text = (
        "A task gets the class that would be dearest to miss: the one with the largest probability "
        "times cost. Errors are expectations, in which a task counts toward each class with the "
        "probability that pooled gives it."
    )
    if not result.production.any():
        text = "Each gold task was labelled by a fit that did not know its truth."
    return Part("Classes", [text], table=class_findings.class_table(result))


def confusions(result: LabelledClasses) -> Part:
    text = [
        "Each row is a class. On the left is the percentage of its answers that gave each class, "
        "and on the right the number of its tasks that are expected to have each label."
    ]
    errors = result.errors
    kept = errors.index.isin((errors["missed"] + errors["wrong"]).nlargest(SHOWN_CLASSES).index)
    if not kept.all():
        text.append(f"These are the {SHOWN_CLASSES} classes with the most errors.")
    tables = (table.loc[kept, kept] for table in (result.answer_confusions, result.confusions))
    return Part("Confusions", text, {"confusions": figures.confusions(*tables)})


def workers(result: LabelledClasses, shown: pd.DataFrame) -> Part:
    text = [
        class_findings.worker_finding(result),
        "Accuracy is measured against known truths, and elsewhere against the crowd's "
        "probabilities, with 95% intervals. Kappa is 0 for guessing and 1 for no errors, and "
        f"careless means a kappa below {CARELESS} that is surely below {CARELESS_AT_MOST}. Overuse "
        "is the percentage of a worker's answers that give a class beyond its due.",
    ]
    flagged = shown[shown["flag"] != ""]
    figure = figures.workers(result.workers)
    return Part("Workers", text, {"workers": figure}, flagged if len(flagged) else None)


def worker_table(workers: pd.DataFrame) -> pd.DataFrame:
    def described(row: pd.Series) -> dict[str, object]:
        reach = f"({percent(row['accuracy_low'])} to {percent(row['accuracy_high'])})"
        overuse = f"{row['overuses']} (by {row['overuse']:.0%})"
        mistake = f"{row['mistakes']} for {row['mistakes_for']} ({row['mistake_rate']:.0%})"
        return {
            "worker": row["worker"],
            "answers": row["answers"],
            "gold answers": row["gold_answers"],
            "accuracy": "" if pd.isna(row["accuracy"]) else f"{percent(row['accuracy'])} {reach}",
            "kappa": row["kappa"],
            "overuses": "" if pd.isna(row["overuse"]) else overuse,
            "mistakes": "" if pd.isna(row["mistake_rate"]) else mistake,
            "flag": row["flag"],
        }

    return pd.DataFrame(described(row) for _, row in workers.iterrows())

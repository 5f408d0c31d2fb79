"""Amazon Mechanical Turk's batch results: a row for each assignment."""

import pandas as pd

from labelsim.logs.cells import counted, known_column, text
from labelsim.logs.formats.protocol import Named, RawLog, only_answer, pick_columns, starting_with

HEADER = ("HITId", "WorkerId", "AssignmentId", "AssignmentStatus")


def recognises(table: pd.DataFrame, named: Named) -> bool:
    return all(known_column(table, name) for name in ("HITId", "WorkerId"))


def extract(table: pd.DataFrame, named: Named, source: str) -> RawLog:
    usual = {
        "task": ["HITId"],
        "worker": ["WorkerId"],
        "label": [] if named.answer else [only_answer(starting_with(table, "Answer."), source)],
        "truth": ["Input.truth", "Input.ground_truth", "Input.true_label", "Input.gold_label"],
        "time": ["SubmitTime"],
        "duration": ["WorkTimeInSeconds"],
    }
    log = RawLog(pick_columns(table, named, usual, source, prefixes=("Answer.", "Input.")))
    if "time" in log.columns:
        times = text(log.columns["time"])
        log.columns["time"] = times.str.replace("PDT", "-0700").str.replace("PST", "-0800")

    status, reject = known_column(table, "AssignmentStatus"), known_column(table, "Reject")
    rejected = pd.Series(False, table.index)
    if status:
        rejected = text(table[status]).str.lower() == "rejected"
    log.drop(rejected, "assignment", "with the status Rejected")
    if reject and (marked := int(((text(table[reject]) != "") & ~rejected).sum())):
        log.notes.append(
            f"Kept {counted(marked, 'assignment')} marked under Reject but not yet rejected; "
            "set AssignmentStatus to Rejected to leave one out."
        )
    return log

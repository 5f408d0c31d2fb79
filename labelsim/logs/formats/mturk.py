"""Amazon Mechanical Turk's batch results: a row for each assignment."""

import pandas as pd

from labelsim.logs.cells import counted, known_column, text
from labelsim.logs.formats.protocol import Named, RawLog, only_answer, pick_columns, starting_with

HEADER = ("HITId", "WorkerId", "AssignmentId", "AssignmentStatus")

_ZONES = {"PDT": "-0700", "PST": "-0800", "UTC": "+0000", "GMT": "+0000"}


def recognises(table: pd.DataFrame, named: Named) -> bool:
    return bool(known_column(table, "WorkerId") and starting_with(table, "Answer."))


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
        log.columns["time"] = _as_dates(text(log.columns["time"]))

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


def _as_dates(written: pd.Series) -> pd.Series:
    """Read `Tue Jun 10 10:00:08 PDT 2025`; any other spelling is left to the general reader."""
    offsets = written
    for zone, offset in _ZONES.items():
        offsets = offsets.str.replace(zone, offset)
    dates = pd.to_datetime(offsets, format="%a %b %d %H:%M:%S %z %Y", utc=True, errors="coerce")
    known = dates.notna()
    if known.equals(written != ""):
        return dates
    return written.mask(known, dates.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))

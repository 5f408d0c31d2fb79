"""Toloka's results: a row for each task on a page, with the page's details repeated."""

import pandas as pd

from labelsim.logs.cells import known_column, text
from labelsim.logs.formats.protocol import Named, RawLog, only_answer, pick_columns, starting_with
from labelsim.logs.times import instants

HEADER = tuple(f"ASSIGNMENT:{name}" for name in ("worker_id", "assignment_id", "status", "started"))

_NOT_COUNTED = ("REJECTED", "SKIPPED", "EXPIRED", "ACTIVE")


def recognises(table: pd.DataFrame, named: Named) -> bool:
    return bool(starting_with(table, "OUTPUT:") and starting_with(table, "ASSIGNMENT:"))


def extract(table: pd.DataFrame, named: Named, source: str) -> RawLog:
    answer = named.answer or only_answer(starting_with(table, "OUTPUT:"), source)
    question = answer[len("OUTPUT:") :] if answer.upper().startswith("OUTPUT:") else answer
    inputs = starting_with(table, "INPUT:")
    if inputs and not known_column(table, "ASSIGNMENT:task_id"):
        first, *others = (text(table[name]) for name in inputs)
        task = first.str.cat(others, sep=" | ") if others else first
        table = table.assign(**{"ASSIGNMENT:task_id": task})
    usual = {
        "task": ["ASSIGNMENT:task_id"],
        "worker": ["ASSIGNMENT:worker_id"],
        "label": [] if named.answer else [answer],
        "truth": [f"GOLDEN:{question}"],
        "time": ["ASSIGNMENT:submitted", "ASSIGNMENT:started"],
    }
    log = RawLog(pick_columns(table, named, usual, source, ("OUTPUT:", "INPUT:", "GOLDEN:")))

    page, started, submitted, status = (
        known_column(table, f"ASSIGNMENT:{name}")
        for name in ("assignment_id", "started", "submitted", "status")
    )
    if page and started and submitted:
        pages = text(table[page])
        seconds = instants(table[submitted], source) - instants(table[started], source)
        tasks_on_page = pages.groupby(pages).transform("size").astype(float)
        log.columns["duration"] = seconds.round(6) / tasks_on_page
    if (hint := known_column(table, "HINT:text")) and "truth" in log.columns:
        training = (text(table[hint]) != "") & (text(log.columns["truth"]) != "")
        if training.any():
            log.columns["feedback"] = training.astype(bool)
    if status:
        statuses = text(table[status]).str.upper()
        unfinished = statuses.isin(_NOT_COUNTED)
        found = " or ".join(sorted(statuses[unfinished].unique()))
        log.drop(unfinished, "row", f"with the status {found}")
    return log

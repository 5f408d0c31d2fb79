"""cleanlab's table: a row for each task and a column for each worker."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from labelsim.logs.cells import BLANK, NO_VALUE, distinct, find_column, known_column
from labelsim.logs.classes import class_key
from labelsim.logs.errors import InputError
from labelsim.logs.formats import plain
from labelsim.logs.formats.protocol import Named, RawLog

HEADER = ()

_MOST_CLASSES = 20
_COLUMNS_SEEN = 50


def recognises(table: pd.DataFrame, named: Named) -> bool:
    """No column names workers or answers, and the columns draw on the same few values."""
    long_names = (name for role in ("worker", "label", "probability") for name in plain.USUAL[role])
    if named.worker or named.answer or known_column(table, *long_names) or table.shape[1] < 2:
        return False
    task, _, workers = _roles(table, named, "The log")
    if task is not None and not _names_tasks(table[task]):
        return False
    seen = [values for name in workers[:_COLUMNS_SEEN] if (values := _values(table[name]))]
    columns_with = Counter(value for values in seen for value in values)
    shared = sum(any(columns_with[value] > 1 for value in values) for values in seen)
    private = sum(count == 1 for count in columns_with.values())
    return 2 <= len(seen) == shared and len(columns_with) <= _MOST_CLASSES and private <= 2


def extract(table: pd.DataFrame, named: Named, source: str) -> RawLog:
    task, truth, workers = _roles(table, named, source)
    if not workers or named.worker or named.answer:
        raise InputError(
            f"{source}: a wide table has a column for each worker, and takes no --worker, --label "
            "or --probability. For sliders, give --scale."
        )
    rows, labels = [], []
    for name in workers:
        codes, values = distinct(table[name])
        rows.append(np.flatnonzero(codes != BLANK))
        labels.append(values.take(codes[rows[-1]]))
    worker = np.repeat(np.arange(len(workers)), [len(answered) for answered in rows])
    row = np.concatenate(rows)
    order = np.argsort(row, kind="stable")
    row = row[order]
    index = table.index[row]
    label = pd.arrays.ArrowExtensionArray(pa.chunked_array(labels).take(order))
    columns = {
        "task": pd.Series(row, index, name="row") if task is None else table[task].iloc[row],
        "worker": pd.Series(pd.Categorical.from_codes(worker[order], workers), index),
        "label": pd.Series(label, index, name="answers"),
    }
    if truth is not None:
        columns["truth"] = table[truth].iloc[row]
    notes = ["Read each column as one worker's answers."]
    if task is None:
        notes.append("No column names the tasks, so they are numbered by row, from 0.")
    if _values(columns["label"]) == {"0", "1"}:
        notes.append(
            "cleanlab numbers classes alphabetically: if 0 is the one to find, use --positive 0."
        )
    return RawLog(columns, notes)


def _roles(
    table: pd.DataFrame, named: Named, source: str
) -> tuple[str | None, str | None, list[str]]:
    """The task's column, the truth's column and the workers' columns."""
    task, truth = (
        known_column(table, *plain.USUAL[role])
        if name is None
        else find_column(table, name, source)
        for role, name in (("task", named.task), ("truth", named.truth))
    )
    others = [name for name in table.columns if name not in (task, truth)]
    if task is None and len(others) > 1:
        first = table[others[0]]
        answers = set().union(*(_values(table[name]) for name in others[1:_COLUMNS_SEEN]))
        own_values = len(_values(first) - answers) > 1 and _names_tasks(first)
        if others[0].startswith("Unnamed: ") or own_values:
            task = others[0]
    return (
        task,
        truth,
        [name for name in others if name != task and not name.startswith("Unnamed: ")],
    )


def _values(cells: pd.Series) -> set[str]:
    return {class_key(value) for value in distinct(cells)[1][:100].to_pylist()} - NO_VALUE


def _names_tasks(cells: pd.Series) -> bool:
    """Whether nearly every row has a value of its own."""
    return len(distinct(cells)[1]) > 0.8 * len(cells)

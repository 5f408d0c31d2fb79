"""The tasks of a job, with whatever a platform needs to show them, and truths known beforehand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from labelsim.logs.cells import (
    BLANK,
    NO_VALUE,
    bad_cell,
    distinct,
    known_column,
    listed,
    spread,
    text,
)
from labelsim.logs.class_spellings import (
    NO,
    are_yes_or_no,
    class_key,
    evident_positives,
    means_no_answer,
)
from labelsim.logs.errors import InputError
from labelsim.logs.layout import USUAL
from labelsim.logs.names import Names
from labelsim.logs.options import Opening
from labelsim.logs.sources import Source, open_table
from labelsim.logs.ticks import flags
from labelsim.logs.truth_tables import TruthTable, task_names

Tasks: TypeAlias = Source | Iterable[str | int]

_SECRET = (*USUAL["truth"], *USUAL["gold"], *USUAL["reviewed"])


@dataclass(frozen=True)
class TaskList:
    rows: pd.DataFrame
    """One for each task: `task`, then the other columns, but for any that tell a truth."""
    gold: pd.DataFrame | None
    """`task` and `truth`, if the list holds gold."""


def read_task_list(given: Tasks, own: Sequence[str], opening: Opening) -> TaskList:
    """Read a list whose tasks may stand under a name that they have in the log, `own`."""
    source = str(given) if isinstance(given, str | Path) else "The list of tasks"
    if not isinstance(given, str | Path | pd.DataFrame):
        if not isinstance(given, Iterable):
            raise InputError("Give the tasks as a file, a DataFrame or a list of their names.")
        given = pd.DataFrame({"task": list(given)})
    names = task_names(own)
    table = open_table(given, source, names, opening)
    if isinstance(given, pd.DataFrame) and "Unnamed: 0" not in given:
        table = table.drop(columns="Unnamed: 0", errors="ignore")  # what a filter left of an index
    table = table.dropna(how="all")
    if table.empty:
        raise InputError(f"{source} has no tasks. It needs a header and a row for each.")
    if (column := known_column(table, *names)) is None:
        raise InputError(
            f"{source} needs a column called task; it has {listed(table.columns)}. Add that "
            "header, or name the column with --task."
        )
    found = Names.read(table[column], source, table[column].dtype.kind in "iu")
    if (nameless := found.codes == BLANK).any():
        raise bad_cell(table[column], nameless, source, "names no task. Fill it in.")
    if table[column].dtype.kind not in "iu":
        table[column] = found.values.take(found.codes).to_pandas().array
    if len(found.values) < len(table):
        table = table[~table.apply(text).duplicated()]
        if (again := table[column].duplicated().to_numpy()).any():
            raise bad_cell(table[column], again, source, "is listed twice, with different cells.")

    secret = {known_column(table, name) for name in _SECRET}
    others = [name for name in table if name not in secret and name != known_column(table, "task")]
    rows = pd.concat([table[column].rename("task"), table[others]], axis=1)
    return TaskList(rows, _gold_among(table, column, source))


def _gold_among(table: pd.DataFrame, task: str, source: str) -> pd.DataFrame | None:
    """The rows marked as gold, or else those with a truth, unless that is all of them."""
    truth, mark = (known_column(table, *USUAL[role]) for role in ("truth", "gold"))
    if truth is None:
        return None
    gold = ~text(table[truth]).str.casefold().isin(NO_VALUE).to_numpy()
    if mark is not None:
        gold &= flags(table[mark], source)
    if gold.all() or not gold.any():
        return None
    return pd.DataFrame({"task": table[task], "truth": table[truth]})[gold].reset_index(drop=True)


def truths_of(table: TruthTable, positive: Iterable[object], skip: Iterable[object]) -> np.ndarray:
    """1, 0 or BLANK for each row, read without a log's answers to compare them with."""
    codes, written = distinct(table.truth)
    keys = [class_key(value) for value in written.to_pylist()]
    unknown = NO_VALUE | set(map(class_key, skip))
    classes = {key for key in keys if key not in unknown and not means_no_answer(key)}
    wanted = set(map(class_key, positive))
    if table.is_binary or (are_yes_or_no(classes) and wanted.isdisjoint(NO)):
        wanted = set(evident_positives(classes))
    elif not (wanted := wanted or set(evident_positives(classes))):
        raise InputError(
            f"{table.source}: cannot tell which of {listed(sorted(classes))} is the positive "
            "class. Name it with --positive."
        )
    truths = np.array([key in wanted if key in classes else BLANK for key in keys], np.int8)
    return spread(truths, codes, BLANK)

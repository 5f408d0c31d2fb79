"""One truth for each task, gathered from a log's rows and from separate tables."""

import numpy as np
import pandas as pd

from labelsim.logs.cells import BLANK, counted, listed, place, quoted
from labelsim.logs.classes import Classes
from labelsim.logs.errors import InputError, UnmatchedError
from labelsim.logs.many_classes import ManyClasses
from labelsim.logs.names import Names
from labelsim.logs.note_kinds import ReadAs
from labelsim.logs.ticks import ClassColumn
from labelsim.logs.truth_tables import TruthTable


def gather_truths(
    own: list[ClassColumn],
    tables: list[tuple[TruthTable, ClassColumn]],
    classes: Classes | ManyClasses,
    task: Names,
    columns: dict[str, np.ndarray],
    notes: list[str],
    source: str,
) -> dict[str, np.ndarray]:
    """By task: `truth` (a class's code or BLANK), and `gold` and `reviewed` if anything marks them.

    The log's own marks are taken out of its `columns`.
    """
    truth = np.full(len(task.values), BLANK, np.int8)
    for column in own:
        _enter_truths(truth, task.codes, classes.labels(column, True), task, task.rows, source)
    covered: dict[str, np.ndarray] = {}
    for table, column in tables:
        if table.is_binary and isinstance(classes, ManyClasses):
            raise InputError(f"{table.source} has labels of two classes. Name one with --positive.")
        values = column.binary({"1"}) if table.is_binary else classes.labels(column, True)
        entered = _enter_table(truth, table, values, task, notes)
        covered[table.mark] = covered.get(table.mark, False) | entered
    written = {key for column in (*own, *(c for _, c in tables)) for key in column.spellings}
    if unknown := [name for key, name in classes.skipped.items() if key in written]:
        notes.append(ReadAs("Took {} as no truth.", listed(unknown)))
    own_marks: dict[str, np.ndarray] = {
        mark: _tasks_with(columns.pop(mark), task.codes, len(truth))
        for mark in ("gold", "reviewed")
        if mark in columns
    }
    return {"truth": truth, **_marks(own_marks, covered, truth != BLANK, notes)}


def _enter_truths(
    truth: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    task: Names,
    rows: pd.Index,
    source: str,
) -> None:
    """Set each task's truth from rows that give one, refusing a task with two truths."""
    known = (values != BLANK) & (codes != BLANK)
    tasks, given = codes[known], values[known]
    earlier = truth[tasks]
    truth[tasks] = given
    conflict = (truth[tasks] != given) | ((earlier != BLANK) & (earlier != given))
    if conflict.any():
        code = tasks[np.argmax(conflict)]
        mine = np.flatnonzero(known & (codes == code))
        others = mine[values[mine] != values[mine[0]]]
        earlier_in = "the log or another table"
        here, there = (others[0], place(rows, mine[0])) if len(others) else (mine[0], earlier_in)
        raise InputError(
            f"{source}, {place(rows, here)}: the truth of task {quoted(task.values[code])} "
            f"differs from that in {there}. Give each task one truth."
        )


def _enter_table(
    truth: np.ndarray, table: TruthTable, values: np.ndarray, task: Names, notes: list[str]
) -> np.ndarray:
    """Add a separate table's truths, and return which tasks it covers."""
    codes = task.find(table.task)
    given = values != BLANK
    not_begun = table.mark == "reviewed" and not given.any()
    if not (given & (codes != BLANK)).any() and not not_begun:
        raise UnmatchedError(
            f"{table.source} gives a truth for none of the log's tasks. Its tasks begin "
            f"{listed(table.task.head(3))} and the log's {listed(task.values[:3])}; "
            "name the log's matching column with --task.",
            "gold" if table.mark == "gold" else "reviews",
        )
    _enter_truths(truth, codes, values, task, table.task.index, table.source)
    if absent := int((given & (codes == BLANK)).sum()):
        notes.append(f"Ignored {counted(absent, f'{table.mark} task')} that the log does not have.")
    return _tasks_with(given, codes, len(truth))


def _marks(
    own: dict[str, np.ndarray], covered: dict[str, np.ndarray], known: np.ndarray, notes: list[str]
) -> dict[str, np.ndarray]:
    """`gold` and `reviewed`, from the log's `own` marks and the tasks that tables `covered`."""
    reviewed = covered.get("reviewed", False) | (own.get("reviewed", False) & known)
    gold = (covered.get("gold", False) | own.get("gold", False)) & ~reviewed
    if "gold" in covered and (others := int((known & ~covered["gold"] & ~reviewed).sum())):
        notes.append(
            f"The log has a truth for {counted(others, 'task')} outside the gold table, "
            "used only for scoring unless the log marks them as gold."
        )
    marks = {"gold": gold, "reviewed": reviewed}
    return {mark: tasks for mark, tasks in marks.items() if mark in own or mark in covered}


def _tasks_with(marked: np.ndarray, codes: np.ndarray, tasks: int) -> np.ndarray:
    found = np.zeros(tasks, bool)
    found[codes[marked & (codes != BLANK)]] = True
    return found

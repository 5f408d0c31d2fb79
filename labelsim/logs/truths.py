"""One truth for each task, gathered from a log's rows and from a gold table."""

import numpy as np
import pandas as pd

from labelsim.logs.cells import BLANK, counted, listed, place, quoted
from labelsim.logs.errors import InputError
from labelsim.logs.gold import Gold
from labelsim.logs.names import Names


def enter_truths(
    truth: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    task: Names,
    rows: pd.Index,
    source: str,
) -> None:
    """Set each task's truth from rows that give one, refusing a task with both truths."""
    known = (values != BLANK) & (codes != BLANK)
    tasks, given = codes[known], values[known]
    earlier = truth[tasks]
    truth[tasks] = given
    conflict = (truth[tasks] != given) | ((earlier != BLANK) & (earlier != given))
    if conflict.any():
        code = tasks[np.argmax(conflict)]
        mine = np.flatnonzero(known & (codes == code))
        others = mine[values[mine] != values[mine[0]]]
        here, there = (others[0], place(rows, mine[0])) if len(others) else (mine[0], "the log")
        raise InputError(
            f"{source}, {place(rows, here)}: the truth of task {quoted(task.values[code])} "
            f"differs from that in {there}. Give each task one truth."
        )


def enter_gold(
    truth: np.ndarray, gold: Gold, values: np.ndarray, task: Names, notes: list[str]
) -> np.ndarray:
    """Add a gold table's truths, and return which tasks it covers."""
    codes = task.find(gold.task)
    given = values != BLANK
    if not (given & (codes != BLANK)).any():
        raise InputError(
            f"{gold.source} gives a truth for none of the log's tasks. Its tasks begin "
            f"{listed(gold.task.head(3))} and the log's {listed(task.values[:3])}; "
            "name the log's matching column with --task."
        )
    enter_truths(truth, codes, values, task, gold.task.index, gold.source)
    in_gold = np.zeros(len(truth), bool)
    in_gold[codes[given & (codes != BLANK)]] = True
    if absent := int((given & (codes == BLANK)).sum()):
        notes.append(f"Ignored {counted(absent, 'gold task')} that the log does not have.")
    if others := int((truth[~in_gold] != BLANK).sum()):
        notes.append(
            f"The log has a truth for {counted(others, 'task')} outside the gold table, "
            "used only for scoring unless the log marks them as gold."
        )
    return in_gold

"""A separate table of gold tasks and their truths."""

from dataclasses import dataclass

import pandas as pd

from labelsim.logs.cells import find_column, known_column, listed
from labelsim.logs.errors import InputError
from labelsim.logs.formats import plain
from labelsim.logs.sources import Source, open_table

_TASK = (*plain.USUAL["task"], "id", "HITId")
_TRUTH = (*plain.USUAL["truth"], *plain.USUAL["label"])


@dataclass(frozen=True)
class Gold:
    task: pd.Series
    truth: pd.Series
    source: str


def read_gold(gold: Source | pd.Series, task: str, truth: str | None) -> Gold:
    """Read a gold table, whose tasks may stand under the same name, `task`, as in the log."""
    if isinstance(gold, pd.Series):  # crowd-kit's form
        gold = pd.DataFrame({"task": gold.index.to_flat_index(), "truth": gold.array})
    source = "The gold table" if isinstance(gold, pd.DataFrame) else str(gold)
    table = open_table(gold, source, (task, *_TASK, *_TRUTH))
    task_column = known_column(table, task, *_TASK)
    truth_column = find_column(table, truth, source) if truth else known_column(table, *_TRUTH)
    others = [name for name in table.columns if name not in (task_column, truth_column)]
    if len(others) == 1:  # one of two columns is known, so the other is too
        task_column, truth_column = task_column or others[0], truth_column or others[0]
    if task_column is None or truth_column is None or task_column == truth_column:
        raise InputError(
            f"{source} needs a header with the columns task and truth; "
            f"it has {listed(table.columns)}."
        )
    return Gold(table[task_column], table[truth_column], source)

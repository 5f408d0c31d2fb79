"""A separate table of tasks and their truths: the gold, or an expert's reviews."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from labelsim.logs.cells import NO_VALUE, find_column, known_column, listed, text
from labelsim.logs.class_spellings import class_key
from labelsim.logs.errors import InputError
from labelsim.logs.layout import USUAL, starting_with, tails
from labelsim.logs.options import Opening
from labelsim.logs.sources import Source, Sources, open_table

_TASK = (*USUAL["task"], "id", "HITId")
_TRUTH = (*USUAL["truth"], *USUAL["label"])
_OUR_LABELS = {"task", "probability", "label", "votes"}

Mark = Literal["gold", "reviewed"]


@dataclass(frozen=True)
class TruthTable:
    mark: Mark
    """The judgment table's column that marks these tasks."""
    task: pd.Series
    truth: pd.Series
    source: str
    is_binary: bool
    """Whether 1 is positive whatever the log's classes are, as in our labels and audits."""

    def recoded(self, classes: dict[str, Any]) -> "TruthTable":
        """For a log that was read before, whose `classes` have become 1 and 0."""
        if self.is_binary:
            return self
        codes = dict.fromkeys(map(class_key, classes["negative"]), "0")
        codes |= dict.fromkeys(map(class_key, np.atleast_1d(classes["positive"])), "1")
        keys = text(self.truth).map(class_key)
        given = set(keys) - NO_VALUE
        if not given <= codes.keys() and given & {"0", "1"}:
            return self
        if given <= {"0", "1"} and any(codes[key] != key for key in given):
            raise InputError(
                f"{self.source} could hold the log's own classes, or the 0 and 1 that they have "
                "become. Give it in the call that first reads the log."
            )
        return replace(self, truth=keys.map(lambda key: codes.get(key, key)))


def task_names(own: Sequence[str]) -> list[str]:
    """What a separate table may call its tasks, given what the log calls its `own`."""
    return [*(tail for name in own for tail in tails(name.replace("#", ""))), *_TASK]


def each_table(given: Sources | pd.Series | None) -> list[Source | pd.Series]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def read_truths(
    given: Source | pd.Series, mark: Mark, task: Sequence[str], truth: str | None, opening: Opening
) -> TruthTable:
    """Read a table whose tasks may stand under a name that they have in the log, `task`."""
    if isinstance(given, pd.Series):  # crowd-kit's form
        given = pd.DataFrame({"task": given.index.to_flat_index(), "truth": given.array})
    kind = "gold" if mark == "gold" else "reviews"
    source = f"The {kind} table" if isinstance(given, pd.DataFrame) else str(given)
    names = task_names(task)
    table = open_table(given, source, (*names, *_TRUTH), opening)
    task_column = known_column(table, *names)
    truth_column = known_column(table, *([truth] if truth else []), *_TRUTH)
    if truth and mark == "gold":
        truth_column = find_column(table, truth, source)
    others = [name for name in table.columns if name not in (task_column, truth_column)]
    if len(others) == 1:  # one of two columns is known, so the other is too
        task_column, truth_column = task_column or others[0], truth_column or others[0]
    if task_column is None or truth_column is None or task_column == truth_column:
        raise InputError(
            f"{source} needs a header with the columns task and truth; "
            f"it has {listed(table.columns)}."
        )
    is_ours = truth_column == "label" and set(table.columns) >= _OUR_LABELS
    is_ours &= not starting_with(table, "p_")  # many classes are spelled as in the log
    is_ours |= "audit" in table.columns
    written = set(map(class_key, text(table[truth_column]).unique())) if is_ours else None
    is_binary = written is not None and written <= {"0", "1", *NO_VALUE}
    return TruthTable(mark, table[task_column], table[truth_column], source, is_binary)

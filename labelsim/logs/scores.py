"""A model's output for each task: from the log's `score` column, or from a table of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.logs.cells import (
    BLANK,
    NO_VALUE,
    bad_cell,
    counted,
    distinct,
    known_column,
    listed,
    place,
    quoted,
    spread,
)
from labelsim.logs.class_spellings import class_key, means_no_answer
from labelsim.logs.classes import Classes
from labelsim.logs.errors import InputError, UnmatchedError
from labelsim.logs.many_classes import ManyClasses
from labelsim.logs.names import Names
from labelsim.logs.note_kinds import ReadAs
from labelsim.logs.numerals import numbers
from labelsim.logs.options import Opening
from labelsim.logs.sources import Source, open_table
from labelsim.logs.truth_tables import task_names

_OF_CLASS = re.compile(r"p[_ ](.+)", re.IGNORECASE)
_MOST_LABELS = 1000
"""A column with more different values is numbers, whatever they look like."""
_WIDEST_GAP = 10
"""Logits that usually lie further apart are scaled down, or their chances would round to 0."""


@dataclass(frozen=True)
class ScoreTable:
    task: pd.Series
    score: pd.Series | None
    by_class: dict[str, pd.Series]
    """The `p_CLASS` columns by their class's spelling, where there is no `score`."""
    source: str
    classes: Classes | None = None
    """What the log's classes were, if an earlier reading has made them 1 and 0."""


def read_scores(given: Source | pd.Series, task: Sequence[str], opening: Opening) -> ScoreTable:
    """Read a table whose tasks may stand under a name that they have in the log, `task`."""
    if isinstance(given, pd.Series):
        given = pd.DataFrame({"task": given.index.to_flat_index(), "score": given.array})
    source = "The scores table" if isinstance(given, pd.DataFrame) else str(given)
    names = task_names(task)
    table = open_table(given, source, (*names, "score"), opening)
    task_column, score = known_column(table, *names), known_column(table, "score")
    found = (_OF_CLASS.fullmatch(name) for name in table.columns if name != task_column)
    by_class = {match[1].strip(): match[0] for match in found if match}
    others = [n for n in table.columns if n not in (task_column, score, *by_class.values())]
    if len(others) == 1:  # all other columns are known, so this one is too
        score = score or (others[0] if task_column and not by_class else None)
        task_column = task_column or others[0]
    if task_column is None or not (score or by_class):
        raise InputError(
            f"{source} needs a header with the columns task and score, or task and a p_CLASS for "
            f"each class; it has {listed(table.columns)}."
        )
    if table.empty:
        raise InputError(f"{source} has a header and no scores. Leave it out until it has some.")
    if score and len(by_class) < 2:
        return ScoreTable(table[task_column], table[score], {}, source)
    return ScoreTable(table[task_column], None, {k: table[n] for k, n in by_class.items()}, source)


def gather_scores(
    own: pd.Series | None,
    table: ScoreTable | None,
    classes: Classes | ManyClasses,
    task: Names,
    notes: list[str],
    source: str,
) -> tuple[np.ndarray | None, Names]:
    """A score or NaN for each task, and the tasks, with those that only the table has.

    With many classes, a score is a class's code, or a row with each class's chance.
    """
    if table is None:
        try:
            if own is None or np.isnan(values := _score(own, classes, source)).all():
                return None, task
            return _by_task(values, task.codes, task, task.rows, source), task
        except InputError as fault:  # the column may be something else, and no label needs it
            notes.append(f"Left out the score column. {fault}")
            return None, task
    classes = table.classes or classes
    if table.score is not None:
        values = _score(table.score, classes, table.source)
    elif isinstance(classes, ManyClasses):
        values = _of_each_class(table.by_class, classes, table.source)
    else:
        values = _of_positives(table.by_class, classes, table.source)
    scored = has_score(values)
    if not (scored & (task.find(table.task) != BLANK)).any():
        raise UnmatchedError(
            f"{table.source} gives a score for none of the log's tasks. Its tasks begin "
            f"{listed(table.task.head(3))} and the log's {listed(task.values[:3])}; "
            "name the log's matching column with --task.",
            "scores",
        )
    task = task.with_others(table.task[scored])
    codes = task.find(table.task)
    if (nameless := scored & (codes == BLANK)).any():
        raise bad_cell(table.task, nameless, table.source, "names no task. Fill it in.")
    score = _by_task(values, codes, task, table.task.index, table.source)
    instead = "" if own is None else ", in place of the log's own"
    read = counted(has_score(score).sum(), "score")
    notes.append(ReadAs("Read {} from the scores table{}.", read, instead))
    return score, task


def has_score(score: np.ndarray) -> np.ndarray:
    return ~np.isnan(score if score.ndim == 1 else score[:, 0])


def _score(cells: pd.Series, classes: Classes | ManyClasses, source: str) -> np.ndarray:
    """Numbers as they are, or the code of each class if the cells are classes."""
    has_order = not isinstance(classes, ManyClasses)
    if cells.nunique() > _MOST_LABELS:
        if has_order:
            return numbers(cells, source)
        cells = cells.dropna().drop_duplicates().head(_MOST_LABELS + 1)  # enough for the error
    codes, written = distinct(cells)
    keys = [class_key(value) for value in written.to_pylist()]
    blank = np.array([k in NO_VALUE or k in classes.skipped or means_no_answer(k) for k in keys])
    labels = np.array([classes.code(key) for key in keys], float)
    unknown = (labels == BLANK) & ~blank.astype(bool)
    if not unknown.any():
        return spread(np.where(labels == BLANK, np.nan, labels), codes, np.nan)
    if not has_order:
        fault = "is none of the log's classes. Give the model's class, or a p_CLASS for each."
        raise bad_cell(cells, spread(unknown, codes, False), source, fault)
    if not any(character.isdigit() for key in keys for character in key):
        fault = "is neither a number nor one of the log's classes. Correct or clear it."
        raise bad_cell(cells, spread(unknown, codes, False), source, fault)
    words = blank & np.array([not key.lstrip("-").isdigit() for key in keys])
    return numbers(cells.mask(spread(words, codes, False)) if words.any() else cells, source)


def _of_positives(by_class: dict[str, pd.Series], classes: Classes, source: str) -> np.ndarray:
    """The chance of the positive classes together."""
    sides = np.array([classes.code(class_key(name)) for name in by_class])
    if not (sides == 1).any() and (sides != 0).any():
        raise InputError(
            f"{source} has scores for {listed(by_class)}, but not for the positive class, "
            f"{listed(classes.positive.values())}. Spell each p_CLASS as the log spells its class."
        )
    values = np.column_stack([numbers(cells, source) for cells in by_class.values()])
    if len(set(sides == 1)) == 1:
        total = values.sum(axis=1)
        return total if sides[0] == 1 else 1 - total
    return _chances(values)[:, sides == 1].sum(axis=1).clip(0, 1)


def _of_each_class(by_class: dict[str, pd.Series], classes: ManyClasses, source: str) -> np.ndarray:
    """Rows x classes. A class without a column has no chance."""
    keys = {name: key for name in by_class if (key := class_key(name)) not in classes.skipped}
    if len(keys) < 2 or not set(keys.values()) <= classes.names.keys():
        raise InputError(
            f"{source} has scores for {listed(by_class)}, but the log's classes are "
            f"{listed(classes.names.values())}. Give a p_CLASS for each, spelled as in the log."
        )
    given = _chances(np.column_stack([numbers(by_class[name], source) for name in keys]))
    values = np.zeros((len(given), len(classes.names)), np.float32)
    values[:, [classes.code(key) for key in keys.values()]] = given
    values[~has_score(given)] = np.nan
    return values


def _chances(values: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, or NaN. With a negative number among them, they were logarithms."""
    if (values < 0).any():
        behind = values - np.fmax.reduce(values, axis=1, keepdims=True)
        usual = -np.nanmedian(behind[behind < 0]) if (behind < 0).any() else 0
        values = np.exp(behind / max(usual / _WIDEST_GAP, 1))
    values = np.nan_to_num(values)
    with np.errstate(invalid="ignore"):
        return values / values.sum(axis=1, keepdims=True)


def _by_task(
    values: np.ndarray, codes: np.ndarray, task: Names, rows: pd.Index, source: str
) -> np.ndarray:
    """Each task's one value, refusing a task with two."""
    given = np.flatnonzero(has_score(values) & (codes != BLANK))
    score = np.full((len(task.values), *values.shape[1:]), np.nan, values.dtype)
    score[codes[given]] = values[given]
    if (differs := ~np.isclose(score[codes[given]], values[given], atol=0)).any():
        row = given[np.argwhere(differs)[0, 0]]
        last = given[codes[given] == codes[row]][-1]
        raise InputError(
            f"{source}, {place(rows, row)}: the score of task {quoted(task.values[codes[row]])} "
            f"differs from that in {place(rows, last)}. Give each task one score."
        )
    return score

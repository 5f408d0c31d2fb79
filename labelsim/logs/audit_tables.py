"""The two tables of an audit: the labels, and the sample that an expert fills in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.logs.cells import (
    BLANK,
    NO_VALUE,
    bad_cell,
    distinct,
    find_column,
    known_column,
    listed,
    name_key,
    quoted,
    spread,
)
from labelsim.logs.class_spellings import (
    YES,
    are_yes_or_no,
    class_key,
    evident_positives,
    means_no_answer,
)
from labelsim.logs.errors import InputError
from labelsim.logs.layout import USUAL
from labelsim.logs.names import Names
from labelsim.logs.numerals import numbers
from labelsim.logs.options import Opening
from labelsim.logs.sources import Source, open_table

_HINTS = (*USUAL["truth"], *USUAL["label"], "score", "probability", "crowd_probability", "audit")
_NOT_SHOWN = ("p_", "unnamed: ")
"""Starts of names: a class's probability, and what pandas left of an index."""


@dataclass(frozen=True)
class LabelsTable:
    """Each array has a value for each row of the table."""

    source: str
    task: Names
    label: np.ndarray
    probability: np.ndarray
    from_crowd: np.ndarray
    reviewed: np.ndarray
    classes: frozenset[str]
    """Their keys, where there are more than two."""


@dataclass(frozen=True)
class Sample:
    source: str
    task: pd.Series
    truth: np.ndarray
    """Per row: 1, 0 or BLANK."""
    codes: list[str]
    """The different values of the `audit` column."""


def read_labels(given: Source, positive: Sequence[str]) -> LabelsTable:
    """Read what `aggregate` writes, or any table of `task`, `label` and maybe `probability`."""
    source = "The labels table" if isinstance(given, pd.DataFrame) else str(given)
    table = open_table(given, source, ("task", "label", "probability", "source")).dropna(how="all")
    if "file" in table and not known_column(table, "task"):  # what `predict` writes
        table = table.rename(columns={"file": "task"})
    task = Names.read(table[find_column(table, "task", source)], source, keep_type=True)
    _refuse_repeats(table[task.column], task.codes, source)
    cells = table[find_column(table, "label", source)]
    by_class = {class_key(name[2:]): name for name in table if name.lower().startswith("p_")}
    classes = frozenset(by_class if len(by_class) > 2 else ())
    label = _sides(cells, positive, classes, source)
    if (label == BLANK).any():
        raise bad_cell(cells, label == BLANK, source, "is no label. Label every task first.")
    columns = [by_class[key] for key in map(class_key, positive) if key in classes]
    columns = columns or [name for name in [known_column(table, "probability")] if name]
    probability = sum(_probabilities(table[name], source) for name in columns) if columns else label
    origin = known_column(table, "source")
    kind = table[origin].astype(str).map(name_key) if origin else pd.Series("", table.index)
    gold, reviewed = (np.asarray(kind == word) for word in ("gold", "review"))
    if (gold | reviewed).all():
        raise InputError(
            f"{source} has no task that the crowd labelled, so there is nothing to audit."
        )
    return LabelsTable(
        source, task, label, np.clip(probability, 0.0, 1.0), ~(gold | reviewed), reviewed, classes
    )


def read_sample(
    given: Source, labels: LabelsTable, positive: Sequence[str], encoding: str | None
) -> Sample:
    source = "The sample" if isinstance(given, pd.DataFrame) else str(given)
    table = open_table(given, source, ("task", "truth", "audit"), Opening(encoding)).dropna(
        how="all"
    )
    task, truth, audit = (
        table[find_column(table, name, source)] for name in ("task", "truth", "audit")
    )
    _refuse_repeats(task, distinct(task)[0], source)
    codes = sorted({code.lower() for code in distinct(audit)[1].to_pylist()})
    return Sample(source, task, _sides(truth, positive, labels.classes, source), codes)


def shown_cells(given: Source, labels: LabelsTable, rows: np.ndarray) -> dict[str, np.ndarray]:
    """What a list of tasks holds for these `rows` of the labels, but for hints at their class."""
    source = "The list of tasks" if isinstance(given, pd.DataFrame) else str(given)
    table = open_table(given, source, ("task",))
    column = known_column(table, "task") or max(
        table, key=lambda name: (labels.task.find(table[name]) != BLANK).sum()
    )
    place = np.full(len(labels.task.values) + 1, BLANK)
    place[labels.task.find(table[column])] = np.arange(len(table))
    place = place[labels.task.codes[rows]]
    if (place == BLANK).any():
        lacking = listed(labels.task.of_rows(rows[place == BLANK][:3]))
        raise InputError(f"{source} lacks {lacking}. List every task as the labels name it.")
    hidden = {column, *(known_column(table, name) for name in _HINTS)}
    shown = (
        name for name in table if name not in hidden and not name.lower().startswith(_NOT_SHOWN)
    )
    return {name: table[name].to_numpy()[place] for name in shown}


def _refuse_repeats(cells: pd.Series, codes: np.ndarray, source: str) -> None:
    if (codes == BLANK).any():
        raise bad_cell(
            cells, codes == BLANK, source, "names no task. Fill it in, or remove the row."
        )
    if (again := pd.Series(codes).duplicated().to_numpy()).any():
        raise bad_cell(
            cells, again, source, "stands on an earlier row too. Give each task one row."
        )


def _probabilities(cells: pd.Series, source: str) -> np.ndarray:
    values = numbers(cells, source)
    if (wrong := ~((values >= 0) & (values <= 1))).any():
        raise bad_cell(cells, wrong, source, "is not a probability from 0 to 1.")
    return values


def _sides(
    cells: pd.Series, positive: Sequence[str], classes: frozenset[str], source: str
) -> np.ndarray:
    """1, 0 or BLANK for each cell, which holds yes or no, or a class."""
    codes, written = distinct(cells)
    keys = [class_key(value) for value in written.to_pylist()]
    blank = {
        key for key in keys if (key in NO_VALUE or means_no_answer(key)) and key not in classes
    }
    given, wanted = set(keys) - blank, set(map(class_key, positive))
    if classes and not (wanted and wanted <= classes):
        raise InputError(
            "An audit bounds the errors on one class. Name it with --positive, from "
            f"{listed(sorted(classes))}."
        )
    if are_yes_or_no(given) and not (given & classes if classes else wanted & {*given, "0"} - YES):
        wanted, strangers = set(YES), set()
    elif classes:
        strangers = given - classes
    else:
        wanted = wanted or set(evident_positives(given))
        if not wanted or (len(given) > 1 and not wanted & given):
            held = sorted(written[keys.index(key)].as_py() for key in given)
            raise InputError(
                f"{source}: column {quoted(cells.name)} holds {listed(held)}. Write 1 "
                "and 0, or name the positive class with --positive."
            )
        # The commonest other value is the negative class, and any third one a slip.
        others = pd.Series(keys).iloc[codes[codes != BLANK]].value_counts().index
        strangers = set([key for key in others if key in given - wanted][1:])
    if strangers:
        unknown = spread(np.array([key in strangers for key in keys]), codes, False)
        raise bad_cell(cells, unknown, source, "is none of the classes. Correct or clear it.")
    return spread(
        np.array([BLANK if key in blank else key in wanted for key in keys], np.int8), codes, BLANK
    )

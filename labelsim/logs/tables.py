"""A table of cases, one to a row, as numeric attributes and a yes/no truth."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from labelsim.logs import limits
from labelsim.logs.cells import (
    NO_VALUE,
    bad_cell,
    distinct,
    find_column,
    known_column,
    listed,
    quoted,
    spread,
    suggestion,
)
from labelsim.logs.class_spellings import class_key, evident_positives, near_positives
from labelsim.logs.errors import InputError
from labelsim.logs.numerals import numbers

MOST_ATTRIBUTES = 2_000
MOST_CELLS = 100_000_000
MOST_CATEGORIES = 30
USUAL_TARGETS = ("truth", "target")

_ROWS_SAMPLED = 1000
_MISSING = NO_VALUE | {"?"}
_LIKE_A_NUMBER = re.compile(r"\W*\d")


class TableKeys(Protocol):
    """The keys of `[tasks]` that say how to read a table."""

    @property
    def target(self) -> str | None: ...
    @property
    def positive(self) -> Sequence[object]: ...
    @property
    def ignore(self) -> Sequence[str]: ...
    @property
    def levels(self) -> Mapping[str, Sequence[object]]: ...


@dataclass(frozen=True)
class Table:
    names: list[str]
    attributes: np.ndarray
    """Rows x attributes, with NaN where one is missing."""
    truth: np.ndarray


@dataclass(frozen=True)
class _Column:
    cells: pd.Series
    codes: np.ndarray
    written: list[str]
    """The text of each code."""

    @classmethod
    def read(cls, cells: pd.Series) -> "_Column":
        codes, values = distinct(cells)
        return cls(cells, codes, values.to_pylist())

    @cached_property
    def classes(self) -> list[str]:
        return [class_key(value) for value in self.written]

    def spellings(self) -> dict[str, str]:
        """Each value that is not missing, by its key."""
        pairs = zip(self.classes, self.written, strict=True)
        return {key: value for key, value in pairs if key not in _MISSING}

    def numbered(self, by_key: Mapping[str, float]) -> np.ndarray:
        values = np.array([by_key.get(key, np.nan) for key in self.classes], float)
        return spread(values, self.codes, np.nan)


def parse_table(cells: pd.DataFrame, layout: TableKeys, source: object) -> Table:
    """A text column without levels becomes one yes/no attribute for each of its values."""
    if cells.empty:
        raise InputError(f"{source} has no rows. It needs one row for each task.")
    limits.check_size(cells.size, MOST_CELLS, "cells", source)
    named = layout.target or known_column(cells, *USUAL_TARGETS)
    if named is None:
        raise InputError(
            f"{source}: which column holds the truth? Set tasks.target to one of "
            f"{listed(cells.columns)}."
        )
    target = find_column(cells, named, source)
    left_out = {target, *(find_column(cells, name, source) for name in layout.ignore)}
    levels = {find_column(cells, name, source): order for name, order in layout.levels.items()}
    truth = _truth(_Column.read(cells[target]), layout.positive, source)
    _refuse_mixed_marks(cells.drop(columns=list(left_out)), source)
    attributes: dict[str, np.ndarray] = {}
    for name, column in cells.items():
        if name not in left_out and not _numbers_rows(column):
            attributes |= _attributes(column, levels.get(str(name)), source)
            limits.check_size(len(attributes), MOST_ATTRIBUTES, "attributes", source)
    if not any((values > np.fmin.reduce(values)).any() for values in attributes.values()):
        raise InputError(
            f"{source} has no attribute that differs between rows. It needs one beside {target!r} "
            "that tasks.ignore does not list."
        )
    return Table(list(attributes), np.column_stack(list(attributes.values())), truth)


def _refuse_mixed_marks(cells: pd.DataFrame, source: object) -> None:
    """Beside a column of decimal commas, `1.682` may well be a whole number."""
    written = [
        column.head(_ROWS_SAMPLED).astype(str)
        for _, column in cells.select_dtypes(exclude="number").items()
    ]
    if any(column.str.fullmatch(r"-?\d+,(?:\d{1,2}|\d{4,})").any() for column in written):
        for column in written:
            if (grouped := column.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", na=False)).any():
                raise bad_cell(
                    column,
                    grouped.to_numpy(bool),
                    source,
                    "may have a thousands separator, since other columns have decimal commas. "
                    "Save the table without thousands separators, and with one decimal mark.",
                )


def _numbers_rows(column: pd.Series) -> bool:
    """pandas and R write row numbers in a nameless first column. Sorted tables leak through it."""
    return column.name == "Unnamed: 0" and column.is_unique


def _truth(column: _Column, positive: Sequence[object], source: object) -> np.ndarray:
    classes, name = column.spellings(), quoted(column.cells.name)
    wanted = [class_key(value) for value in positive] or evident_positives(list(classes))
    truth = column.numbered({key: key in wanted for key in classes})
    if np.isnan(truth).any():
        raise bad_cell(
            column.cells, np.isnan(truth), source, "is no class. Fill it in, or remove the row."
        )
    if not wanted:
        raise InputError(
            f"{source}: which values of {name} are positive? Set tasks.positive to a list from "
            f"{listed(classes.values())}."
        )
    for value, key in zip(positive, wanted, strict=False):
        if key not in classes:
            raise InputError(
                f"{source}: column {name} never holds {quoted(value)}. "
                f"{suggestion(str(value), classes.values())}"
                f"Choose tasks.positive from {listed(classes.values())}."
            )
    for key, like in near_positives(classes, wanted).items():
        raise bad_cell(
            column.cells,
            column.numbered({key: 1}) == 1,
            source,
            f"would count as negative, but differs from {quoted(classes[like])} only in marks or "
            "spaces. Correct it, add it to tasks.positive, or give it a name of its own.",
        )
    if truth.all():
        raise InputError(
            f"{source}: every value of {name} counts as positive. The table needs both classes."
        )
    return truth.astype(np.int8)


def _attributes(
    cells: pd.Series, levels: Sequence[object] | None, source: object
) -> dict[str, np.ndarray]:
    name = str(cells.name)
    if levels is None and isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        levels = list(cells.cat.categories)
    if levels is not None:
        return {name: _ranked(_Column.read(cells), levels, source)}
    try:
        return {name: numbers(cells.mask(cells.isin(["?"])), source)}
    except InputError as fault:
        column = _Column.read(cells)
        values = column.spellings()
        numeric = sum(bool(_LIKE_A_NUMBER.match(key)) for key in values)
        if 2 * numeric >= len(values):
            raise InputError(
                f"{fault} If the column is not numeric, list its values in tasks.levels or its "
                "name in tasks.ignore."
            ) from None
    if len(values) > MOST_CATEGORIES or len(values) == len(cells):
        raise InputError(
            f"{source}: column {quoted(name)} holds {len(values):,} different texts, such as "
            f"{listed(list(values.values())[:3])}. Add it to tasks.ignore, or order its values "
            "in tasks.levels."
        )
    ordered = sorted(values)
    return {
        f"{name} = {values[own]}": column.numbered({key: key == own for key in values})
        for own in (ordered[1:] if len(ordered) == 2 else ordered)
    }


def _ranked(column: _Column, levels: Sequence[object], source: object) -> np.ndarray:
    ranks = {class_key(level): float(rank) for rank, level in enumerate(levels)}
    if len(ranks) < len(levels):
        raise InputError(f"tasks.levels lists a value of {quoted(column.cells.name)} twice.")
    unlisted = np.array([key not in ranks and key not in _MISSING for key in column.classes], bool)
    if unlisted.any():
        raise bad_cell(
            column.cells,
            spread(unlisted, column.codes, False),
            source,
            f"is not among its levels ({listed(levels)}). Correct it, or add it to tasks.levels.",
        )
    return column.numbered(ranks)

"""A column of answers or truths, as the classes that each cell ticks."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.logs import limits
from labelsim.logs.cells import BLANK, NO_VALUE, bad_cell, distinct, parsed, spelled, spread
from labelsim.logs.class_spellings import NO, YES, class_key
from labelsim.logs.errors import InputError

UNTICKED = "[]"
PATH = " > "
"""Between the levels of a class in a taxonomy."""

_COUNTED_AT_ONCE = 1 << 18  # `bincount` copies its input as 64-bit numbers


def as_cell(classes: Iterable[object]) -> str:
    """The text of an answer that ticks these classes."""
    return json.dumps([spelled(name) for name in classes], ensure_ascii=False)


def pieces(written: str) -> list[str]:
    """What a cell would tick, if its commas and semicolons stand between classes."""
    return [piece.strip() for piece in re.split(r"[,;|\n]", written) if piece.strip()]


@dataclass(frozen=True)
class ClassColumn:
    name: str
    codes: np.ndarray
    ticks: list[tuple[str, ...] | None]
    """For each code, its classes by key; None for a missing value."""
    spellings: dict[str, str]
    """How each class is first written, by key."""
    are_numbers: bool
    """Whether the cells were typed as numbers, as they may be in a DataFrame."""

    @classmethod
    def read(
        cls, cells: pd.Series, source: str, named: Collection[str] | None = None
    ) -> "ClassColumn":
        """Given the classes that the user `named`, a cell may tick several; else it is one."""
        codes, values = distinct(cells)
        if len(values) > limits.CLASSES:
            raise InputError(
                f"{source}: column {cells.name!r} has more than {limits.CLASSES:,} different "
                "values, too many for classes. Name a slider's column with --probability."
            )
        written = values.to_pylist()
        known = {*map(class_key, written), *(named or ())}
        ticks: list[tuple[str, ...] | None] = []
        spellings: dict[str, str] = {}
        for code, value in enumerate(written):
            whole = named is None or class_key(value) in named
            classes = [value] if whole else _ticked(value, known)
            if classes is None:
                fault = "is not a class. Name a question with choices, using --label."
                raise bad_cell(cells, codes == code, source, fault)
            keys = {key: name for name in classes if (key := class_key(name)) not in NO_VALUE}
            spellings |= {key: name for key, name in keys.items() if key not in spellings}
            ticks.append(tuple(keys) if keys or not classes else None)
        typed = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
        are_numbers = typed.dtype.kind in "iuf"
        return cls(str(cells.name), codes.astype(np.int16), ticks, spellings, are_numbers)

    def binary(self, positives: Collection[str]) -> np.ndarray:
        """1, 0 or BLANK for each cell."""
        values = [any(key in positives for key in keys) if keys else BLANK for keys in self.ticks]
        return spread(np.array(values, np.int8), self.codes, BLANK)

    def tally(self, rows: np.ndarray | slice = slice(None)) -> Counter[tuple[str, ...] | None]:
        """How many of these rows hold each set of ticks."""
        codes, counts = self.codes[rows], np.zeros(len(self.ticks) + 1, int)
        for start in range(0, len(codes), _COUNTED_AT_ONCE):
            some = codes[start : start + _COUNTED_AT_ONCE]
            counts += np.bincount(some - BLANK, minlength=len(counts))
        tally: Counter[tuple[str, ...] | None] = Counter()
        for keys, count in zip([None, *self.ticks], counts.tolist(), strict=True):
            tally[keys] += count
        return +tally


def entries(written: str) -> list[str] | None:
    """What stands in a list, or between bars or line breaks; None for JSON that is more nested."""
    if re.fullmatch(r"\[\s*('[^']*'[,\s]*)+\]", written):  # a list, as pandas saves one
        return re.findall(r"'([^']*)'", written)
    value = parsed(written)
    if isinstance(value, list):
        flat = not any(isinstance(name, dict | list) for name in value)
        return [spelled(name) for name in value] if flat else None
    if isinstance(value, dict) and value:
        return None
    return [piece.strip() for piece in re.split(r"[|\n]", written) if piece.strip()]


def _ticked(written: str, known: Collection[str]) -> list[str] | None:
    """Commas and semicolons separate only classes that are `known` to occur alone."""
    is_number = re.fullmatch(r"-?\d+,\d+", written)
    if written[0] in "[{" or is_number or any(class_key(p) not in known for p in pieces(written)):
        return entries(written)
    return pieces(written) or [written]


def flags(cells: pd.Series, source: str) -> np.ndarray:
    """A yes/no column as booleans, in which a blank is no."""
    if cells.dtype == bool:
        return cells.to_numpy()
    column = ClassColumn.read(cells, source)
    unclear = column.binary(column.spellings.keys() - YES - NO) == 1
    if unclear.any():
        raise bad_cell(cells, unclear, source, "is neither yes nor no.")
    return column.binary(YES) == 1

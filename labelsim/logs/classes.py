"""Deciding which of a log's classes is the positive one."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.logs import limits
from labelsim.logs.cells import (
    BLANK,
    NO_VALUE,
    bad_cell,
    distinct,
    folded,
    listed,
    quoted,
    spread,
    suggestion,
)
from labelsim.logs.errors import InputError

_YES = ("1", "true", "yes", "positive", "y", "t", "pos")
_NO = ("0", "false", "no", "negative", "n", "f", "neg")
_MEANING = dict.fromkeys(_YES, "1") | dict.fromkeys(_NO, "0")


def class_key(value: object) -> str:
    """One spelling for `Blast` and `blast`, and for `1`, `1.0` and `1,00`."""
    key = " ".join(folded(value).replace("\N{MINUS SIGN}", "-").split())
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0{1,2}|\.0+)?", key)
    return whole[1] if whole else key


@dataclass(frozen=True)
class ClassColumn:
    """A column of answers or truths, as a code for each cell and a class for each code."""

    name: str
    codes: np.ndarray
    keys: list[str]
    spellings: dict[str, str]
    """How each class is first written, by key; missing values are left out."""

    @classmethod
    def read(cls, cells: pd.Series, source: str) -> "ClassColumn":
        codes, values = distinct(cells)
        if len(values) > limits.CLASSES:
            raise InputError(
                f"{source}: column {cells.name!r} has more than {limits.CLASSES:,} different "
                "values, too many for classes. Name a slider's column with --probability."
            )
        written = values.to_pylist()
        keys = [class_key(value) for value in written]
        spellings: dict[str, str] = {}
        for key, value in zip(keys, written, strict=True):
            if key not in NO_VALUE:
                spellings.setdefault(key, value)
        return cls(str(cells.name), codes.astype(np.int16), keys, spellings)

    def binary(self, positives: set[str]) -> np.ndarray:
        """1, 0 or BLANK for each cell."""
        values = [BLANK if key in NO_VALUE else key in positives for key in self.keys]
        return spread(np.array(values, np.int8), self.codes, BLANK)


@dataclass(frozen=True)
class Classes:
    positive_keys: set[str]
    positive: str
    negative: list[str]

    @property
    def note(self) -> str:
        others = f" and {listed(self.negative)} as negative" if self.negative else ""
        return f"Took {quoted(self.positive)} as positive{others}."


def choose_classes(
    answers: ClassColumn | None, truths: list[ClassColumn], positive: object, source: str
) -> Classes:
    """Split the classes into the positive one and the rest, or refuse where that is a guess."""
    spellings: dict[str, str] = {}
    for column in ([answers] if answers else []) + truths:
        spellings |= {key: v for key, v in column.spellings.items() if key not in spellings}
    meaning = _meanings(spellings)
    wanted = None if positive is None else class_key(positive)

    if spellings.keys() <= meaning.keys() and (wanted is None or wanted in meaning):
        side = "1" if wanted is None else meaning[wanted]
        keys = [key for key in spellings if meaning[key] == side] or [side]
    else:
        wanted = _negated(list(spellings)) if wanted is None else wanted
        if wanted is None:
            raise InputError(_cannot_tell(spellings, source))
        if wanted not in spellings:
            raise InputError(
                f"{source} has no class {quoted(positive)}. "
                f"{suggestion(str(positive), spellings.values())}"
                f"Give --positive one of {listed(spellings.values())}."
            )
        keys = [wanted]
        for truth in truths:
            _check_same_classes(answers, truth, wanted, source)
    negative = [value for key, value in spellings.items() if key not in keys]
    return Classes(set(keys), spellings.get(keys[0], keys[0]), sorted(negative))


def evident_positives(keys: list[str]) -> list[str]:
    """The classes that are positive without being named; none if that would be a guess."""
    meaning = _meanings(keys)
    if meaning.keys() >= set(keys):
        return [key for key in keys if meaning[key] == "1"]
    return [plain] if (plain := _negated(keys)) else []


def _meanings(keys: Container[str]) -> dict[str, str]:
    # Beside 0, a -1 is more likely "unknown" than "no".
    return _MEANING if "0" in keys else _MEANING | {"-1": "0"}


def flags(cells: pd.Series, source: str, remedy: str) -> np.ndarray:
    """A yes/no column as booleans, in which a blank is no."""
    if cells.dtype == bool:
        return cells.to_numpy()
    column = ClassColumn.read(cells, source)
    unclear = np.array([key not in _MEANING and key not in NO_VALUE for key in column.keys], bool)
    if unclear.any():
        wrong = spread(unclear, column.codes, False)
        raise bad_cell(cells, wrong, source, f"is neither yes nor no. {remedy}")
    return column.binary(set(_YES)) == 1


def _negated(keys: list[str]) -> str | None:
    """Of `blast` and `non-blast`, `blast`."""
    if len(keys) == 2:
        plain, longer = sorted(keys, key=len)
        if re.fullmatch(rf"(non?|not)[-_ ]?{re.escape(plain)}", longer):
            return plain
    return None


def _cannot_tell(spellings: dict[str, str], source: str) -> str:
    numeric = all(re.fullmatch(r"[-\d.,% ]+", key) for key in spellings)
    slider = " For a slider, use --probability and --scale." if numeric else ""
    return (
        f"{source}: cannot tell which of {listed(sorted(spellings.values()))} is the positive "
        f"class. Name it with --positive; the others then count as negative.{slider}"
    )


def _check_same_classes(
    answers: ClassColumn | None, truth: ClassColumn, positive: str, source: str
) -> None:
    """A truth such as `?`, or one in another vocabulary, must not pass for a negative."""
    if answers is None:
        return
    given = answers.spellings.keys()
    strangers = [v for key, v in truth.spellings.items() if key not in given and key != positive]
    unrelated = len(given) > 1 and given.isdisjoint(truth.spellings)
    if (strangers and len(given) == 2) or (unrelated and truth.spellings):
        raise InputError(
            f"{source}: the truth in column {truth.name!r} has "
            f"{listed(strangers or truth.spellings.values())}, but the answers are "
            f"{listed(answers.spellings.values())}. Spell the classes alike in both, and leave "
            "an unknown truth blank."
        )

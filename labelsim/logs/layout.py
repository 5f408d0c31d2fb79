"""What a format says about a table: where its columns are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from labelsim.logs import limits
from labelsim.logs.cells import counted, find_column, known_column, listed, name_key, sample
from labelsim.logs.errors import InputError
from labelsim.logs.note_kinds import Dropped
from labelsim.logs.options import Options, ask, examples, option

USUAL: dict[str, Sequence[str]] = {
    "task": ("task", "task_id", "item", "item_id"),
    "worker": ("worker", "worker_id", "performer", "annotator", "annotator_id", "rater"),
    "label": ("label", "answer"),
    "probability": ("probability",),
    "truth": ("truth", "ground_truth", "true_label", "gold_label"),
    "gold": ("gold", "is_gold"),
    "reviewed": ("reviewed",),
    "score": ("score",),
    "shown": ("shown",),
    "feedback": ("feedback",),
    "miss_weight": ("miss_weight",),
    "trial": ("trial",),
    "time": ("time", "timestamp"),
    "duration": ("duration",),
    "group": ("group",),
    "block": ("block",),
}
"""The judgment table's columns, and the names under which a plain table may have them."""

NEARLY_ALL = 0.8
"""The share of rows or tasks from which a pattern counts, since real columns have strays."""

_PLACES = {
    word: number
    for words in ("abcdefghij", ("first", "second", "third", "fourth", "fifth"), ("left", "right"))
    for number, word in enumerate(words, 1)
}
_PLACE = re.compile(
    r"(?<!\d)\d{1,4}(?!\d)|(?<=_)[A-Ja-j]$|(?<=[a-z])[A-J]$"
    rf"|(?ai:(?<![a-z])({'|'.join(word for word in _PLACES if len(word) > 1)})(?![a-z]))"
)


@dataclass
class Layout:
    """A flat table, and the part that each column can play. The steps in `shapes` do the rest."""

    table: pd.DataFrame
    usual: dict[str, Sequence[str]]
    """For each role but the answer's, the columns to take if the user names none, best first.

    A `reference` column marks the rows whose answer is the truth. In the name of a truth, `{}`
    stands for the question's name without its prefix.
    """
    questions: list[str] = field(default_factory=list)
    """Columns that hold what people answered."""
    inputs: list[str] = field(default_factory=list)
    """Columns that describe the item."""
    undecided: list[str] = field(default_factory=list)
    """Columns that may do either."""
    left_out: list[str] = field(default_factory=list)
    """Columns of the file that are no longer in `table`."""
    sliders: list[str] = field(default_factory=list)
    """The questions that take a number."""
    titles: dict[str, str] = field(default_factory=dict)
    """The wording of questions whose names say little."""
    asked: str | None = None
    """The column that says which question a row answers, where each has rows of its own."""
    is_form: bool = False
    """Each row is a form that someone submitted, so a blank may be a box left unticked."""
    local_ids: bool = False
    """Tasks and people are numbered by each installation, so two files may not agree."""
    lone_person: bool = False
    """An export that names nobody is one person's."""
    notes: list[str] = field(default_factory=list)

    def add(self, columns: pd.DataFrame) -> list[str]:
        """Add these columns by position, in place of any with the same names, and list them."""
        limits.check_shape(len(self.table), columns.shape[1], "The log")
        kept = self.table.drop(columns=columns.columns, errors="ignore").reset_index(drop=True)
        added = pd.concat([kept, columns.reset_index(drop=True)], axis=1)
        self.table = added.set_axis(self.table.index)
        return list(columns.columns)

    def replace(self, name: str, columns: pd.DataFrame) -> None:
        """Add the columns that were found inside one, to play its part."""
        inner = self.add(columns)
        for part in (self.questions, self.inputs, self.undecided):
            if name in part:
                part[part.index(name) : part.index(name) + 1] = inner

    def put(self, name: str, cells: Any) -> None:
        """Add a column by position, since several rows may come from one line."""
        self.table = self.table.copy(deep=False)
        self.table[name] = cells.array if isinstance(cells, pd.Series) else cells

    def drop(self, rows: pd.Series | np.ndarray, noun: str, reason: str = "") -> None:
        dropped = np.asarray(rows, bool)
        if dropped.any():
            self.table = self.table[~dropped]
            what = f"{counted(int(dropped.sum()), noun)} {reason}".strip()
            self.notes.append(Dropped("Dropped {}.", what))

    def usual_column(self, role: str, question: str = "") -> str | None:
        """A name may also fit the column into which several items were stacked, as `truth#`."""
        names = self.usual.get(role, ())
        if role == "truth":
            names = [name.replace("{}", question.partition(":")[2] or question) for name in names]
        stacked = {key(column): column for column in self.table.columns if "#" in column}
        found = (stacked.get(key(name)) or known_column(self.table, name) for name in names)
        return next(filter(None, found), None)

    def column_for(self, role: str, options: Options) -> str | None:
        """The column that the user named for a role, or else its usual one, if there is one."""
        name = options.columns().get(role)
        return next(iter(self.matching(role, name)), None) if name else self.usual_column(role)

    def named_column(self, role: str, name: str, source: str) -> str:
        """The column that the user means, who may leave off a prefix such as `Answer.`."""
        found = self.matching(role, name)
        if len(found) > 1:
            raise self.ask(f"{source} has several columns called {name!r}", role, found)
        return found[0] if found else find_column(self.table, name, source)

    def matching(self, role: str, name: str) -> list[str]:
        likely = {"label": self.questions, "probability": self.questions, "worker": []}
        stacked = [column for column in self.table.columns if "#" in column]
        for spelling, columns in (
            (name, likely.get(role, self.inputs)),
            (name, list(self.table.columns)),
            *((template, likely.get(role, self.inputs)) for template in templates(name)),
            *((template, stacked) for template in templates(name)),
        ):
            columns = [c for c in columns if c in self.table and (spelling == name or "#" in c)]
            for fits in (str, key):
                whole = [column for column in columns if fits(column) == fits(spelling)]
                ending = [c for c in columns if fits(spelling) in map(fits, tails(c))]
                if whole or ending:
                    return whole or ending
        return []

    def ask(self, problem: str, role: str, columns: Sequence[str]) -> InputError:
        """The error that offers each of these columns for a role."""
        choices = {
            option("probability" if name in self.sliders else role, name): self.shown(name)
            for name in columns[:100]
        }
        among = f", which could be in {listed(columns)}" if columns else ""
        return ask(f"{problem}{among}. Name the column with --{role}:", choices)

    def shown(self, name: str) -> str:
        values = shown(self.table[name])
        return f"{self.titles[name]!r}: {values}" if name in self.titles else values


class Format(Protocol):
    """A module that knows one platform's columns."""

    @property
    def HEADER(self) -> Sequence[str]:
        """Column names that help to find the header under a title."""

    def recognises(self, table: pd.DataFrame, options: Options) -> bool: ...

    def describe(self, table: pd.DataFrame, options: Options, source: str) -> Layout: ...


@dataclass
class RawLog:
    """A row for each answer, with the cells still as they were written."""

    columns: dict[str, pd.Series]
    """By the judgment table's names. Each keeps its own name and index, for messages."""
    unused: list[str]
    notes: list[str]
    is_form: bool


def shown(cells: pd.Series) -> str:
    """A few of a column's values, for a message."""
    return examples(sample(cells))


def key(name: str) -> str:
    """A column's name without case, spaces, or the `#` that stands for an item's number."""
    return name_key(re.sub(r"[-.]?#", "", name))


def tails(name: str) -> list[str]:
    """`Answer.spam.on`, `spam.on` and `on`."""
    return [name, *(name[mark.end() :] for mark in re.finditer(r"[.:]", name[:200]))]


def templates(name: str) -> Mapping[str, int]:
    """For `q1_left`: `q#_left` with the number 1, and `q1_#` with the number 1."""
    return {
        f"{name[: found.start()]}#{name[found.end() :]}": int(
            _PLACES.get(found[0].lower(), found[0])
        )
        for found in _PLACE.finditer(name[:200])
    }


def starting_with(table: pd.DataFrame, prefix: str) -> list[str]:
    return [name for name in table.columns if name.casefold().startswith(prefix.casefold())]


def others(table: pd.DataFrame, taken: Sequence[str]) -> list[str]:
    keys = set(map(name_key, taken))
    return [name for name in table.columns if name_key(name) not in keys]

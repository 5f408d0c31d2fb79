"""What a log format is, and the helpers that formats share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from labelsim.logs.cells import counted, find_column, known_column, listed
from labelsim.logs.errors import InputError


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    probability: str | None = None
    truth: str | None = None

    def given(self) -> dict[str, str]:
        return {role: str(name) for role, name in vars(self).items() if name is not None}

    @property
    def answer(self) -> str | None:
        return self.label or self.probability


@dataclass
class RawLog:
    """A row for each answer, with the cells still as they were written."""

    columns: dict[str, pd.Series]
    """By the judgment table's names. Each keeps its own name and index, for messages."""
    notes: list[str] = field(default_factory=list)

    def drop(self, rows: pd.Series | np.ndarray, noun: str, reason: str) -> None:
        kept = ~np.asarray(rows, bool)
        if not kept.all():
            self.columns = {role: cells[kept] for role, cells in self.columns.items()}
            self.notes.append(f"Dropped {counted(int((~kept).sum()), noun)} {reason}.")


class Format(Protocol):
    """A module that knows one layout."""

    @property
    def HEADER(self) -> Sequence[str]:
        """Column names that help to find the header under a title."""

    def recognises(self, table: pd.DataFrame, named: Named) -> bool: ...

    def extract(self, table: pd.DataFrame, named: Named, source: str) -> RawLog: ...


def pick_columns(
    table: pd.DataFrame,
    named: Named,
    usual: Mapping[str, Sequence[str]],
    source: str,
    prefixes: Iterable[str] = (),
) -> dict[str, pd.Series]:
    """For each role, the column that the user named, or else the first usual one not yet taken.

    The user may leave off a platform's prefix, such as `Answer.`; the first that fits counts.
    """
    names = {}
    for role, name in named.given().items():
        found = known_column(table, *(prefix + name for prefix in prefixes), name)
        names[role] = found or find_column(table, name, source)
    for role, spellings in usual.items():
        found = known_column(table, *spellings)
        if role not in names and found is not None and found not in names.values():
            names[role] = found
    for role in ("task", "worker"):
        if role not in names:
            raise InputError(
                f"{source} has no {role} column. Name it with --{role}; the columns are "
                f"{listed(table.columns)}. If each worker has a column, give --format wide."
            )
    return {role: table[name] for role, name in names.items()}


def only_answer(candidates: Sequence[str], source: str) -> str:
    """The one column that can hold the answers, when the user has named none."""
    if len(candidates) != 1:
        among = f", which could be in {listed(candidates)}" if len(candidates) else ""
        raise InputError(
            f"{source}: cannot tell which column holds the answers{among}. "
            "Name it with --label, or a slider's with --probability."
        )
    return candidates[0]


def starting_with(table: pd.DataFrame, prefix: str) -> list[str]:
    return [name for name in table.columns if name.casefold().startswith(prefix.casefold())]

"""Writing files so that a crash loses nothing and a spreadsheet runs nothing."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

# What a spreadsheet takes for the start of a formula; a plain signed number is left alone.
_FORMULA_START = r"^(?![+-]\d*\.?\d+(?:[eE][+-]?\d+)?$)(?=[=+\-@\t\r])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table in which text that looks like a formula gains a leading apostrophe."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _as_text(table[name])
    header = _as_text(pd.Series(table.columns)).tolist()
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, header=header)


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype("string[python]").str.replace(_FORMULA_START, "'", regex=True)

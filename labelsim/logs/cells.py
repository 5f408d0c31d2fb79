"""Finding a table's columns, and reading their cells as text.

A table's index says where each row came from, and the index's name is the word for it in messages.
With several files, the index has the file as its first level.
"""

import difflib
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelsim.logs.errors import InputError, NoColumnError

BLANK = -1
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "{}"})
"""How R, pandas, forms, databases and spreadsheets write a missing value; not so in a name."""

TOGETHER = " | "
"""Between the parts of a name that takes several columns."""

ROWS_SAMPLED = 2000


@lru_cache(maxsize=1 << 16, typed=True)
def name_key(name: object) -> str:
    """What is left of a column's name when case, spaces and underscores do not count."""
    return "".join(folded(name).replace("_", " ").split())


def folded(value: object) -> str:
    """Text without case, and with one form for letters that Unicode can write in several."""
    return unicodedata.normalize("NFKC", str(value)).casefold()


def numbered_apart(names: list[str]) -> list[str]:
    """`note (1)` and `note (2)` for two columns of one name, so that neither passes for it."""
    total, seen = Counter(filter(None, names)), Counter[str]()
    apart = []
    for name in names:
        seen[name] += 1
        apart.append(f"{name} ({seen[name]})" if total[name] > 1 else name)
    return apart


def known_column(table: pd.DataFrame, *names: str) -> str | None:
    """The table's spelling of the first of these names that it has."""
    spellings = {name_key(column): column for column in reversed(table.columns.tolist())}
    for name in names:
        if name in table.columns:
            return name
        if name_key(name) in spellings:
            return spellings[name_key(name)]
    return None


def find_column(table: pd.DataFrame, name: str, source: object) -> str:
    """The table's spelling of a column's name; a name that it lacks is refused."""
    found = known_column(table, name)
    if found is None:
        raise NoColumnError(
            f"{source} has no column {name!r}. {suggestion(name, table.columns)}"
            f"Its columns are {listed(table.columns)}."
        )
    return found


def suggestion(name: str, choices: Iterable[str]) -> str:
    spellings = {name_key(choice)[:100]: choice for choice in choices}
    nearest = difflib.get_close_matches(name_key(name)[:100], spellings, n=1)
    return f"Did you mean {quoted(spellings[nearest[0]])}? " if nearest else ""


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 12) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def place(rows: pd.Index, row: int) -> str:
    if isinstance(rows, pd.MultiIndex):
        return f"{rows.names[1]} {rows[row][1]} of {rows[row][0]}"
    return f"{rows.name or 'line'} {rows[row]}"


def files_of(rows: pd.Index) -> np.ndarray:
    """A number for the file that each row came from."""
    return (
        np.asarray(rows.codes[0]) if isinstance(rows, pd.MultiIndex) else np.zeros(len(rows), int)
    )


def bad_cell(cells: pd.Series, wrong: np.ndarray, source: object, fault: str) -> InputError:
    """The error for the first cell that a mask marks."""
    row = int(np.argmax(wrong))
    where, value = place(cells.index, row), quoted(cells.iloc[row])
    return InputError(f"{source}, {where}: {value} in column {cells.name!r} {fault}")


def distinct(cells: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """A code for each cell (BLANK for an empty one), and the stripped text of each code."""
    try:
        if cells.dtype == object and pd.api.types.infer_dtype(cells) not in ("string", "integer"):
            cells = cells.map(spelled, na_action="ignore")
        codes, written = _factorize(cells)
    except (TypeError, UnicodeError, pa.ArrowException):
        raise InputError(
            f"Column {cells.name!r} holds something other than text or numbers. Name another."
        ) from None
    release_memory(len(codes))
    stripped = pc.utf8_trim_whitespace(written)
    filled = pc.not_equal(stripped, "")
    if filled.false_count == 0 and stripped.equals(written):
        return codes, written
    merged = pc.if_else(filled, stripped, None).dictionary_encode()
    return spread(merged.indices.fill_null(BLANK).to_numpy(), codes, BLANK), merged.dictionary


def release_memory(rows: int) -> None:
    """Arrow holds on to what it has freed, which NumPy's arrays cannot then use."""
    if rows > 1_000_000:
        pa.default_memory_pool().release_unused()


def spread(values: np.ndarray, codes: np.ndarray, blank: float) -> np.ndarray:
    """Give each cell the value of its code."""
    return np.concatenate([values, np.array([blank], values.dtype)])[codes]


def text(cells: pd.Series) -> pd.Series:
    """Any column as stripped text, in which a blank is ""."""
    codes, values = distinct(cells)
    written = values.take(pa.array(codes, mask=codes == BLANK)).fill_null("")
    return written.to_pandas().astype(str).set_axis(cells.index).rename(cells.name)


def sample(cells: pd.Series) -> list[str]:
    """The text of the first filled cells, enough to tell what a column holds."""
    codes, values = distinct(cells.head(ROWS_SAMPLED))
    if not len(values) and len(cells) > ROWS_SAMPLED:
        codes, values = distinct(cells)
    return values.take(codes[codes != BLANK][:ROWS_SAMPLED]).to_pylist()


def joined(columns: list[pd.Series]) -> pd.Series:
    """One name from the cells of several columns."""
    first, *rest = map(text, columns)
    return first.str.cat([cells.to_numpy() for cells in rest], sep=TOGETHER) if rest else first


def combinations(*columns: pd.Series | np.ndarray) -> int:
    """How many different rows these columns, or arrays of their codes, have between them."""
    rows, count = np.zeros(len(columns[0]), np.int64), 0
    for column in columns:
        codes = distinct(column)[0] if isinstance(column, pd.Series) else column
        if count and codes.min() == codes.max():
            continue
        rows, different = pd.factorize(rows * (int(codes.max(initial=0)) + 2) + codes)
        if (count := len(different)) == len(rows):
            break
    return count


def varies(cells: pd.Series, *within: pd.Series | np.ndarray) -> bool:
    """Whether some rows that are alike in the columns `within` differ in these cells."""
    groups = combinations(*within)
    return groups < len(cells) and combinations(*within, cells) > groups


def parsed(written: str) -> Any:
    """The list or object that a cell holds as JSON; else None."""
    try:
        return json.loads(written) if written.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None


def _factorize(cells: pd.Series) -> tuple[np.ndarray, pa.Array]:
    is_arrow = isinstance(cells.array, pd.arrays.ArrowExtensionArray)
    if is_arrow and (written := cells.array.__arrow_array__()).null_count < len(cells):
        coded = pc.dictionary_encode(written)
        codes = np.concatenate([chunk.indices.fill_null(BLANK) for chunk in coded.chunks])
        return codes, coded.chunks[-1].dictionary.cast(pa.large_string())
    codes, values = pd.factorize(cells)
    return codes.astype(np.int32), _as_text(values)


def _as_text(values: pd.Index) -> pa.Array:
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    if values.dtype.kind == "f" or values.dtype == object:
        return pa.array([spelled(value) for value in values], pa.large_string())
    written = pa.array(values).cast(pa.large_string())
    return written.combine_chunks() if isinstance(written, pa.ChunkedArray) else written


def spelled(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # one gap turns a column of whole numbers into floats
    if isinstance(value, dict | list | tuple | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, default=str, ensure_ascii=False)
    return value.decode() if isinstance(value, bytes) and value.isascii() else str(value)

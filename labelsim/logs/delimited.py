"""The one reader of delimited text, as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from labelsim.logs import limits
from labelsim.logs.apostrophes import unguarded
from labelsim.logs.cells import find_column, numbered_apart, quoted, release_memory
from labelsim.logs.containers import TextFile
from labelsim.logs.errors import EmptyError, InputError
from labelsim.logs.header import SEPARATORS, Header, find_header, without_header
from labelsim.logs.numerals import numbers

__all__ = ["find_column", "numbers", "read_cells", "read_compact"]

_HEAD_LINES = 60
_BLOCK_BYTES = 4 << 20
_BLOCK_CELLS = 400_000
_LONG_BLOCK = 10_000

_Block = tuple[np.ndarray, list[pa.Array]]
"""Some rows' line numbers, and their cells by column."""


class _Uneven(Exception):
    """The file is not one full row to a line."""


def read_cells(path: str | Path, expected: Iterable[str] = ()) -> pd.DataFrame:
    """Read every cell as stripped text ("" when blank), indexed by its line in the file.

    `expected` names columns, in any case, that help to find the header under a title.
    A column that has cells but no name is called "Unnamed: N", as in pandas.
    """
    text = TextFile(Path(path), str(path))
    header = _header(text, expected, None)
    for name, count in Counter(header.names).items():
        if name and count > 1:
            raise InputError(
                f"{path}, line {header.last_line}: {count} columns are named {quoted(name)}. "
                "The header must give each column a name of its own."
            )
    return _read(text, header).astype(str)


def read_compact(text: TextFile, expected: Iterable[str], has_header: bool | None) -> pd.DataFrame:
    """`read_cells` for logs: the text stays in Arrow, or is categorical where it repeats."""
    header = _header(text, expected, has_header)
    return _read(text, header, numbered_apart(header.names))


def _header(text: TextFile, expected: Iterable[str], has_header: bool | None) -> Header:
    limits.check_file(text.path, limits.TABLE_BYTES)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    lines = list(islice(_lines(text), _HEAD_LINES))
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(line[:100] for line in lines[:3])):
        raise InputError(
            f"{text.name} looks like JSON. End its name with .json, or .jsonl for a record a line; "
            "for the files in Label Studio's storage, add --format label-studio-json"
        )
    separators = "," if text.is_sheet else SEPARATORS
    if has_header is False:
        header = without_header(lines, separators)
    else:
        header = find_header(lines, expected, separators)
    if header is None:
        raise EmptyError(f"{text.name} is empty. It needs a header and at least one row.")
    limits.check_shape(0, len(header.names), text.name)
    return header


def _read(text: TextFile, header: Header, names: list[str] | None = None) -> pd.DataFrame:
    try:
        return _assemble(_even_blocks(text, header), header, names or header.names, text)
    except (_Uneven, pa.ArrowInvalid, UnicodeError):
        pass
    return _assemble(_uneven_blocks(text, header), header, names or header.names, text)


def _lines(text: TextFile) -> Iterator[str]:
    with text.open() as file:
        while line := file.readline(limits.LINE_CHARACTERS + 1):
            if "\0" in line:
                raise text.not_text()
            if len(line) > limits.LINE_CHARACTERS:
                raise limits.too_large(limits.LINE_CHARACTERS, "characters a line", text.name)
            yield line


def _even_blocks(text: TextFile, header: Header) -> Iterator[_Block]:
    """Arrow is far faster than `csv`, but neither pads short rows nor counts lines."""
    names = [str(at) for at in range(len(header.names))]
    line = header.last_line + 1
    with pa.OSFile(str(text.path)) as file:
        for batch in arrow_csv.open_csv(
            file,
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=header.last_line,
                block_size=_BLOCK_BYTES,
                use_threads=False,
                encoding=text.encoding or "utf8",
            ),
            arrow_csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ):
            for column in batch.columns:
                characters = column.buffers()[2].to_pybytes()
                if any(mark in characters for mark in (b"\n", b"\r", b"\0")) or (
                    b' "' in characters and pc.match_substring_regex(column, '^ +"').true_count
                ):
                    raise _Uneven
            yield np.arange(line, line + len(batch), dtype=np.int32), batch.columns
            line += len(batch)


def _uneven_blocks(text: TextFile, header: Header) -> Iterator[_Block]:
    rows, width = _padded_rows(text, header), len(header.names)
    while True:
        lines, cells = [], []  # flat, since a list a row keeps the garbage collector busy
        for line, row in islice(rows, _BLOCK_CELLS // width):
            lines.append(line)
            cells += row
        if not lines:
            return
        columns = [pa.array(cells[at::width], pa.string()) for at in range(width)]
        yield np.array(lines, np.int32), columns


def _padded_rows(text: TextFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    body = islice(_lines(text), header.last_line, None)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    width, line = len(header.names), header.last_line + 1
    try:
        for cells in reader:
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"{text.name}, line {line}: {len(cells)} cells under a header of {width} (line "
                    f"{header.last_line}). Put quotes around any cell that holds "
                    f"{header.separator!r}, and give every column a name."
                )
            if cells:
                yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
            line = header.last_line + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{text.name}, line {line}: a quoted cell is not closed where it should be. "
            'Close it, and write a quotation mark inside a cell as "".'
        ) from None


def _assemble(
    blocks: Iterator[_Block], header: Header, names: list[str], text: TextFile
) -> pd.DataFrame:
    lines = [np.empty(0, np.int32)]
    chunks: list[list[pa.Array]] = [[] for _ in header.names]
    rows = 0
    for numbered, written in blocks:
        rows += len(numbered)
        limits.check_shape(rows, len(written), text.name)
        columns = [pc.utf8_trim_whitespace(column) for column in written]
        skipped = _rows_equal_to([""] * len(columns), columns)
        if any(name[:1].isalpha() for name in header.names) and len(columns) > 1:
            skipped |= _rows_equal_to(header.names, columns)  # files joined end to end
        if skipped.any():
            numbered, kept = numbered[~skipped], pa.array(~skipped)
            columns = [column.filter(kept) for column in columns]
        lines.append(numbered)
        if not text.is_sheet:
            columns = [unguarded(column) for column in columns]
        for column, earlier in zip(columns, chunks, strict=True):
            repeats = pa.types.is_dictionary(earlier[0].type) if earlier else _repeats(column)
            earlier.append(pc.dictionary_encode(column) if repeats else column)

    table = {}
    for at, name in enumerate(names):
        column = pa.chunked_array(chunks[at] or [pa.array([], pa.string())])
        chunks[at] = []
        if name or pc.any(pc.not_equal(column, "")).as_py():
            table[name or f"Unnamed: {at}"] = (
                column.to_pandas().array
                if pa.types.is_dictionary(column.type)
                else pd.arrays.ArrowExtensionArray(column)
            )
        release_memory(rows)
    return pd.DataFrame(table, index=pd.Index(np.concatenate(lines), name="line"), copy=False)


def _rows_equal_to(row: list[str], columns: list[pa.Array]) -> np.ndarray:
    same = np.ones(len(columns[0]), bool)
    for cell, column in zip(row, columns, strict=True):
        if not same.any():
            break
        spellings = pa.array([cell, "\ufeff" + cell] if cell else [""])
        same &= pc.is_in(column, spellings).to_numpy(zero_copy_only=False)
    return same


def _repeats(column: pa.Array) -> bool:
    return len(column) >= _LONG_BLOCK and len(column.unique()) * 4 < len(column)

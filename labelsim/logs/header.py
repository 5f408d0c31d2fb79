"""Finding the separator and the header among the first lines of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from labelsim.logs.cells import name_key
from labelsim.logs.limits import COLUMNS

SEPARATORS = ",\t;|"


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    last_line: int


def find_header(lines: list[str], expected: Iterable[str]) -> Header | None:
    """The header that names the most expected columns, or else splits the lines most evenly."""
    wanted = {name_key(name) for name in expected}
    separators = SEPARATORS
    if lines and (declared := re.fullmatch(r'"?sep=([,;|\t:^~])"?[,;\s]*', lines[0], re.I)):
        separators, lines = declared[1], ["\n", *lines[1:]]
    best, best_score = None, (-1, 0, 0)
    for separator in separators:
        rows = _filled_rows(lines, separator)
        if not rows:
            continue
        widths = Counter(len(row.names) for row in rows)
        agreeing, width = max((count, width) for width, count in widths.items())
        header = max(rows, key=lambda row: _matches(row, wanted))
        if not wanted or _matches(header, wanted) < min(2, len(wanted)):
            header = rows[0] if width == 1 else _below_titles(rows)
        score = (_matches(header, wanted), agreeing if width > 1 else 0, width)
        if score > best_score:
            best, best_score = header, score
    return best


def _filled_rows(lines: list[str], separator: str) -> list[Header]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # reported with its line when the body is read
        for cells in reader:
            names = [cell.strip() for cell in cells[: COLUMNS + 1]]  # enough to be refused
            if any(name.strip(SEPARATORS) for name in names):
                rows.append(Header(separator, names, reader.line_num))
    return rows


def _matches(row: Header, wanted: set[str]) -> int:
    return len(wanted.intersection(map(name_key, set(row.names))))


def _below_titles(rows: list[Header]) -> Header:
    """The first row that is not a title: one half empty, or short with a gap below it."""
    filled = [[at for at, name in enumerate(row.names) if name] for row in rows]
    widest = max(filled, key=len)
    for row, below, used in zip(rows, rows[1:], filled, strict=False):
        unnamed_index = used == widest[1:]
        set_apart = len(used) < len(widest) and below.last_line > row.last_line + 1
        if unnamed_index or not (2 * len(used) <= len(widest) or set_apart):
            return row
    return rows[-1]

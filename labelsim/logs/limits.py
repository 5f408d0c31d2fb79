"""The largest input that the readers accept."""

from pathlib import Path

from labelsim.logs.errors import InputError

TABLE_BYTES = 4 * 10**9
JSON_BYTES = 500 * 10**6
UNPACKED_BYTES = 10**9
WORKBOOK_BYTES = 250 * 10**6
SHEET_CELLS = 10_000_000
ROWS = 50_000_000
COLUMNS = 20_000
CELLS = 300_000_000
CLASSES = 10_000
MANY_CLASSES = 100
"""That are kept apart, where none is named as positive."""
LINE_CHARACTERS = 8_000_000


def check_file(path: Path, most_bytes: int) -> None:
    if not path.is_file():
        fault = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError(f"{path} {fault}. Check the path.")
    check_size(path.stat().st_size, most_bytes, "bytes", path)


def check_shape(rows: int, columns: int, source: object) -> None:
    check_size(rows, ROWS, "rows", source)
    check_size(columns, COLUMNS, "columns", source)
    check_size(rows * columns, CELLS, "cells", source)


def too_large(limit: int, unit: str, source: object) -> InputError:
    return InputError(
        f"{source} is past the limit of {limit:,} {unit}. "
        "Split it, or leave out what is not needed."
    )


def check_size(size: int, limit: int, unit: str, source: object) -> None:
    if size > limit:
        raise too_large(limit, unit, source)

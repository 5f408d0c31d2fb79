"""Writing a judgment table for labelsim or for crowd-kit."""

from pathlib import Path
from typing import Literal

import pandas as pd

from labelsim.logs.attached import class_scores, with_unanswered
from labelsim.logs.cells import find_column
from labelsim.logs.errors import InputError
from labelsim.logs.exporting import write_table
from labelsim.logs.files import PARQUET_SUFFIXES, TABLE_SUFFIXES


def write_log(
    table: pd.DataFrame,
    path: str | Path,
    layout: Literal["labelsim", "crowdkit"] = "labelsim",
    *,
    overwrite: bool = False,
) -> list[Path]:
    """Write a judgment table as CSV, Parquet, JSON Lines or a workbook, and return the files.

    The `labelsim` layout keeps every column, and puts the scores of many classes beside it in
    `NAME_scores`. The `crowdkit` layout is `task`, `worker` and
    `label`, with the gold tasks' truths, if any, beside it in `NAME_gt` as `task` and `label`.
    A simulated log looks just like a real one, so an existing file is kept unless `overwrite`.

    >>> judgments = labelsim.read_log("examples/pilot.csv", positive="blast")
    >>> files = labelsim.write_log(judgments, "answers.csv", layout="crowdkit")
    """
    path = Path(path)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(
            f"Cannot write a log as {path}. End the name with {' or '.join(TABLE_SUFFIXES)}."
        )
    if layout == "labelsim":
        files = {path: with_unanswered(table)}
        if (scores := class_scores(table)) is not None:
            files[path.with_stem(f"{path.stem}_scores")] = scores.reset_index()
    elif layout == "crowdkit":
        files = _crowdkit_files(table, path)
    else:
        raise InputError(f"There is no layout {layout!r}. Choose 'labelsim' or 'crowdkit'.")
    for file in files:
        if file.exists() and not overwrite:
            raise InputError(f"{file} exists. Choose another name, or pass overwrite=True.")
    for file, content in files.items():
        _write(content, file)
    return list(files)


def _crowdkit_files(table: pd.DataFrame, path: Path) -> dict[Path, pd.DataFrame]:
    answers = table[[find_column(table, name, "The log") for name in ("task", "worker", "label")]]
    files = {path: answers}
    if "truth" in table:
        # A production task's truth stays out, so that crowd-kit cannot learn from it.
        is_gold = table["truth"].notna() & table.get("gold", True)
        if "reviewed" in table:
            is_gold &= ~table["reviewed"]
        known = table[is_gold].drop_duplicates("task")
        gold = pd.DataFrame({"task": known["task"], "label": _whole(known["truth"])})
        if len(gold):
            files[path.with_stem(f"{path.stem}_gt")] = gold
    return files


def _write(table: pd.DataFrame, path: Path) -> None:
    if "truth" in table and path.suffix.lower() not in PARQUET_SUFFIXES:
        table = table.assign(truth=_whole(table["truth"]))
    write_table(table, path)


def _whole(truth: pd.Series) -> pd.Series:
    """Two classes as 0 and 1, not 0.0 and 1.0. Many stay as they are spelled."""
    return truth if isinstance(truth.dtype, pd.CategoricalDtype) else truth.astype("Int8")

"""Several files as one log, in which a file may be one person's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from labelsim.logs.cells import (
    BLANK,
    combinations,
    distinct,
    files_of,
    listed,
    name_key,
    text,
    varies,
)
from labelsim.logs.layout import RawLog
from labelsim.logs.note_kinds import Dropped
from labelsim.logs.options import FILE, ask, option
from labelsim.logs.shapes.items import COLUMN


def paste(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One platform's tables, end to end. A file lacks the columns that nobody in it filled."""
    spellings: dict[str, str] = {}
    for table in tables.values():
        spellings = {name_key(name): name for name in table.columns} | spellings
    alike = []
    for table in tables.values():
        names = [spellings[name_key(name)] for name in table.columns]
        alike.append(table.set_axis(names, axis=1) if len(set(names)) == len(names) else table)
    word = alike[0].index.name
    return pd.concat(alike, keys=list(tables), names=["file", word])


def join(logs: list[RawLog]) -> RawLog:
    """The answers that were found in several tables, whose indexes name the files."""
    if len(logs) == 1:
        return logs[0]
    first, *rest = (log.columns["task"].index for log in logs)
    index = first.append(rest).set_names(first.names)
    for log in logs:
        if "truth" in log.columns and any("gold" in other.columns for other in logs):
            log.columns.setdefault("gold", text(log.columns["truth"]).ne("").rename("gold"))
    columns = {}
    for role in dict.fromkeys(role for log in logs for role in log.columns):
        parts = [
            log.columns.get(role, pd.Series("", range(len(log.columns["task"])))) for log in logs
        ]
        if len({part.dtype for part in parts}) > 1 or parts[0].dtype.kind not in "biufmM":
            parts = [
                _as_names(part) if role in ("task", "worker") else text(part) for part in parts
            ]
        name = next(log.columns[role].name for log in logs if role in log.columns)
        columns[role] = pd.concat(parts, ignore_index=True).set_axis(index).rename(name)
    return RawLog(
        columns,
        unused=list(dict.fromkeys(name for log in logs for name in log.unused)),
        notes=[note for at, log in enumerate(logs) for note in _own_notes(log, logs[:at])],
        is_form=all(log.is_form for log in logs),
    )


def _own_notes(log: RawLog, earlier: list[RawLog]) -> list[str]:
    said = {note for other in earlier for note in other.notes if not isinstance(note, Dropped)}
    return [note for note in log.notes if note not in said]


def _as_names(cells: pd.Series) -> pd.Series:
    """One file may have `101.0` throughout, where the others have `101`."""
    names = text(cells)
    is_float = names.head(1).str.endswith(".0").all() and names.str.fullmatch(r"(\d+\.0)?").all()
    return names.str.removesuffix(".0") if is_float else names


def owners(files: Sequence[str]) -> Sequence[str]:
    """The shortest names that tell all the log's `files` apart."""
    spellings = (
        [name.partition(", sheet ")[2] for name in files],
        [Path(name).name.partition(".")[0] for name in files],
        [Path(name).stem for name in files],
        [Path(name).parent.name for name in files],
    )
    return next((n for n in spellings if all(n) and len(set(n)) == len(n)), files)


def people_from_files(rows: pd.Index, files: Sequence[str]) -> pd.Series:
    """The owner of each row's file."""
    person = dict(zip(files, owners(files), strict=True))
    own = rows.levels[0] if isinstance(rows, pd.MultiIndex) else files
    people = pd.Categorical.from_codes(files_of(rows), [person[name] for name in own])
    return pd.Series(people, rows, name=FILE)


def check_people(
    log: RawLog, names: Sequence[str], local_ids: bool, separate: bool, source: str
) -> None:
    """Where one name answers the same tasks in several files, it may stand for several people.

    `separate` says that the files are of different projects, so none is a copy of another.
    """
    task, worker = log.columns["task"], log.columns["worker"]
    files = files_of(task.index)
    if worker.name == FILE or not files.any():
        return
    share_a_name = combinations(worker) < combinations(files)
    one_each = local_ids and share_a_name and not varies(worker, files)
    if one_each and separate:
        log.columns["worker"] = people_from_files(task.index, names)
        return
    pairs = pd.factorize(distinct(task)[0].astype(np.int64) << 32 | distinct(worker)[0] - BLANK)[0]
    in_files = pd.Series(files).groupby(pairs)
    again = (in_files.transform("min") != in_files.transform("max")).to_numpy()
    if not again.any():
        return
    said = [log.columns[role][again] for role in ("label", "probability") if role in log.columns]
    when = [log.columns["time"][again]] if "time" in log.columns else []
    # A later export repeats an earlier one's rows, with the same times.
    stamps = (pairs[again], *(when or said))
    copies = combinations(*stamps) < combinations(files[again], *stamps)
    alike = combinations(pairs[again], *said) == combinations(pairs[again])
    if copies and alike and not separate:
        return
    if one_each and not copies:
        log.columns["worker"] = people_from_files(task.index, names)
    elif separate or pd.Series(again).groupby(files).mean().max() > 0.5:
        choices = {option("worker", FILE): "each file is one person's"}
        people = text(worker[again]).unique()
        if worker.name == COLUMN:
            meaning = "each file is one person's, and this is their answer"
            choices = {option("label", name): meaning for name in people[:10]}
            choices["--format wide"] = "each column is one person's, and a first answer counts"
        else:
            choices[option("worker", worker.name)] = "one name is one person; a first answer counts"
        raise ask(
            f"{source}: {listed(people, 3)} answered the same tasks in "
            "several files, so one name may stand for several people. Say who answered:",
            choices,
        )

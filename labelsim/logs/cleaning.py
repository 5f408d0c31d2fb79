"""Turning the cells that a format extracted into the judgment table."""

import numpy as np
import pandas as pd

from labelsim.logs import times
from labelsim.logs.cells import (
    BLANK,
    bad_cell,
    counted,
    listed,
    numbers,
    place,
    quoted,
    release_memory,
    spread,
)
from labelsim.logs.classes import ClassColumn, choose_classes, flags
from labelsim.logs.errors import InputError
from labelsim.logs.formats import plain
from labelsim.logs.formats.protocol import RawLog
from labelsim.logs.gold import Gold
from labelsim.logs.names import Names
from labelsim.logs.sliders import Scale, check_direction, probabilities

COLUMNS = tuple(plain.USUAL)


def clean(
    log: RawLog,
    source: str,
    *,
    positive: object,
    scale: Scale | None,
    gold: Gold | None,
    keep_types: bool,
) -> pd.DataFrame:
    """Build the table, taking each column out of `log` in turn so that its text is freed."""
    cells, notes = log.columns, log.notes
    rows = cells["task"].index
    if rows.empty:
        raise InputError(" ".join([f"{source} has no answers.", *notes, "Check the export."]))
    columns = _read_details(cells, source, has_truth="truth" in cells or gold is not None)

    answers = ClassColumn.read(cells.pop("label"), source) if "label" in cells else None
    truths = [ClassColumn.read(cells.pop("truth"), source)] if "truth" in cells else []
    gold_truths = [ClassColumn.read(gold.truth, gold.source)] if gold else []
    classes = choose_classes(answers, truths + gold_truths, positive, source)
    label = answers.binary(classes.positive_keys) if answers else np.full(len(rows), BLANK, np.int8)
    answered = label != BLANK
    if "probability" in cells:
        name = cells["probability"].name
        probability = probabilities(cells.pop("probability"), scale, source)
        if not np.isnan(probability).all():
            check_direction(label, probability, name, source)
            label = np.where(answered, label, probability > 0.5).astype(np.int8, copy=False)
            columns["probability"], answered = probability, ~np.isnan(probability)
            notes.append(f"Read column {quoted(name)} as the probability of the positive class.")
    columns["label"] = label
    if not answered.any():
        raise InputError(f"{source} has no answers: their column is blank. Name another.")
    if not answered.all():
        what = "slider answer" if "probability" in columns else "answer"
        first = place(rows[~answered].to_series(), 0)
        notes.append(
            f"Dropped {counted((~answered).sum(), 'row')} with no {what} (first: {first})."
        )

    names = {role: Names.read(cells.pop(role), keep_types) for role in list(cells)}
    release_memory()
    task, worker = names["task"], names["worker"]
    task.check_filled(answered, rows, "task", source)
    worker.check_filled(answered, rows, "worker", source)

    truth = np.full(len(task.values), BLANK, np.int8)
    for column in truths:
        _enter_truths(truth, task.codes, column.binary(classes.positive_keys), task, rows, source)
    if gold:
        values = gold_truths[0].binary(classes.positive_keys)
        in_gold = _enter_gold(truth, gold, values, task, notes)
        if "gold" in columns or (truth[~in_gold] != BLANK).any():
            columns["gold"] = columns.get("gold", False) | spread(in_gold, task.codes, False)
    if (truth != BLANK).any() or (truths and keep_types):
        known = np.where(truth == BLANK, np.nan, truth).astype(np.float32)
        columns["truth"] = spread(known, task.codes, np.nan)

    repeated = _repeats(task, worker, answered, columns)
    if len(repeated):
        answered[repeated] = False
        notes.append(
            f"Dropped {counted(len(repeated), 'repeated answer')}: "
            "a person's first answer to a task counts."
        )
    kept = slice(None) if answered.all() else answered
    table = pd.DataFrame(
        {
            role: names.pop(role).of_rows(kept) if role in names else columns.pop(role)[kept]
            for role in COLUMNS
            if role in names or role in columns
        },
        copy=False,
    )
    table.attrs["notes"] = ([classes.note] if answers or truths or gold else []) + notes
    table.attrs["classes"] = {"positive": classes.positive, "negative": classes.negative}
    return table


def _read_details(
    cells: dict[str, pd.Series], source: str, has_truth: bool
) -> dict[str, np.ndarray]:
    """The optional columns of times, counts and flags; a wholly blank one is left out."""
    columns = {}
    for role, read in (("time", times.elapsed), ("duration", times.durations), ("trial", _trials)):
        if role in cells:
            single = cells[role].dtype == np.float32 and role != "trial"
            values = read(cells.pop(role), source)
            values = values.astype(np.float32) if single else values
            if not np.isnan(values).all():
                columns[role] = values
            release_memory()
    if "feedback" in cells:
        remedy = "It says whether the answer was shown; rename it if it means something else."
        columns["feedback"] = flags(cells.pop("feedback"), source, remedy)
    if "gold" in cells:
        marks = cells.pop("gold")
        remedy = f"If it holds the right answers, give --truth {marks.name}."
        columns["gold"] = flags(marks, source, remedy)
        if not has_truth and marks.dtype != bool and columns["gold"].any():
            raise InputError(
                f"{source}: column {marks.name!r} marks gold tasks, but none has their truth. "
                f"Name that column with --truth, or a file with --gold. {remedy}"
            )
    return columns


def _trials(cells: pd.Series, source: str) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return cells.to_numpy()
    values = numbers(cells, source)
    wrong = (np.abs(values - np.round(values)) > 0) | (np.abs(values) >= 2**31)
    if wrong.any():
        raise bad_cell(cells, wrong, source, "is not a count. Correct it, or rename the column.")
    return values if np.isnan(values).any() else values.astype(np.int32)


def _enter_truths(
    truth: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    task: Names,
    rows: pd.Index,
    source: str,
) -> None:
    """Set each task's truth from rows that give one, refusing a task with both truths."""
    known = (values != BLANK) & (codes != BLANK)
    tasks, given = codes[known], values[known]
    earlier = truth[tasks]
    truth[tasks] = given
    conflict = (truth[tasks] != given) | ((earlier != BLANK) & (earlier != given))
    if conflict.any():
        code = tasks[np.argmax(conflict)]
        mine = np.flatnonzero(known & (codes == code))
        others = mine[values[mine] != values[mine[0]]]
        lines = rows.to_series()
        here, there = (others[0], place(lines, mine[0])) if len(others) else (mine[0], "the log")
        raise InputError(
            f"{source}, {place(lines, here)}: the truth of task {quoted(task.values[code])} "
            f"differs from that in {there}. Give each task one truth."
        )


def _enter_gold(
    truth: np.ndarray, gold: Gold, values: np.ndarray, task: Names, notes: list[str]
) -> np.ndarray:
    """Add a gold table's truths, and return which tasks it covers."""
    codes = task.find(gold.task)
    given = values != BLANK
    if not (given & (codes != BLANK)).any():
        raise InputError(
            f"{gold.source} gives a truth for none of the log's tasks. Its tasks begin "
            f"{listed(gold.task.head(3))} and the log's {listed(task.values[:3])}; "
            "name the log's matching column with --task."
        )
    _enter_truths(truth, codes, values, task, gold.task.index, gold.source)
    in_gold = np.zeros(len(truth), bool)
    in_gold[codes[given & (codes != BLANK)]] = True
    if absent := int((given & (codes == BLANK)).sum()):
        notes.append(f"Ignored {counted(absent, 'gold task')} that the log does not have.")
    if others := int((truth[~in_gold] != BLANK).sum()):
        notes.append(
            f"The log has a truth for {counted(others, 'task')} outside the gold table, "
            "used only for scoring unless the log marks them as gold."
        )
    return in_gold


def _repeats(
    task: Names, worker: Names, answered: np.ndarray, columns: dict[str, np.ndarray]
) -> np.ndarray:
    """The rows that are not a person's first answer to their task."""

    def pairs(rows: np.ndarray) -> np.ndarray:
        keys = task.codes[rows].astype(np.int64)
        keys *= len(worker.values)
        keys += worker.codes[rows]
        return keys

    ordered = pairs(answered)
    ordered.sort()
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if len(twice) == 0:
        return twice
    affected = np.zeros(len(task.values), bool)
    affected[twice // len(worker.values)] = True
    rows = np.flatnonzero(spread(affected, task.codes, False) & answered)
    keys = pairs(rows)
    when = [columns[role][rows] for role in ("trial", "time") if role in columns]
    order = np.lexsort([*when, keys])
    return rows[order[1:][np.diff(keys[order]) == 0]]

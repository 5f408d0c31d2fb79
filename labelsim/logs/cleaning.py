"""Turning the cells that a format extracted into the judgment table."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from labelsim.logs import times
from labelsim.logs.attached import attach, attached
from labelsim.logs.cells import (
    BLANK,
    bad_cell,
    counted,
    quoted,
    release_memory,
    sample,
    spread,
)
from labelsim.logs.classes import named_classes
from labelsim.logs.errors import EmptyError, InputError
from labelsim.logs.layout import USUAL, RawLog
from labelsim.logs.many_classes import ManyClasses, choose_any_classes
from labelsim.logs.names import Names
from labelsim.logs.note_kinds import Dropped
from labelsim.logs.notes import on_columns, on_unanswered
from labelsim.logs.numerals import numbers
from labelsim.logs.options import Options, ask, option
from labelsim.logs.scores import ScoreTable, gather_scores, has_score
from labelsim.logs.sliders import Scale, check_direction, describes_task, probabilities
from labelsim.logs.ticks import ClassColumn, flags
from labelsim.logs.truth_tables import TruthTable
from labelsim.logs.truths import gather_truths

COLUMNS = tuple(USUAL)


def clean(
    log: RawLog,
    source: str,
    options: Options,
    *,
    scale: Scale | None,
    tables: list[TruthTable],
    scores: ScoreTable | None,
    keep_types: bool,
) -> pd.DataFrame:
    """Build the table, taking each column out of `log` in turn so that its text is freed."""
    cells, notes = log.columns, log.notes
    rows = cells["task"].index
    if rows.empty:
        raise EmptyError(f"{source} has no answers but the ground truth. Check the export.")
    origins = {role: str(cells[role].name) for role in COLUMNS if role in cells}
    columns = _read_details(log, source)
    if "gold" in cells:
        has_truth = "truth" in cells or any(table.mark == "gold" for table in tables)
        columns["gold"] = _read_gold(cells.pop("gold"), has_truth, source)
    named = named_classes(options)
    answers = ClassColumn.read(cells.pop("label"), source, named) if "label" in cells else None
    probability = _read_slider(log, scale, options, answers is not None, source)
    truths = [ClassColumn.read(cells.pop("truth"), source, named)] if "truth" in cells else []
    separate = [(table, ClassColumn.read(table.truth, table.source, named)) for table in tables]
    worded = truths + [column for table, column in separate if not table.is_binary]
    as_text = keep_types and answers is not None and not answers.are_numbers
    own_score = cells.pop("score", None)
    names = _read_names(log, keep_types, source)
    task, worker = names["task"], names["worker"]
    release_memory(len(rows))

    if probability is None and not (answers and answers.spellings):
        raise InputError(f"{source} has no answers: their column is blank. Name another.")
    try:
        scored = scores.by_class if scores else ()
        if options.probability or options.slider:
            options = replace(options, classes="two")
        classes = choose_any_classes(answers, worded, scored, options, log.is_form, source)
    except InputError:
        if answers:  # a row of totals is a better cause to give than its odd class
            worker.check_filled(answers.binary(()) != BLANK, "worker", source)
        raise
    label = classes.labels(answers) if answers else np.full(len(rows), BLANK, np.int8)
    is_unasked = answers and not (options.probability or options.slider)
    if isinstance(classes, ManyClasses) and probability is not None:
        notes.append(f"Left out {quoted(origins['probability'])}: a slider needs two classes.")
        probability = None
    if is_unasked and probability is not None and describes_task(task.codes, label, probability):
        notes.append(f"Left out {quoted(origins['probability'])}, which is one number for a task.")
        probability = None
    if probability is not None:
        check_direction(label, probability, origins["probability"], source)
        label, columns["probability"] = _label_and_slider(label, probability, notes)
    columns["label"], answered = label, label != BLANK
    score, task = gather_scores(own_score, scores, classes, task, notes, source)
    names["task"], waiting = task, _waiting(score, task, answered, notes)
    in_use = answered | spread(waiting, task.codes, False) if waiting.any() else answered
    notes += on_unanswered(answers if probability is None else None, in_use, rows)
    if not answered.any():
        raise InputError(f"{source} has no answers. {notes[-1]} Check --skip and the export.")
    task.check_filled(answered, "task", source)
    worker.check_filled(answered, "worker", source)

    by_task = gather_truths(truths, separate, classes, task, columns, notes, source)
    if ((truth := by_task.pop("truth")) != BLANK).any() or (truths and keep_types):
        by_task["truth"] = np.where(truth == BLANK, np.nan, truth).astype(np.float32)
    if score is not None and score.ndim == 1:
        by_task["score"] = score
    columns |= {role: spread(values, task.codes, 0) for role, values in by_task.items()}

    revised = options.revised and "shown" in columns
    repeated, afresh = _repeats(task, worker, answered, columns, revised)
    if len(repeated):
        answered[repeated] = False
        notes.append(
            Dropped(
                "Dropped {}: a person's first answer to a task counts"
                + (
                    ", but for half of the tasks their answer after the suggestion."
                    if revised
                    else "."
                ),
                counted(len(repeated), "repeated answer"),
            )
        )
    kept = slice(None) if answered.all() else answered
    took = [classes.note(answers.tally(kept) if answers else Counter())]
    if scores:
        origins.pop("score", None)
    origins = {role: name for role, name in origins.items() if role in names or role in columns}
    sizes = task.count(kept), worker.count(kept)
    table = pd.DataFrame(
        {
            role: names.pop(role).of_rows(kept) if role in names else columns.pop(role)[kept]
            for role in COLUMNS
            if role in names or role in columns
        },
        copy=False,
    )
    for role in ("time", "duration", "trial"):
        if role in table and table[role].isna().all():
            del table[role], origins[role]
    if "trial" in table and table["trial"].dtype.kind == "f" and not table["trial"].hasnans:
        table["trial"] = table["trial"].astype(np.int32)
    read = on_columns(len(table), *sizes, origins, log.unused)
    table.attrs["notes"] = [*(took if answers or truths or tables else []), read, *notes]
    if afresh:
        table.attrs["answered_again"] = afresh
    if waiting.any():
        tasks = {role: by_task[role][waiting] for role in COLUMNS if role in by_task}
        named_tasks = {"task": task.values.filter(waiting).to_pandas()}
        attach(table, "unanswered", pd.DataFrame(named_tasks | tasks))
    if isinstance(classes, ManyClasses):
        _spell_classes(table, classes, as_text)
        if score is not None and score.ndim == 2:
            columns_of = [f"p_{name}" for name in classes.names.values()]
            index = pd.Index(task.values.to_pandas(), name="task")
            attach(table, "class_scores", pd.DataFrame(score, index, columns_of).dropna())
        return table
    positive = list(classes.positive.values())
    table.attrs["classes"] = {
        "positive": positive if len(options.positive) > 1 else positive[0],
        "negative": sorted(classes.negative.values()),
    }
    return table


def _spell_classes(table: pd.DataFrame, classes: ManyClasses, as_text: bool) -> None:
    for frame in (table, attached(table, "unanswered")):
        for role in ("label", "truth", "score"):
            if frame is not None and role in frame:
                frame[role] = classes.column(frame[role].to_numpy(), as_text)
    table.attrs["classes"] = {"all": table["label"].cat.categories.tolist()}


def _label_and_slider(
    label: np.ndarray, probability: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each of the two stands in for the other, where only one was given."""
    on_slider = ~np.isnan(probability)
    if (plain := ~on_slider & (label != BLANK)).any():
        answers = counted(plain.sum(), "answer")
        notes.append(f"Took {answers} with a label and no slider as probability 0 or 1.")
        probability = np.where(plain, label, probability)
    return np.where((label == BLANK) & on_slider, probability > 0.5, label), probability


def _waiting(
    score: np.ndarray | None, task: Names, answered: np.ndarray, notes: list[str]
) -> np.ndarray:
    """Per task: whether it has a score and no answer."""
    if score is None:
        return np.zeros(len(task.values), bool)
    has_answer = np.zeros(len(score) + 1, bool)
    has_answer[task.codes[answered]] = True
    scored, has_answer = has_score(score), has_answer[:-1]
    for tasks, what in (
        (has_answer & ~scored, "answers and no score"),
        (scored & ~has_answer, "a score and no answer"),
    ):
        if tasks.any():
            first = quoted(task.values[np.argmax(tasks)])
            notes.append(f"Kept {counted(tasks.sum(), 'task')} with {what} (the first is {first}).")
    return scored & ~has_answer


def _read_slider(
    log: RawLog, scale: Scale | None, options: Options, has_labels: bool, source: str
) -> np.ndarray | None:
    if "probability" not in log.columns:
        return None
    cells = log.columns.pop("probability")
    try:
        values = probabilities(cells, scale, options.skip, source)
    except InputError as fault:
        if options.probability or options.slider or not has_labels:
            raise
        if not any(character.isdigit() for cell in sample(cells) for character in cell):
            log.notes.append(_left_out("probability", fault))
            return None
        raise InputError(
            f"{fault} If it is no slider, add {option('ignore', cells.name)}"
        ) from None
    return None if np.isnan(values).all() else values


def _read_names(log: RawLog, keep_types: bool, source: str) -> dict[str, Names]:
    names = {}
    for role in list(log.columns):
        try:
            names[role] = Names.read(log.columns.pop(role), source, keep_types)
        except InputError as fault:
            if role in ("task", "worker"):
                raise
            log.notes.append(_left_out(role, fault))
    return names


def _read_details(log: RawLog, source: str) -> dict[str, np.ndarray]:
    """The columns of times, counts and flags. No label needs them, so they never stop the work."""
    readers = {"time": times.elapsed, "duration": times.durations, "trial": _trials}
    readers["miss_weight"] = numbers
    columns = {}
    for role, read in (readers | dict.fromkeys(("feedback", "reviewed", "shown"), flags)).items():
        if role in log.columns:
            single = log.columns[role].dtype == np.float32 and role in ("time", "duration")
            try:
                values = read(log.columns.pop(role), source)
            except InputError as fault:
                log.notes.append(_left_out(role, fault))
                continue
            columns[role] = values.astype(np.float32) if single else values
            release_memory(len(values))
    return columns


def _left_out(role: str, fault: InputError) -> str:
    return f"Left out the {role} column. {fault}"


def _read_gold(marks: pd.Series, has_truth: bool, source: str) -> np.ndarray:
    try:
        gold = flags(marks, source)
    except InputError as fault:
        problem = str(fault)
    else:
        if has_truth or marks.dtype == bool or not gold.any():
            return gold
        problem = (
            f"{source}: column {marks.name!r} marks gold tasks, but none has their truth. "
            "Name that column with --truth, or a file with --gold."
        )
    raise ask(
        f"{problem} If it is no mark of gold tasks, say what it is:",
        {option("truth", marks.name): "the right answers", option("ignore", marks.name): "neither"},
    )


def _trials(cells: pd.Series, source: str) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return cells.to_numpy()
    values = numbers(cells, source)
    wrong = (np.abs(values - np.round(values)) > 0) | (np.abs(values) >= 2**31)
    if wrong.any():
        raise bad_cell(cells, wrong, source, "is not a count.")
    return values


def _repeats(
    task: Names, worker: Names, answered: np.ndarray, columns: dict[str, np.ndarray], revised: bool
) -> tuple[np.ndarray, int]:
    """The rows that are not a person's first answer to their task, and how many are no copies."""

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
        return twice, 0
    affected = np.zeros(len(task.values), bool)
    affected[twice // len(worker.values)] = True
    rows = np.flatnonzero(spread(affected, task.codes, False) & answered)
    keys = pairs(rows)
    when = [columns[role][rows] for role in ("shown", "trial", "time") if role in columns]
    if revised:
        when.append(columns["shown"][rows] ^ (task.codes[rows] % 2 != worker.codes[rows] % 2))
    order = np.lexsort([*when, keys])
    repeated = rows[order[1:][np.diff(keys[order]) == 0]]
    said = [columns[role][rows] for role in ("label", "probability") if role in columns]
    copies = pd.DataFrame(dict(enumerate([keys, *when, *said]))).duplicated().sum()
    return repeated, len(repeated) - int(copies)

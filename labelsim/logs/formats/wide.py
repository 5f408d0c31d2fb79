"""A row for each task and a column for each worker, as in cleanlab and MACE; or the reverse."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from labelsim.logs.cells import find_column, known_column, listed, place, text
from labelsim.logs.class_spellings import class_key
from labelsim.logs.errors import EmptyError, InputError
from labelsim.logs.layout import USUAL, Layout, key, shown
from labelsim.logs.note_kinds import ReadAs
from labelsim.logs.options import FILE, Options, ask, option
from labelsim.logs.shapes import workers
from labelsim.logs.shapes.items import CELLS, COLUMN, families, melt
from labelsim.logs.shapes.tasks import add_named_task
from labelsim.logs.shapes.workers import measures, names_rows, values_in

HEADER = ()

_MOST_CLASSES = 20
_PAIRED = 10
_PERSON = re.compile(
    r"(user|respondent|participant|coder|judge|labell?er|reviewer|person)(id|name)?"
)
_MAYBE_PERSON = re.compile(r"name|mail|user|respondent|participant", re.IGNORECASE)
_ITEM = re.compile(r"(img|image|photo|item|task|text|tweet|q|question)\d+|[^@]*\.\w{3,4}")
_TOTAL = re.compile(r"(grand)?totals?:?|sum|average|mean")


@dataclass(frozen=True)
class _Columns:
    row_names: str | None
    truth: str | None
    answers: list[str]
    doubtful: list[str]
    """Among `answers`, those that may well be something else."""
    others: list[str]


def recognises(table: pd.DataFrame, options: Options) -> bool:
    """Each row has a name of its own, and several columns draw on the same few values."""
    if len(options.workers) > 1:
        return True
    if options.task and not known_column(table, options.task):
        return False
    if options.answer or options.worker == FILE or _has_long_names(table, options):
        return False
    columns = _sorted(table, options, "The log", is_wide=False)
    if columns.row_names is None:
        named_apart = not columns.others and not _has_pairs(
            table, columns.doubtful, columns.answers
        )
    else:
        named_apart = names_rows(table[columns.row_names])
    unlike_label = [name for name in columns.answers if key(name) not in USUAL["label"]]
    return named_apart and len(unlike_label) >= 2 and not _has_pairs(table, columns.others)


def _has_long_names(table: pd.DataFrame, options: Options) -> bool:
    numbered = set(map(key, families(table.columns)))
    if numbered & {*USUAL["label"]} and numbered & {*USUAL["task"], *USUAL["worker"]}:
        return True
    has_task = options.task or known_column(table, *USUAL["task"])
    return bool((has_task and _people(table, options)) or known_column(table, "probability"))


def _has_pairs(table: pd.DataFrame, columns: list[str], partners: Sequence[str] = ()) -> bool:
    """Two columns that tell the rows apart only together are a task and a worker."""
    first = [name for name in columns[:_PAIRED] if not names_rows(table[name])]
    second = [name for name in partners[:_PAIRED] if not names_rows(table[name])] or first
    return any(names_rows(table[a], table[b]) for a in first for b in second if a != b)


def describe(table: pd.DataFrame, options: Options, source: str) -> Layout:
    if table.empty:
        raise EmptyError(f"{source} has no answers. Check the export.")
    whole = Layout(table, {})
    add_named_task(whole, options.task)
    table, people = whole.table, _people(table, options)
    columns = _sorted(table, options, source, is_wide=True)
    _check_no_totals(table, columns, source)
    is_long = len(columns.answers) < 2 and (
        columns.doubtful or _has_pairs(table, columns.others, list(table.columns))
    )
    if not columns.answers or options.answer or is_long:
        raise InputError(
            f"{source}: a wide table has a column of answers for each worker, and takes no "
            "--label or --probability; for sliders, give --scale. If each row is one answer, "
            "leave --format out."
        )
    if not (people or options.task or options.workers or known_column(table, *USUAL["task"])):
        _check_rows_are_tasks(table, columns, source)
    if columns.doubtful:
        raise _which_are_answers(table, columns, people is not None, source)

    rows, names, cells = melt(table, columns.answers)
    classes = values_in(cells)
    if len(classes) == 2 and not (people or options.workers):
        _check_columns_are_people(table, columns, source)
    if len(classes) == 1:
        rows, names, cells = melt(table, columns.answers, keep_blanks=True)  # perhaps tick boxes
    row_names = columns.row_names or "(row)"
    by_row, by_column = ("worker", "task") if people else ("task", "worker")
    layout = Layout(
        table[[name for name in (columns.row_names, columns.truth) if name]].iloc[rows],
        {by_row: [row_names], by_column: [COLUMN], "truth": [columns.truth or "truth"]},
        questions=[CELLS],
        left_out=columns.others,
        notes=[ReadAs("Read a column for each {}: {}.", by_column, listed(columns.answers))],
    )
    layout.put(COLUMN, names)
    layout.put(CELLS, cells)
    if columns.row_names is None:
        files = isinstance(table.index, pd.MultiIndex)  # each numbers its own rows
        layout.put(row_names, [f"{table.index[0][0]}/{row}" for row in rows] if files else rows)
        layout.notes.append("No column names the tasks, so they are numbered by row, from 0.")
    if classes == {"0", "1"} and not options.positive:
        layout.notes.append(
            "cleanlab numbers classes alphabetically: if 0 is the one to find, use --positive 0."
        )
    return layout


def _people(table: pd.DataFrame, options: Options) -> str | None:
    """The column that names a person for each row, as in a form's responses."""
    return known_column(table, *([options.worker] if options.worker else USUAL["worker"]))


def _sorted(table: pd.DataFrame, options: Options, source: str, is_wide: bool) -> _Columns:
    """In a table that `is_wide` for sure, sliders or many classes will do for lack of a few."""
    task = find_column(table, options.task, source) if options.task else None
    task = _people(table, options) or task or known_column(table, *USUAL["task"])
    truth = known_column(table, *([options.truth] if options.truth else USUAL["truth"]))
    rest = [name for name in table.columns.tolist() if name not in (task, truth)]
    doubtful: list[str] = []
    if len(options.workers) > 1:
        answers = [find_column(table, name, source) for name in options.workers]
    else:
        skipped = set(map(class_key, options.skip))
        named = [n for n in rest if n != "Unnamed: 0" and key(n) != "id"]
        values = {name: values_in(table[name]) - skipped for name in named}
        answers = []
        if not options.slider:
            answers, doubtful = workers.with_choices(table, values, _MOST_CLASSES)
        if not answers and (is_wide or options.slider):
            answers = workers.with_numbers(values)
        if not answers and is_wide and not options.slider:
            answers, doubtful = workers.with_choices(table, values, workers.MOST_SEEN)
        likely = [name for name in answers if name not in doubtful]
        doubtful += workers.unlike_the_rest(table, likely, named)
        empty = {name for name in doubtful if not values[name]}  # nothing turns on those
        answers, doubtful = (
            [name for name in dict.fromkeys(names) if name not in empty]
            for names in (answers + doubtful, doubtful)
        )
    taken = set(answers)
    others = [name for name in rest if name not in taken]
    if task is None:
        naming = [name for name in others if names_rows(table[name]) and not measures(table[name])]
        task = min(naming, key=lambda name: not key(name).endswith("id"), default=None)
    return _Columns(task, truth, answers, doubtful, [name for name in others if name != task])


def _check_no_totals(table: pd.DataFrame, columns: _Columns, source: str) -> None:
    last = table.tail(1)
    if columns.row_names and _TOTAL.fullmatch(key(text(last[columns.row_names]).iloc[0])):
        above = table.head(-1)
        if any(values_in(last[name]) - values_in(above[name]) for name in columns.answers):
            raise InputError(f"{source}, {place(last.index, 0)} is a row of totals. Remove it.")


def _check_rows_are_tasks(table: pd.DataFrame, columns: _Columns, source: str) -> None:
    """A survey's responses have a row for each person, and a column for each item."""
    are_items = all(_ITEM.fullmatch(key(name)) for name in columns.answers)
    described = list(filter(None, (columns.row_names, *columns.others)))
    named = [name for name in described[:1] if _PERSON.fullmatch(key(name))]
    if are_items or known_column(table, "timestamp"):
        named += filter(_MAYBE_PERSON.search, described)
    if named:
        values = shown(table[named[0]])
        raise ask(
            f"{source}: cannot tell whether a row is a person or a task. Say what {named[0]!r} "
            f"({values}) names:",
            {
                option("worker", named[0]): "a person, and each column is a task",
                option("task", named[0]): "a task, and each column is a person",
            },
        )


def _check_columns_are_people(table: pd.DataFrame, columns: _Columns, source: str) -> None:
    answers = columns.answers
    if columns.row_names and workers.may_be_questions(table, answers):
        one_person = f"{option('task', columns.row_names)} {option('worker', FILE)}"
        choices = {f"{option('label', name)} {one_person}": "one question" for name in answers[:10]}
        raise ask(
            f"{source}: the columns {listed(answers)} hardly agree with one another, so they may "
            "be different questions and not different people. Say which they are:",
            choices | {option("worker", *answers): "each column is one person's"},
        )


def _which_are_answers(
    table: pd.DataFrame, columns: _Columns, by_person: bool, source: str
) -> InputError:
    doubts = "; ".join(f"{name!r} has {shown(table[name])}" for name in columns.doubtful[:6])
    choices = {option("ignore", *columns.doubtful): "no, leave out"}
    if not by_person:
        if len(columns.doubtful) == 1:
            choices[option("truth", *columns.doubtful)] = "no, it holds the right answers"
        if len(columns.doubtful) > 1:
            choices[option("worker", *columns.doubtful)] = "yes, and no other column does"
        choices[option("worker", *columns.answers)] = "yes"
    return ask(
        f"{source}: cannot tell whether {listed(columns.doubtful)} is like the other columns, and "
        f"holds one {'task' if by_person else 'worker'}'s answers ({doubts}). Say whether it does:",
        choices,
    )

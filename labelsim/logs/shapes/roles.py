"""Giving each role its column: the steps in order, from a format's layout to the raw answers."""

import re
from collections.abc import Iterator, Sequence, Set

import numpy as np
import pandas as pd

from labelsim.logs.cells import (
    combinations,
    counted,
    files_of,
    known_column,
    listed,
    name_key,
    quoted,
    sample,
    text,
    varies,
)
from labelsim.logs.class_spellings import NO, YES, class_key
from labelsim.logs.errors import EmptyError, InputError
from labelsim.logs.layout import USUAL, Layout, RawLog
from labelsim.logs.note_kinds import Dropped
from labelsim.logs.options import FILE, Options, ask, option
from labelsim.logs.shapes.files import people_from_files
from labelsim.logs.shapes.items import has_role
from labelsim.logs.shapes.questions import OPTIONS, choose_question
from labelsim.logs.shapes.tasks import (
    add_named_task,
    check_answered_once,
    check_not_too_coarse,
    check_task,
)
from labelsim.logs.ticks import UNTICKED, flags

_THROWN_OUT = {
    "AssignmentStatus": ("assignment", {"rejected"}),
    "ASSIGNMENT:status": ("row", {"rejected", "skipped", "expired", "active"}),
    "_tainted": ("judgment", YES),
}
"""Columns that mark work which does not count. They keep their names in a table cut from one."""
_STATUS = re.compile(r"(review|approval|assignment|annotation|submission)?(status|state)|review")
_FLAG = re.compile(r"(is|was)?(rejected|tainted|cancell?ed|skipped)")
_APPROVAL = re.compile(r"(is|was)?(approved|accepted)")


def extract(
    layout: Layout, options: Options, files: Sequence[str], source: str
) -> tuple[RawLog, bool]:
    """The raw answers, and whether their files are of separate projects.

    `files` names all the log's files, since among several a file may be one person's.
    """
    if len(options.workers) > 1:
        raise InputError(f"{source} has a row for each answer, so give --worker only once.")
    _drop_thrown_out(layout, options)
    if not len(layout.table):
        dropped = [note for note in layout.notes if isinstance(note, Dropped)]
        raise EmptyError(" ".join([f"{source} has no answers.", *dropped, "Check the export."]))
    names = _choose_columns(layout, options, len(files) > 1, source)
    if layout.is_form and "worker" in names:  # a row of totals or remarks is no empty form
        said = [layout.table[names[r]] for r in ("worker", "label", "probability") if r in names]
        layout.drop(np.all([text(cells) == "" for cells in said], axis=0), "row", "with no worker")
    if layout.asked and (chosen := _parts(names) & set(layout.questions)):
        asked = f"{layout.asked}:" + text(layout.table[layout.asked])
        if asked.isin(chosen).any():
            layout.drop(~asked.isin(chosen), "row", "on another question")
    separate = layout.is_form and check_task(layout, names, options.task is not None, source)
    if not layout.is_form and options.task is None:
        check_not_too_coarse(layout, names, source)
    if options.task is None:
        check_answered_once(layout.table, names, source)
    if reference := layout.usual_column("reference"):
        _take_references(layout, names, reference, options, source)

    columns = {role: layout.table[name] for role, name in names.items()}
    if "worker" not in columns:
        columns["worker"] = people_from_files(layout.table.index, files)
    listed_columns = dict.fromkeys(
        [*layout.questions, *layout.undecided, *layout.inputs, *layout.left_out]
    )
    unused = [name for name in listed_columns if name not in _parts(names)]
    return RawLog(columns, unused, layout.notes, layout.is_form), separate


def _parts(names: dict[str, str]) -> set[str]:
    """The columns in use, among them the options that were made into one question."""
    return {*names.values(), *(part for name in names.values() for part in name.split(OPTIONS))}


def _drop_thrown_out(layout: Layout, options: Options) -> None:
    marks = {known_column(layout.table, name): mark for name, mark in _THROWN_OUT.items()}
    marks |= {name: mark for name, mark in _own_marks(layout, options) if name not in marks}
    for column, (noun, statuses) in marks.items():
        if column:
            cells = text(layout.table[column])
            found = [value for value in sorted(cells.unique()) if class_key(value) in statuses]
            status = f"with the status {' or '.join(found)}"
            flag = f"marked {column.strip('_').lower()}"
            layout.drop(cells.isin(found), noun, flag if statuses is YES else status)


def _own_marks(layout: Layout, options: Options) -> Iterator[tuple[str, tuple[str, Set[str]]]]:
    """A project's own columns for rejected work. One that is alike within tasks is the item's."""
    task = layout.column_for("task", options)
    named = set(map(name_key, options.columns().values()))
    has_answers = layout.questions or options.answer
    for name in layout.undecided if task and has_answers else ():
        key = name_key(name)
        for pattern, marks in ((_FLAG, YES), (_APPROVAL, NO), (_STATUS, {"rejected"})):
            is_mark = pattern.fullmatch(key) and key not in named
            if is_mark and varies(layout.table[name], layout.table[task]):
                yield name, ("row", marks)


def _choose_columns(layout: Layout, options: Options, several: bool, source: str) -> dict[str, str]:
    named = {role: name for role, name in options.columns().items() if name != FILE}
    for role in ("task", "worker", "truth"):
        own = layout.matching(role, named[role]) if role in named else [layout.usual_column(role)]
        layout.undecided[:] = [name for name in layout.undecided if name not in own]
    lone = options.worker == FILE or several or layout.lone_person
    needed = [role for role in ("task", "worker") if role not in named]
    needed = [role for role in needed if role == "task" or not lone]
    if not any(has_role(name, options) for name in layout.undecided):
        _check_present(layout, needed, source)  # else the items bring their own

    names = {}
    if options.answer or layout.questions or not layout.usual_column("probability"):
        question = choose_question(layout, options, source)
        is_number = question in layout.sliders and not (options.label and options.positive)
        is_slider = not options.label if options.probability else is_number
        names["probability" if is_slider else "label"] = question
    add_named_task(layout, options.task)
    _check_present(layout, needed, source)
    for role in USUAL:
        if role in named and role not in names and (role != "label" or "probability" not in names):
            names[role] = layout.named_column(role, named[role], source)
    for role in USUAL:
        found = layout.usual_column(role, names.get("label", ""))
        if found and role not in names and found not in names.values():
            names[role] = found
    for role in {"score", "shown"} - names.keys() if layout.is_form else ():
        # A platform carries them among a task's inputs, as `Input.score` or `data.score`.
        carried = set(layout.inputs).intersection(layout.matching(role, role)) - {*names.values()}
        if len(carried) == 1:
            names[role] = carried.pop()
    if options.worker == FILE:
        names.pop("worker", None)
    if "task" not in names:
        raise layout.ask(f"{source} has no task column", "task", layout.undecided)
    if options.slider and "probability" not in names:
        names["probability"] = names.pop("label")
    if layout.is_form and "truth" not in names:
        names.pop("gold", None)  # the platform's gold is for another question
    return names


def _check_present(layout: Layout, roles: list[str], source: str) -> None:
    for role in roles:
        if layout.usual_column(role) is None:
            columns = [*layout.undecided, *layout.inputs]
            likely = _could_name(layout.table, columns[:50], role) or columns
            choices = {option(role, name): layout.shown(name) for name in likely[:11]}
            if role == "worker":
                choices[option("worker", FILE)] = "the whole file is one person's"
            raise ask(
                f"{source} has no {role} column among {listed(layout.table.columns)}. If each "
                f"worker has a column, give --format wide; else name it with --{role}:",
                choices,
            )


def _could_name(table: pd.DataFrame, columns: list[str], role: str) -> list[str]:
    """The columns that have a name on every row, but for row numbers on which files disagree."""
    cells = {name: written for name in columns if (written := text(table[name])).ne("").all()}
    said = {name: set(map(class_key, sample(cells[name]))) for name in cells}
    naming = [name for name in cells if not said[name] <= {"yes", "no", "true", "false", UNTICKED}]
    files = files_of(table.index)
    if role != "task" or not files.any():
        return naming
    counters = [name for name in naming if all(map(str.isdigit, said[name]))]
    items = [
        cells[name]
        for name in naming
        if name not in counters and combinations(files, cells[name]) == len(table) > len(said[name])
    ]
    wrong = {n for n in counters for c in items if varies(c, cells[n]) or varies(cells[n], c)}
    return [name for name in naming if name not in wrong]


def _take_references(
    layout: Layout, names: dict[str, str], marks: str, options: Options, source: str
) -> None:
    """An answer that is marked as the ground truth gives its task's truth, and is no vote."""
    table = layout.table
    marked = flags(table[marks], source)
    if not marked.any():
        return
    use = "neither as answers nor as truth, which needs a choice or comes from --truth"
    choices = [name for name in layout.questions if name not in layout.sliders]
    question = names.get("label", choices[0] if len(choices) == 1 else None)
    if question and not options.truth:
        tasks = text(table[names["task"]])
        said = text(table[question])[marked]
        truths = pd.Series(
            said.replace("", UNTICKED if layout.is_form else "").array, tasks[marked]
        )
        keys = truths[~truths.isin(["", UNTICKED])].map(class_key)
        if len(torn := keys.groupby(level=0).nunique().loc[lambda count: count > 1]):
            raise InputError(
                f"{source}: the ground-truth annotations of task {quoted(torn.index[0])} disagree "
                f"({listed(truths[torn.index[0]])}). Keep one as the ground truth."
            )
        truths = truths.sort_values(key=lambda cells: cells.isin(["", UNTICKED]), kind="stable")
        names["truth"], use = "(ground truth)", "as truth, not as answers"
        layout.put(names["truth"], tasks.map(truths[~truths.index.duplicated()]))
    layout.table = layout.table[~marked]
    layout.notes.append(f"Used {counted(marked.sum(), 'ground-truth annotation')} {use}.")

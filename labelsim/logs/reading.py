"""Reading a real or simulated log into the judgment table."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import pandas as pd

from labelsim.collector import collecting_rarely
from labelsim.logs.attached import class_scores, own_attrs, with_unanswered
from labelsim.logs.cells import known_column, listed, name_key, spelled, suggestion
from labelsim.logs.class_spellings import class_key
from labelsim.logs.classes import Classes
from labelsim.logs.cleaning import COLUMNS, clean
from labelsim.logs.errors import EmptyError, InputError
from labelsim.logs.formats import FORMATS, label_studio, label_studio_csv, plain, prodigy, wide
from labelsim.logs.header import check_has_header
from labelsim.logs.layout import USUAL, Format, RawLog
from labelsim.logs.note_kinds import ReadAs
from labelsim.logs.options import Opening, Options
from labelsim.logs.scores import read_scores
from labelsim.logs.shapes import files, nesting
from labelsim.logs.shapes.roles import extract
from labelsim.logs.sliders import Scale
from labelsim.logs.sources import Source, Sources, as_list, name_of, open_table
from labelsim.logs.truth_tables import Mark, each_table, read_truths

OneOrMore: TypeAlias = str | int | Iterable[str | int] | None


@collecting_rarely()
def read_log(
    source: Sources,
    *,
    task: str | None = None,
    worker: OneOrMore = None,
    label: str | None = None,
    probability: str | None = None,
    scale: Scale | None = None,
    truth: str | None = None,
    ignore: OneOrMore = None,
    positive: OneOrMore = None,
    negative: OneOrMore = None,
    skip: OneOrMore = None,
    classes: Literal["two", "auto", "many"] = "two",
    gold: Source | pd.Series | None = None,
    reviews: Sources | pd.Series | None = None,
    scores: Source | pd.Series | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: OneOrMore = None,
    header: bool | None = None,
    revised: bool = False,
) -> pd.DataFrame:
    """Read a file, a DataFrame or a list of them as the judgment table: a row for each answer.

    `task`, `worker`, `label`, `probability` and `truth` name columns, and `ignore` those to leave
    out. `scale` gives a slider's ends, as in "0-100". `positive` is the class or classes to find,
    and `skip` the words that mean no answer; all others count as negative, as `negative` confirms
    of a doubtful one. `gold` is a separate table of tasks and truths, and `reviews` is one or a
    list with an expert's truths of production tasks. `scores` has a model's output: `task` and
    `score`, or `task` and a `p_CLASS` for each class. `format`, `encoding`, `sheet` and `header`
    say what was not recognised about the files. Where people answered before and after a
    suggestion was `shown`, `revised` keeps the second answer of every other pair, as `fit` needs.

    With `classes="auto"` and no `positive`, three or more classes are kept apart: `label` and
    `truth` are then categorical, and `attrs["classes"]["all"]` lists them. "many" keeps them apart
    even where one could mean no answer, as in yes, no and maybe.

    The result's `attrs["notes"]` says what was read and what was left out, and `attrs["classes"]`
    has the log's spelling of the `positive` class (a list if several were named) and the
    `negative` ones. Tasks with a score and no answer are in `attrs["unanswered"].table`.

    >>> judgments = labelsim.read_log("examples/pilot.csv", positive="blast")
    >>> notes = judgments.attrs["notes"]
    """
    sources, name = as_list(source), name_of(source)
    frame = sources[0] if len(sources) == 1 and isinstance(sources[0], pd.DataFrame) else None
    sources = [with_unanswered(one) if isinstance(one, pd.DataFrame) else one for one in sources]
    options = Options(
        *(task, _several(worker), label, probability, truth, scale is not None),
        *(_several(positive), _several(negative), _several(skip), revised, classes),
    )
    if classes not in ("two", "auto", "many"):
        raise InputError(f"--classes is {classes!r}. Give two, many or auto.")
    if classes == "many" and (options.positive or probability or options.slider):
        raise InputError("--classes many takes no --positive or slider. Leave one of them out.")
    if frame is not None and "all" in frame.attrs.get("classes", ()):  # read before, as many
        options = replace(options, classes="two" if classes == "two" else "many")
        scores = class_scores(frame) if scores is None else scores
    earlier = frame.attrs if frame is not None and _was_read(frame) else {}
    if frame is not None and earlier:
        options = _not_yet_applied(options, earlier["classes"], list(frame.columns))
    formats = list(FORMATS.values()) if format is None else [_format_called(format)]
    opening = Opening(encoding, header, is_json=formats in ([label_studio], [prodigy]))
    tables = _open(sources, opening, _several(sheet), formats, options)
    _leave_out(tables, _several(ignore), name)

    separate: dict[Mark, Any] = {"gold": gold, "reviewed": reviews}
    given = [(mark, table) for mark, some in separate.items() for table in each_table(some)]
    separate_truth = None
    if given and truth and not any(known_column(table, truth) for table in tables.values()):
        separate_truth, options = truth, replace(options, truth=None)
    log = _extract(tables, formats, options, name, is_told=format is not None)
    task_names = (str(log.columns["task"].name), *([task] if task else []))
    truths = [
        read_truths(table, mark, task_names, separate_truth, Opening(encoding))
        for mark, table in given
    ]
    scored = None if scores is None else read_scores(scores, task_names, Opening(encoding))
    applied = bool(earlier) and not options.positive
    if applied:
        truths = [table.recoded(earlier["classes"]) for table in truths]
        scored = scored and replace(scored, classes=Classes.as_named(earlier["classes"]))
    result = clean(
        log, name, options, scale=scale, tables=truths, scores=scored, keep_types=frame is not None
    )
    if frame is None:
        return result

    attrs = own_attrs(frame) | result.attrs
    if applied:
        added = [note for note in attrs["notes"] if not isinstance(note, ReadAs)]
        notes = list(dict.fromkeys([*earlier["notes"], *added]))
        attrs |= {"classes": earlier["classes"], "notes": notes}
    # `result` may share arrays with the source without pandas knowing.
    result = frame.reset_index(drop=True) if _same(frame, result) else result.copy()
    result.attrs = attrs
    return result


def _several(given: Any) -> tuple[str, ...]:
    values = given if pd.api.types.is_list_like(given) else [] if given is None else [given]
    return tuple(map(spelled, values))


def _format_called(name: str) -> Format:
    for known, layout in FORMATS.items():
        if name_key(known) == name_key(name):
            return layout
    raise InputError(
        f"There is no log format {name!r}. {suggestion(name, FORMATS)}"
        f"The formats are {listed(FORMATS)}."
    )


def _open(
    sources: list[Source],
    opening: Opening,
    sheets: tuple[str, ...],
    formats: list[Format],
    options: Options,
) -> dict[str, pd.DataFrame]:
    """Each file or sheet, by its name in messages."""
    usual = [column for layout in formats for column in layout.HEADER]
    expected = [*options.columns().values(), *options.workers, *usual]
    tables = {}
    for number, source in enumerate(sources, 1):
        is_frame = isinstance(source, pd.DataFrame)
        file = f"table {number}" if is_frame and len(sources) > 1 else name_of(source)
        for sheet in sheets or [None]:
            name = f"{file}, sheet {sheet}" if len(sheets) > 1 else file
            tables[name] = open_table(source, name, expected, replace(opening, sheet=sheet))
            if opening.header is None and tables[name].index.name == "line":
                check_has_header(tables[name], usual, name)
    return tables


def _leave_out(tables: dict[str, pd.DataFrame], columns: tuple[str, ...], source: str) -> None:
    for column in dict.fromkeys(columns):
        found = {name: known_column(table, column) for name, table in tables.items()}
        if not any(found.values()):
            first = next(iter(tables.values())).columns
            raise InputError(
                f"{source} has no column {column!r} to ignore. {suggestion(column, first)}"
            )
        tables |= {name: tables[name].drop(columns=own) for name, own in found.items() if own}


def _extract(
    tables: dict[str, pd.DataFrame],
    formats: list[Format],
    options: Options,
    source: str,
    is_told: bool,
) -> RawLog:
    """Empty `tables`, so that `clean` can free each column once it is read."""
    names, several = list(tables), len(tables) > 1
    # One platform's files are read as one table, since some may lack a column that others have.
    groups: dict[tuple[Format, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for name in names:
        table = tables.pop(name)
        if several and table.empty:
            continue
        table = nesting.rows_of_answers(table, options, name)
        chosen = next((f for f in formats if f.recognises(table, options)), formats[-1])
        # Files whose task must be asked for are compared, to see which columns agree on it.
        has_task = options.task or known_column(table, *USUAL["task"])
        groups[chosen, name if chosen is wide or (chosen is plain and has_task) else ""][name] = (
            table
        )
    if not groups:
        raise EmptyError(f"{source} has no answers. Check the export.")
    if {(label_studio, ""), (label_studio_csv, "")} <= groups.keys():
        raise InputError(
            f"{source} mixes Label Studio's JSON and CSV, whose tasks cannot be matched. "
            "Export every project in the same way, best as JSON."
        )

    logs, local_ids, separate = [], False, False
    for (chosen, _), group in groups.items():
        table = files.paste(group) if several else next(iter(group.values()))
        where = next(iter(group)) if several and len(group) == 1 else source
        layout = chosen.describe(table, options, where)
        # A wide table's own names for tasks and workers are in its layout by now.
        left = replace(options, task=None, workers=()) if chosen is wide else options
        log, apart = extract(layout, left, names, where)
        logs.append(log)
        local_ids, separate = local_ids or layout.local_ids, separate or apart
    log = files.join(logs)
    if several and not options.workers and not (is_told and formats == [wide]):
        files.check_people(log, names, local_ids, separate, source)
    return log


def _was_read(frame: pd.DataFrame) -> bool:
    """Whether the frame came from `read_log`, and its labels have not been recoded since."""
    classes = frame.attrs.get("classes")
    marked = isinstance(classes, dict) and "positive" in classes and "notes" in frame.attrs
    return marked and "label" in frame and frame["label"].dtype.kind in "biu"


def _not_yet_applied(options: Options, classes: dict[str, Any], columns: list[str]) -> Options:
    """The options for a table whose `classes` have already become 1 and 0."""
    options = replace(options, classes="two")
    positive, negative = ({*map(class_key, _several(classes[side]))} for side in classes)
    if late := [word for word in options.skip if class_key(word) in positive | negative]:
        raise InputError(f"The log was read with {listed(late)} as a class. Skip it in that call.")
    skip = tuple(word for word in options.skip if class_key(word) not in ("0", "1"))
    if not options.answer and not options.slider:
        options = replace(options, label="label")
    if "task" in columns and "worker" in columns:  # whatever else it has kept
        options = replace(
            options, task=options.task or "task", workers=options.workers or ("worker",)
        )
    is_applied = positive == set(map(class_key, options.positive))
    return replace(options, positive=() if is_applied else options.positive, negative=(), skip=skip)


def _same(frame: pd.DataFrame, result: pd.DataFrame) -> bool:
    return set(result) == set(COLUMNS).intersection(frame) and all(
        frame[name].reset_index(drop=True).equals(result[name]) for name in result
    )

"""Label Studio's JSON export: a list of tasks, each holding its annotations."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from labelsim.logs.cells import counted, find_column, known_column, listed, quoted
from labelsim.logs.errors import InputError
from labelsim.logs.formats import plain
from labelsim.logs.formats.protocol import Named, RawLog, only_answer

HEADER = ()

_KINDS = frozenset({"choices", "number", "rating"})


@dataclass(slots=True)
class _Annotation:
    task: int
    """Its task's position in the export."""
    fields: dict[str, Any]
    answers: dict[str, list[Any]]
    """All the values given, by question."""


def recognises(table: pd.DataFrame, named: Named) -> bool:
    name = known_column(table, "annotations", "completions")
    return name is not None and any(isinstance(cell, list) for cell in table[name].head(100))


def extract(table: pd.DataFrame, named: Named, source: str) -> RawLog:
    annotations, kinds = _annotations(table, source)
    done = [
        a for a in annotations if not (a.fields.get("was_cancelled") or a.fields.get("skipped"))
    ]
    questions = _questions(kinds, named, source)
    judgments = [a for a in done if not a.fields.get("ground_truth")]
    references = [a for a in done if a.fields.get("ground_truth")]
    tasks = [annotation.task for annotation in judgments]

    def column(name: str, values: list[Any]) -> pd.Series:
        return pd.Series(values, table.index[tasks], object, name)

    def field(name: str) -> pd.Series:
        return column(name, [_user_id(a.fields.get(name)) for a in judgments])

    data = pd.DataFrame(
        [cell if isinstance(cell, dict) else {} for cell in table.get("data", [{}] * len(table))],
        table.index,
        dtype=object,
    )

    def of_task(name: str) -> pd.Series:
        if known_column(data, name):
            return data[find_column(data, name, source)].iloc[tasks]
        both = pd.concat([data, table.filter(["id"])], axis=1)
        return table[find_column(both, name, source)].iloc[tasks]

    log = RawLog(
        {
            "task": of_task(named.task or "id")
            if named.task or "id" not in table
            else table["id"].iloc[tasks],
            "worker": field("completed_by"),
            "time": field("created_at"),
            "duration": field("lead_time"),
        }
    )
    if named.worker:
        log.columns["worker"] = column(named.worker, [_user(a, named.worker) for a in judgments])
    for role, question in questions.items():
        log.columns[role] = column(
            question, [_answer(a, question, table, source) for a in judgments]
        )

    if len(done) < len(annotations):
        log.notes.append(
            f"Dropped {counted(len(annotations) - len(done), 'cancelled annotation')}."
        )
    choices = [question for question, kind in kinds.items() if kind == "choices"]
    if named.truth:
        log.columns["truth"] = of_task(named.truth)
    elif references and choices:
        question = questions.get("label") or only_answer(choices, source)
        truths = _truths(references, question, table, source)
        log.columns["truth"] = column("ground_truth", [truths.get(task) for task in tasks])
    elif key := known_column(data, *plain.USUAL["truth"]):
        log.columns["truth"] = of_task(key)
    if references:
        use = "as truth, not as answers"
        if named.truth or not choices:
            use = "neither as answers nor as truth, which needs a choice or comes from --truth"
        log.notes.append(f"Used {counted(len(references), 'ground-truth annotation')} {use}.")
    return log


def _annotations(table: pd.DataFrame, source: str) -> tuple[list[_Annotation], dict[str, str]]:
    """Every annotation, and the kind of each question that has a choice or a number."""
    name = known_column(table, "completions") if "annotations" not in table else None
    cells = table[name or find_column(table, "annotations", source)]
    annotations, kinds = [], {}
    for task, cell in enumerate(cells):
        try:
            for fields in () if cell is None or isinstance(cell, float) else cell:
                answers: dict[str, list[Any]] = {}
                for result in fields.get("result") or ():
                    for kind in _KINDS.intersection(result.get("value") or ()):
                        question, value = str(result.get("from_name")), result["value"][kind]
                        kinds[question] = kind
                        values = value if isinstance(value, list) else [value]
                        answers.setdefault(question, []).extend(values)
                annotations.append(_Annotation(task, fields, answers))
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{source}, record {task + 1}: the annotations are not laid out as Label Studio "
                "writes them. Export the project again as JSON."
            ) from None
    return annotations, kinds


def _questions(kinds: dict[str, str], named: Named, source: str) -> dict[str, str]:
    """Which question gives the label, and which the probability."""
    if not kinds:
        raise InputError(
            f"{source} has no annotation with a choice, a number or a rating. "
            "Export a classification project that has been annotated."
        )
    if not named.answer:
        choices = [question for question, kind in kinds.items() if kind == "choices"]
        return {"label" if choices else "probability": only_answer(choices or list(kinds), source)}
    questions = pd.DataFrame(columns=list(kinds))
    asked = {"label": named.label, "probability": named.probability}
    return {role: find_column(questions, name, source) for role, name in asked.items() if name}


def _answer(annotation: _Annotation, question: str, table: pd.DataFrame, source: str) -> Any:
    values = annotation.answers.get(question) or [None]
    if len(values) > 1:
        raise InputError(
            f"{_place(annotation, table, source)}: one annotation answers {quoted(question)} with "
            f"{listed(values)}. Name a single-choice question with --label, or correct it."
        )
    return values[0]


def _truths(
    references: list[_Annotation], question: str, table: pd.DataFrame, source: str
) -> dict[int, Any]:
    truths: dict[int, Any] = {}
    for annotation in references:
        truth = _answer(annotation, question, table, source)
        if truth is not None and truths.setdefault(annotation.task, truth) != truth:
            raise InputError(
                f"{_place(annotation, table, source)}: ground-truth annotations disagree "
                f"({listed([truths[annotation.task], truth])}). Keep one as the ground truth."
            )
    return truths


def _place(annotation: _Annotation, table: pd.DataFrame, source: str) -> str:
    task = f" (task {table['id'].iloc[annotation.task]})" if "id" in table else ""
    return f"{source}, record {annotation.task + 1}{task}"


def _user_id(user: Any) -> Any:
    return user.get("id") if isinstance(user, dict) else user


def _user(annotation: _Annotation, key: str) -> Any:
    """A key of the annotation's author, such as `email`, or of the annotation itself."""
    author = annotation.fields.get("completed_by")
    if isinstance(author, dict) and key in author:
        return author[key]
    return _user_id(annotation.fields.get(key))

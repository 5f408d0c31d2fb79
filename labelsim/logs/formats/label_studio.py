"""Label Studio's JSON: tasks that hold their annotations, or annotations that hold their task."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from labelsim.logs.cells import place
from labelsim.logs.errors import EmptyError, InputError
from labelsim.logs.layout import USUAL, Layout
from labelsim.logs.options import Options
from labelsim.logs.ticks import PATH

HEADER = ()

_NUMBERS = ("number", "rating")
# After these, an earlier review's verdict no longer stands.
_MENDED = ("updated", "accepted", "fixed_and_accepted", "deleted_review")

Record = dict[str, Any]


def recognises(table: pd.DataFrame, options: Options) -> bool:
    names = [name for name in ("annotations", "completions") if name in table]
    names += ["result"] if "result" in table and "completed_by" in table else []
    return any(isinstance(cell, list) for name in names for cell in table[name].dropna().head(100))


def describe(table: pd.DataFrame, options: Options, source: str) -> Layout:
    positions, rows, data, answers = [], [], [], []
    sliders: set[str] = set()
    for position, record in enumerate(table.to_dict("records")):
        try:
            for task, annotation in _annotations(record):
                positions.append(position)
                rows.append(_details(task, annotation, options.worker))
                data.append(task["data"] if isinstance(task.get("data"), dict) else {})
                answers.append(_answers(annotation, sliders))
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{source}, {place(table.index, position)}: the annotations are not laid out as "
                "Label Studio writes them. Export the project again as JSON."
            ) from None
    if not any(answers):
        is_begun = any(not row["(cancelled)"] for row in rows)
        raise (InputError if is_begun else EmptyError)(
            f"{source} has no annotation with a choice, a number or a rating. "
            "Export a classification project that has been annotated."
        )
    layout = Layout(
        pd.DataFrame(rows, table.index[positions], dtype=object),
        {
            "task": ["task.id" if any(row["task.id"] is not None for row in rows) else "data.id"],
            "worker": ["annotation.completed_by"],
            "truth": [f"data.{name}" for name in USUAL["truth"]],
            "reference": ["(reference)"],
            "serial": ["annotation_id"],
            "time": ["annotation.created_at"],
            "duration": ["annotation.lead_time"],
        },
        sliders=sorted(sliders),
        is_form=True,
        local_ids=True,
    )
    layout.inputs = layout.add(pd.DataFrame(data, dtype=object).add_prefix("data."))
    layout.questions = layout.add(pd.DataFrame(answers, dtype=object))
    layout.drop(layout.table["(cancelled)"], "cancelled annotation")
    layout.drop(layout.table["(rejected)"], "annotation", "that a reviewer rejected")
    return layout


def _annotations(record: Record) -> Iterator[tuple[Record, Record]]:
    """Each annotation with its task. Target storage has a record for each annotation."""
    if isinstance(record.get("result"), list):
        task = record.get("task")
        yield task if isinstance(task, dict) else {"id": task}, record
    for name in ("annotations", "completions"):
        if not (record.get(name) is None or isinstance(record[name], float)):
            yield from ((record, annotation) for annotation in record[name])


def _details(task: Record, annotation: Record, worker: str | None) -> Record:
    author = annotation.get("completed_by")
    person = author if isinstance(author, dict) else {"id": author}
    details = {
        "task.id": task.get("id"),
        "annotation_id": annotation.get("id"),
        "annotation.completed_by": person.get("id", person.get("email")),
        "annotation.created_at": annotation.get("created_at"),
        "annotation.lead_time": annotation.get("lead_time"),
        "(reference)": _is_set(annotation, "ground_truth"),
        "(cancelled)": _is_set(annotation, "was_cancelled") or _is_set(annotation, "skipped"),
        "(rejected)": _is_rejected(annotation),
    }
    if worker and (worker in person or worker in annotation):
        value = (annotation | person)[worker]
        details[worker] = value.get("id") if isinstance(value, dict) else value
    return details


def _is_set(annotation: Record, flag: str) -> bool:
    return str(annotation.get(flag)).lower() in ("true", "1")


def _is_rejected(annotation: Record) -> bool:
    action, reviews = annotation.get("last_action"), annotation.get("reviews")
    if action == "rejected" or action in _MENDED or not isinstance(reviews, list):
        return action == "rejected"
    # A snapshot may give only the reviews' ids.
    verdicts = [review for review in reviews if isinstance(review, dict)]
    verdicts.sort(key=lambda review: str(review.get("created_at")))
    return bool(verdicts) and verdicts[-1].get("accepted") is False


def _answers(annotation: Record, sliders: set[str]) -> Record:
    values = defaultdict(list)
    for result in annotation.get("result") or ():
        values[str(result["from_name"] if "value" in result else "")].append(result.get("value"))
    answers = {question: answer_in(given) for question, given in values.items()}
    sliders.update(question for question, given in values.items() if is_number(given))
    return {question: answer for question, answer in answers.items() if answer is not None}


def answer_in(values: Iterable[Any]) -> Any:
    """The class, classes or number in a question's values; None for regions, spans or text."""
    given = []
    for value in values:
        if isinstance(value, dict):
            choices = value.get("choices") or []
            given += choices if isinstance(choices, list) else [choices]
            given += [PATH.join(map(str, path)) for path in value.get("taxonomy") or ()]
            given += [value[kind] for kind in _NUMBERS if value.get(kind) is not None]
        elif isinstance(value, str):
            given.append(value)
    return given[0] if len(given) == 1 else given or None


def is_number(values: Iterable[Any]) -> bool:
    return any(isinstance(value, dict) and kind in value for value in values for kind in _NUMBERS)

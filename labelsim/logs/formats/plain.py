"""A row for each answer: labelsim's own table, crowd-kit's, and cleanlab's long form."""

import re

import pandas as pd

from labelsim.logs.cells import combinations, known_column, name_key, text, varies
from labelsim.logs.layout import USUAL, Layout
from labelsim.logs.options import Options
from labelsim.logs.shapes.questions import spread_questions

HEADER = tuple(name for names in USUAL.values() for name in names)

_MOST_QUESTIONS = 50


def recognises(table: pd.DataFrame, options: Options) -> bool:
    """Whatever no other format claims; a later step then says which column is missing."""
    return True


def describe(table: pd.DataFrame, options: Options, source: str) -> Layout:
    layout = Layout(table, dict(USUAL))
    named = options.columns()
    taken = {known_column(table, name) for name in named.values()}
    for role in USUAL:
        found = [name for name in _usual_columns(table, role) if name not in taken]
        if role == "label":
            layout.questions = found if _differ(table, found, role) else found[:1]
        elif role in {"task", "worker", "truth"} - named.keys() and _differ(table, found, role):
            raise layout.ask(f"{source}: cannot tell which column holds the {role}", role, found)
        if found:
            layout.usual[role] = found[:1]
            # In a log with no other answers, a score may be what people gave.
            if role not in ("score", "shown") or layout.questions or options.answer:
                taken.add(found[0])
    layout.undecided = [n for n in table.columns if n not in taken and n not in layout.questions]

    asked = known_column(table, "question", "question_id")
    if asked and asked in layout.undecided and len(layout.questions) == 1:
        task, worker = (layout.column_for(role, options) for role in ("task", "worker"))
        is_long = task and worker and varies(table[asked], table[task], table[worker])
        if is_long and combinations(table[asked]) <= _MOST_QUESTIONS:
            spread_questions(layout, asked, table[layout.questions.pop()])
            layout.undecided.remove(asked)
    return layout


def _usual_columns(table: pd.DataFrame, role: str) -> list[str]:
    """The best name first. Two columns of one name were numbered, as `label (2)`."""
    keys = {name: name_key(re.sub(r" \(\d+\)$", "", name)) for name in table.columns}
    found = [name for usual in USUAL[role] for name in keys if keys[name] == name_key(usual)]
    return sorted(found, key=lambda name: name != role)


def _differ(table: pd.DataFrame, names: list[str], role: str) -> bool:
    """Whether the choice among these columns could change the log."""
    if len(names) < 2:
        return False
    first, *rest = (table[name] for name in names)
    if role in ("task", "worker"):
        own, together = combinations(first), combinations(first, *rest)
        # One that numbers the rows says nothing of which rows belong together.
        return own < together or (own == len(first) and min(map(combinations, rest)) < own)
    return any(not text(cells).equals(text(first)) for cells in rest)

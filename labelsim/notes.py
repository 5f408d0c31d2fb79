"""Remarks for the user that code can tell apart without reading their words."""

import re
from collections.abc import Iterable


class Note(str):
    """A sentence that keeps its `kind`: the template into which its values were put."""

    kind: str
    values: tuple[object, ...]

    def __new__(cls, kind: str, *values: object) -> "Note":
        note = super().__new__(cls, kind.format(*values))
        note.kind, note.values = kind, values
        return note

    def __getnewargs__(self) -> tuple[object, ...]:  # type: ignore[override]
        return self.kind, *self.values


class Caveat(Note):
    """Says why a result may be wrong, and so is shown before the other notes."""


def by_kind(notes: Iterable[str]) -> dict[str, str]:
    """The first note of each kind.

    A plug-in's notes are bare sentences: alike if only numbers differ.
    """
    first: dict[str, str] = {}
    for note in notes:
        kind = note.kind if isinstance(note, Note) else re.sub(r"\d+([,.]\d+)*", "{}", note)
        first.setdefault(kind, note)
    return first

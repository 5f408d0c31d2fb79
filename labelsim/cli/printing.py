"""The one order in which every command speaks: decision, caveat, detail, files, next command."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, groupby
from pathlib import Path
from textwrap import fill, wrap
from typing import TYPE_CHECKING, NamedTuple

import typer

from labelsim.logs.note_kinds import Dropped
from labelsim.report.decision import Decision
from labelsim.report.numerals import cell

if TYPE_CHECKING:
    import pandas as pd

WIDEST = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Table(NamedTuple):
    title: str
    rows: "pd.DataFrame"


class Command(NamedTuple):
    """One to run next."""

    purpose: str
    words: Sequence[object]
    """After `labelsim`."""


def show(
    findings: Sequence[str],
    caveats: Sequence[str] = (),
    *,
    details: Iterable[str | Table] = (),
    notes: Iterable[str] = (),
    files: Mapping[str, Path | None] | None = None,
    then: Iterable[Command] = (),
) -> None:
    """The first finding is the decision, and the first caveat the one that matters."""
    decision = Decision.of(findings[0])
    _say(decision.headline, bold=True)
    _say(decision.support)
    if decision.settings:
        echo(f"As settings: {shlex.join(set_options(decision.settings))}")
    _block(f"Caveat: {caveat}" for caveat in caveats[:1])
    _block(findings[1:])
    for detail in details:
        if isinstance(detail, str):
            _block(detail.splitlines())
        elif len(detail.rows):
            _block([detail.title])
            echo(_drawn(detail.rows))
    remarks = chain(caveats[1:], _merged(note for note in notes if note not in caveats))
    _block(f"Note: {remark}" for remark in remarks)
    if written := [f"{name}: {path}" for name, path in (files or {}).items() if path]:
        echo("\n".join(["", *written]))
    for command in then:
        _block([f"{command.purpose}:"])
        echo(" ".join(["  labelsim", *map(_quoted, command.words)]))


def echo(text: str, *, err: bool = False, bold: bool = False) -> None:
    """A name in a user's file cannot send the terminal a command."""
    harmless = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    typer.echo(typer.style(harmless, bold=True) if bold else harmless, err=err)


def set_options(assignments: Iterable[str]) -> list[str]:
    return [word for assignment in assignments for word in ("--set", assignment)]


def unused(path: Path) -> Path:
    """A name like this that a suggested command can write without meeting anyone's file."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(one for one in chain([path], others) if not one.exists())


def _quoted(word: object) -> str:
    """As a shell reads it back."""
    text = f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word)
    if _CONTROL.search(text):
        return "$'{}'".format("".join(f"\\x{byte:02x}" for byte in text.encode()))
    return shlex.quote(text)


def _say(text: str, bold: bool = False) -> None:
    """Wrapped for a person. A pipe gets a paragraph on each line."""
    if text and sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, WIDEST)
        text = fill(text, width, break_long_words=False, break_on_hyphens=False)
    if text:
        echo(text, bold=bold)


def _block(paragraphs: Iterable[str]) -> None:
    for number, paragraph in enumerate(paragraphs):
        if not number:
            typer.echo()
        _say(paragraph)


def _merged(notes: Iterable[str]) -> Iterable[str]:
    for dropped, group in groupby(notes, lambda note: isinstance(note, Dropped)):
        alike = list(group)
        yield from [" ".join(alike)] if dropped else alike


def _drawn(table: "pd.DataFrame") -> str:
    """Each title is folded to the width of its cells."""
    from rich.cells import cell_len, set_cell_size

    columns = []
    for title, values in table.items():
        cells = [" ".join(cell(value).split()) for value in values]
        width = max(map(cell_len, [*cells, *str(title).split()]))
        lines = wrap(str(title), max(width, 1), break_on_hyphens=False)
        columns.append(([*lines, "-" * width, *cells], width))
    height = max(len(lines) for lines, _ in columns)
    padded = (
        [set_cell_size(line, width) for line in [""] * (height - len(lines)) + lines]
        for lines, width in columns
    )
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True))

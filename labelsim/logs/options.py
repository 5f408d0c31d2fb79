"""What the user says about a log, and the message that asks for more."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from labelsim.logs.cells import listed, quoted
from labelsim.logs.errors import InputError

FILE = "(file)"
"""As `--worker`: each file is one person's."""
EMPTY = "(blank)"
"""As `--negative` or `--skip`: the answers in which nothing was ticked or written."""

_MOST_CHOICES = 12


@dataclass(frozen=True)
class Opening:
    """How to get a table's cells out of a file."""

    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    is_json: bool = False
    """Whatever the file's name, since Label Studio's storage gives it no suffix."""


@dataclass(frozen=True)
class Options:
    """The columns and classes that the user named."""

    task: str | None = None
    workers: tuple[str, ...] = ()
    label: str | None = None
    probability: str | None = None
    truth: str | None = None
    slider: bool = False
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    revised: bool = False
    classes: str = "two"

    @property
    def answer(self) -> str | None:
        return self.label or self.probability

    @property
    def worker(self) -> str | None:
        return self.workers[0] if len(self.workers) == 1 else None

    def columns(self) -> dict[str, str]:
        """The name given for each role."""
        roles = ("task", "worker", "label", "probability", "truth")
        return {role: str(name) for role in roles if (name := getattr(self, role)) is not None}


def of_two_classes(read_options: dict[str, Any]) -> dict[str, Any]:
    """The options of a command that needs a positive class."""
    if read_options.get("classes", "two") != "two":
        raise InputError("Only aggregate takes --classes. Name the class to find with --positive.")
    return read_options


def option(name: str, *values: object) -> str:
    """An option as it is typed in a shell, once for each value."""
    return " ".join(f"--{name} {shlex.quote(str(value))}" for value in values)


def ask(problem: str, choices: Mapping[str, str]) -> InputError:
    """The error for a reading that would be a guess: each option to add, and what it means."""
    lines = [f"  {words}   ({meaning})" for words, meaning in choices.items()]
    if len(lines) > _MOST_CHOICES:
        lines[_MOST_CHOICES:] = [f"  and {len(lines) - _MOST_CHOICES:,} more"]
    return InputError("\n".join([problem, *lines]))


def examples(cells: Iterable[object], most: int = 3) -> str:
    values = list(dict.fromkeys(filter(None, map(str, cells))))
    if len(values) > most:
        return f"{', '.join(map(quoted, values[:most]))}, ..."
    return listed(values) or "empty"

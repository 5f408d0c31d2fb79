"""The argument and options of every command that reads a log, named as in `read_log`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(kind: Any, metavar: str, help: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=help)]


def _column(holds: str) -> Any:
    return _option(str, "NAME", f"The column that holds {holds}.")


_FILES = Annotated[
    list[Path],
    typer.Argument(
        metavar="LOG",
        help="Tables of answers (CSV, .xlsx, Parquet, JSON Lines; compressed or not), or exports "
        "from Label Studio, Zooniverse, Appen, Prodigy, Toloka or Mechanical Turk.",
    ),
]
_OPTIONS = {
    "positive": _option(list[str], "CLASS", "A class to find; repeatable. Others are negative."),
    "skip": _option(list[str], "WORD", "A word or code that means no answer; repeatable."),
    "negative": _option(
        list[str], "CLASS", "A class that counts as no, though it looks like no answer; repeatable."
    ),
    "classes": _option(
        str,
        "two|many",
        "For aggregate: many keeps even yes, no and maybe apart (default: recognised).",
    ),
    "gold": _option(Path, "FILE", "A separate table of gold tasks and their truths."),
    "reviews": _option(list[Path], "FILE", "Production tasks and an expert's truths; repeatable."),
    "scores": _option(
        Path, "FILE", "A model's output: task and score, or task and a p_CLASS for each class."
    ),
    "task": _column("the task"),
    "worker": _option(
        list[str],
        "NAME",
        "The column that holds who answered, or '(file)'. Repeat it if each worker has a column.",
    ),
    "label": _column("the chosen class"),
    "probability": _column("a slider's answer"),
    "scale": _option(str, "LOW-HIGH", "The slider's ends, such as 0-100 (default: 0-1)."),
    "truth": _column("the right answer, where it is known"),
    "ignore": _option(list[str], "NAME", "A column to leave out; repeatable."),
    "format": _option(
        str, "NAME", "The log's layout, such as plain or wide (default: recognised)."
    ),
    "encoding": _option(str, "NAME", "Of the text files, such as cp1252 (default: UTF-8)."),
    "sheet": _option(list[str], "NAME", "The workbook's sheet to read; repeatable."),
    "header": Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether the first row holds names."),
    ],
}


@dataclass(frozen=True)
class Log:
    """What the user gave, ready for `read_log(log.files, **log.options)`."""

    files: list[Path]
    options: dict[str, Any]

    @property
    def inputs(self) -> list[Path]:
        """Every file that is read, so that no output takes its place."""
        return [word for word in self.words if isinstance(word, Path)]

    @property
    def words(self) -> list[object]:
        """As they would be typed again."""
        words: list[object] = [*self.files]
        for name, given in self.options.items():
            if isinstance(given, bool):
                words.append(f"--{'no-' * (not given)}{name}")
            else:
                values = given if isinstance(given, list) else [given]
                words += [word for value in values for word in (f"--{name}", value)]
        return words


def reads_log(body: Callable[..., None]) -> Callable[..., None]:
    """Give a command `LOG...` and the log options, which reach it as its first argument."""

    @wraps(body)
    def with_log(log: list[Path], **arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        body(Log(log, {name: v for name, v in given.items() if v is not None}), **arguments)

    first, *own = inspect.signature(body).parameters.values()
    shared = [
        inspect.Parameter(name, first.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    parameters = [first.replace(annotation=_FILES), *own, *shared]
    with_log.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_log.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_log

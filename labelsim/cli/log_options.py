"""The argument and options of every command that reads a log, named as in `read_log`."""

from pathlib import Path
from typing import Annotated

import typer


def _column(flag: str, holds: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar="COLUMN", help=f"The column that holds {holds}.")


Log = Annotated[
    Path,
    typer.Argument(
        metavar="LOG",
        help="A CSV, TSV or Parquet table of answers, or an export from Mechanical Turk, "
        "Label Studio or Toloka.",
    ),
]
Task = Annotated[str | None, _column("--task", "the task")]
Worker = Annotated[str | None, _column("--worker", "who answered")]
Label = Annotated[str | None, _column("--label", "the chosen class")]
Probability = Annotated[str | None, _column("--probability", "a slider's answer")]
Truth = Annotated[str | None, _column("--truth", "the right answer, where it is known")]
Scale = Annotated[
    str | None,
    typer.Option(
        "--scale", metavar="LOW-HIGH", help="The slider's ends, such as 0-100 (default: 0-1)."
    ),
]
Positive = Annotated[
    str | None,
    typer.Option(
        "--positive", metavar="LABEL", help="The class to find; all others count as negative."
    ),
]
Gold = Annotated[
    Path | None,
    typer.Option("--gold", metavar="FILE", help="A separate table of gold tasks and their truths."),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help="The log's layout, such as plain or wide (default: recognised from its header).",
    ),
]

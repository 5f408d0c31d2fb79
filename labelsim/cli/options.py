"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A scenario file, or a built-in name.")
]
OutFolder = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Where results go. Default: under results/."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Set a dotted key to a TOML value; repeatable."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes. Default: as many as help."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Play the contests on this Dask cluster.")
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Also replace files that labelsim did not write, or you edited."),
]
DataFolder = Annotated[
    Path | None,
    typer.Option(
        "--data", metavar="DIR", help="A folder of public data; see docs/reference/data.md."
    ),
]

"""`labelsim reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command, progress_bar
from labelsim.cli.options import DataFolder, Force, Jobs, OutFolder, Scheduler
from labelsim.cli.printing import Command, Table, show


@command("reproduce", "labelsim reproduce prevalence --out results/prevalence")
def reproduce(
    paper: Annotated[str, typer.Argument(metavar="prevalence|dropout")],
    out: OutFolder = None,
    data: DataFolder = None,
    cnn: Annotated[
        bool, typer.Option("--cnn", help="Also train the prevalence paper's CNNs.")
    ] = False,
    seed: Annotated[
        int, typer.Option(min=0, help="Another seed draws other people and tasks.")
    ] = 1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Run a paper's studies again, and judge its claims."""
    import labelsim

    out = out or Path("results", paper)
    with progress_bar("Studies") as progress:
        result = labelsim.reproduce(
            paper,
            out,
            data=data,
            cnn=cnn,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    card = result.scorecard
    missed = card[card["verdict"] == "misses"].drop(columns=["role", "verdict"])
    study = "study2" if paper == "prevalence" else "dropout"
    show(
        result.report.findings,
        result.report.caveats,
        details=[Table("The checks that miss:", missed)],
        files={"Scorecard": out / "scorecard.csv", "Report": out / "report.html"},
        then=[
            Command(
                "Next, run its main study as a scenario, whose settings --set can change",
                ["run", study, "--out", out / "scenario"],
            )
        ],
    )

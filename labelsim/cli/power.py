"""`labelsim power`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command, progress_bar
from labelsim.cli.options import Assignments, Force, Jobs, ScenarioArgument, Scheduler
from labelsim.cli.printing import Command, set_options, show


@command(
    "power",
    "labelsim power feedback-prevalence --set 'sweep.gold.prevalence=[0.2, 0.5]' "
    "--set contest.response=binary",
)
def power(
    scenario: ScenarioArgument,
    metric: Annotated[
        str,
        typer.Option(metavar="NAME", help="miss_rate, false_alarm_rate, ece, brier, auc or cost."),
    ] = "miss_rate",
    target: Annotated[
        float, typer.Option("--power", help="The wanted chance of finding the difference.")
    ] = 0.8,
    alpha: Annotated[float, typer.Option(help="The test's two-sided significance level.")] = 0.05,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Write the sizes here, and resume from here."),
    ] = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Say how large a real experiment must be to tell each arm of a sweep from the first."""
    import labelsim
    from labelsim.report.power import CAVEAT
    from labelsim.scenarios.overrides import parse_assignment

    overrides = dict(map(parse_assignment, assignments or []))
    with progress_bar("Contests") as progress:
        sized = labelsim.power(
            scenario,
            metric,
            target=target,
            alpha=alpha,
            out=out,
            overrides=overrides,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    run = ["run", scenario, *set_options(assignments or [])]
    show(
        sized.findings,
        [CAVEAT],
        files={"Sizes": out and out / "sizes.csv"},
        then=[Command("Next, see what else differs between the arms", run)],
    )

"""`labelsim run`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command, progress_bar
from labelsim.cli.options import Assignments, Force, Jobs, OutFolder, ScenarioArgument, Scheduler
from labelsim.cli.printing import Command, Table, set_options, show
from labelsim.cli.suggestions import can_plan

_SCHEDULE = ("contest.blocks", "contest.cycles")
"""Keys that a plan does not search."""


@command("run", "labelsim run feedback-prevalence --set tasks.prevalence=0.05")
def run(
    scenario: ScenarioArgument,
    out: OutFolder = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    all_judgments: Annotated[
        bool, typer.Option("--all-judgments", help="Keep every replicate's judgment table.")
    ] = False,
) -> None:
    """Run a what-if study and write its report. Run it again to continue after an interruption."""
    import labelsim
    from labelsim.report import names
    from labelsim.report.run.caveats import contest_notes
    from labelsim.report.run.ranking import ranking, short_table
    from labelsim.scenarios.overrides import parse_assignment

    overrides = dict(map(parse_assignment, assignments or []))
    out = out or Path("results", Path(scenario).stem)
    with progress_bar("Contests") as progress:
        results = labelsim.run(
            scenario,
            out,
            overrides=overrides,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            all_judgments=all_judgments,
            progress=progress,
        )

    def given(*without: str) -> list[str]:
        return [one for one in assignments or [] if not one.startswith(without)]

    more = [*given("replicates"), f"replicates={3 * results.scenario.replicates}"]
    then = Command(
        "Next, for surer numbers, play more contests",
        ["run", scenario, *set_options(more), "--out", out],
    )
    ranked = ranking(results)
    if (
        len(ranked)
        and results.arms[1:]
        and any(key.startswith(_SCHEDULE) for key in results.settings)
    ):
        then = Command(
            "Next, size a real experiment on these schedules",
            ["power", scenario, *set_options(given("replicates")), "--out", out / "power"],
        )
    elif len(ranked) and can_plan((best := results.arms[ranked.index[0][0]]).scenario):
        settings = set_options([*given("sweep", "replicates"), *names.assignments(best.settings)])
        then = Command(
            "Next, search all policies for the cheapest, starting from this one",
            ["plan", scenario, *settings, "--out", out / "plan"],
        )
    title = "The crowd's labels at their cheapest; brackets hold nine contests in ten:"
    show(
        results.findings,
        results.caveats,
        details=[Table(title, short_table(results))] if results.scenario.active is None else [],
        notes=contest_notes(results),
        files={"Report": out / "report.html"},
        then=[then],
    )

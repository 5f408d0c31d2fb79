"""`labelsim fit`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command
from labelsim.cli.log_options import Log, reads_log
from labelsim.cli.options import Force
from labelsim.cli.printing import Command, Table, set_options, show
from labelsim.cli.suggestions import can_plan


@command("fit", "labelsim fit pilot.csv --out twin.toml")
@reads_log
def fit(
    log: Log,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE.toml", help="Where the scenario goes.")
    ],
    force: Force = False,
) -> None:
    """Fit a simulated crowd to a pilot log, and write it as a scenario to run."""
    from labelsim.logs.files import write_text
    from labelsim.outputs import check_outputs, record_output
    from labelsim.report import fit as wording
    from labelsim.report.names import assignments
    from labelsim.scenarios.files import scenario_text
    from labelsim.workflows.fit.twin import fit_twin

    check_outputs("fit", log.inputs, others=[out], force=force)
    twin = fit_twin(log.files, **log.options)
    check_outputs("fit", log.inputs, others=[out], force=force)  # it may have been edited since
    write_text(scenario_text(twin.scenario), out)
    record_output("fit", out)
    then = [Command("Next, see how its labels turn out", ["run", out])]
    if can_plan(twin.scenario):
        tasks = twin.scenario.tasks
        job: dict[str, object] = {"tasks.count": tasks.count, "tasks.prevalence": tasks.prevalence}
        job["costs.miss"] = 10
        purpose = (
            "Next, plan the job, with your own number of tasks, share of positives and price of a "
            "miss in place of these"
        )
        then = [Command(purpose, ["plan", out, *set_options(assignments(job))])]
        people = twin.log["worker"].nunique()
        if list(twin.scenario.crowd) == ["people"] and people < twin.scenario.people:
            team = {"count": people, "max_answers": tasks.count, "replaced": False}
            job |= {f"crowd.people.{key}": value for key, value in team.items()}
            purpose = f"If the log's {people} people will do the whole job"
            if not twin.scenario.deals_gold:
                job, purpose = job | {"plan.gold_shares": [0]}, f"{purpose} without gold"
            then.append(Command(f"{purpose}, use", ["plan", out, *set_options(assignments(job))]))
    show(
        [wording.decision(twin.scenario, twin.comparison)],
        wording.caveats(twin.notes, twin.defaults),
        details=[
            Table(
                "The log beside its twin; nine simulated contests in ten fall from low to high:",
                twin.comparison,
            ),
            Table("From the log:", wording.estimates_table(twin.estimates)),
        ],
        notes=[*wording.undetermined(twin.defaults), *twin.notes],
        files={"Scenario": out},
        then=then,
    )

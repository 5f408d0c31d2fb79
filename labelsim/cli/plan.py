"""`labelsim plan`."""

from pathlib import Path

from labelsim.cli.console import command, progress_bar
from labelsim.cli.options import Assignments, Force, Jobs, OutFolder, ScenarioArgument, Scheduler
from labelsim.cli.printing import Command, Table, show, unused


@command("plan", "labelsim plan plan --set plan.max_miss_rate=0.03 --set costs.miss=20")
def plan(
    scenario: ScenarioArgument,
    out: OutFolder = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Find the cheapest policy that keeps your limits, and write it as a scenario."""
    import labelsim
    from labelsim.report.plan.findings import outcomes
    from labelsim.report.plan.instructions import steps
    from labelsim.report.plan.page import comparison
    from labelsim.scenarios.overrides import parse_assignment

    overrides = dict(map(parse_assignment, assignments or []))
    out = out or Path("results", "plans", Path(scenario).stem)
    with progress_bar("Contests") as progress:
        found = labelsim.plan(
            scenario,
            out,
            overrides=overrides,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    policy = out / "recommended.toml"
    logs = ["pilot.csv", "answers.csv"] if found.policy.pilot else ["answers.csv"]
    start = ["next", *logs, "--tasks", "tasks.csv"]
    start += ["--gold", "gold.csv"] if found.scenario.deals_gold else []
    if found.policy.show is not None and found.policy.method == "pooled":
        start += ["--scores", "scores.csv"]
    show(
        found.findings[:1],
        found.caveats,
        details=[
            "\n".join(steps(found)),
            Table("The plan beside the scenario as given:", comparison(found)),
            "\n".join(outcomes(found)),
        ],
        notes=["The report says what the plan assumes, and which pilots would test that."]
        * bool(found.proposed),
        files={"Scenario": policy, "Report": out / "report.html"},
        then=[
            Command(
                "To start the job, put your own files in place of these",
                [*start, "--plan", policy, "--out", unused(Path("step"))],
            ),
            Command("Next, rehearse the plan", ["run", policy, "--out", out / "rehearsal"]),
        ],
    )

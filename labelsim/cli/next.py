"""`labelsim next`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli import suggestions
from labelsim.cli.console import command
from labelsim.cli.log_options import Log, reads_log
from labelsim.cli.options import Assignments, Force
from labelsim.cli.printing import Command, set_options, show
from labelsim.notes import Caveat


@command("next", "labelsim next answers.csv --tasks tasks.csv --plan recommended.toml --out step")
@reads_log
def next_step(
    log: Log,
    tasks: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A row for each task; its columns go into the batch."),
    ],
    plan: Annotated[
        str, typer.Option(metavar="SCENARIO", help="What `labelsim plan` wrote, or any scenario.")
    ],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the batch goes.")],
    size: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="The most rows in the batch. Default: all open tasks."
        ),
    ] = None,
    assignments: Assignments = None,
    force: Force = False,
) -> None:
    """Run a plan: from the answers so far, write the next batch to post, or say to stop.

    LOG may be empty, or not exist yet.
    """
    from labelsim.logs.shapes.files import owners
    from labelsim.report.next import ESTIMATED
    from labelsim.scenarios.overrides import parse_assignment
    from labelsim.workflows.next.step import LABEL_STUDIO, next_batch

    overrides = dict(map(parse_assignment, assignments or []))
    step = next_batch(
        log.files, tasks=tasks, plan=plan, size=size, overrides=overrides, **log.options
    )
    team = owners(list(map(str, log.files)))
    # The reader may have found by itself that each file is one person's.
    seen = set(step.workers["worker"])
    by_file = seen <= set(team) if seen else log.options.get("worker") == ["(file)"]
    team = team if by_file and len(team) > 1 else []
    written = step.write(out, force=force, inputs=[*log.inputs, tasks, Path(plan)], people=team)
    again = ["next", *log.words, "--tasks", tasks, "--plan", plan, "--out", out]
    again += [*set_options(assignments or []), *(["--size", size] if size else [])]
    work = ["post the batch and add its answers to the log"] * bool(len(step.batch))
    if len(step.for_expert):
        work.append("save the expert's list under a name of your own and add it with --reviews")
    doubts = [note for note in step.notes if isinstance(note, Caveat)]
    then = [Command(f"Next, {', '.join(work)}, and then", again)]
    imports = {"Batch for Label Studio": out / LABEL_STUDIO}
    if team:
        imports = {"A file for each person's Label Studio project": out / "people"}
    audit = suggestions.positive_words(log.options)
    if len(step.batch.columns) > 2 and "encoding" not in log.options:  # there is something to show
        audit += ["--tasks", str(tasks)]
    show(
        step.findings,
        [*step.warnings, *doubts, *[ESTIMATED] * (step.expected is not None)],
        notes=[*step.notes, *written],
        files={
            "Batch": out / "batch.csv" if len(step.batch) else None,
            **(imports if len(step.batch) else {}),
            "For the expert": out / "for_expert.csv" if len(step.for_expert) else None,
            "Labels": out / "tasks.csv",
            "People": out / "workers.csv",
        },
        then=suggestions.audit(step.tasks, out / "tasks.csv", audit) if step.done else then,
    )

"""`labelsim next`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command, show_notes
from labelsim.cli.log_options import Log, reads_log
from labelsim.cli.options import Assignments, Force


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
    from labelsim.scenarios.overrides import parse_assignment
    from labelsim.workflows.next.step import LABEL_STUDIO, next_batch

    overrides = dict(map(parse_assignment, assignments or []))
    step = next_batch(
        log.files, tasks=tasks, plan=plan, size=size, overrides=overrides, **log.options
    )
    written = step.write(out, force=force, inputs=[*log.inputs, tasks, Path(plan)])
    show_notes([*step.notes, *written])
    typer.echo(
        "\n".join(["", *(f"Warning: {warning}" for warning in step.warnings), *step.findings, ""])
    )
    if len(step.batch):
        typer.echo(f"Batch: {out / 'batch.csv'} (for Label Studio: {out / LABEL_STUDIO})")
    if len(step.for_expert):
        typer.echo(f"For the expert: {out / 'for_expert.csv'}")
    typer.echo(f"Labels: {out / 'tasks.csv'}\nPeople: {out / 'workers.csv'}")

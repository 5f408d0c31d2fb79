"""`labelsim audit draw` and `labelsim audit score`."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from labelsim.cli.console import app, command
from labelsim.cli.options import Force
from labelsim.cli.printing import Command, Table, show, unused
from labelsim.cli.suggestions import positive_options

audit = typer.Typer(help="Certify labels with an expert's checks.", no_args_is_help=True)
app.add_typer(audit, name="audit")

Labels = Annotated[Path, typer.Argument(metavar="LABELS", help="The labels that aggregate wrote.")]
Positive = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CLASS", help="The positive class, where classes are not 1 and 0; repeatable."
    ),
]


@command("draw", "labelsim audit draw labels.csv --size 300 --out sample.csv", audit)
def draw(
    labels: Labels,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="Where the expert's list goes.")
    ],
    size: Annotated[int | None, typer.Option(metavar="N", help="Tasks to check.")] = None,
    max_miss_rate: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="In place of --size: check enough to certify this."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same list.")] = 0,
    positive: Positive = None,
    tasks: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A row for each task, with what the expert must see."),
    ] = None,
    force: Force = False,
) -> None:
    """Pick tasks for an expert to check, and say which bounds to expect."""
    from labelsim.logs.exporting import write_table
    from labelsim.outputs import check_outputs, record_output
    from labelsim.workflows.audit import draw_audit

    check_outputs("audit draw", filter(None, [labels, tasks]), tables=[out], force=force)
    sample = draw_audit(
        labels, size, seed, max_miss_rate=max_miss_rate, positive=positive, tasks=tasks
    )
    written = write_table(sample, out)
    record_output("audit draw", out)
    decision, *caveats = sample.attrs["notes"]
    words = ["audit", "score", labels, out, *positive_options(positive or ())]
    score = Command(
        "Next, have an expert fill in its truth column from the top, and then",
        [*words, "--certificate", unused(out.parent / "certificate.html")],
    )
    show([decision], caveats, notes=written, files={"Sample": out}, then=[score])


@command(
    "score", "labelsim audit score labels.csv sample.csv --certificate certificate.html", audit
)
def score(
    labels: Labels,
    sample: Annotated[Path, typer.Argument(metavar="SAMPLE", help="The list, filled in.")],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Also write the estimates.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page for a client.")
    ] = None,
    positive: Positive = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of the sample, such as cp1252 (default: UTF-8)."),
    ] = None,
    force: Force = False,
) -> None:
    """Bound the prevalence, misses and false alarms from the expert's checks."""
    from labelsim.logs.exporting import write_table
    from labelsim.outputs import check_outputs, record_output
    from labelsim.report.audit import certificate_page, rates_table
    from labelsim.workflows.audit import checked_audit

    check_outputs("audit score", [labels, sample], tables=[out], pages=[certificate], force=force)
    result = checked_audit(labels, sample, positive, encoding)
    if out is not None:
        write_table(result.estimates.reset_index(names="measure"), out)
        record_output("audit score", out)
    if certificate is not None:
        certificate_page(result).write(certificate)
        record_output("audit score", certificate)
    of_class, checks = positive_options(positive or ()), result.tally.checked.sum()
    then = []
    if certificate is None:
        words = ["audit", "score", labels, sample, *of_class]
        words += ["--encoding", encoding] if encoding else []
        words += ["--certificate", unused(sample.parent / "certificate.html")]
        then.append(Command("Next, write a certificate for your client", words))
    elif checks < (tasks := result.tally.tasks.sum()):
        words = ["audit", "draw", labels, *of_class, "--size", min(3 * checks, tasks)]
        words += ["--out", unused(sample)]
        then.append(
            Command("You are done. For narrower bounds, a larger audit can replace it", words)
        )
    show(
        result.findings,
        result.caveats,
        details=[Table("The same as rates:", rates_table(result.estimates))],
        notes=[
            f"To correct the checked tasks, add --reviews {quote(str(sample))} to the command that "
            "wrote the labels. Give it a new --out, since this audit is of the present ones."
        ],
        files={"Estimates": out, "Certificate": certificate},
        then=then,
    )

"""`labelsim aggregate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli import log_options
from labelsim.cli.console import command, show_table
from labelsim.logs.errors import InputError

OWN_START = {
    "--out": rb"task,probability,label,votes\r?\n",
    "--report": rb'(?s).*<meta name="generator" content="labelsim">',
}


@command("aggregate", "labelsim aggregate answers.csv --out labels.csv --report crowd.html")
def aggregate(
    log: log_options.Log,
    out: Annotated[Path, typer.Option("--out", metavar="FILE.csv", help="Where the labels go.")],
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="pooled, dawid-skene, mean, crowd-llo, worker-llo, worker-crowd-llo or a plug-in.",
        ),
    ] = "pooled",
    miss_cost: Annotated[
        float, typer.Option(metavar="COST", help="Of labelling a positive task negative.")
    ] = 1.0,
    false_alarm_cost: Annotated[
        float, typer.Option(metavar="COST", help="Of labelling a negative task positive.")
    ] = 1.0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report on the crowd.")
    ] = None,
    positive: log_options.Positive = None,
    gold: log_options.Gold = None,
    task: log_options.Task = None,
    worker: log_options.Worker = None,
    label: log_options.Label = None,
    probability: log_options.Probability = None,
    scale: log_options.Scale = None,
    truth: log_options.Truth = None,
    format: log_options.Format = None,
) -> None:
    """Label each task of a real log, and say which errors to expect."""
    _check_output("--out", out, [log, gold])
    if report is not None:
        _check_output("--report", report, [log, gold, out])

    from labelsim.logs.files import write_csv
    from labelsim.study import crowd_findings as findings
    from labelsim.study.aggregating import analyse

    result = analyse(
        log,
        method,
        miss_cost=miss_cost,
        false_alarm_cost=false_alarm_cost,
        task=task,
        worker=worker,
        label=label,
        probability=probability,
        scale=scale,
        truth=truth,
        positive=positive,
        gold=gold,
        format=format,
    )
    write_csv(result.labels, out)
    for note in result.notes:
        typer.echo(f"Note: {note}")
    typer.echo("\n".join(["", *findings.label_findings(result), ""]))
    show_table(findings.trade_off_table(result))
    if result.scores.empty:
        typer.echo("No task has a truth, so errors and calibration could not be measured.\n")
    else:
        typer.echo("Measured against known truths, with 95% intervals:")
        show_table(findings.score_table(result))
    typer.echo(f"Labels: {out}")
    if report is not None:
        result.report.write(report)
        typer.echo(f"Report: {report}")


def _check_output(option: str, path: Path, others: list[Path | None]) -> None:
    """Refuse to replace anything but an empty file or an earlier output of this kind."""
    if path.resolve() in [other.resolve() for other in others if other is not None]:
        raise InputError(f"{option} {path} is also another file of this command. Name a new file.")
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as existing:
            start = existing.read(200)
        if not start or re.match(OWN_START[option], start):
            return
    raise InputError(
        f"{option} {path} exists, and is not an earlier output of this command. "
        "Name a new file, or remove that one."
    )

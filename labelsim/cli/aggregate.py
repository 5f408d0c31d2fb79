"""`labelsim aggregate`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli import log_options
from labelsim.cli.console import command, show_table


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
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="Label positive above this. Default: it follows the costs."),
    ] = None,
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
    from labelsim.logs.files import check_outputs, keep_receipt, write_csv
    from labelsim.study.real import findings
    from labelsim.study.real.aggregating import analyse

    check_outputs("aggregate", {".csv": out, ".html": report}, [log, gold])
    result = analyse(
        log,
        method,
        miss_cost=miss_cost,
        false_alarm_cost=false_alarm_cost,
        threshold=threshold,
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
    keep_receipt("aggregate", out)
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
        keep_receipt("aggregate", report)
        typer.echo(f"Report: {report}")

"""`labelsim aggregate`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli import suggestions
from labelsim.cli.console import command
from labelsim.cli.log_options import Log, reads_log
from labelsim.cli.options import Force
from labelsim.cli.printing import Command, Table, show, unused
from labelsim.logs.errors import InputError


@command("aggregate", "labelsim aggregate answers.csv --out labels.csv --report crowd.html")
@reads_log
def aggregate(
    log: Log,
    out: Annotated[
        Path,
        typer.Option(
            "--out", metavar="FILE", help="Where the labels go: .csv, .parquet, .jsonl or .xlsx."
        ),
    ],
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="pooled, dawid-skene, mean, crowd-llo, worker-llo, worker-crowd-llo or a plug-in.",
        ),
    ] = "pooled",
    miss_cost: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COST",
            help="Of labelling a positive task negative. With many classes, "
            "CLASS=COST; repeatable. Default: 1.",
        ),
    ] = None,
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
    workers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write each worker's error rates."),
    ] = None,
    force: Force = False,
) -> None:
    """Label each task of a real log, and say which errors to expect."""
    from labelsim.logs.exporting import write_table
    from labelsim.outputs import check_outputs, record_output
    from labelsim.report.aggregate import findings
    from labelsim.workflows.aggregate import Aggregation, analyse

    check_outputs("aggregate", log.inputs, tables=[out, workers], pages=[report], force=force)
    result = analyse(
        log.files,
        method,
        miss_cost=_miss_cost(miss_cost or []),
        false_alarm_cost=false_alarm_cost,
        threshold=threshold,
        **log.options,
    )
    written = write_table(result.labels, out)
    record_output("aggregate", out)
    if workers is not None:
        written = [*written, *write_table(result.workers, workers)]
        record_output("aggregate", workers)
    if report is not None:
        result.report.write(report)
        record_output("aggregate", report)
    measured = findings.unscored_finding(result) if result.scores.empty else None
    if isinstance(result, Aggregation):
        title, of_class = "Errors to expect at other thresholds:", []
    else:
        title = "Errors to expect in each class:"
        of_class = suggestions.positive_options([result.errors["cost"].idxmax()])
    twin = ["fit", *log.words, *of_class, "--out", unused(out.parent / "twin.toml")]
    show(
        result.findings,
        result.caveats,
        details=[
            Table(title, result.shown_errors),
            measured or Table("Checked against known truths:", findings.score_table(result)),
        ],
        notes=[*result.notes, *written],
        files={"Labels": out, "Workers": workers, "Report": report},
        then=[
            Command("If this was a pilot, fit a simulated crowd to plan the job with", twin),
            *suggestions.audit(
                result.labels, out, of_class or suggestions.positive_words(log.options)
            ),
        ],
    )


def _miss_cost(given: list[str]) -> float | dict[str, float]:
    """One number, or `CLASS=COST` for any classes."""
    parts = [words.rpartition("=") for words in given]
    try:
        costs = {name.strip(): float(cost) for name, _, cost in parts}
    except ValueError:
        costs = {}
    if given and (not costs or ("" in costs and len(costs) > 1)):
        raise InputError(
            f"Cannot read --miss-cost {' and '.join(given)}. Give one number, or with many "
            "classes CLASS=COST for each that does not cost 1."
        )
    return costs.get("", costs or 1.0)

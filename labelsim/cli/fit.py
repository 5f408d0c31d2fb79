"""`labelsim fit`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli import log_options
from labelsim.cli.console import command, show_table


@command("fit", "labelsim fit pilot.csv --out twin.toml")
def fit(
    log: log_options.Log,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE.toml", help="Where the scenario goes.")
    ],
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
    """Fit a simulated crowd to a pilot log, and write it as a scenario to run."""
    from labelsim.study.twin import fit_twin
    from labelsim.study.twin.saving import refuse_to_replace, save

    refuse_to_replace(out)
    twin = fit_twin(
        log,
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
    save(twin.scenario, out)
    for note in twin.notes:
        typer.echo(f"Note: {note}")
    typer.echo("\nFrom the log, with 95% intervals:")
    show_table(twin.estimates.set_index("key").map("{:g}".format, "ignore").reset_index())
    typer.echo("Not determined by the log, so left at their defaults:")
    for reason, rows in twin.defaults.groupby("reason", sort=False):
        names = rows["key"].str.rpartition(".")[2] + " = " + rows["default"].map("{:g}".format)
        typer.echo(f"  {', '.join(names)} ({reason})")
    typer.echo("\nThe log beside its twin's simulated contests:")
    show_table(twin.comparison.rename(columns={"low": "5%", "high": "95%"}))
    typer.echo(f"Scenario: {out}")
    votes = 2 * twin.scenario.labels.votes - 1 if twin.scenario.labels.votes > 5 else 9
    typer.echo(f"Try: labelsim run {shlex.quote(str(out))} --set labels.votes={votes}")

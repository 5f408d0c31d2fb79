"""A study: every arm and replicate of a scenario, resumable, on one machine or several."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from labelsim.engine.contests import play
from labelsim.engine.loading import ScenarioSource, arms_of, as_scenario
from labelsim.engine.orders import Order
from labelsim.engine.parallel import Cores
from labelsim.engine.results import RunTables
from labelsim.engine.tally import tally
from labelsim.logs.exporting import write_csv
from labelsim.logs.files import write_text
from labelsim.progress import Progress
from labelsim.report.run.caveats import caveats
from labelsim.scenarios.files import scenario_text
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.reported import Reported
from labelsim.workflows.studies import open_study, scenario_inputs

if TYPE_CHECKING:
    from labelsim.report.page import Report

_MAIN_FILES = (
    "summary.csv",
    "replicates.parquet",
    "differences.csv",
    "scenario.toml",
    "report.html",
)


class Results(RunTables, Reported):
    """A run's tables, with the sentences, figures and page that are made from them."""

    @cached_property
    def findings(self) -> list[str]:
        from labelsim.report.run.findings import findings

        return findings(self)

    @cached_property
    def caveats(self) -> list[str]:
        return caveats(self)

    def _report(self) -> "Report":
        from labelsim.report.run.page import run_report

        return run_report(self, self.findings, self.caveats)


def run(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    all_judgments: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Run every arm of a scenario, and write the results into `out` if it is given.

    A run into `out` that was interrupted continues from its finished contests. `overrides` sets
    dotted keys. `jobs` is the number of processes (unset: as many as help), and `scheduler` the
    address of a Dask cluster to use instead; neither changes any number. `force` replaces files in
    `out` that are not labelsim's own, unless they are inputs.

    >>> results = labelsim.run("study2", overrides={"replicates": 2, "labels.resamples": 2})
    >>> misses = results.summary.query("stage == 'crowd' and metric == 'miss_rate'")
    """
    loaded = as_scenario(scenario, overrides)
    arms, replicates = arms_of(loaded), loaded.replicates
    inputs = scenario_inputs(scenario, loaded)
    with open_study(
        "run",
        out,
        _MAIN_FILES,
        inputs,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        progress=progress,
    ) as (runner, folder):
        played = runner.play([Order(arm.scenario, range(replicates)) for arm in arms])
        results = Results(loaded, arms, [tally(contests, replicates) for contests in played])
        if folder is not None:
            _write(results, folder)
            _write_judgments(results, folder / "judgments", all_judgments, jobs)
    return results


def _write(results: Results, folder: Path) -> None:
    write_text(scenario_text(results.scenario), folder / "scenario.toml")
    write_csv(results.summary, folder / "summary.csv")
    write_csv(results.differences, folder / "differences.csv")
    for name, curve in results.curves.items():
        write_csv(curve, folder / "curves" / f"{name}.csv")
    chunks = (pa.Table.from_pandas(chunk) for chunk in results.replicate_chunks())
    first = next(chunks)
    with pq.ParquetWriter(folder / "replicates.parquet", first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(chunk)
    results.report.write(folder / "report.html", folder / "figures")


def _write_judgments(
    results: Results, folder: Path, every_replicate: bool, jobs: int | None
) -> None:
    """Playing a contest again is cheaper than keeping its table. Files are named by number only."""
    index = results.settings.copy()
    index.insert(0, "arm", range(1, len(index) + 1))
    write_csv(index, folder / "arms.csv")
    replicates = range(results.scenario.replicates if every_replicate else 1)
    calls = (
        (arm.scenario, replicate, folder.absolute() / f"arm-{number}-replicate-{replicate}")
        for number, arm in enumerate(results.arms, 1)
        for replicate in replicates
    )
    list(Cores(jobs).map(_write_contest, calls, len(results.arms) * len(replicates)))


def _write_contest(scenario: Scenario, replicate: int, stem: Path) -> None:
    outcome = play(scenario, replicate).outcome
    outcome.table.to_parquet(f"{stem}.parquet", use_dictionary=["task", "worker"])
    write_csv(outcome.leaderboard(), Path(f"{stem}-leaderboard.csv"))

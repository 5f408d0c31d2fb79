"""`reproduce`: one paper, by name."""

from dataclasses import replace
from pathlib import Path

from labelsim.engine.runner import Runner
from labelsim.logs.errors import InputError
from labelsim.papers.dropout.claims import CLAIMS as DROPOUT_CLAIMS
from labelsim.papers.dropout.reproduction import reproduce_dropout
from labelsim.papers.prevalence.claims import CLAIMS as PREVALENCE_CLAIMS
from labelsim.papers.prevalence.networks import CLAIMS as NETWORK_CLAIMS
from labelsim.papers.prevalence.networks import reproduce_cnn
from labelsim.papers.prevalence.reproduction import reproduce_prevalence
from labelsim.papers.result import Reproduction
from labelsim.progress import Progress
from labelsim.report.claims import with_first_screen
from labelsim.scenarios.errors import ScenarioError, unknown
from labelsim.workflows.studies import open_study

PAPERS = ("prevalence", "dropout")
_CLAIMS = PREVALENCE_CLAIMS | NETWORK_CLAIMS | DROPOUT_CLAIMS


def reproduce(
    paper: str,
    out: str | Path | None = None,
    *,
    data: str | Path | None = None,
    cnn: bool = False,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Reproduction:
    """Run a paper's studies and judge its claims; write the results into `out` if it is given.

    `data` is a folder of the public data sets that docs/reference/data.md lists. `cnn` adds the
    prevalence paper's trained models. The keywords after `seed` are those of `run`.

    >>> scorecard = labelsim.reproduce("prevalence").scorecard
    """
    if paper not in PAPERS:
        raise ScenarioError(unknown("paper", paper, PAPERS))
    if cnn and paper != "prevalence":
        raise ScenarioError("only the prevalence paper trains CNNs; leave out --cnn")
    folder = None if data is None else Path(data)
    if folder is not None and not folder.is_dir():
        raise InputError(f"{data} is not a folder; give the folder of data sets, or leave it out")
    files, inputs = ["report.html", "scorecard.csv"], folder.rglob("*") if folder else ()
    with open_study(
        f"reproduce {paper}",
        out,
        files,
        inputs,
        jobs=jobs,
        scheduler=scheduler,
        force=force,
        progress=progress,
    ) as (runner, target):
        reproduction = _reproduce(paper, folder, cnn, seed, runner)
        report = with_first_screen(reproduction.report, reproduction.scorecard, _CLAIMS)
        reproduction = replace(reproduction, report=report)
        if target is not None:
            reproduction.write(target)
    return reproduction


def _reproduce(paper: str, data: Path | None, cnn: bool, seed: int, runner: Runner) -> Reproduction:
    if paper == "dropout":
        return reproduce_dropout(data, runner, seed)
    if not cnn:
        return reproduce_prevalence(data, runner, seed)
    # First, so that a missing extra or image is met before the rest has run.
    models = reproduce_cnn(data, runner, seed)
    return reproduce_prevalence(data, runner, seed).followed_by(models)

"""Whole commands in processor time: compiling, `fit` beside its call, and studies."""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import LABELSIM, best_seconds, peak_megabytes, process_seconds

import labelsim

ROOT = Path(__file__).resolve().parents[1]
FIRST_RELEASE = "73302aa"
DEMO = ["run", "feedback-prevalence"]
FIRST_STUDY = """
import labelsim
labelsim.run(labelsim.load_scenario("feedback-prevalence", {"replicates": 1}), jobs=1)
"""


def settings(**keys: object) -> list[str]:
    return [f"--set={key.replace('__', '.')}={value}" for key, value in keys.items()]


def cold_and_warm(program: list, **environment: str) -> tuple[float, float]:
    """Twice with a new cache of compiled code, each time in an empty folder."""
    with tempfile.TemporaryDirectory() as cache:
        run = partial(process_seconds, program, NUMBA_CACHE_DIR=cache, **environment)
        return run(Path(tempfile.mkdtemp(dir=cache))), run(Path(tempfile.mkdtemp(dir=cache)))


def compiling(folder: Path) -> None:
    """Beside the first release, if this is a clone that has it. The two take turns."""
    checkouts = {"now": ROOT}
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if not archive.returncode:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder / "first", filter="data")
        checkouts["first release"] = folder / "first"
    runs: dict[str, list] = {name: [] for name in checkouts}
    for _ in range(3):
        for name, checkout in checkouts.items():
            program = [sys.executable, "-c", FIRST_STUDY]
            runs[name].append(cold_and_warm(program, PYTHONPATH=str(checkout)))
    print("One replicate of the demo, with an empty cache and again (the best of three)")
    for name, pairs in runs.items():
        cold, warm = map(min, zip(*pairs, strict=True))
        print(f"  {name}: {cold:.2f} s and {warm:.2f} s, so compiling takes {cold - warm:.2f} s")


def fitting(folder: Path) -> None:
    """The command also simulates the twin, to print it beside the log."""
    print("`labelsim fit` beside `labelsim.fit`, on about 50,000 simulated answers by 1,000 people")
    keys = {"sweep": {}, "tasks.count": 7000, "contest.min_trials": 0}
    keys |= {"crowd.people.count": 1000, "crowd.people.trials": 50}
    log = labelsim.simulate(labelsim.load_scenario("feedback-prevalence", keys))
    path = folder / "log.csv"
    for kind, table in (("yes/no", log[["task", "worker", "label", "truth"]]), ("sliders", log)):
        table.to_csv(path, index=False)
        labelsim.fit_twin(table.head(2000)).comparison.to_string()  # compiles what is not cached
        call = best_seconds(partial(labelsim.fit, path), 1)
        script = process_seconds(
            [sys.executable, "-c", "import labelsim; labelsim.fit('log.csv')"], folder
        )
        command = process_seconds([LABELSIM, "fit", path, "--out", "twin.toml"], folder)
        print(
            f"  {kind}: {command:.1f} s, or {command / script:.2f} times a script ({script:.1f} s) "
            f"and {command / call:.2f} times the call alone ({call:.1f} s)"
        )


def first_runs(_: Path) -> None:
    log = [ROOT / "examples" / "pilot.csv", "--positive", "blast"]
    commands = {
        "--help": ["--help"],
        "the demo, with its report": [*DEMO, "--jobs=1"],
        "aggregate, 3,000 answers": ["aggregate", *log, "--out", "labels.csv"],
        "fit, the same log": ["fit", *log, "--out", "twin.toml"],
    }
    print("Commands, on their first run and again")
    for name, arguments in commands.items():
        cold, warm = cold_and_warm([LABELSIM, *arguments])
        print(f"  {name}: {cold:.1f} s and {warm:.1f} s", flush=True)


def studies(folder: Path) -> None:
    rare = {"tasks__count": 20_000, "tasks__prevalence": 0.001}
    shapes = {
        "the paper's size": [],
        "ten times the tasks and people": settings(tasks__count=7500, crowd__people__count=750),
        "5,000 people with 20 answers each": settings(
            crowd__people__count=5000, crowd__people__trials=20, contest__min_trials=0
        ),
        "0.1% of 20,000 tasks, fixed": settings(**rare, contest__routing="fixed"),
        "0.1% of 20,000 tasks, adaptive": settings(**rare, contest__routing="adaptive"),
    }
    print("`labelsim run`, one arm of 20 replicates with its report")
    for name, keys in shapes.items():
        program = [LABELSIM, *DEMO, "--jobs=1", *settings(sweep="{}"), *keys]
        seconds = process_seconds(program, Path(tempfile.mkdtemp(dir=folder)))
        print(f"  {name}: {seconds:.1f} s", flush=True)


def long_studies(folder: Path) -> None:
    """The only part that is timed by the wall, so it needs an idle machine."""
    print(f"Long studies, begun at a load average of {os.getloadavg()[0]:.1f}")
    for jobs in (1, 2):
        program = [
            LABELSIM,
            *DEMO,
            *settings(replicates=130),
            f"--jobs={jobs}",
            f"--out=jobs{jobs}",
        ]
        start = time.perf_counter()
        process_seconds(program, folder)
        print(f"  1,820 contests, --jobs {jobs}: {time.perf_counter() - start:.1f} s by the wall")
    for replicates in (100, 2000):
        keys = {"sweep": {}, "replicates": replicates, "crowd.people.count": 15}
        study = f"labelsim.load_scenario('feedback-prevalence', {keys})"
        out = str(folder / str(replicates))
        peak = peak_megabytes(f"import labelsim; labelsim.run({study}, {out!r}, jobs=1)")
        print(f"  {replicates:,} replicates: {peak:.0f} MB at the peak", flush=True)


PARTS = {part.__name__: part for part in (compiling, fitting, first_runs, studies, long_studies)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))

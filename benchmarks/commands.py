"""Wall time and memory of whole commands, cold and warm. Run it on an otherwise idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import peak_megabytes

LABELSIM = Path(sys.executable).with_name("labelsim")
PILOT = Path(__file__).parents[1] / "examples" / "pilot.csv"
DEMO = ["run", "feedback-prevalence"]


def settings(**keys: object) -> list[str]:
    return [f"--set={key.replace('__', '.')}={value}" for key, value in keys.items()]


ONE_ARM = [*DEMO, *settings(sweep="{}")]
SHAPES = {
    "one arm": ONE_ARM,
    "one arm, ten times the tasks and people": [
        *ONE_ARM,
        *settings(tasks__count=7500, crowd__people__count=750),
    ],
    "5,000 people with 20 answers each": [
        *ONE_ARM,
        *settings(crowd__people__count=5000, crowd__people__trials=20, contest__min_trials=0),
    ],
    "0.1% of 20,000 tasks, fixed": [
        *ONE_ARM,
        *settings(tasks__count=20_000, tasks__prevalence=0.001, contest__routing="fixed"),
    ],
    "0.1% of 20,000 tasks, adaptive": [
        *ONE_ARM,
        *settings(tasks__count=20_000, tasks__prevalence=0.001, contest__routing="adaptive"),
    ],
    "500 arms x 2": [
        *ONE_ARM,
        *settings(replicates=2, sweep__gold__prevalence=[n / 1000 for n in range(200, 700)]),
    ],
}


def seconds(arguments: list[str], folder: str) -> float:
    """Compiled code is kept in `folder`, so the first call there is cold."""
    environment = os.environ | {"NUMBA_CACHE_DIR": folder}
    start = time.perf_counter()
    subprocess.run(
        [LABELSIM, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="adds the real data to both reproductions")
    data = parser.parse_args().data
    real = ["--data", str(data.resolve())] if data else []
    log = [str(PILOT), "--positive", "blast"]
    commands = {
        "--help": ["--help"],
        "the demo": DEMO,
        "aggregate": ["aggregate", *log, "--out", "labels.csv"],
        "fit": ["fit", *log, "--out", "twin.toml"],
        "plan": ["plan", "plan"],
        "reproduce prevalence": ["reproduce", "prevalence", *real],
        "reproduce dropout": ["reproduce", "dropout", *real],
    }
    for name, arguments in commands.items():
        with tempfile.TemporaryDirectory() as folder:
            cold, warm = seconds(arguments, folder), seconds(arguments, folder)
        print(f"{name}: cold {cold:.2f} s, warm {warm:.2f} s", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        seconds(DEMO, folder)
        for name, arguments in SHAPES.items():
            print(f"run, {name}: {seconds(arguments, folder):.1f} s", flush=True)
        replicates = 130
        one, two = (
            seconds([*DEMO, *settings(replicates=replicates), f"--jobs={jobs}"], folder)
            for jobs in (1, 2)
        )
        each = 1000 * one / (14 * replicates)
        print(f"--jobs 1: {one:.1f} s, or {each:.0f} ms a contest")
        print(f"--jobs 2: {two:.1f} s, ratio {one / two:.2f}x")

        for replicates in (100, 2000):
            keys = {"sweep": {}, "replicates": replicates, "crowd.people.count": 15}
            study = f"labelsim.load_scenario('feedback-prevalence', {keys})"
            peak = peak_megabytes(
                f"import labelsim; labelsim.run({study}, {folder!r} + '/out', jobs=1)"
            )
            print(f"{replicates} replicates: peak {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()

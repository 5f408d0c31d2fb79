"""Input past a stated limit is refused by a process that has little memory and time to spare."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from labelsim.logs import limits

MANY = list(range(100))
SCENARIOS = {
    "arms": (f"[sweep]\nseed = {MANY}\n'gold.count' = {MANY}\n'contest.practice' = {MANY}", "arms"),
    "contests": (f"replicates = 1000000\n[sweep]\nseed = {MANY}", "lower replicates"),
    "tasks": ("[tasks]\ncount = 1000000000000", "tasks.count"),
    "people": ("[crowd.a]\ncount = 200000\n[crowd.b]\ncount = 200000", "200,000 people"),
    "judgments": ("[crowd.a]\ncount = 200000\ntrials = 1000", "judgments"),
    "resamples": ("[tasks]\ncount = 10000000\n[labels]\nresamples = 1000", "lower one"),
    "nesting": ("a = " + "[" * 100_000 + "]" * 100_000, "nested"),
}


def refusal(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = subprocess.run(
        [Path(sys.executable).with_name("labelsim"), *arguments],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize("limit", SCENARIOS)
def test_a_scenario_past_a_limit(tmp_path, limit):
    text, message = SCENARIOS[limit]
    (tmp_path / "big.toml").write_text(text)
    assert message in refusal(tmp_path, "run", "big.toml")


def test_a_log_past_the_size_limit(tmp_path):
    with (tmp_path / "big.csv").open("w") as log:
        log.write("task,worker,label\n")
        log.truncate(limits.TABLE_BYTES + 1)
    assert "big.csv" in refusal(tmp_path, "aggregate", "big.csv", "--out", "labels.csv")

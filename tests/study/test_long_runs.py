import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import labelsim
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.protocol import Estimate, each_crowd
from labelsim.outputs import output_folder
from labelsim.scenarios.files import scenario_text
from labelsim.workflows import run

SMALL = {"crowd.people.count": 10, "replicates": 8, "labels.sizes": []}


@pytest.fixture
def no_report(monkeypatch):
    """Drawing is most of a small run's time, and is tested elsewhere."""
    monkeypatch.setattr(run, "_write", lambda results, folder: (folder / "summary.csv").touch())


def interrupt(study, out, after):
    def stop(done, total):
        if done == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        labelsim.run(study, out, jobs=1, progress=stop)


def resume(study, out):
    """The results, and the numbers of the contests that still had to be played."""
    played = []
    return labelsim.run(study, out, jobs=1, progress=lambda done, _: played.append(done)), played


def test_an_interrupted_run_continues_to_the_same_numbers(scenario, tmp_path, no_report):
    interrupt(scenario(SMALL), tmp_path, after=5)
    results, played = resume(scenario(SMALL), tmp_path)
    assert played == [6, 7, 8]
    pd.testing.assert_frame_equal(
        results.replicates, labelsim.run(scenario(SMALL)).replicates, check_exact=True
    )


def test_a_damaged_record_is_played_again(scenario, tmp_path, no_report):
    interrupt(scenario(SMALL), tmp_path, after=5)
    with closing(sqlite3.connect(tmp_path / ".labelsim/progress.sqlite")) as database, database:
        database.execute(
            "UPDATE contests SET measured = substr(measured, 1, 20) WHERE replicate = 1"
        )
    results, played = resume(scenario(SMALL), tmp_path)
    assert played == [5, 6, 7, 8]
    pd.testing.assert_frame_equal(results.replicates, labelsim.run(scenario(SMALL)).replicates)


def test_the_threads_of_linear_algebra_change_no_digit(scenario):
    study = scenario({"replicates": 2, "labels.methods": ["pooled"], "labels.sizes": []})
    with threadpool_limits(1):
        alone = labelsim.run(study, jobs=1).replicates
    with threadpool_limits(4):
        pd.testing.assert_frame_equal(
            labelsim.run(study, jobs=1).replicates, alone, check_exact=True
        )


def test_workers_end_with_a_killed_run():
    program = (
        "import os, time; from labelsim.engine.parallel import Cores\n"
        "for _ in Cores(2).map(time.sleep, [(0.5,), (600,), (600,)], 3): os.kill(os.getpid(), 9)"
    )
    # The pipe closes only when the workers, which inherit it, have ended too.
    died = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert died.returncode == -signal.SIGKILL


def test_other_settings_are_never_mixed_in(scenario, tmp_path, no_report):
    interrupt(scenario(SMALL), tmp_path, after=5)
    assert resume(scenario(SMALL | {"gold.share": 0.3}), tmp_path)[1] == list(range(1, 9))


def test_a_changed_input_file_is_never_mixed_in(scenario, tmp_path, no_report):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n" + "".join(f"{n},{int(n % 7 > 4)}\n" for n in range(60)))
    data = {
        "tasks.table": table,
        "tasks.target": "y",
        "tasks.positive": [1],
        "contest.min_trials": 0,
    }
    interrupt(scenario(SMALL | data), tmp_path / "out", after=5)
    table.write_text(table.read_text().replace("\n5,1", "\n5,0"))
    assert resume(scenario(SMALL | data), tmp_path / "out")[1] == list(range(1, 9))


@pytest.mark.parametrize("mishap", ["killed", "disk full"])
def test_a_run_that_dies_continues(scenario, tmp_path, no_report, mishap):
    study, out = scenario(SMALL | {"replicates": 60}), tmp_path / "out"
    (tmp_path / "mine.toml").write_text(scenario_text(study))
    labelsim.run(scenario(SMALL))  # so that the child has no compiled code to write
    program = (
        "import os, sys, labelsim, labelsim.engine.journal as journal\n"
        "journal._SAVE_EVERY_SECONDS = 0\n"
        "def watch(done, total): done == 50 and os.kill(os.getpid(), 9)\n"
        "labelsim.run(*sys.argv[1:], jobs=1, progress=watch)"
    )

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    died = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "mine.toml", out],
        preexec_fn=fill_disk if mishap == "disk full" else None,
        capture_output=True,
        text=True,
    )
    assert (
        died.returncode == -signal.SIGKILL
        if mishap == "killed"
        else "Free some space" in died.stderr
    )
    with closing(sqlite3.connect(out / ".labelsim/progress.sqlite")) as database:
        ((kept,),) = database.execute("SELECT count(*) FROM contests")
    results, played = resume(study, out)
    assert played[0] == kept + 1 > 1
    pd.testing.assert_frame_equal(
        results.replicates, labelsim.run(study).replicates, check_exact=True
    )


def test_a_second_run_on_one_folder_is_refused(scenario, tmp_path):
    with output_folder(tmp_path, "run"), pytest.raises(labelsim.InputError, match="another run"):
        labelsim.run(scenario(SMALL), tmp_path)


def test_a_users_file_is_never_replaced(scenario, tmp_path):
    (tmp_path / "scenario.toml").write_text("# mine")
    with pytest.raises(labelsim.InputError, match="not an earlier, unedited output"):
        labelsim.run(scenario(SMALL), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]


def test_a_new_run_replaces_all_the_old_results_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for name in ("old.csv", "new.csv"):
        with output_folder(tmp_path, "run") as staging:
            (staging / name).touch()
    assert {path.name for path in tmp_path.iterdir()} == {".labelsim", "notes.txt", "new.csv"}


def test_a_failure_while_writing_leaves_the_old_results(tmp_path):
    with output_folder(tmp_path, "run") as staging:
        (staging / "summary.csv").write_text("old")
    with pytest.raises(OSError, match="full"), output_folder(tmp_path, "run") as staging:
        (staging / "summary.csv").write_text("new")
        raise OSError("full")
    assert (tmp_path / "summary.csv").read_text() == "old"


def test_an_edited_result_and_another_commands_results_are_kept(tmp_path):
    with output_folder(tmp_path, "run") as staging:
        (staging / "scenario.toml").write_text("seed = 1")
    with pytest.raises(labelsim.InputError, match="labelsim run"), output_folder(tmp_path, "plan"):
        pass
    (tmp_path / "scenario.toml").write_text("seed = 2")
    with pytest.raises(labelsim.InputError, match="edited"), output_folder(tmp_path, "run"):
        pytest.fail("the work began")
    assert (tmp_path / "scenario.toml").read_text() == "seed = 2"


def test_a_changed_method_is_never_mixed_in(scenario, tmp_path, no_report, monkeypatch):
    def register(level):
        method = each_crowd(lambda answers: Estimate(np.full(answers.tasks, level)))
        monkeypatch.setitem(METHODS.registered, "flat", method)

    register(0.0)
    study = scenario(SMALL | {"labels.methods": ["flat"]})
    interrupt(study, tmp_path, after=5)
    register(1.0)
    assert resume(study, tmp_path)[1] == list(range(1, 9))


def test_a_file_that_changes_during_a_run_ends_it(scenario, tmp_path):
    table = tmp_path / "table.csv"
    rows = "x,y\n" + "".join(f"{n},{n % 2}\n" for n in range(60))
    table.write_text(rows)
    study = scenario(SMALL | {"tasks.table": table, "tasks.target": "y", "contest.min_trials": 0})
    with pytest.raises(labelsim.InputError, match="changed while"):
        labelsim.run(study, jobs=1, progress=lambda *_: table.write_text(rows + "9,1\n"))

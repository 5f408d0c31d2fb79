from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import labelsim
from labelsim.agents.signal_detection import SignalDetectionSettings
from labelsim.cli import app
from labelsim.planner.sensitivity import undetermined_parameters
from labelsim.workflows.fit.twin import fit_twin

PILOT = Path(__file__).parents[2] / "examples" / "pilot.csv"
TINY = "task,worker,label,truth\ng1,w1,0,0\ng1,w2,0,0\ng2,w2,1,1\nt1,w1,0,\nt1,w2,1,\n"


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.csv").write_text(TINY)
    return tmp_path / "tiny.csv"


def test_writes_what_python_returns_and_run_takes_it(tmp_path):
    out = tmp_path / "twin.toml"
    done = command("fit", PILOT, "--out", out, "--positive", "blast")
    for said in ("as positive", "feedback_step", "no slider answers", "one answer: miss rate"):
        assert said in done.output
    assert labelsim.load_scenario(out).model_dump() == labelsim.fit(PILOT).model_dump()
    settings = ["--set", "labels.votes=9", "--set", "replicates=2", "--jobs", 1]
    assert command("run", out, "--out", tmp_path / "results", *settings).exit_code == 0
    summary = pd.read_csv(tmp_path / "results" / "summary.csv")
    assert (summary.loc[summary["metric"] == "judgments_per_task", "mean"] == 9).all()


def test_replaces_only_its_own_unedited_output(tiny, tmp_path):
    out = tmp_path / "twin.toml"
    for _ in range(2):
        assert command("fit", tiny, "--out", out).exit_code == 0
    edited = out.read_text().replace("seed = 1", "seed = 2")
    out.write_text(edited)
    for target in (out, tiny, tmp_path):
        done = command("fit", tiny, "--out", target)
        assert done.exit_code == 2 and str(target) in done.output
    assert (out.read_text(), tiny.read_text()) == (edited, TINY)


def test_a_faulty_log_writes_nothing(tiny, tmp_path):
    done = command("fit", tiny, "--out", tmp_path / "twin.toml", "--label", "verdict")
    assert done.exit_code == 2 and "verdict" in done.output
    assert not (tmp_path / "twin.toml").exists()


def test_a_tiny_log_gives_the_default_crowd_and_says_so(tiny):
    twin = fit_twin(tiny)
    assert twin.scenario.crowd["people"].model_extra == SignalDetectionSettings().model_dump()
    assert "crowd.people.sensitivity" in twin.scenario.undetermined
    assert any("mostly the default crowd" in note for note in twin.notes)


def test_exports_of_one_log_give_one_twin(shared):
    plain, studio = (
        labelsim.fit(shared / "exports" / name, positive="blast")
        for name in ("plain.csv", "label_studio.json")
    )
    assert plain.gold == studio.gold and plain.tasks.count == studio.tasks.count == 4


@settings(max_examples=12)
@given(
    tasks=st.sampled_from([1, 3, 40]),
    workers=st.sampled_from([1, 2, 12]),
    answers=st.sampled_from(["right", "wrong", "yes", "random", "slider ends", "slider middle"]),
    prevalence=st.sampled_from([0, 0.5, 1]),
    known=st.sampled_from([0, 0.5, 1]),
    feedback=st.booleans(),
)
def test_any_log_gives_a_scenario_that_runs(tasks, workers, answers, prevalence, known, feedback):
    random = np.random.default_rng(0)
    task, worker = np.divmod(np.arange(tasks * workers), workers)
    truth = (random.random(tasks) < prevalence)[task].astype(int)
    coin = random.integers(2, size=len(task))
    column = {
        "right": {"label": truth},
        "wrong": {"label": 1 - truth},
        "yes": {"label": 1},
        "random": {"label": coin},
        "slider ends": {"probability": coin * 1.0},
        "slider middle": {"probability": 0.5},
    }[answers]
    log = pd.DataFrame({"task": task, "worker": worker, **column, "trial": task, "duration": coin})
    log = log.assign(truth=np.where(task < known * tasks, truth, np.nan), feedback=feedback)
    twin = fit_twin(log, positive=1)
    assert np.isfinite(twin.estimates["estimate"]).all()
    assert not twin.estimates["key"].isin(twin.scenario.undetermined).any()
    more = labelsim.load_scenario(twin.scenario, {"labels.votes": 15})
    assert (~labelsim.simulate(more, 1)["gold"]).sum() == 15 * more.tasks.count


def test_a_bare_pilot_with_scores_for_the_whole_stream_gives_a_twin_to_plan_with():
    random = np.random.default_rng(0)
    truth = np.arange(240) % 4 == 0
    log = pd.MultiIndex.from_product([range(60), range(4)], names=["task", "worker"]).to_frame(
        False
    )
    log["label"] = 1 * (truth[log["task"]] ^ (random.random(len(log)) < 0.1))
    scores = pd.DataFrame({"task": range(240), "score": 2 * truth + random.normal(size=240)})
    twin = fit_twin(log, scores=scores)
    assert twin.scenario.labels.votes == 4
    seen = twin.comparison.set_index("measure")["log"]
    assert seen["share of answers that say yes"] == pytest.approx(log["label"].mean())
    tested = [parameter.key for parameter in undetermined_parameters(twin.scenario)]
    assert "crowd.people.seconds" in tested

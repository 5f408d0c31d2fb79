"""Workloads, practice and the assistant come back from simulated logs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import labelsim
from labelsim.crowd.answers import index_log
from labelsim.scenarios.draws import Draws
from labelsim.workflows.fit.operation import operation
from labelsim.workflows.fit.pilot import sample_pilot

SCORED = {
    "tasks.count": 9000,
    "gold.prevalence": 0.5,
    "labels.votes": 5,
    "contest.routing": "fixed",
    "contest.response": "binary",
}


def counted(log):
    table = labelsim.read_log(log)
    return operation(sample_pilot(table, index_log(table), Draws(1)), guessers=0)[0]


@pytest.mark.parametrize("known", ["all", "gold", "none"])
@pytest.mark.parametrize("auc", [0.65, 0.9])
def test_the_assistant_is_recovered_with_or_without_gold(scenario, known, auc):
    table = labelsim.simulate(scenario(SCORED | {"assistant": {"auc": auc, "bias": 0.8}}))
    if known == "gold":
        table["truth"] = table["truth"].where(table["gold"])
    elif known == "none":
        table = table[~table["gold"]].drop(columns=["truth", "gold", "feedback"])
    keys = counted(table)
    assert keys["assistant.auc"] == pytest.approx(auc, abs=0.08 if known == "none" else 0.05)
    assert keys["assistant.bias"] == pytest.approx(0.8, abs=0.25)
    assert keys["assistant.show"] is False
    if known == "all":
        tasks = table.drop_duplicates("task")
        assert keys["assistant.auc"] == pytest.approx(roc_auc_score(tasks["truth"], tasks["score"]))


def test_bare_labels_give_an_assistant_that_is_right_as_often(scenario):
    model = {"auc": 0.9, "bias": -0.4, "show": True}
    table = labelsim.simulate(scenario(SCORED | {"assistant": model}))
    keys = counted(table.assign(score=(table["score"] > 0.5).astype(int)))
    assert keys["assistant.auc"] == pytest.approx(0.9, abs=0.03)
    assert keys["assistant.bias"] == pytest.approx(-0.4, abs=0.1)
    assert keys["assistant.show"] is True


@pytest.mark.parametrize(("score", "auc"), [("0.3", 0.5), ("truth * 4 - task / 1e6", 1.0)])
def test_a_constant_or_a_perfect_score_makes_a_twin_that_runs(scenario, score, auc):
    table = labelsim.simulate(scenario({"contest.routing": "fixed", "labels.votes": 2}))
    keys = counted(table.assign(score=table.eval(score)))
    assert keys["assistant.auc"] == pytest.approx(auc)
    assert labelsim.simulate(scenario(keys))["score"].between(0, 1).all()


@pytest.mark.parametrize("speedup", [0.0, 0.3])
def test_practice_is_recovered_though_the_quick_stay_longest(scenario, speedup):
    pace = {"seconds": 40, "speedup": speedup, "practised_after": 100, "trials_spread": 1.0}
    rules = {"contest.min_trials": 0, "crowd.people": pace | {"count": 1200, "trials": 200}}
    table = labelsim.simulate(scenario(rules))
    workload = table.groupby("worker")["trial"].transform("size")
    table["duration"] *= (workload / workload.median()) ** -0.4
    keys = counted(table)
    assert keys["crowd.people.speedup"] == pytest.approx(speedup, abs=0.02)
    assert keys["crowd.people.seconds"] == pytest.approx(40, rel=0.2)
    assert not speedup or 70 < keys["crowd.people.practised_after"] < 140


def test_a_twin_has_the_logs_workloads_and_hires_for_a_larger_job(scenario):
    answers = np.r_[[20] * 54, [400] * 6]
    worker = np.arange(60).repeat(answers)
    task = np.arange(len(worker)) % 1160
    log = pd.DataFrame({"task": task, "worker": worker, "label": task % 2, "truth": task % 2})
    keys = counted(log)
    given = labelsim.simulate(scenario(keys))["worker"].value_counts()
    assert given.median() == 20 and given.nlargest(6).sum() / given.sum() > 0.5
    larger = labelsim.simulate(scenario(keys | {"tasks.count": 20_000}))
    assert len(larger) == 60_000 and larger["worker"].value_counts().max() == 400


def test_a_twin_has_the_whole_assistant(scenario):
    model = {"auc": 0.85, "overlap": 0.8, "show": False}
    twin = labelsim.fit(labelsim.simulate(scenario(SCORED | {"assistant": model})))
    assert twin.assistant.auc == pytest.approx(0.85, abs=0.03)
    assert twin.assistant.overlap == pytest.approx(0.8, abs=0.2)

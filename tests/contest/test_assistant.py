"""The simulated model that scores every task."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import labelsim
from labelsim.engine.contests import play
from labelsim.engine.scoring import ScoredContest
from labelsim.sim.fixed import FixedVotes
from labelsim.sim.routing import ROUTERS

ONE_VOTE = {"contest.routing": "fixed", "labels.votes": 1}


@pytest.mark.parametrize(("auc", "overlap"), [(0.9, 0.5), (0.7, 1.0), (0.5, 0.0), (0.2, -0.6)])
def test_scores_have_the_stated_auc_and_overlap_on_gold_too(scenario, auc, overlap):
    sizes = {"tasks.count": 20_000, "gold.count": 20_000, "gold.prevalence": 0.5}
    study = scenario(sizes | {"assistant": {"auc": auc, "overlap": overlap, "bias": 0.7}})
    tasks = play(study, 0).outcome.tasks
    for part in np.split(np.arange(40_000), 2):
        truth, score = tasks.truth[part], tasks.score[part]
        assert roc_auc_score(truth, score) == pytest.approx(auc, abs=0.02)
        for side in (0, 1):
            error = (1 - 2 * side) * logit(score[truth == side])
            link = np.corrcoef(error, tasks.difficulty[part][truth == side])[0, 1]
            assert link == pytest.approx(overlap, abs=0.06)


def test_a_tables_rows_are_scored_too(scenario):
    table = labelsim.simulate(
        scenario(ONE_VOTE | {"tasks.table": "breast-cancer", "assistant.auc": 0.8})
    )
    assert roc_auc_score(table["truth"], table["score"]) == pytest.approx(0.8, abs=0.07)


def test_a_hidden_assistant_changes_no_answer_and_other_gold_no_score(scenario):
    plain, helped, other_gold = (
        labelsim.simulate(scenario(more))
        for more in ({}, {"assistant": {}}, {"assistant": {}, "gold.count": 90})
    )
    pd.testing.assert_frame_equal(plain, helped.drop(columns=["score", "shown"]))
    assert not helped["shown"].any()
    scores = (t.query("not gold").groupby("task")["score"].first() for t in (helped, other_gold))
    pd.testing.assert_series_equal(*scores)


def test_a_routing_policy_sees_the_scores(scenario, monkeypatch):
    seen = []

    def policy(platform):
        seen.append(platform.scores)
        return FixedVotes(platform)

    monkeypatch.setitem(ROUTERS.registered, "nosy", policy)
    table = labelsim.simulate(scenario({"assistant": {}, "contest.routing": "nosy"}))
    assert (seen[0][table["task"]] == table["score"]).all()


def test_a_task_that_nobody_answers_is_labelled_by_its_score(scenario):
    few = {"crowd.people": {"count": 3, "max_answers": 250}, "contest.min_trials": 0}
    contest = ScoredContest(scenario(few | {"assistant.auc": 0.99, "tasks.count": 2000}), 0)
    left = np.setdiff1d(np.arange(2000), contest.table["task"])
    truth = contest.outcome.tasks.truth[left]
    assert roc_auc_score(truth, contest.probabilities("pooled")[0, left]) > 0.95
    means = contest.table.query("not gold").groupby("task")["probability"].mean()
    expected = means.reindex(range(2000), fill_value=0)
    np.testing.assert_allclose(contest.probabilities("mean")[0], expected)


def test_errors_are_split_by_whether_the_assistant_is_right(scenario):
    study = scenario(ONE_VOTE | {"assistant.auc": 0.8, "replicates": 1})
    summary = labelsim.run(study).summary.set_index(["stage", "method", "metric"])["mean"]
    table = labelsim.simulate(study).query("not gold")
    wrong = table["label"] != table["truth"]
    errors = wrong.groupby((table["score"] > 0.5) != table["truth"]).mean()
    for stage in ("individual", "crowd"):
        split = [summary[stage, "mean", f"error_where_assistant_{x}"] for x in ("right", "wrong")]
        np.testing.assert_allclose(split, errors)
    auc = roc_auc_score(table["truth"], table["score"])
    assert summary["assistant", "alone", "auc"] == pytest.approx(auc)


def test_the_report_says_that_shown_suggestions_carry_the_models_errors(scenario):
    swayed = {"format": 2, "assistant.auc": 0.99, "crowd.people.suggestion_weight": 2.0}
    swayed["replicates"] = 20
    results = labelsim.run(scenario(ONE_VOTE | swayed | {"sweep.assistant.show": [False, True]}))
    people = results.summary.query("stage == 'individual' and method == 'mean'")
    hidden, shown = people.query("metric == 'error_where_assistant_wrong'")["mean"]
    assert shown > hidden + 0.2
    assert "helps the plain average" in results.findings[-1]
    assert f"from {hidden:.1%} to {shown:.1%} where it is wrong" in results.findings[-1]
    assert "assistant" in results.figures

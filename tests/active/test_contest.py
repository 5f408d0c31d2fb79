import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import labelsim
from labelsim.analysis.active.classifiers import CLASSIFIERS
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.protocol import Method
from labelsim.engine.active.learners import ask_oracle
from labelsim.engine.contests import play
from labelsim.engine.loading import arm_scenario
from labelsim.engine.tasks.bundled_tables import bundled_cells
from labelsim.engine.tasks.tables import table_tasks
from labelsim.scenarios.draws import Draws
from labelsim.workflows.learning_curves import learning_curves

SMALL_CROWD = {"tasks.count": 1500, "active.budget": 200}


def arm(name="dropout", **keys):
    return arm_scenario(labelsim.load_scenario(name, {"sweep": {}}), keys)


def crowd(**keys):
    return arm("uncertainty-sampling", **SMALL_CROWD | keys)


def scores(scenario, replicate=0):
    return {r.metric: r.value for r in play(scenario, replicate).records if not r.curve}


@pytest.mark.parametrize("strategy", ["entropy", "density", "random"])
@pytest.mark.parametrize("hide", ["none", "dropout", "random", "auto"])
@pytest.mark.parametrize("model", ["take-the-best", "frugal-tree"])
def test_a_contest_of_one_is_the_papers_single_oracle(strategy, hide, model):
    keys = {"active.strategy": strategy, "display.hide": hide, "crowd.oracle.model": model}
    scenario = arm(**keys, **{"tasks.table": "wine"})
    fast = ask_oracle(scenario, table_tasks(scenario, Draws(1)), Draws(1))
    outcome, records = play(scenario, 0)
    assert outcome.table["task"].tolist() == fast.learner.queried.tolist()
    assert outcome.table["label"].tolist() == fast.learner.labels.tolist()
    assert {r.metric: r.value for r in records if not r.curve} == fast.summary()
    curve = [r.value for r in records if r.curve and r.metric == "accuracy"]
    assert curve == fast.at(fast.points())["accuracy"].tolist()


def test_each_query_gets_its_votes_with_gold_mixed_in_and_waits_for_retraining():
    table = labelsim.simulate(crowd(**{"active.retrain_seconds": 1e5, "contest.hours": 0.0}))
    production = table[~table["gold"]]
    assert production.groupby("task")["worker"].nunique().tolist() == [5] * 200
    assert table["gold"].mean() == pytest.approx(0.25, abs=0.06)
    rounds = (np.diff(np.sort(production["time"])) > 1e5).cumsum()
    assert np.bincount(np.r_[0, rounds]).tolist() == [200] + [100] * 8


def test_the_running_mean_labels_as_the_method_does(monkeypatch):
    monkeypatch.setitem(METHODS.registered, "same", Method(METHODS["mean"].estimate))
    assert scores(crowd()) == scores(crowd(**{"active.method": "same"}))


@pytest.mark.parametrize("method", ["worker-crowd-llo", "dawid-skene", "pooled"])
def test_the_learner_ends_with_the_labels_that_aggregate_gives(method):
    scenario = crowd(**{"active.method": method, "active.batch": 80})
    table = labelsim.simulate(scenario)
    labelled = labelsim.aggregate(table, method=method).set_index("task")["label"]
    truth = table[~table["gold"]].groupby("task")["truth"].first()
    right = (labelled[truth.index] == truth).mean()
    assert scores(scenario)["label_accuracy"] == pytest.approx(right, abs=0.011)


def test_uncertainty_sampling_raises_the_prevalence_that_people_meet():
    met = {
        strategy: np.mean(
            [
                scores(crowd(**{"active.strategy": strategy}), n)["queried_prevalence"]
                for n in range(3)
            ]
        )
        for strategy in ("entropy", "random")
    }
    assert met["entropy"] > 2 * met["random"]


def test_adaptive_routing_spends_the_budget_with_uneven_votes():
    outcome, records = play(crowd(**{"contest.routing": "adaptive"}), 0)
    votes = outcome.table[~outcome.table["gold"]].groupby("task").size()
    assert len(votes) == 200 and votes.min() < votes.max()
    assert records and not outcome.notes


def test_a_deadline_leaves_the_curve_flat_and_says_so():
    keys = {"contest.deadline": 0.1, "contest.hours": 0.0, "tasks.count": 400}
    outcome, records = play(arm(**keys), 0)
    accuracy = {r.at: r.value for r in records if r.curve and r.metric == "accuracy"}
    assert len(outcome.table) < 300 and "deadline" in outcome.notes[0]
    assert len({value for labels, value in accuracy.items() if labels >= 300}) == 1


def test_hiding_works_without_a_learner_in_a_mixed_crowd():
    crowds = {"quick": {"model": "take-the-best", "count": 3}, "careful": {"count": 3}}
    keys = {"sweep": {}, "crowd": crowds, "tasks.table": "synthetic", "gold": {"count": 200}}
    plain, hiding = (
        play(arm_scenario(labelsim.load_scenario("feedback-prevalence", given), {}), 0).outcome
        for given in (keys | {"tasks.rotations": 1, "display.hide": h} for h in ("none", "dropout"))
    )
    both = plain.table.merge(hiding.table, on=["task", "worker", "trial"])
    changed = (both["label_x"] != both["label_y"]).groupby(both["worker"]).mean()
    assert (changed.loc[:2] > 0.05).all() and not changed.loc[3:].any()
    assert any("whatever is hidden" in note for note in hiding.notes)


def test_without_a_table_a_learner_gets_synthetic_attributes(tmp_path):
    (tmp_path / "bare.toml").write_text("[active]\nbudget = 120\nbatch = 10\n")
    assert scores(arm(tmp_path / "bare.toml"))["auc"] > 0.8


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"active.classifier": "logistc"}, "did you mean 'logistic'"),
        ({"active.method": "worker-llo"}, "needs a slider"),
        ({"active.method": "maen"}, "did you mean 'mean'"),
        ({"active.budget": 10}, "nothing to query"),
        ({"tasks.count": 8}, "nothing to query"),
        ({"tasks.count": 150_000}, "set active.budget"),
        ({"active.strategy": "entropie"}, "'entropy', 'density' or 'random'"),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(labelsim.ScenarioError, match=message):
        labelsim.simulate(arm(**keys))


def test_auto_without_a_learner_is_refused():
    with pytest.raises(labelsim.ScenarioError, match=r"needs \[active\]"):
        labelsim.load_scenario("feedback-prevalence", {"display.hide": "auto"})


def test_a_registered_classifier_runs_inside_the_contest(monkeypatch):
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    monkeypatch.setitem(CLASSIFIERS.registered, "exact", exact)
    keys = {"tasks.count": 100, "active.budget": 30}
    theirs = scores(arm(**keys, **{"active.classifier": "exact"}))
    # A test task that lies on the boundary may fall either way, at a step of the curve.
    assert theirs == pytest.approx(scores(arm(**keys)), abs=1e-3, rel=3e-3)
    assert not hasattr(exact, "coef_")


@pytest.mark.parametrize(
    "classifier", [make_pipeline(RandomForestClassifier(5)), LinearSVC(), "naive-bayes"]
)
def test_any_classifier_learns_a_dataframe_repeatably(classifier):
    settings = {"replicates": 10, "active.budget": 50, "active.batch": 20}
    first, second = (
        learning_curves(
            bundled_cells("iris"), "target", "virginica", classifier=classifier, settings=settings
        )
        for _ in range(2)
    )
    pd.testing.assert_frame_equal(first.curves, second.curves)
    assert (first.summary["accuracy"] > 0.75).all() and len(first.summary) == 2
    assert len(first.figure().axes[0].lines) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifier": KNeighborsClassifier(30)}, r"raise active\.first"),
        ({"classifier": 3}, "not a scikit-learn classifier"),
        ({"settings": {"labels.votes": 3}}, "no effect without a contest"),
        ({"settings": {"crowd.oracle.nois": 1.0}}, "did you mean 'noise'"),
    ],
)
def test_the_notebook_entry_refuses_clearly(options, message):
    with pytest.raises(labelsim.ScenarioError, match=message):
        learning_curves(bundled_cells("iris"), "target", "virginica", **options)


def test_a_run_reports_paired_gains_and_effectiveness():
    sweep = {"display.hide": ["none", "auto"], "active.strategy": ["entropy", "random"]}
    keys = {"replicates": 3, "tasks.count": 150, "sweep": sweep}
    results = labelsim.run(labelsim.load_scenario("dropout", keys), jobs=1)
    accuracy = results.summary.query("metric == 'mean_accuracy'").groupby("display.hide")["mean"]
    gain = 100 * (accuracy.mean()["auto"] - accuracy.mean()["none"])
    assert f"hidden changes mean accuracy by {gain:+.1f} points" in results.findings[1]
    tables = {part.title: part.table for part in results.report.parts}
    assert (len(tables["What each setting adds"]), len(tables["What hiding adds"])) == (4, 1)
